package io.blockwire.target.ceph;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.CephTestCluster;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.testing.TargetFixture;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests what NVMe and SCSI hosts see of two gateways that serve one image in a real Ceph cluster. */
@Tag("ceph")
class TwoCephGatewaysTest extends ScsiTestBase {
    private static final int ANA_TRANSITION = 0x303;

    private final CephTestCluster ceph = CephTestCluster.shared();
    private final String image = ceph.createImage(8);
    private TargetFixture other;

    @BeforeEach
    void startBoth(@TempDir Path folder) {
        String config = exporting("rbd:rbd/" + image) + ceph.tomlTable();
        fixture.start(config);
        other = new TargetFixture(folder).start(config);
        fixture.target.stepWith(other.target);
        other.target.stepWith(fixture.target);
    }

    @AfterEach
    void stopBoth() {
        fixture.target.stepWith(fixture.target);
        other.close();
    }

    private static int anaState(RawRdmaQueue admin) {
        return admin.reading(Capsule.log(0x0C, 4096), 4096).get(32);
    }

    private static int gatewayIdOf(TargetFixture gateway) {
        return ((WriteOwnership) gateway.volumeEntry("default/1").volume().writeGuard())
                .lease()
                .gatewayId();
    }

    private void passTimeUntil(BooleanSupplier condition) {
        fixture.passTimeUntil(() -> {
            other.target.advance(Duration.ofMillis(100));
            return condition.getAsBoolean();
        });
    }

    private static int reservation(RawRdmaQueue io, int opcode, int dword, long key, long otherKey) {
        return io.run(Capsule.of(opcode, 1, dword)
                        .withInCapsuleData(RawPdus.fields(16)
                                .putLong(key)
                                .putLong(otherKey)
                                .array()))
                .status();
    }

    @Test
    void nvmeHostsSeeOneSubsystemAndTheOptimizedPathFollowsTheWrites() {
        RawRdmaQueue first = fixture.admin();
        RawRdmaQueue second = other.admin();
        for (int cns : new int[] {0, 3}) {
            assertThat(first.reading(Capsule.of(0x06, 1, cns), 4096))
                    .isEqualTo(second.reading(Capsule.of(0x06, 1, cns), 4096));
        }
        assertThat(first.reading(Capsule.of(0x06, 0, 1), 4096).slice(4, 68))
                .as("serial, model and firmware")
                .isEqualTo(second.reading(Capsule.of(0x06, 0, 1), 4096).slice(4, 68));
        assertThat(List.of(first.cntlid, second.cntlid))
                .containsExactly((gatewayIdOf(fixture) - 1) * 8189 + 1, (gatewayIdOf(other) - 1) * 8189 + 1)
                .doesNotHaveDuplicates();
        assertThat(List.of(anaState(first), anaState(second))).containsExactly(1, 2);

        RawRdmaQueue io = second.ioQueue(1, 16);
        io.send(
                Capsule.compare(0, 1).u8(1, 0x41).cid(1).withInCapsuleData(new byte[512]),
                Capsule.write(0, 1).u8(1, 0x42).cid(2).withInCapsuleData(filled(512, 1)));
        assertStatus(io.next(), ANA_TRANSITION, false);
        assertStatus(io.next(), ANA_TRANSITION, false);
        assertThat(ceph.export(image)[0]).isZero();
        assertOk(io.writing(Capsule.write(0, 1), filled(512, 2)));
        assertThat(first.ioQueue(1, 16).reading(Capsule.read(0, 1), 512).array())
                .containsOnly(2);
        passTimeUntil(() -> anaState(first) == 2 && anaState(second) == 1);
        assertThat(fixture.target.total(CounterSubject.VOLUME, Counter.PREFERRED))
                .isZero();
    }

    @Test
    void scsiHostsSeeOneUnitWithAPortGroupOnEachGateway() {
        List<ScsiHost> hosts = List.of(
                connectTo(TCP).login(), ScsiHost.connectTo(other.target, TCP).login());
        assertThat(hosts.stream()
                        .map(host -> host.reading(0, "12 01 83 0018 00", 24)
                                .goodData()
                                .slice(4, 20))
                        .distinct())
                .hasSize(1);
        List<ByteBuffer> groups = hosts.stream()
                .map(host -> host.reading(0, "a3 0a 00000000 00000010 0000", 16).goodData())
                .toList();
        assertThat(groups.stream().map(group -> (int) group.get(4))).containsExactly(0, 1);
        assertThat(groups.stream().map(group -> group.getChar(6) >>> 12))
                .containsExactly(gatewayIdOf(fixture), gatewayIdOf(other));

        assertThat(hosts.getLast().writeBlocks(0, filled(512, 1)).code()).isEqualTo(0x06_2A06);
        hosts.getLast().writeBlocks(0, filled(512, 1)).goodData();
        passTimeUntil(() -> hosts.getFirst().unitAttentions(0).contains(0x06_2A06));
    }

    @Test
    void aReservationThroughOneGatewayFencesAHostOnTheOtherAndSurvivesTheStopOfBoth() {
        ScsiHost scsi = connectTo(TCP).login();
        RawRdmaQueue nvme = other.io();
        scsi.writing(
                        0,
                        "5f 00 00 0000 00000018",
                        ByteBuffer.allocate(24).putLong(8, 7).array())
                .goodData();
        scsi.writing(
                        0,
                        "5f 01 03 0000 00000018",
                        ByteBuffer.allocate(24).putLong(7).array())
                .goodData();
        assertStatus(nvme.writing(Capsule.write(0, 1), new byte[512]), 0x083, true);
        assertStatus(nvme.run(nvme.withKeyedSgl(Capsule.read(0, 1), 0, 512)), 0x083, true);
        assertThat(ScsiHost.connectTo(other.target, TCP)
                        .login()
                        .writeBlocks(0, new byte[512])
                        .code())
                .as("the same initiator port through another gateway is another nexus")
                .isEqualTo(0x18);

        assertThat(reservation(nvme, 0x0D, 0, 0, 9)).isZero();
        assertThat(reservation(nvme, 0x11, 0x0101, 9, 7)).isZero();
        assertThat(scsi.unitAttentions(0)).containsExactly(0x06_2A05);
        assertThat(scsi.writeBlocks(0, new byte[512]).code()).isEqualTo(0x18);

        other.close();
        fixture.target.stepWith(fixture.target);
        fixture.restart();
        assertThat(connectTo(TCP).login().writeBlocks(0, new byte[512]).code()).isEqualTo(0x18);
        assertOk(fixture.io().writing(Capsule.write(0, 1), new byte[512]));
    }
}
