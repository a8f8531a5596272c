package io.blockwire.target.transport.nvme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.ram.RamRegion;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the large NVMe/TCP writes that a RAM volume reads straight from the socket. */
class DirectWriteTest {
    /** Small enough for a new socket to hold, so that the target sees all of a write's data at once. */
    private static final int LENGTH = 32 << 10;

    private static final byte[] DATA = RdmaProviderFixture.randomBytes(LENGTH, 1);
    private static final byte[] ZEROES = new byte[LENGTH];

    @AutoClose
    private final Closer resources = new Closer();

    private final SteppedTarget target = resources.add(SteppedTarget.onTcp("nvme+tcp://127.0.0.1:0"));
    private final RawTcpQueue admin = dial(RawPdus.PLAIN);
    private final int cntlid = admin.connect(Capsule.connect(0, 31, 0), 0xFFFF, Export.DEFAULT_NQN);
    private final Volume volume = target.target
            .exportTable()
            .volumeEntries()
            .findFirst()
            .orElseThrow()
            .volume();

    DirectWriteTest() {
        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE));
    }

    private RawTcpQueue dial(RawPdus pdus) {
        InetSocketAddress address =
                SocketAddresses.resolve(target.target.ports().getFirst().address());
        return resources.add(new RawTcpQueue(target, address, pdus)).initialise();
    }

    private RawTcpQueue ioQueue(int qid, RawPdus pdus) {
        RawTcpQueue io = dial(pdus);
        io.connect(Capsule.connect(qid, 15, 0), cntlid, Export.DEFAULT_NQN);
        return io;
    }

    private static byte[] solicitedData(RawTcpQueue io) {
        return io.pdus.transfer(6, 4, 7, io.solicit(LENGTH), 0, LENGTH, DATA);
    }

    private byte[] volumeData() {
        return Memory.view(volume.store().addressOf(0, LENGTH), LENGTH).toArray(ValueLayout.JAVA_BYTE);
    }

    @Test
    void theDataAndTheCommandBehindItArrive() {
        RawTcpQueue io = ioQueue(1, RawPdus.PLAIN);
        io.socket.write(solicitedData(io), io.encode(Capsule.flush().cid(8)));
        assertThat(List.of(io.response(), io.response()))
                .extracting(Capsule.Response::cid, Capsule.Response::status)
                .containsExactly(tuple(7, 0), tuple(8, 0));
        assertThat(volumeData()).isEqualTo(DATA);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4096, LENGTH - 1})
    void aHostThatDiesBeforeItsLastBytesChangesNothing(int missing) {
        RawTcpQueue io = ioQueue(1, RawPdus.PLAIN);
        byte[] pdu = solicitedData(io);
        io.socket.write(Arrays.copyOf(pdu, pdu.length - missing));
        io.close();
        target.awaitConnections(1);
        assertThat(volumeData()).isEqualTo(ZEROES);
    }

    /** The unread response makes the host's close a reset, which reaches the target before it reads the data. */
    @Test
    void aResetBehindTheDataTearsNothing() {
        RawTcpQueue io = ioQueue(1, RawPdus.PLAIN);
        byte[] pdu = solicitedData(io);
        io.socket.write(io.encode(Capsule.flush().cid(8)));
        target.settle();
        io.socket.write(pdu);
        io.close();
        target.awaitConnections(1);
        assertThat(volumeData()).isIn(DATA, ZEROES);
    }

    @Test
    void aWrongDataDigestChangesNothing() {
        RawTcpQueue io = ioQueue(1, new RawPdus(3, 4));
        byte[] pdu = solicitedData(io);
        pdu[pdu.length - 1]++;
        io.socket.write(pdu);
        target.awaitConnections(1);
        assertThat(volumeData()).isEqualTo(ZEROES);
    }

    /** The read keeps its range locked until the end of the pass, and must return the old data. */
    @Test
    void aWriteThatHasToWaitKeepsItsData() {
        RawTcpQueue io = ioQueue(1, RawPdus.PLAIN);
        byte[] pdu = solicitedData(io);
        io.socket.write(io.encode(Capsule.read(0, 1).cid(8).sgl(0x5A, 0, 512)), pdu);
        assertThat(io.pdus.read(io.socket).data()).isEqualTo(new byte[512]);
        assertThat(List.of(io.response(), io.response()))
                .extracting(Capsule.Response::cid, Capsule.Response::status)
                .containsExactly(tuple(8, 0), tuple(7, 0));
        assertThat(volumeData()).isEqualTo(DATA);
    }

    @Test
    void theDataOfAnAbortedWriteIsSkipped() {
        RawTcpQueue io = ioQueue(1, RawPdus.PLAIN);
        byte[] pdu = solicitedData(io);
        admin.run(Capsule.of(Opcode.ABORT, 0, 7 << 16 | 1));
        io.socket.write(pdu, io.encode(Capsule.flush().cid(8)));
        assertThat(List.of(io.response(), io.response()))
                .extracting(Capsule.Response::cid, Capsule.Response::status)
                .containsExactly(tuple(7, Status.ABORT_REQUESTED), tuple(8, 0));
        assertThat(volumeData()).isEqualTo(ZEROES);
    }

    @Test
    void aPinnedRangeKeepsItsBytesUntilTheReaderIsDone() {
        RamRegion region = volume.store().regionOf(0, LENGTH);
        assertThat(region.beginRegistration() && region.pin(512, 512)).isTrue();
        RawTcpQueue io = ioQueue(1, RawPdus.PLAIN);
        io.socket.write(solicitedData(io));
        assertThat(io.response().status()).isZero();
        assertThat(Memory.view(region.addressOf(0), LENGTH).toArray(ValueLayout.JAVA_BYTE))
                .isEqualTo(ZEROES);
        region.unpin(512, 512);
        region.endRegistration();
        assertThat(volumeData()).isEqualTo(DATA);
    }
}
