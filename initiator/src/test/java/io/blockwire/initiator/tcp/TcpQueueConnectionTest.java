package io.blockwire.initiator.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.transport.ClockAndThreads;
import io.blockwire.initiator.transport.QueueConnection;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the initiator's NVMe/TCP connection against a scripted target, whose PDUs are built byte by byte. */
@Timeout(60)
class TcpQueueConnectionTest {
    private static final int LENGTH = 12288;

    /** The CID that the connection gives to its first command, which uses command slot 0. */
    private static final int CID = 4096;

    private static final byte[] NONE = {};
    private static final byte[] DATA = RdmaProviderFixture.randomBytes(LENGTH, 1);

    /** Builds and parses PDUs with both digests, and with data aligned to 64 bytes. */
    private static final RawPdus PDUS = new RawPdus(3, 64);

    @AutoClose
    private final Closer resources = new Closer();

    private final MemorySegment buffers = Arena.ofAuto().allocate(LENGTH + 4096);
    private final List<Integer> statuses = new ArrayList<>();
    private QueueConnection connection;
    private RawSocket target;
    private FabricException failure;

    private void connect(int agreedDigests) throws IOException {
        try (ServerSocketChannel server = ServerSocketChannel.open().bind(new InetSocketAddress("127.0.0.1", 0))) {
            TcpAssociation association = new TcpAssociation(
                    (InetSocketAddress) server.getLocalAddress(), "", true, true, null, ClockAndThreads.SYSTEM);
            QueueConnection.Spec spec = new QueueConnection.Spec(
                    1, 4, 1, new Extent(buffers.address(), buffers.byteSize()), 4096, 1, 30_000);
            CompletableFuture<QueueConnection> opening = CompletableFuture.supplyAsync(() -> association.open(spec));
            target = resources.add(new RawSocket(server.accept(), this::step));
            assertThat(target.read(128).array()).isEqualTo(RawPdus.initialisation(0, 0, 0, 3, 0));
            target.write(RawPdus.initialisation(1, 0, 15, agreedDigests, 4096));
            connection = resources.add(opening.join());
        }
    }

    private void step() {
        try {
            if (connection != null && failure == null) {
                connection.poll((_, cqe) -> statuses.add(Cqe.status(Memory.ALL, cqe)));
                connection.flush();
            }
        } catch (FabricException e) {
            failure = e;
        }
    }

    private void start(boolean write) throws IOException {
        connect(3);
        Sqe.start(Memory.ALL, connection.sqe(0), write ? Opcode.WRITE : Opcode.READ, 0, 1);
        connection.send(0, new Segment().set(buffers.address(), LENGTH, null), LENGTH, write);
        assertThat(HexFormat.of().formatHex(PDUS.read(target).header().array(), 32, 48))
                .isEqualTo("0".repeat(16) + "00300000" + "0000005a");
    }

    private static byte[] response(int cid) {
        return PDUS.pdu(5, 0, RawPdus.fields(16).putShort(12, (short) cid).array(), NONE);
    }

    @Test
    void aWriteAnswersEachR2tWithPdusOfTheTargetsSizeAndAlignment() throws IOException {
        buffers.copyFrom(MemorySegment.ofArray(DATA));
        start(true);
        ByteArrayOutputStream received = new ByteArrayOutputStream();
        List<String> dataPdus = new ArrayList<>();
        for (int[] r2t : new int[][] {{11, 0, 10_000}, {12, 10_000, 2288}}) {
            target.write(PDUS.transfer(9, 0, CID, r2t[0], r2t[1], r2t[2], NONE));
            while (received.size() < r2t[1] + r2t[2]) {
                RawPdus.Received pdu = PDUS.read(target);
                dataPdus.add(pdu.header().getShort(10) + " " + pdu.header().getInt(12) + " " + pdu.pdo() + " "
                        + (pdu.flags() & 4));
                received.writeBytes(pdu.data());
            }
        }
        assertThat(dataPdus)
                .as("tag, offset, PDO, LAST")
                .containsExactly("11 0 64 0", "11 4096 64 0", "11 8192 64 4", "12 10000 64 4");
        assertThat(received.toByteArray()).isEqualTo(DATA);
        target.write(response(CID));
        RdmaProviderFixture.until(() -> statuses.equals(List.of(0)), this::step);
    }

    @Test
    void aReadAcceptsItsDataInSeveralPdus() throws IOException {
        start(false);
        target.write(
                PDUS.transfer(7, 0, CID, 0, 0, 100, Arrays.copyOf(DATA, 100)),
                PDUS.transfer(7, 0xC, CID, 0, 100, LENGTH - 100, Arrays.copyOfRange(DATA, 100, LENGTH)));
        RdmaProviderFixture.until(() -> statuses.equals(List.of(0)), this::step);
        assertThat(buffers.asSlice(0, LENGTH).toArray(ValueLayout.JAVA_BYTE)).isEqualTo(DATA);
    }

    @ParameterizedTest
    @CsvSource({
        "another id,1",
        "a wrong offset,4",
        "too much data,4",
        "success without data,2",
        "an R2T for a read,2",
        "data for a write,2",
        "an R2T past the end,4",
        "two R2Ts at once,5"
    })
    void aProtocolViolationGetsATermReqAndLeavesHostMemoryUntouched(String violation, int status) throws IOException {
        start(List.of("data for a write", "an R2T past the end", "two R2Ts at once")
                .contains(violation));
        byte[] r2t = PDUS.transfer(9, 0, CID, 0, 0, 512, NONE);
        target.write(
                switch (violation) {
                    case "another id" -> PDUS.transfer(7, 4, 0, 0, 0, LENGTH, DATA);
                    case "a wrong offset" -> PDUS.transfer(7, 4, CID, 0, 4096, LENGTH, DATA);
                    case "too much data" ->
                        PDUS.transfer(7, 4, CID, 0, 0, LENGTH + 4, RdmaProviderFixture.randomBytes(LENGTH + 4, 2));
                    case "success without data" -> response(CID);
                    case "an R2T for a read" -> r2t;
                    case "data for a write" -> PDUS.transfer(7, 4, CID, 0, 0, LENGTH, DATA);
                    case "an R2T past the end" -> PDUS.transfer(9, 0, CID, 0, 0, LENGTH + 4, NONE);
                    default -> RawSocket.join(r2t, r2t);
                });
        RawPdus.Received termination = PDUS.read(target);
        assertThat(List.of(termination.type(), (int) termination.header().getChar(8)))
                .containsExactly(2, status);
        assertThat(failure).hasMessageContaining("the target");
        assertThat(statuses).isEmpty();
        assertThat(buffers.toArray(ValueLayout.JAVA_BYTE)).containsOnly(0);
    }

    @Test
    void aReadWithABadDataDigestFailsTheConnectionAndNeverCompletes() throws IOException {
        start(false);
        byte[] data = PDUS.transfer(7, 0xC, CID, 0, 0, LENGTH, DATA);
        data[1000] ^= 1;
        target.write(data);
        RdmaProviderFixture.until(() -> failure != null, this::step);
        assertThat(failure).hasMessageContaining("digest");
        assertThat(statuses).isEmpty();
    }

    @Test
    void connectingFailsIfTheTargetDeclinesARequestedDigest() {
        assertThatThrownBy(() -> connect(1)).hasMessageContaining("does not agree to the digests");
    }
}
