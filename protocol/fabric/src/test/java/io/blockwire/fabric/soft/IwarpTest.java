package io.blockwire.fabric.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.fabric.testing.RawFpdus;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the soft provider's iWARP against a raw TCP peer, whose frames are written out byte by byte. */
class IwarpTest {
    private static final byte[] DATA = RdmaProviderFixture.randomBytes(101, 1);

    @AutoClose
    private final Closer resources = new Closer();

    private final AtomicLong clockNs = new AtomicLong();
    private final List<CmEndpoint> requests = new ArrayList<>();
    private final ConnectionManager manager;
    private final InetSocketAddress address;
    private RawSocket raw;
    private RdmaPeer peer;

    IwarpTest() {
        SoftTestProvider provider = SoftTestProvider.iwarp(clockNs::get);
        resources.defer(() -> RdmaProviderFixture.closeAndCheckLeaks(provider));
        manager = resources.add(provider.openManager());
        address = resources
                .add(manager.listen(new InetSocketAddress("127.0.0.1", 0), (endpoint, _) -> requests.add(endpoint)))
                .address();
    }

    private void step() {
        manager.dispatch();
        if (peer != null) {
            peer.poll();
        }
    }

    private RawSocket connectAndSend(byte[] request) {
        raw = resources.add(RawSocket.connect(address, this::step));
        raw.write(request);
        return raw;
    }

    /** Sends an MPA Request, accepts the connection, and returns the MPA Reply in hex. */
    private String accept(byte[] request, int readsServed) {
        connectAndSend(request);
        RdmaProviderFixture.until(() -> !requests.isEmpty(), this::step);
        peer = resources.add(new RdmaPeer(requests.removeFirst(), new SendQueueShape(16, 4, 0), 4, true));
        peer.endpoint.accept(new ConnectParameters(MemorySegment.ofArray(new byte[] {9}), 1, readsServed, 0));
        return HexFormat.of().formatHex(RawFpdus.readReply(raw).array());
    }

    /** Connects, and sends the first FPDU, after which the provider under test is allowed to send. */
    private void connect() {
        accept(RawFpdus.mpaRequest(0x10, 2, RawFpdus.depths(4, 2)), 2);
        send(RawFpdus.tagged(0, true, 0, 0, new byte[0]));
    }

    private void send(byte[]... segments) {
        raw.write(Stream.of(segments).map(RawFpdus::frame).toArray(byte[][]::new));
    }

    private ByteBuffer startRead() {
        peer.sends.startRdma(true, 0x5000, 0xABCD);
        peer.add(1000, DATA.length);
        peer.sends.flush();
        return RawFpdus.read(raw);
    }

    @ParameterizedTest
    @CsvSource({
        "0x10,2,00040000,5002000500000001" + "09", // as Linux sends it: no CRC requested, but the reply requires it
        "0x50,2,8004c001,5002000580008001" + "09", // peer-to-peer, with a Write or a Read as the RTR message
        "0x50,2,80044001,5002000580014001" + "09", // only a Read as RTR, so the reply's IRD must be at least 1
        "0x40,1,'',40010001" + "09"
    })
    void theReplyFollowsTheRequestsRevision(int flags, int revision, String depths, String reply) {
        assertThat(accept(RawFpdus.mpaRequest(flags, revision, HexFormat.of().parseHex(depths)), 0))
                .isEqualTo(reply);
    }

    @Test
    void markersAreRejectedAndAnInvalidRequestIsDropped() {
        assertThat(RawFpdus.readReply(connectAndSend(RawFpdus.mpaRequest(0xC0, 1, new byte[0])))
                                .get(0)
                        & 0x20)
                .isNotZero();
        raw.awaitEnd();
        connectAndSend("GET / HTTP/1.1\r\nHost: a\r\n\r\n".getBytes(StandardCharsets.US_ASCII))
                .awaitEnd();
        connectAndSend(RawFpdus.mpaRequest(0x40, 3, new byte[0])).awaitEnd();
        connectAndSend(RawFpdus.mpaRequest(0x40, 2, new byte[513])).awaitEnd();
        connectAndSend(RawFpdus.mpaRequest(0x50, 2, new byte[3])).awaitEnd();
        assertThat(requests).isEmpty();
    }

