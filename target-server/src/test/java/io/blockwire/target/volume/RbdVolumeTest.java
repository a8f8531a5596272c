package io.blockwire.target.volume;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.ceph.CephPool;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.fabric.testing.CephTestCluster;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.ceph.Lease;
import io.blockwire.target.ceph.WriteOwnership;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.testing.TargetFixture;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests volumes on RBD images in a real Ceph cluster, through one gateway. */
@Tag("ceph")
class RbdVolumeTest extends ScsiTestBase {
    private static final int MIB = 1 << 20;

    private final CephTestCluster ceph = CephTestCluster.shared();

    private String config(String... images) {
        return exporting(Stream.of(images).map(image -> "rbd:rbd/" + image).toArray(String[]::new)) + ceph.tomlTable();
    }

    private String problemOf(String volume) {
        return fixture.volumeEntry(volume).problem();
    }

    @Test
    void theImageHoldsWhatWasWrittenAndItsSnapshotIsServedReadOnly() {
        String image = ceph.createImage(8);
        RawRdmaQueue io = fixture.start(config(image + ",block=4096")).io();
        byte[] data = RdmaProviderFixture.randomBytes(MIB, 1);
        assertOk(io.writing(Capsule.write(1000, 256), data));
        assertOk(io.run(Capsule.flush()));
        assertThat(Arrays.copyOfRange(ceph.export(image), 4_096_000, 4_096_000 + MIB))
                .isEqualTo(data);

        ceph.rbd("snap", "create", image + "@then");
        fixture.reload(config(image + ",block=4096", image + "@then"));
        assertOk(io.run(Capsule.writeZeroes(1000, 256)));
        assertThat(io.reading(Capsule.read(8000, 2048).nsid(2), MIB).array()).isEqualTo(data);
        assertStatus(io.writing(Capsule.write(0, 1).nsid(2), new byte[512]), 0x020, true);
        assertThat(fixture.volumeEntry("default/2").attributes().identity())
                .isNotEqualTo(fixture.volumeEntry("default/1").attributes().identity());
    }

    @Test
    void onlyAnImageWithJournalingHasAWarning() {
        String journaled = ceph.createImage(1);
        ceph.rbd("feature", "enable", journaled, "journaling");
        try (CephPool pool = CephPool.open(ceph.settings(), "rbd", "");
                RbdImage plain = pool.openImage(ceph.createImage(1), "");
                RbdImage image = pool.openImage(journaled, "")) {
            assertThat(plain.warning()).isEmpty();
            assertThat(image.warning().orElseThrow()).startsWith("has the journaling feature");
        }
    }

    @Test
    void aDiscardOfAnyLengthFreesWholeObjects() {
        String image = ceph.createImage(600);
        RawRdmaQueue io = fixture.start(config(image)).io();
        for (long mib : new long[] {0, 130, 599}) {
            assertOk(io.writing(Capsule.write(mib << 11, 8), filled(4096, 1)));
        }
        assertOk(io.run(Capsule.discard(8, (600 << 11) - 8)));
        assertThat(new String(ceph.rbd("diff", image, "--format=json"), StandardCharsets.UTF_8))
                .contains("\"offset\":0,")
                .doesNotContain("},{");
        assertThat(io.reading(Capsule.read(0, 8), 4096).array()).containsOnly(1);
    }

    @Test
    void cephsOwnCompareAndWriteReportsTheOffsetOfAMiscompare() {
        fixture.start(config(ceph.createImage(8)));
        ScsiHost host = connectTo(TCP).login();
        byte[] halves = new byte[1024];
        halves[600] = 1;
        String cdb = "89 00 0000000000002001 000000 01 0000";
        host.writing(0, cdb, halves).goodData();
        ScsiHost.Result again = host.writing(0, cdb, halves);
        assertThat(List.of((int) again.sense().get(2), again.sense().getInt(3))).containsExactly(0x0E, 88);
    }

    @Test
    void aVolumeGrowsThroughItsSizeSettingAndThroughRbdResize() {
        String image = ceph.createImage(8);
        RawRdmaQueue io = fixture.start(config(image)).io();
        assertThat(fixture.reload(config(image + ",size=12M")))
                .singleElement()
                .asString()
                .contains(": grown from 8 MiB to 12 MiB");
        assertThat(ceph.export(image)).hasSize(12 * MIB);
        ceph.rbd("resize", image, "--size=20M");
        fixture.passTimeUntil(
                () -> fixture.volumeEntry("default/1").attributes().size() == 20 * MIB);
        assertOk(io.writing(Capsule.write((20 << 11) - 1, 1), filled(512, 3)));
    }

