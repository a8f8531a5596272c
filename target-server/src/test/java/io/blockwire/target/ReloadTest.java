package io.blockwire.target;

import static io.blockwire.target.testing.TestSettings.reloadTo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.control.Reload;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests reloads under attached NVMe hosts: what each kind of change does to the hosts that it affects, and that a host
 * of an unchanged export notices nothing.
 */
class ReloadTest extends TargetTestBase {
    private static final String KEPT = TargetFixture.export("default", "kept.img,size=1M");
    private static final String DB = TargetFixture.export("db", "db.img,size=1M", "ram:1M");

    private RawRdmaQueue unaffectedAdmin;
    private RawRdmaQueue unaffectedIo;
    private RawRdmaQueue db;

    @BeforeEach
    void serve() {
        unaffectedAdmin = fixture.start(KEPT + DB).admin();
        unaffectedAdmin.run(Capsule.of(0x09, 0, 0x0B, -1));
        unaffectedAdmin.send(Capsule.of(0x0C, 0));
        unaffectedIo = unaffectedAdmin.ioQueue(1, 4);
        db = fixture.admin("db", TargetFixture.OTHER_HOST, 1).ioQueue(1, 4);
        db.writing(Capsule.write(0, 1), filled(512, 1));
        db.writing(Capsule.write(0, 1).nsid(2), filled(512, 2));
    }

    @AfterEach
    void theHostOfTheUnchangedExportHasNoticedNothing() {
        assertOk(unaffectedIo.run(Capsule.flush()));
        assertThat(unaffectedAdmin.responses).isEmpty();
    }

    private String sourceOf(String name) {
        return fixture.path(name).toString();
    }

    @Test
    void aVolumeInUseGrowsWithItsConfiguredSizeOrItsFile() {
        assertThat(fixture.reload(KEPT + TargetFixture.export("db", "db.img,size=2M", "ram:8M")))
                .containsExactly(
                        "volume db/1: grown from 1 MiB to 2 MiB; affects attached host " + TargetFixture.OTHER_HOST,
                        "volume db/2: grown from 1 MiB to 8 MiB; affects attached host " + TargetFixture.OTHER_HOST);
        byte[] data = RdmaProviderFixture.randomBytes(1 << 20, 1);
        for (int nsid = 1; nsid <= 2; nsid++) {
            assertOk(db.writing(Capsule.write(2000, 2048).nsid(nsid), data));
            assertThat(db.reading(Capsule.read(2000, 2048).nsid(nsid), data.length)
                            .array())
                    .isEqualTo(data);
            assertThat(db.reading(Capsule.read(0, 1).nsid(nsid), 512).array()).containsOnly(nsid);
        }
        assertOk(db.run(Capsule.writeZeroes(2001, 2046).nsid(2)));
        assertThat(Arrays.copyOfRange(
                        db.reading(Capsule.read(2000, 2048).nsid(2), data.length)
                                .array(),
                        512,
                        data.length - 512))
                .containsOnly(0);

        fixture.resize("db.img", 3 << 20);
        assertThat(fixture.reload(reloadTo(fixture.service())))
                .singleElement()
                .asString()
                .startsWith("volume db/1: grown from 2 MiB to 3 MiB");
        assertOk(db.run(Capsule.writeZeroes(6143, 1)));
        assertThatThrownBy(() -> fixture.reload(KEPT + TargetFixture.export("db", "db.img,size=1M", "ram:8M")))
                .hasMessageContaining("never shrinks");
    }

    @Test
    void aDryRunListsChangesAndHostsAndDoesNothing() {
        ServiceConfig next = fixture.configure("listen = ['nvme+rdma://127.0.0.1:4420', 'nvme+rdma://127.0.0.3:4420']\n"
                + KEPT + TargetFixture.export("db", "other.img,size=1M") + TargetFixture.export("new", "null:1M"));
        String affects = "; affects attached host " + TargetFixture.OTHER_HOST;
        assertThat(fixture.reload(new Reload(next, true, false, Set.of())))
                .containsExactly(
                        "listener nvme+rdma://127.0.0.3:4420: added",
                        "listener nvme+rdma://127.0.0.2:4420: removed" + affects,
                        "export new: added (nqn.2026-12.io.blockwire:new)",
                        "volume db/2: removed (source ram)" + affects + "; needs --force",
                        "volume db/1: source changed from " + sourceOf("db.img") + " to " + sourceOf("other.img")
                                + affects + "; needs --force",
                        "volume new/1: added (source null)");
        assertThatThrownBy(() -> fixture.reload(reloadTo(next)))
                .hasMessageContainingAll("volume db/2: removed", TargetFixture.OTHER_HOST, "--force");
        assertThat(fixture.path("other.img")).doesNotExist();
        assertOk(db.run(Capsule.flush().nsid(2)));
    }