    @Test
    void aPeerThatNeverFinishesItsRequestIsDroppedAfter10Seconds() {
        connectAndSend(new byte[] {'M', 'P', 'A'});
        IntStream.range(0, 3).forEach(_ -> step());
        assertThat(raw.hasEnded()).isFalse();
        clockNs.addAndGet(TimeUnit.SECONDS.toNanos(11));
        raw.awaitEnd();
    }

    @Test
    void theAcceptingSideSendsNothingUntilItHasReceivedAFrame() {
        accept(RawFpdus.mpaRequest(0x10, 2, RawFpdus.depths(4, 0)), 0);
        peer.put(0, DATA);
        peer.sends.startSendWithInvalidate(0x1234);
        peer.add(0, DATA.length);
        peer.sends.flush();
        assertThat(raw.hasEnded()).isFalse();
        send(RawFpdus.tagged(0, true, 1, 0, new byte[0]));
        assertThat(RawFpdus.read(raw).array()).isEqualTo(RawFpdus.untagged(4, true, 0x1234, 0, 1, 0, DATA));
    }

    @Test
    void messagesThatComeAByteAtATimeInSeveralSegmentsArePlaced() {
        connect();
        peer.postReceive(0, 0, 300);
        byte[] stream = RawSocket.join(
                RawFpdus.frame(RawFpdus.tagged(0, true, peer.region.rkey(), peer.base + 500, DATA)),
                RawFpdus.frame(RawFpdus.untagged(3, false, 0, 0, 1, 0, DATA)),
                RawFpdus.frame(RawFpdus.untagged(3, true, 0, 0, 1, 101, DATA)),
                RawFpdus.frame(RawFpdus.readRequest(1, 101, peer.region.rkey(), peer.base + 500)));
        for (byte one : stream) {
            raw.write(new byte[] {one});
            step();
        }
        assertThat(RawFpdus.read(raw).array()).isEqualTo(RawFpdus.tagged(2, true, 0x77, 0x1000, DATA));
        assertThat(peer.completions).containsExactly(new RdmaPeer.Completion(0, 0, 202, 0));
        assertThat(peer.get(0, 202)).isEqualTo(RawSocket.join(DATA, DATA));
    }

