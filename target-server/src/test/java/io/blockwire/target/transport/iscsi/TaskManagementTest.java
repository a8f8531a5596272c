package io.blockwire.target.transport.iscsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TcpScsiHost;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests SCSI task attributes and iSCSI task management functions, against a disk that stalls. */
class TaskManagementTest extends ScsiTestBase {
    private static final int ABORT_TASK = 1;
    private static final int LU_RESET = 5;

    private static int startWrite(ScsiHost host, int lba, int value) {
        return host.start(IscsiPdu.command(0, ScsiHost.cdb("8a00", lba, 1), ScsiHost.WRITES, 512), filled(512, value));
    }

    private void expectSilence(ScsiHost host) {
        fixture.target.settle();
        assertThat(host.exchange(ScsiHost.ping(new byte[0])).opcode())
                .as("the next PDU")
                .isEqualTo(0x20);
    }

    @ParameterizedTest
    @ValueSource(ints = {TCP, ISER})
    void anAbortEndsAQueuedWriteAtOnceAndWaitsForAWriteAtTheDisk(int port) {
        serve("a.img,size=1M");
        ScsiHost host = loginAnotherHost("2", port);
        fixture.disks.hold(_ -> true);
        int atDisk = startWrite(host, 0, 1);
        int waiting = startWrite(host, 0, 2);
        assertThat(host.exchange(ScsiHost.taskManagement(ABORT_TASK, 0, waiting))
                        .u8(2))
                .isZero();
        host.send(ScsiHost.taskManagement(ABORT_TASK, 0, atDisk));
        expectSilence(host);
        fixture.disks.release();
        assertThat(host.next())
                .extracting(IscsiPdu::opcode, reply -> reply.u8(2))
                .containsExactly(0x22, 0);
        assertThat(host.maxCmdSn - host.cmdSn).as("the window").isEqualTo(127);
        assertThat(host.readBlocks(0, 512)).containsOnly(1);
        assertThat(host.exchange(ScsiHost.taskManagement(ABORT_TASK, 0, atDisk).set(32, host.cmdSn - 3))
                        .u8(2))
                .isEqualTo(1);
    }

    @Test
    void anAbortDoesNotWaitForDataAndLateDataIsDropped() {
        ScsiHost host = serve("ram:1M");
        int solicited = host.send(IscsiPdu.command(0, ScsiHost.cdb("8a00", 0, 1), ScsiHost.WRITES, 512));
        int transfer = host.next().word(20);
        int unsolicited = host.send(IscsiPdu.command(0, ScsiHost.cdb("8a00", 0, 1), 0x20, 512));
        assertThat(host.exchange(ScsiHost.taskManagement(2, 0, IscsiPdu.NO_TAG)).u8(2))
                .isZero();
        host.write(TcpScsiHost.dataOut(solicited, transfer, 0, 0, filled(512, 1), true));
        host.write(TcpScsiHost.dataOut(unsolicited, IscsiPdu.NO_TAG, 0, 0, filled(512, 1), true));
        assertThat(host.readBlocks(0, 512)).containsOnly(0);
    }

    @Test
    void abortingACommandThatWasNeverSentLeavesNoCmdSnGap() {
        ScsiHost host = serve("ram:1M");
        assertThat(host.exchange(ScsiHost.taskManagement(ABORT_TASK, 0, 5).set(32, host.cmdSn++))
                        .u8(2))
                .isZero();
        assertThat(host.run(0, ScsiHost.TEST_UNIT_READY).code()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"2,9,2", "5,9,2", "3,0,5", "8,0,4", "9,0,5", "4,0,0"})
    void eachFunctionHasItsResponse(int function, int lun, int response) {
        assertThat(serve("ram:1M")
                        .exchange(ScsiHost.taskManagement(function, lun, IscsiPdu.NO_TAG))
                        .u8(2))
                .isEqualTo(response);
    }