    @Test
    void ifAnyStepFailsNothingChanges() throws IOException {
        String grown = KEPT + TargetFixture.export("db", "db.img,size=2M", "ram:1M");
        String added = TargetFixture.export("new", "new.img,size=1M");
        String first = "listen = ['nvme+rdma://127.0.0.1:4420', 'nvme+rdma://127.0.0.3:4420'";
        assertThatThrownBy(() -> fixture.reload(grown + added + TargetFixture.export("late", "missing.img")))
                .hasMessageContainingAll("volume late/1", "does not exist");
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertThatThrownBy(() -> fixture.reload(
                            first + ", 'nvme+tcp://127.0.0.1:" + taken.getLocalPort() + "']\n" + grown + added))
                    .hasMessageContaining("the port is in use");
        }
        fixture.write("blockwire.d/broken.toml", "[export.x\n");
        assertThatThrownBy(() -> fixture.reload(grown + added)).hasMessageContaining("broken.toml:1");
        Files.delete(fixture.path("blockwire.d/broken.toml"));
        Files.createDirectory(fixture.path("state/volumes.new"));
        assertThatThrownBy(() -> fixture.reload(first + "]\n" + KEPT + DB + added))
                .hasMessageContaining("cannot write");

        assertThat(fixture.path("new.img")).doesNotExist();
        assertThat(fixture.path("db.img")).hasSize(1 << 20);
        assertOk(db.run(Capsule.flush()));
        assertOk(fixture.connect("db", TargetFixture.OTHER_HOST, 1));
        assertStatus(fixture.connect("new", Capsule.HOST, 0), 0x182, true);
        Files.delete(fixture.path("state/volumes.new"));
        assertThat(fixture.reload(KEPT + DB)).isEmpty();
    }

    @Test
    void oneFragmentAddsAnExportAndDeletingItRemovesTheExport() throws IOException {
        fixture.write("blockwire.d/web.toml", TargetFixture.export("web", "web.img,size=1M"));
        fixture.reload(KEPT + DB);
        assertThat(fixture.path("blockwire.d/web.img")).exists();
        RawRdmaQueue web = fixture.admin("web", Capsule.HOST, 0);
        UUID identity = fixture.volumeEntry("web/1").attributes().identity();
        Files.move(fixture.path("blockwire.d/web.toml"), fixture.path("blockwire.d/web.toml.off"));
        fixture.forceReload(KEPT + DB);
        web.awaitDisconnect();

        Files.move(fixture.path("blockwire.d/web.toml.off"), fixture.path("blockwire.d/web.toml"));
        fixture.reload(KEPT + DB);
        assertThat(fixture.volumeEntry("web/1").attributes().identity()).isEqualTo(identity);
    }

    @Test
    void thePathOfARemovedVolumeIsFreeForANewFile() throws IOException {
        fixture.forceReload(KEPT);
        Files.delete(fixture.path("db.img"));
        fixture.reload(KEPT + DB);
        assertThat(fixture.bytesOf("db.img", 0, 512)).containsOnly(0);
    }

    @Test
    void aStoreMovesToAnotherExportInOneReload() {
        UUID identity = fixture.volumeEntry("db/1").attributes().identity();
        fixture.forceReload(KEPT + TargetFixture.export("moved", "db.img"));
        assertThat(fixture.admin("moved", Capsule.HOST, 0)
                        .ioQueue(1, 4)
                        .reading(Capsule.read(0, 1), 512)
                        .array())
                .containsOnly(1);
        assertThat(fixture.volumeEntry("moved/1").attributes().identity()).isEqualTo(identity);
    }

    @Test
    void aVolumeBecomesReadOnlyAndWritableAgainWithItsData() {
        String readOnly = KEPT + TargetFixture.export("db", "db.img,ro", "ram:1M,ro");
        assertThatThrownBy(() -> fixture.reload(readOnly)).hasMessageContaining("--force");
        fixture.forceReload(readOnly);
        assertStatus(db.run(Capsule.writeZeroes(0, 1)), 0x020, true);
        fixture.reload(KEPT + DB);
        assertThat(db.reading(Capsule.read(0, 1).nsid(2), 512).array()).containsOnly(2);

        fixture.write("ro.img", "x".repeat(512));
        fixture.reload(KEPT + TargetFixture.export("db", "db.img", "ram:1M", "ro.img,ro"));
        fixture.forceReload(KEPT + TargetFixture.export("db", "db.img", "ram:1M", "ro.img,size=1M"));
        assertOk(db.run(Capsule.writeZeroes(2047, 1).nsid(3)));
    }

    @Test
    void aNamespaceWithANewSourceRefusesWritesUntilItsHostHasSeenTheOldOneRemoved() {
        RawRdmaQueue admin = fixture.admin("db", Capsule.HOST, 0);
        RawRdmaQueue io = admin.ioQueue(1, 4);
        admin.run(Capsule.of(0x09, 0, 0x0B, 1 << 8));
        admin.send(Capsule.of(0x0C, 0), Capsule.of(0x0C, 0));
        fixture.forceReload(KEPT + TargetFixture.export("db", "other.img,size=1M", "ram:1M"));
        assertThat(admin.next().result()).isEqualTo(0x04_0002);
        fixture.target.advance(Duration.ofSeconds(10));
        assertStatus(io.writing(Capsule.write(0, 1), filled(512, 9)), 0x002, true);

        admin.reading(Capsule.log(0x04, 4096), 4096);
        assertThat(admin.reading(Capsule.of(0x06, 0, 2), 4096).getLong(0)).isEqualTo(2);
        fixture.target.advance(Duration.ofSeconds(3));
        assertThat(admin.next().result()).isEqualTo(0x04_0002);
        assertThat(io.reading(Capsule.read(0, 1), 512).array()).containsOnly(0);
        assertStatus(db.run(Capsule.flush()), 0x002, true);
    }

    @Test
    void aFileThatWasReplacedInUseIsReportedAndCanBeAccepted() throws IOException {
        Files.move(
                fixture.write("new.img", "x".repeat(512)), fixture.path("db.img"), StandardCopyOption.REPLACE_EXISTING);
        assertThat(fixture.reload(KEPT + DB))
                .singleElement()
                .asString()
                .contains("the old data is still served", "--accept db/1");
        fixture.reload(new Reload(fixture.service(), false, true, Set.of("db/1")));
        assertThat(fixture.admin("db", Capsule.HOST, 0)
                        .ioQueue(1, 4)
                        .reading(Capsule.read(0, 1), 512)
                        .array())
                .containsOnly('x');
    }

    @Test
    void aRenamedExportKeepsItsHostsAndItsVolumeCanStillMove() {
        String renamed = DB.replace("export.db", "export.base")
                .replace("allow-any", "nqn = 'nqn.2026-12.io.blockwire:db'\nallow-any");
        assertThat(fixture.reload(KEPT + renamed)).containsExactly("export db: renamed to base");
        assertOk(db.run(Capsule.flush()));
        fixture.forceReload(KEPT + renamed.replace("volume.1", "volume.9"));
        assertOk(db.run(Capsule.flush().nsid(9)));
    }

    @Test
    void removingAListenerEndsOnlyItsConnections() {
        fixture.reload("listen = 'nvme+rdma://127.0.0.1:4420'\n" + KEPT + DB);
        db.awaitDisconnect();
        fixture.reload(KEPT + DB);
        assertOk(fixture.connect("db", TargetFixture.OTHER_HOST, 1));
    }

    @Test
    void aHostThatIsNoLongerAllowedIsDisconnectedAndListed() {
        fixture.reload(KEPT + DB.replace("allow-any-host = true", "hosts = ['me']\nlisten = ['nvme+rdma://127.0.0.2']")
                + "[host.me]\nnqn = '" + Capsule.HOST + "'\n");
        db.awaitDisconnect();
        assertOk(fixture.connect("db", Capsule.HOST, 1));
        assertStatus(fixture.connect("db", Capsule.HOST, 0), 0x182, true);
        IntStream.range(0, 3)
                .forEach(_ -> assertStatus(fixture.connect("db", TargetFixture.OTHER_HOST, 1), 0x184, true));
        assertThat(fixture.target.target.counters().rows(CounterSubject.REFUSAL))
                .map(row -> row.label("host") + " " + row.get(Counter.ATTEMPTS) + " " + row.label("cause"))
                .containsExactly(
                        Capsule.HOST + " 1 the export is not served on this listener",
                        TargetFixture.OTHER_HOST + " 3 the host is not among the allowed hosts");

        IntStream.range(0, 70).forEach(i -> fixture.connect("x".repeat(198), "nqn." + "é".repeat(100) + i, 0));
        assertThat(fixture.target.target.counters().rows(CounterSubject.REFUSAL))
                .hasSize(Limits.STATUS_LIST_ENTRIES);
    }

    @Test
    void atStartABrokenFragmentDisablesOnlyItsOwnExports(@TempDir Path folder) {
        try (TargetFixture other = new TargetFixture(folder)) {
            other.write("blockwire.d/bad.toml", TargetFixture.export("bad", "ram:lots"));
            other.write("blockwire.d/good.toml", TargetFixture.export("good", "ram:1M"));
            other.start("");
            assertOk(other.connect("good", Capsule.HOST, 0));
            assertStatus(other.connect("bad", Capsule.HOST, 0), 0x181, false);
            assertThat(other.target.target.counters().rows(CounterSubject.PROBLEM))
                    .singleElement()
                    .extracting(row -> row.label("text"))
                    .asString()
                    .contains("bad.toml:4");

            other.write("blockwire.d/bad.toml", TargetFixture.export("bad", "ram:1M"));
            other.reload("");
            assertOk(other.connect("bad", Capsule.HOST, 0));
            assertThat(other.target.target.counters().rows(CounterSubject.PROBLEM))
                    .isEmpty();
        }
    }
}