    @Test
    void anImageKeepsItsIdentityWhenItMovesAndAnotherUnderItsNameMustBeAccepted() {
        String image = ceph.createImage(8);
        UUID identity = fixture.start(config(image))
                .volumeEntry("default/1")
                .attributes()
                .identity();
        fixture.forceReload(LISTEN + TargetFixture.export("moved", "rbd:rbd/" + image) + ceph.tomlTable());
        assertThat(fixture.volumeEntry("moved/1").volume().identity()).isEqualTo(identity);

        fixture.close();
        ceph.rbd("rm", image);
        ceph.rbd("create", image, "--size=8M");
        fixture.restart();
        assertThat(problemOf("moved/1")).contains("is not what was served there", "--accept moved/1");
        fixture.acceptVolumes("moved/1");
        assertThat(fixture.volumeEntry("moved/1").volume().identity()).isNotEqualTo(identity);
    }

    @Test
    void eachConfigurationErrorHasItsOwnMessageAndOtherVolumesAreServed() {
        String cached = ceph.createImage(1);
        ceph.rbd("config", "image", "set", cached, "rbd_cache", "true");
        fixture.write("keyring", "[client.gateway]\nkey = AQAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAA==\n");
        fixture.write("closed.conf", "[global]\nmon host = [v2:127.0.0.1:1]\nauth client required = none\n");
        Map.of("key", "keyring = '../keyring'", "file", "conf = 'none.conf'", "cluster", "conf = '../closed.conf'")
                .forEach((name, line) -> fixture.write(
                        "blockwire.d/" + name + ".toml",
                        TargetFixture.export(name, "rbd:rbd/" + name) + "[ceph]\n" + line));
        fixture.start(
                exporting("ram:1M", "rbd:none/a", "rbd:rbd/none", "rbd:rbd/" + cached + "@none", "rbd:rbd/" + cached)
                        + ceph.tomlTable());
        assertOk(fixture.io().writing(Capsule.write(0, 1), new byte[512]));
        assertThat(problemOf("default/2")).isEqualTo("Ceph has no pool 'none'");
        assertThat(problemOf("default/3")).isEqualTo("the pool 'rbd' has no image 'none'");
        assertThat(problemOf("default/4")).contains("has no snapshot");
        assertThat(problemOf("default/5")).contains("sets rbd_cache to 'true'");
        assertThat(problemOf("key/1")).startsWith("Ceph refuses 'client.gateway'");
        assertThat(problemOf("file/1")).contains("cannot read Ceph's configuration", "none.conf");
        fixture.passTimeUntil(() -> problemOf("cluster/1").startsWith("none of Ceph's monitors answers"));

        ceph.rbd("create", "none", "--size=1M");
        fixture.passTimeUntil(() -> fixture.volumeEntry("default/3").volume() != null);
    }

    @Test
    void duringACephOutageIoWaitsWhileKeepAlivesAndOtherVolumesContinue() {
        RawRdmaQueue admin = fixture.start(exporting("rbd:rbd/" + ceph.createImage(8), "ram:1M") + ceph.tomlTable())
                .admin();
        RawRdmaQueue io = admin.ioQueue(1, 16);
        Lease lease =
                ((WriteOwnership) fixture.volumeEntry("default/1").volume().writeGuard()).lease();
        ceph.control("pause");
        try {
            io.send(Capsule.write(0, 1).cid(1).withInCapsuleData(filled(512, 1)));
            fixture.passTimeUntil(() -> !lease.isValid());
            io.send(Capsule.write(0, 1).cid(2).withInCapsuleData(filled(512, 2)));
            assertOk(admin.run(Capsule.of(0x18, 0)));
            assertOk(io.run(Capsule.write(0, 1).nsid(2).cid(3).withInCapsuleData(new byte[512])));
            assertThat(io.responses).isEmpty();
        } finally {
            ceph.control("resume");
        }
        assertOk(io.next());
        assertOk(io.next());
        assertThat(io.reading(Capsule.read(0, 1), 512).array()).containsOnly(2);
    }
}