    @Test
    void aLunResetEndsOtherHostsCommandsAndReserveAndRaisesUnitAttentions() {
        ScsiHost host = serve("a.img,size=1M", "ram:1M");
        ScsiHost other = loginAnotherHost("2", ISER);
        other.unitAttentions(1);
        other.run(0, "16 0000000000").goodData();
        fixture.disks.hold(_ -> true);
        startWrite(other, 0, 1);
        startWrite(other, 0, 2);
        fixture.target.until(() -> fixture.disks.held() == 1);
        host.send(ScsiHost.taskManagement(LU_RESET, 0, IscsiPdu.NO_TAG));
        assertThat(other.finish().code()).as("TASK ABORTED").isEqualTo(0x40);
        expectSilence(host);
        fixture.disks.release();
        assertThat(List.of(other.finish().code(), host.next().u8(2))).containsOnly(0);
        assertThat(List.of(host.unitAttentions(0), other.unitAttentions(0), other.unitAttentions(1)))
                .containsExactly(List.of(0x06_2903), List.of(0x06_2903), List.of());
        assertThat(host.readBlocks(0, 512)).containsOnly(1);
    }

    @Test
    void aWarmResetIsForAllUnitsAndAColdOneEndsTheExportsSessions() {
        fixture.start(exporting("ram:1M", "ram:1M") + TargetFixture.export("more", "ram:1M"));
        ScsiHost host = connectTo(TCP).login();
        ScsiHost other = loginAnotherHost("2", TCP);
        ScsiHost elsewhere = connectTo(TCP).login(ScsiHost.NAME, "more");
        other.unitAttentions(1);
        assertThat(host.exchange(ScsiHost.taskManagement(6, 0, IscsiPdu.NO_TAG)).u8(2))
                .isZero();
        assertThat(List.of(other.unitAttentions(0), other.unitAttentions(1))).containsOnly(List.of(0x06_2900));
        assertThat(host.exchange(ScsiHost.taskManagement(7, 0, IscsiPdu.NO_TAG)).u8(2))
                .isZero();
        fixture.target.awaitConnections(1);
        assertThat(elsewhere.unitAttentions(0)).isEmpty();
    }

    @Test
    void anOrderedCommandRunsAfterAllBeforeItAndBeforeAllAfterIt() {
        ScsiHost host = serve("a.img,size=1M");
        fixture.disks.hold(_ -> true);
        List<Integer> tags = List.of(
                startWrite(host, 0, 1),
                host.send(IscsiPdu.command(0, ScsiHost.TEST_UNIT_READY, 0, 0).set(0, 0x0182_0000)),
                host.send(IscsiPdu.command(0, ScsiHost.TEST_UNIT_READY, 0x80, 0)));
        expectSilence(host);
        fixture.disks.release();
        assertThat(Stream.generate(() -> host.next().word(16)).limit(3)).isEqualTo(tags);
    }

    @Test
    void anOrderedCommandDelaysOnlyItsLunAndAResetEndsTheCommandsBehindIt() {
        ScsiHost host = serve("a.img,size=1M", "ram:1M");
        fixture.disks.hold(_ -> true);
        startWrite(host, 0, 1);
        host.send(IscsiPdu.command(0, ScsiHost.TEST_UNIT_READY, 0, 0).set(0, 0x0182_0000));
        startWrite(host, 0, 2);
        assertThat(host.unitAttentions(1)).containsExactly(0x06_2900);
        ScsiHost other = loginAnotherHost("2", TCP);
        other.send(ScsiHost.taskManagement(LU_RESET, 0, IscsiPdu.NO_TAG));
        expectSilence(other);
        fixture.disks.release();
        assertThat(Stream.generate(() -> host.finish().code()).limit(3)).containsExactly(0, 0x06_2903, 0x40);
        assertThat(fixture.bytesOf("a.img", 0, 512)).containsOnly(1);
    }

    @Test
    void nothingThatFollowsALogoutIsExecuted() {
        ScsiHost host = serve("a.img,size=1M");
        fixture.disks.hold(_ -> true);
        startWrite(host, 0, 1);
        host.send(IscsiPdu.of(0x46, 0x80));
        startWrite(host, 1, 2);
        expectSilence(host);
        fixture.disks.release();
        assertThat(host.next().opcode()).isEqualTo(0x26);
        assertThat(fixture.bytesOf("a.img", 512, 512)).containsOnly(0);
    }
}
