package io.blockwire.target.scsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests SCSI's reservation commands, and that SCSI and NVMe hosts share one reservation state. */
class ScsiReservationTest extends ScsiTestBase {
    private static final int CONFLICT = 0x18;
    private static final int NVME_CONFLICT = 0x083;

    private ScsiHost scsi;
    private RawRdmaQueue admin;
    private RawRdmaQueue nvme;

    @BeforeEach
    void start() {
        fixture.start(exporting("a.img,size=1M"));
        connect();
    }

    private void connect() {
        scsi = connectTo(ISER).login();
        admin = fixture.admin();
        nvme = admin.ioQueue(1, 16);
    }

    /** Sends a PERSISTENT RESERVE OUT with APTPL set, and returns its status or sense code. */
    private static int reserveOut(ScsiHost host, int action, int type, long key, long otherKey) {
        byte[] list = ByteBuffer.allocate(24)
                .putLong(key)
                .putLong(otherKey)
                .put(20, (byte) 1)
                .array();
        return host.writing(0, String.format("5f %02x %02x 0000 00000018", action, type), list)
                .code();
    }

    /** Sends an NVMe reservation command, and returns its status. */
    private int nvmeReservation(int opcode, int cdw10, long key, long otherKey) {
        return nvme.run(Capsule.of(opcode, 1, cdw10)
                        .withInCapsuleData(RawPdus.fields(16)
                                .putLong(key)
                                .putLong(otherKey)
                                .array()))
                .status();
    }

    /** Writes one block from each host, and returns the SCSI status and then the NVMe status. */
    private List<Integer> writeStatuses() {
        return List.of(
                scsi.writeBlocks(0, new byte[512]).code(),
                nvme.run(Capsule.write(0, 1).withInCapsuleData(new byte[512])).status());
    }

    @Test
    void aHostOfEitherProtocolCanFencePreemptAndNotifyAHostOfTheOther() {
        assertThat(List.of(
                        reserveOut(scsi, 0, 0, 0, 0xA),
                        reserveOut(scsi, 1, 1, 0xA, 0),
                        nvmeReservation(0x0D, 0, 0, 0xB)))
                .containsOnly(0);
        assertThat(writeStatuses()).containsExactly(0, NVME_CONFLICT);
        ByteBuffer report = nvme.reading(Capsule.of(0x0E, 1, 63, 1), 256);
        assertThat(List.of(report.getLong(72), report.getLong(136))).containsExactly(0xAL, 0xBL);
        ByteBuffer full = scsi.reading(0, "5e 03 0000000000 1000", 4096).goodData();
        assertThat(List.of(full.getChar(20), full.getChar(26)))
                .map(c -> (int) c)
                .containsExactly(0x0101, fixture.target.target.ports().get(ISER).id());
        assertThat(new String(full.array(), 36, full.getChar(34), StandardCharsets.UTF_8).trim())
                .isEqualTo(ScsiHost.NAME + ",i,0x800000010000");

        assertThat(nvmeReservation(0x11, 2 << 8 | 1, 0xB, 0xA)).isZero();
        assertThat(scsi.unitAttentions(0)).containsExactly(0x06_2A05);
        assertThat(writeStatuses()).containsExactly(CONFLICT, 0);
        assertThat(scsi.reading(0, ScsiHost.cdb("8800", 0, 1), 512).code()).isEqualTo(CONFLICT);
        scsi.reading(0, "25 00", 8).goodData();
        assertThat(scsi.reading(0, "1a 08 08 00 ff", 255).goodData().get(6))
                .as("the write cache")
                .isEqualTo((byte) 4);

        assertThat(List.of(reserveOut(scsi, 6, 0, 0, 0xA), reserveOut(scsi, 4, 3, 0xA, 0xB)))
                .containsOnly(0);
        assertThat(admin.reading(Capsule.of(0x02, 0, 15 << 16 | 0x80), 64).get(8))
                .as("registration preempted")
                .isEqualTo((byte) 1);
        assertThat(writeStatuses()).containsExactly(0, NVME_CONFLICT);
    }

    private ByteBuffer capabilities() {
        return scsi.reading(0, "5e 02 0000000000 0008", 8).goodData();
    }

