package io.blockwire.target.transport.nvme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.target.testing.SteppedTarget;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests NVMe/TCP framing, data transfer and the handling of slow hosts, with PDUs that are built byte by byte. */
class NvmeTcpTest {
    private static final int MIB = 1 << 20;
    /** The bytes of buffer pool that the target reserves for each socket that it accepts. */
    private static final int SOCKET_MEMORY = 40 << 10;

    private static final RawPdus DIGESTS = new RawPdus(3, 4);

    @AutoClose
    private final Closer resources = new Closer();

    private final SteppedTarget target = resources.add(SteppedTarget.onTcp("nvme+tcp://127.0.0.1:0"));
    private final RawTcpQueue admin = dial(RawPdus.PLAIN).initialise();
    private final int cntlid = admin.connect(Capsule.connect(0, 31, 0), 0xFFFF, Export.DEFAULT_NQN);

    NvmeTcpTest() {
        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE));
    }

    private RawTcpQueue dial(RawPdus pdus) {
        return resources.add(new RawTcpQueue(
                target, SocketAddresses.resolve(target.target.ports().getFirst().address()), pdus));
    }

    private RawTcpQueue ioQueue(int qid, int depth, RawPdus pdus) {
        RawTcpQueue io = dial(pdus).initialise();
        io.connect(Capsule.connect(qid, depth - 1, 0), cntlid, Export.DEFAULT_NQN);
        return io;
    }

    private long increase(CounterTableSnapshot.Row before, Counter counter) {
        return target.connection((int) before.get(Counter.QID)).get(counter) - before.get(counter);
    }

    @ParameterizedTest
    @CsvSource({"0,4,24", "1,4,28", "2,16,32", "3,128,128"})
    void dataMovesInTheCapsuleAndByR2tWithAnyDigestsAndAlignment(int digests, int alignment, int pdo) {
        RawTcpQueue io = ioQueue(1, 16, new RawPdus(digests, alignment));
        byte[] data = RdmaProviderFixture.randomBytes(MIB, 1);
        int tag = io.solicit(MIB);
        io.socket.write(io.pdus.transfer(6, 0, 7, tag, 0, 40_004, Arrays.copyOf(data, 40_004)));
        assertThat(io.run(Capsule.write(4096, 8).withInCapsuleData(Arrays.copyOf(data, 4096)))
                        .status())
                .as("a command between data")
                .isZero();
        io.socket.write(io.pdus.transfer(6, 4, 7, tag, 40_004, MIB - 40_004, Arrays.copyOfRange(data, 40_004, MIB)));
        assertThat(io.response())
                .extracting(Capsule.Response::cid, Capsule.Response::status)
                .containsExactly(7, 0);
        RawPdus.Received read = io.reading(Capsule.read(0, 2048), MIB);
        assertThat(read.data()).isEqualTo(data);
        assertThat(read.pdo()).isEqualTo(pdo);
        assertThat(io.reading(Capsule.read(4096, 8), 4096).data()).isEqualTo(Arrays.copyOf(data, 4096));
    }

    @Test
    void bytesMayComeOneAtATime() {
        RawTcpQueue io = ioQueue(1, 16, new RawPdus(3, 32));
        byte[] data = RdmaProviderFixture.randomBytes(1024, 2);
        int tag = io.solicit(1024);
        for (byte one : RawSocket.join(
                io.encode(Capsule.write(2, 2).withInCapsuleData(data)),
                io.pdus.transfer(6, 4, 7, tag, 0, 1024, data))) {
            io.socket.write(new byte[] {one});
            target.target.step();
        }
        assertThat(List.of(io.response(), io.response()))
                .map(Capsule.Response::status)
                .containsOnly(0);
        assertThat(io.reading(Capsule.read(0, 4), 2048).data()).isEqualTo(RawSocket.join(data, data));
    }

    @Test
    void aPassReadsManyCommandsInOneSystemCallAndAnswersThemInOne() {
        RawTcpQueue io = ioQueue(1, 128, RawPdus.PLAIN);
        CounterTableSnapshot.Row before = target.connection(1);
        io.socket.write(Collections.nCopies(64, io.encode(Capsule.read(0, 1).sgl(0x5A, 0, 512)))
                .toArray(byte[][]::new));
        target.until(() -> increase(before, Counter.COMMANDS) == 64);
        assertThat(List.of(increase(before, Counter.SOCKET_READS), increase(before, Counter.SOCKET_WRITES)))
                .containsExactly(1L, 1L);
        assertThat(io.socket.read(64 * (24 + 512 + 24)).get(63 * 560 + 536))
                .as("the last response")
                .isEqualTo((byte) 5);
    }

    @Test
    void largeWriteDataIsReadIntoItsBuffersWithoutACopy() {
        RawTcpQueue io = ioQueue(1, 16, RawPdus.PLAIN);
        CounterTableSnapshot.Row before = target.connection(1);
        io.socket.write(io.pdus.transfer(6, 4, 7, io.solicit(MIB), 0, MIB, new byte[MIB]));
        assertThat(io.response().status()).isZero();
        assertThat(increase(before, Counter.BYTES_COPIED))
                .as("what came with the header")
                .isLessThan(512);
    }

    @Test
    void withoutFlowControlAReadsDataHasTheSuccessFlag() {
        RawTcpQueue io = dial(RawPdus.PLAIN).initialise();
        io.connect(Capsule.connect(1, 3, 0).u8(46, 4), cntlid, Export.DEFAULT_NQN);
        io.socket.write(io.encode(Capsule.read(0, 1).sgl(0x5A, 0, 512)));
        assertThat(io.pdus.read(io.socket).flags()).isEqualTo(0xC);
        assertThat(io.run(Capsule.of(0x00, 1).cid(9).sgl(0x5A, 0, 0)).cid())
                .as("the next response")
                .isEqualTo(9);
    }

    @Test
    void aMalformedSglGetsItsStatusAndTheQueueGoesOn() {
        RawTcpQueue io = ioQueue(1, 16, RawPdus.PLAIN);
        assertThat(Stream.of(
                                Capsule.read(0, 1).keyed(0x40, 0, 512, 1),
                                Capsule.read(0, 1).sgl(0x5A, 0, 1024),
                                Capsule.write(0, 2).sgl(0x01, 0, 1024).append(new byte[512]),
                                Capsule.write(0, 1).sgl(0x01, 516, 512).append(new byte[512]),
                                Capsule.write(1L << 40, 8).withInCapsuleData(new byte[4096]))
                        .map(command -> io.run(command).status()))
                .containsExactly(0x011, 0x00F, 0x00F, 0x016, 0x080);
        assertThat(admin.run(Capsule.of(0x09, 0, 0x81).withInCapsuleData(new byte[8192]))
                        .status())
                .as("8 KiB on the admin queue")
                .isEqualTo(0x00C);
    }

    @ParameterizedTest
    @CsvSource({
        "an unknown type,1,0",
        "a controller's type,1,0",
        "a wrong HLEN,1,2",
        "no header digest,1,1",
        "no data digest,1,1",
        "a short PLEN,1,4",
        "a huge PLEN,1,4",
        "a PDO in the header,1,3",
        "a second ICReq,2,0",
        "too much in the capsule,5,0",
        "more than its depth,2,0",
        "an unknown tag,1,10",
        "another command's id,1,8",
        "a wrong offset,4,0",
        "more than was asked,4,0",
        "a wrong DATAL,1,16",
        "LAST too soon,1,1"
    })
    void theConnectionIsTerminatedOn(String fault, int status, int info) {
        RawTcpQueue io = ioQueue(1, 2, DIGESTS);
        int tag = io.solicit(65536);
        byte[] block = new byte[512];
        byte[] write = io.encode(Capsule.write(0, 1).withInCapsuleData(block));
        ByteBuffer header = ByteBuffer.wrap(write).order(ByteOrder.LITTLE_ENDIAN);
        io.socket.write(
                switch (fault) {
                    case "an unknown type" -> header.put(0, (byte) 8).array();
                    case "a controller's type" -> DIGESTS.transfer(9, 0, 7, tag, 0, 512, RawTcpQueue.NONE);
                    case "a wrong HLEN" -> header.put(2, (byte) 76).array();
                    case "no header digest" -> header.put(1, (byte) 2).array();
                    case "no data digest" -> header.put(1, (byte) 1).array();
                    case "a short PLEN" -> header.putInt(4, 72).array();
                    case "a huge PLEN" -> header.putInt(4, -1).array();
                    case "a PDO in the header" -> header.put(3, (byte) 72).array();
                    case "a second ICReq" -> RawPdus.initialisation(0, 0, 0, 3, 0);
                    case "too much in the capsule" ->
                        io.encode(Capsule.write(0, 9).withInCapsuleData(new byte[4608]));
                    case "more than its depth" -> RawSocket.join(write, write);
                    case "an unknown tag" -> DIGESTS.transfer(6, 0, 7, tag ^ 1, 0, 512, block);
                    case "another command's id" -> DIGESTS.transfer(6, 0, 8, tag, 0, 512, block);
                    case "a wrong offset" -> DIGESTS.transfer(6, 0, 7, tag, 512, 512, block);
                    case "more than was asked" ->
                        Arrays.copyOf(DIGESTS.transfer(6, 4, 7, tag, 0, 65540, new byte[65540]), 100);
                    case "a wrong DATAL" -> DIGESTS.transfer(6, 0, 7, tag, 0, 1024, block);
                    default -> DIGESTS.transfer(6, 4, 7, tag, 0, 512, block);
                });
        io.expectTermination(status, info);
        target.awaitConnections(1);
        assertThat(target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES)).isZero();
    }

    @Test
    void aWrongDigestEndsTheConnectionAndWritesNothing() {
        byte[] data = RdmaProviderFixture.randomBytes(512, 3);
        RawTcpQueue first = ioQueue(1, 4, DIGESTS);
        byte[] write = first.encode(Capsule.write(0, 1).cid(5).withInCapsuleData(data));
        int digest = ByteBuffer.wrap(write).order(ByteOrder.LITTLE_ENDIAN).getInt(72);
        write[50] ^= 1;
        first.socket.write(write);
        first.expectTermination(3, digest);

        write[50] ^= 1;
        write[100] ^= 1;
        RawTcpQueue second = ioQueue(2, 4, DIGESTS);
        second.socket.write(write);
        assertThat(second.response())
                .extracting(Capsule.Response::cid, Capsule.Response::status, Capsule.Response::dnr)
                .containsExactly(5, 0x022, false);
        second.socket.awaitEnd();
        assertThat(ioQueue(3, 4, DIGESTS).reading(Capsule.read(0, 1), 512).data())
                .containsOnly(0);
    }

    @Test
    void aConnectionMustStartWithAValidIcreq() {
        RawTcpQueue early = dial(RawPdus.PLAIN);
        early.socket.write(early.encode(Capsule.getProperty(0)));
        early.expectTermination(2, 0);
        RawTcpQueue newer = dial(RawPdus.PLAIN);
        newer.socket.write(RawPdus.initialisation(0, 1, 0, 0, 0));
        newer.expectTermination(6, 8);
        RawTcpQueue misaligned = dial(RawPdus.PLAIN);
        misaligned.socket.write(RawPdus.initialisation(0, 0, 32, 0, 0));
        misaligned.expectTermination(1, 10);
        RawTcpQueue leaving = dial(RawPdus.PLAIN).initialise();
        leaving.socket.write(RawPdus.PLAIN.pdu(2, 0, new byte[16], RawTcpQueue.NONE));
        leaving.socket.awaitEnd();
        RawTcpQueue silent = dial(RawPdus.PLAIN);
        target.awaitConnections(2);
        target.advance(Duration.ofSeconds(11));
        silent.socket.awaitEnd();
    }

    @Test
    void aHostThatStopsReadingStallsOnlyItselfAndCanGoOn() {
        RawTcpQueue stalledReader = ioQueue(1, 128, RawPdus.PLAIN);
        RawTcpQueue other = ioQueue(2, 4, RawPdus.PLAIN);
        stalledReader.socket.write(Collections.nCopies(
                        64, stalledReader.encode(Capsule.read(0, 2048).sgl(0x5A, 0, MIB)))
                .toArray(byte[][]::new));
        target.advance(Duration.ofSeconds(1));
        assertThat(target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES)).isEqualTo(MIB);
        assertThat(other.reading(Capsule.read(0, 2048), MIB).data()).containsOnly(0);
        for (int i = 0; i < 64; i++) {
            assertThat(stalledReader.pdus.read(stalledReader.socket).data()).hasSize(MIB);
            assertThat(stalledReader.response().status()).isZero();
        }
    }

    @ParameterizedTest
    @CsvSource({"0,4096", "3,4096", "0,98304", "3,98304"})
    void readsThatAHostLeavesUnreadDelayNoWriteAndAreNotTorn(int digests, int length) {
        RawTcpQueue stalledReader = ioQueue(1, 128, new RawPdus(digests, 4));
        RawTcpQueue writer = ioQueue(2, 4, RawPdus.PLAIN);
        byte[] read = stalledReader.encode(Capsule.read(0, length / 512).sgl(0x5A, 0, length));
        byte[] old = RdmaProviderFixture.randomBytes(length, 4);
        byte[] newer = RdmaProviderFixture.randomBytes(length, 5);
        write(writer, old);
        CounterTableSnapshot.Row before = target.connection(1);
        int sent = 0;
        for (; target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES) == 0 && sent < 100_000; sent += 60) {
            stalledReader.socket.write(Collections.nCopies(60, read).toArray(byte[][]::new));
            target.settle();
        }
        assertThat(increase(before, Counter.COMMANDS))
                .as("reads, until the socket was full")
                .isEqualTo(sent)
                .isLessThan(100_000);

        write(writer, newer);

        assertThat(stalledReader.pdus.read(stalledReader.socket).data()).isEqualTo(old);
        for (int i = 1; i < sent; i++) {
            assertThat(stalledReader.response().status()).isZero();
            byte[] data = stalledReader.pdus.read(stalledReader.socket).data();
            assertThat(Arrays.equals(data, old) || Arrays.equals(data, newer))
                    .as("read %d is whole", i)
                    .isTrue();
        }
    }

    private static void write(RawTcpQueue io, byte[] data) {
        io.socket.write(io.pdus.transfer(6, 4, 7, io.solicit(data.length), 0, data.length, data));
        assertThat(io.response().status()).isZero();
    }

    @Test
    void aWriteThatWaitsForAReadKeepsItsDataWhenTheInputBufferIsReused() {
        RawTcpQueue io = ioQueue(1, 4, DIGESTS);
        RawTcpQueue other = ioQueue(2, 4, DIGESTS);
        byte[] data = RdmaProviderFixture.randomBytes(4096, 6);
        target.settle();

        io.socket.write(
                io.encode(Capsule.read(0, 8).sgl(0x5A, 0, 4096)),
                io.encode(Capsule.write(0, 8).withInCapsuleData(data)));
        other.socket.write(
                other.encode(Capsule.write(8, 8).withInCapsuleData(RdmaProviderFixture.randomBytes(4096, 7))));

        assertThat(io.pdus.read(io.socket).data())
                .as("the zero-copy read's data")
                .containsOnly(0);
        assertThat(List.of(io.response(), io.response(), other.response()))
                .map(Capsule.Response::status)
                .containsOnly(0);
        assertThat(io.reading(Capsule.read(0, 8), 4096).data()).isEqualTo(data);
    }

    @Test
    void halvesOfHeadersFromTwoHostsDoNotMix() {
        List<RawTcpQueue> hosts = List.of(ioQueue(1, 4, DIGESTS), ioQueue(2, 4, DIGESTS));
        for (int[] part : new int[][] {{0, 50}, {50, 590}, {590, 592}}) {
            for (int i = 0; i < hosts.size(); i++) {
                byte[] write = hosts.get(i)
                        .encode(Capsule.write(i, 1).withInCapsuleData(RdmaProviderFixture.randomBytes(512, i)));
                hosts.get(i).socket.write(Arrays.copyOfRange(write, part[0], part[1]));
                target.settle();
            }
        }

        assertThat(hosts).map(host -> host.response().status()).containsOnly(0);
        assertThat(hosts.getFirst().reading(Capsule.read(0, 2), 1024).data())
                .isEqualTo(RawSocket.join(
                        RdmaProviderFixture.randomBytes(512, 0), RdmaProviderFixture.randomBytes(512, 1)));
    }

    @Test
    void discoveryHostsThatStopReadingDoNotBlockAnotherHostsIdentify() {
        for (int i = 0; i < 13; i++) {
            RawTcpQueue discoveryHost = dial(RawPdus.PLAIN).initialise();
            discoveryHost.connect(Capsule.connect(0, 31, 0), 0xFFFF, Capsule.DISCOVERY);
            discoveryHost.run(Capsule.setCc(RawRdmaQueue.ENABLE));
            discoveryHost.socket.write(Collections.nCopies(
                            32,
                            discoveryHost.encode(
                                    Capsule.of(0x02, 0, 0xFFFF_0070, 3).sgl(0x5A, 0, MIB)))
                    .toArray(byte[][]::new));
        }
        target.settle();
        assertThat(target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES))
                .as("the buffers of all discovery hosts")
                .isEqualTo(MIB);
        assertThat(admin.reading(Capsule.of(0x06, 0, 1), 4096).data()).hasSize(4096);

        RawTcpQueue newcomer = ioQueue(1, 4, RawPdus.PLAIN);
        target.advance(Duration.ofMillis(100));
        target.advance(Duration.ofMillis(1100));
        assertThat(target.total(CounterSubject.POLLER, Counter.CONNECTIONS))
                .as("connections, after the stalled one was closed")
                .isEqualTo(14);
        assertThat(newcomer.run(Capsule.flush()).status()).isZero();
    }

    @Test
    void silentSocketsAreClosedAfterASecondWhenCapacityIsShort() {
        ioQueue(1, 4, RawPdus.PLAIN); // so that no capacity stays reserved for this host's I/O queue
        IntStream.range(0, 380).forEach(_ -> dial(RawPdus.PLAIN).socket.write());
        target.advance(Duration.ofMillis(500));
        assertThat(target.total(CounterSubject.POLLER, Counter.CONNECTIONS))
                .as("three quarters of 12 MiB")
                .isBetween(200L, 9L * MIB / SOCKET_MEMORY + 1);
        target.advance(Duration.ofMillis(600));
        target.advance(Duration.ofMillis(100));
        assertThat(target.total(CounterSubject.POLLER, Counter.CONNECTIONS))
                .as("16 silent sockets, the accept backlog, and the host's two queues")
                .isLessThan(200);
        assertThat(ioQueue(2, 128, RawPdus.PLAIN).run(Capsule.of(0x00, 1)).status())
                .isZero();
    }

    @Test
    void solicitedDataMustArriveIn30SecondsEvenIfOtherCommandsDo() {
        RawTcpQueue io = ioQueue(1, 4, RawPdus.PLAIN);
        io.solicit(8192);
        target.advance(Duration.ofSeconds(1));
        for (int i = 0; i < 3; i++) {
            assertThat(io.run(Capsule.of(0x00, 1)).status()).isZero();
            target.advance(Duration.ofSeconds(11));
        }
        io.socket.awaitEnd();
    }

    @Test
    void whenThePoolIsExhaustedAConnectGetsControllerBusy() {
        List<Integer> statuses = new ArrayList<>();
        for (int i = 0; i < 200 && !statuses.contains(0x181); i++) {
            byte[] data = Capsule.connectData(0xFFFF, Export.DEFAULT_NQN, Capsule.HOST + i);
            statuses.add(dial(RawPdus.PLAIN)
                    .initialise()
                    .run(Capsule.connect(0, 31, 0).withInCapsuleData(data))
                    .status());
        }
        // Each controller takes 44 KiB of the 12 MiB pool, and reserves 56 KiB for an I/O queue.
        assertThat(statuses).hasSizeBetween(105, 120).containsOnly(0, 0x181);
    }

    @ParameterizedTest
    @CsvSource({"0.0.0.0,127.0.0.2,1", "[::],::1,2"})
    void onAWildcardListenerDiscoveryReportsTheAddressThatTheHostUsed(String wildcard, String asked, byte family)
            throws SocketException {
        assumeTrue(
                family == 1 || NetworkInterface.getByInetAddress(InetAddress.ofLiteral(asked)) != null,
                "this machine has no IPv6");
        SteppedTarget other = resources.add(SteppedTarget.onTcp("nvme+tcp://" + wildcard + ":0"));
        int port = other.target.ports().getFirst().address().port();
        RawTcpQueue discovery = resources
                .add(new RawTcpQueue(other, new InetSocketAddress(asked, port), RawPdus.PLAIN))
                .initialise();
        discovery.connect(Capsule.connect(0, 31, 0), 0xFFFF, Capsule.DISCOVERY);
        discovery.run(Capsule.setCc(RawRdmaQueue.ENABLE));
        byte[] entry = discovery
                .reading(Capsule.of(0x02, 0, 255 << 16 | 0x70, 0, 1024), 1024)
                .data();
        assertThat(entry).startsWith(3, family, 2);
        assertThat(new String(entry, 512, 256, StandardCharsets.US_ASCII).strip())
                .isEqualTo(asked);
        assertThat(new String(entry, 32, 32, StandardCharsets.US_ASCII).strip()).isEqualTo(Integer.toString(port));
    }
}