    @ParameterizedTest
    @CsvSource({
        "a wrong CRC,0x2002",
        "a frame shorter than its header,0x0207",
        "DDP version 2,0x1206",
        "RDMAP version 2,0x0205",
        "opcode 8,0x0206",
        "an untagged Write,0x0206",
        "a Send on queue 1,0x1201",
        "Send number 2,0x1203",
        "a Send at offset 4,0x1204",
        "a Send too long,0x1205",
        "a Send with no receive,0x1202",
        "a Write to no key,0x1100",
        "a Write past the end,0x1101",
        "a Write that wraps,0x1101",
        "a Write to a local key,0x0102",
        "a Read of no key,0x0100",
        "a Read past the end,0x0101",
        "a Read of a local key,0x0102",
        "a third Read,0x1202",
        "invalidating a region,0x0109",
        "a response to no Read,0x1100"
    })
    void aProtocolErrorTerminatesTheStreamWithTheRightCause(String fault, int cause) {
        connect();
        if (!fault.equals("a Send with no receive")) {
            peer.postReceive(0, 8192, 200);
        }
        int key = peer.region.rkey();
        int local = peer.closeWithPeer(peer.pd.register(new Extent(peer.base, 4096), AccessFlags.LOCAL_WRITE))
                .rkey();
        long end = peer.base + RdmaPeer.MEMORY_BYTES;
        byte[] good = RawFpdus.send(1, DATA);
        switch (fault) {
            case "a wrong CRC" ->
                raw.write(changed(RawFpdus.frame(RawFpdus.tagged(0, true, key, peer.base, DATA)), 20, 0));
            case "a frame shorter than its header" -> send(Arrays.copyOf(good, 17));
            case "DDP version 2" -> send(changed(good, 0, 0x42));
            case "RDMAP version 2" -> send(changed(good, 1, 0x83));
            case "opcode 8" -> send(changed(good, 1, 0x48));
            case "an untagged Write" -> send(changed(good, 1, 0x40));
            case "a Send on queue 1" -> send(changed(good, 9, 1));
            case "Send number 2" -> send(RawFpdus.send(2, DATA));
            case "a Send at offset 4" -> send(changed(good, 17, 4));
            case "a Send too long" -> send(RawFpdus.send(1, new byte[201]));
            case "a Send with no receive" -> send(good);
            case "a Write to no key" -> send(RawFpdus.tagged(0, true, key + 1, peer.base, DATA));
            case "a Write past the end" -> send(RawFpdus.tagged(0, true, key, end - 100, DATA));
            case "a Write that wraps" -> send(RawFpdus.tagged(0, true, key, -50, DATA));
            case "a Write to a local key" -> send(RawFpdus.tagged(0, true, local, peer.base, DATA));
            case "a Read of no key" -> send(RawFpdus.readRequest(1, 1, -1, peer.base));
            case "a Read past the end" -> send(RawFpdus.readRequest(1, -1, key, peer.base));
            case "a Read of a local key" -> send(RawFpdus.readRequest(1, 1, local, peer.base));
            case "a third Read" ->
                send(IntStream.rangeClosed(1, 3)
                        .mapToObj(n -> RawFpdus.readRequest(n, 1, key, peer.base))
                        .toArray(byte[][]::new));
            case "invalidating a region" -> send(RawFpdus.untagged(4, true, key, 0, 1, 0, DATA));
            default -> send(RawFpdus.tagged(2, true, 1, 0, DATA));
        }
        assertThat(RawFpdus.readTerminate(raw)).isEqualTo(cause);
        RdmaProviderFixture.until(peer::wasClosed, this::step);
        assertThat(peer.get(0, 4096)).containsOnly(0);
        assertThat(peer.get(RdmaPeer.MEMORY_BYTES - 100, 100)).containsOnly(0);
        assertThat(peer.completions)
                .as("the receive WR completes with an error")
                .noneMatch(done -> done.status() == 0)
                .hasSize(fault.equals("a Send with no receive") ? 0 : 1);
    }

    private static byte[] changed(byte[] bytes, int at, int value) {
        bytes[at] = (byte) value;
        return bytes;
    }

    @ParameterizedTest
    @CsvSource({
        "again,0x1100",
        "by a Write,0x1100",
        "another STag,0x1100",
        "short,0x1101",
        "long,0x1101",
        "at an offset,0x1101"
    })
    void aReadBufferAcceptsOnlyOneCompleteResponse(String fault, int cause) {
        connect();
        ByteBuffer request = startRead();
        assertThat(HexFormat.of().formatHex(request.array(), 22, 46))
                .as("the Read Request reveals no local address")
                .isEqualTo("0".repeat(16) + "00000065" + "0000abcd" + "0000000000005000");
        int stag = request.getInt(18);
        byte[] other = new byte[DATA.length];
        switch (fault) {
            case "again" -> send(RawFpdus.tagged(2, true, stag, 0, other), RawFpdus.tagged(2, true, stag, 0, DATA));
            case "by a Write" -> send(RawFpdus.tagged(0, true, stag, 0, DATA));
            case "another STag" -> send(RawFpdus.tagged(2, true, peer.region.lkey(), peer.base, DATA));
            case "short" -> send(RawFpdus.tagged(2, true, stag, 0, Arrays.copyOf(DATA, 100)));
            case "long" -> send(RawFpdus.tagged(2, false, stag, 0, Arrays.copyOf(DATA, 102)));
            default -> send(RawFpdus.tagged(2, false, stag, 1, new byte[] {1}));
        }
        assertThat(RawFpdus.readTerminate(raw)).isEqualTo(cause);
        assertThat(peer.get(0, 4096)).containsOnly(0);
        assertThat(peer.completions)
                .map(RdmaPeer.Completion::status)
                .containsExactly(fault.equals("again") ? WorkCompletion.SUCCESS : WorkCompletion.FLUSHED);
    }
}