    @Test
    void persistenceIsShownAsActiveOnlyWhileTheLastRegistrationAskedForIt() {
        ByteBuffer inactive = ByteBuffer.wrap(hex("0008 11 b0 ea01 0000"));
        ByteBuffer active = ByteBuffer.wrap(hex("0008 11 b1 ea01 0000"));
        assertThat(capabilities()).isEqualTo(inactive);
        scsi.run(0, "16 00").goodData();
        assertThat(capabilities()).as("under a RESERVE").isEqualTo(inactive);
        scsi.run(0, "17 00").goodData();

        assertThat(reserveOut(scsi, 0, 0, 0, 0xA)).isZero();
        assertThat(capabilities()).isEqualTo(active);
        byte[] withoutAptpl = ByteBuffer.allocate(24).putLong(0xA).putLong(0xB).array();
        scsi.writing(0, "5f 00 00 0000 00000018", withoutAptpl).goodData();
        assertThat(capabilities()).isEqualTo(inactive);
    }

    @Test
    void anNvmeRegistrationThatPersistsByDefaultIsShownAsPersistent() {
        assertThat(nvmeReservation(0x0D, 0, 0, 0xB)).isZero();
        assertThat(capabilities().get(3) & 1).as("PTPL_A").isOne();
    }

    @Test
    void aRegistrationAppliesToOnePathAndSurvivesARestart() {
        assertThat(List.of(reserveOut(scsi, 0, 0, 0, 0xA), reserveOut(scsi, 1, 5, 0xA, 0)))
                .containsOnly(0);
        fixture.restart();
        connect();
        assertThat(writeStatuses()).containsExactly(0, NVME_CONFLICT);
        assertThat(connectTo(TCP).login().writeBlocks(0, new byte[512]).code()).isEqualTo(CONFLICT);
        assertThat(List.of(
                        reserveOut(scsi, 2, 1, 0xA, 0),
                        reserveOut(scsi, 1, 2, 0xA, 0),
                        reserveOut(scsi, 4, 5, 0xA, 0),
                        reserveOut(scsi, 0, 0, 0xB, 0)))
                .containsExactly(0x05_2604, 0x05_2400, 0x05_2600, CONFLICT);
    }

    @Test
    void preemptAndAbortCompletesOnlyAfterThePreemptedHostsWritesHaveEnded() {
        assertThat(List.of(reserveOut(scsi, 0, 0, 0, 0xA), nvmeReservation(0x0D, 0, 0, 0xB)))
                .containsOnly(0);
        fixture.disks.hold(_ -> true);
        nvme.send(
                Capsule.write(0, 1).withInCapsuleData(filled(512, 1)),
                Capsule.write(0, 1).withInCapsuleData(filled(512, 2)));
        fixture.target.until(() -> fixture.disks.held() == 1);
        scsi.start(
                IscsiPdu.command(0, "5f 05 01 0000 00000018", ScsiHost.WRITES, 24),
                ByteBuffer.allocate(24).putLong(0xA).putLong(0xB).array());
        assertThat(nvme.next().status()).as("aborted").isEqualTo(0x007);
        fixture.target.settle();
        int inquiry = scsi.send(IscsiPdu.command(0, "12 00 00 0000", 0x80, 0));
        assertThat(scsi.next().word(16)).as("other commands are not delayed").isEqualTo(inquiry);
        fixture.disks.release();
        scsi.finish().goodData();
        assertThat(fixture.bytesOf("a.img", 0, 512)).containsOnly(1);
    }

    @Test
    void reserveExcludesAllOtherHostsUntilItsSessionEndsAndIsNeverSaved() {
        ScsiHost holder = loginAnotherHost("2", TCP);
        holder.run(0, "16 00").goodData();
        assertThat(writeStatuses()).containsExactly(CONFLICT, NVME_CONFLICT);
        assertThat(List.of(nvmeReservation(0x0D, 0, 0, 0xB), reserveOut(holder, 0, 0, 0, 0xA)))
                .containsExactly(NVME_CONFLICT, CONFLICT);
        assertThat(fixture.path("state").toFile().list()).noneMatch(name -> name.startsWith("reservations"));
        holder.close();
        RdmaProviderFixture.until(() -> writeStatuses().equals(List.of(0, 0)), fixture.target::settle);
        assertThat(List.of(
                        nvmeReservation(0x0D, 0, 0, 0xB), scsi.run(0, "16 00").code()))
                .containsExactly(0, CONFLICT);
    }
}
