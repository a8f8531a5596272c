package io.blockwire.fabric.rdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaPeerPair;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests the behaviour that every RDMA provider must share: connecting, Send, RDMA Read and Write, rkeys and CQ
 * notifications.
 */
@ParameterizedClass(name = "{0}")
@MethodSource(RdmaProviderFixture.SOURCE)
class RdmaProviderContractTest {
    private static final int SEGMENT = 32 << 10;

    @AutoClose
    private final RdmaPeerPair pair;

    private final RdmaPeer server;
    private final RdmaPeer client;

    RdmaProviderContractTest(RdmaProviderFixture fixture) {
        pair = new RdmaPeerPair(fixture, new SendQueueShape(8192, 32, 0));
        server = pair.server;
        client = pair.client;
        // On iWARP, the side that initiated the connection must send the first message.
        server.postReceive(0, 0, 16);
        client.sends.startSend();
        client.add(0, 1);
        assertThat(pair.flushAndAwait(client).status()).isZero();
        assertThat(pair.nextCompletion(server).length()).isOne();
    }

    @Test
    void theHandshakeCarriesPrivateDataAndReadDepths() {
        assertThat(pair.request.privateData().toArray(ValueLayout.JAVA_BYTE)).startsWith(1, 2, 3);
        assertThat(pair.request.inboundReadDepth()).isEqualTo(8);
        ConnectParameters reply = ((CmEndpoint.Established) client.events.getFirst()).peer();
        assertThat(reply.privateData().toArray(ValueLayout.JAVA_BYTE)).startsWith(4, 5);
    }

    @Test
    void aRejectionCarriesItsPrivateData() {
        try (RdmaPeer refused = pair.connectClient(new ConnectParameters(StructFields.zeroed(4), 0, 1, 7));
                CmEndpoint request = pair.takeRequest()) {
            request.reject(MemorySegment.ofArray(new byte[] {0, 0, 6, 0}));
            pair.until(refused::wasClosed);
            assertThat(((CmEndpoint.Closed) refused.events.getFirst())
                            .privateData()
                            .toArray(ValueLayout.JAVA_BYTE))
                    .startsWith(0, 0, 6, 0);
        }
    }

    @Test
    void aBusyPortIsRefused() {
        assertThatThrownBy(() -> pair.manager.listen(pair.listener.address(), (_, _) -> {}))
                .isInstanceOfSatisfying(
                        FabricException.class, e -> assertThat(e.errno()).isEqualTo(Errno.EADDRINUSE));
    }

    @Test
    void aSendGathersIntoTheOldestReceive() {
        byte[] bytes = RdmaProviderFixture.randomBytes(5000, 1);
        client.put(0, Arrays.copyOf(bytes, 64));
        client.put(8192, Arrays.copyOfRange(bytes, 64, 5000));
        server.postReceive(7, 100, 6000);
        server.postReceive(8, 10_000, 6000);
        client.sends.startSend();
        client.add(0, 64);
        client.add(8192, 4936);
        client.sends.flush();
        assertThat(pair.nextCompletion(server)).isEqualTo(new RdmaPeer.Completion(7, WorkCompletion.SUCCESS, 5000, 0));
        assertThat(server.get(100, 5000)).isEqualTo(bytes);
    }

    @Test
    void anInlineSendCopiesItsDataWhenItIsPosted() {
        server.postReceive(1, 0, 64);
        client.put(0, new byte[] {9, 9});
        client.sends.startSend();
        client.add(0, 2);
        client.sends.inlineIfFits();
        client.sends.flush();
        client.put(0, new byte[] {0, 0});
        pair.nextCompletion(server);
        assertThat(server.get(0, 2)).containsExactly(9, 9);
    }

    @Test
    void oneWriteGathersAsManySegmentsAsTheQpHasSges() {
        int count = server.sends.sgesPerWr(false);
        assertThat(count).isEqualTo(server.device.maxSges() == 30 ? 14 : server.device.maxSges());
        byte[] bytes = RdmaProviderFixture.randomBytes(count * SEGMENT, 2);
        server.sends.startRdma(false, client.base, client.region.rkey());
        for (int i = 0; i < count; i++) {
            server.put(2L * i * SEGMENT, Arrays.copyOfRange(bytes, i * SEGMENT, (i + 1) * SEGMENT));
            server.add(2L * i * SEGMENT, SEGMENT);
        }
        // An RDMA Write can complete before its data is placed. The data is in place once a later Send is received.
        client.postReceive(0, RdmaPeer.MEMORY_BYTES - 16, 16);
        server.sends.startSend();
        server.sends.flush();
        pair.nextCompletion(client);
        assertThat(server.posts).containsExactly(new RdmaPeer.Post(2, count, 0));
        assertThat(client.get(0, bytes.length)).isEqualTo(bytes);
    }

    @Test
    void aReadFetchesThePeersBytes() {
        byte[] bytes = RdmaProviderFixture.randomBytes(100_001, 3);
        client.put(17, bytes);
        server.sends.startRdma(true, client.base + 17, client.region.rkey());
        server.add(4096, bytes.length);
        assertThat(pair.flushAndAwait(server).status()).isZero();
        assertThat(server.get(4096, bytes.length)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"a wrong key", "a range past the end", "a key for local access"})
    void aPeerCannotReadWith(String fault) {
        MemoryRegion local =
                client.closeWithPeer(client.pd.register(new Extent(client.base, 4096), AccessFlags.LOCAL_WRITE));
        client.put(0, RdmaProviderFixture.randomBytes(512, 4));
        switch (fault) {
            case "a wrong key" -> server.sends.startRdma(true, client.base, client.region.rkey() ^ 0x55);
            case "a range past the end" ->
                server.sends.startRdma(true, client.base + RdmaPeer.MEMORY_BYTES - 511, client.region.rkey());
            default -> server.sends.startRdma(true, client.base, local.rkey());
        }
        server.add(0, 512);
        assertThat(pair.flushAndAwait(server).status()).isNotZero();
        assertThat(server.get(0, 512)).containsOnly(0);
    }

    @Test
    void aWindowWorksUntilASendInvalidatesIt() {
        assumeTrue(client.hasWindows, "this device has no windows");
        client.put(4096, RdmaProviderFixture.randomBytes(512, 5));
        int key = client.sends.bind(
                client.closeWithPeer(client.pd.allocateWindow()),
                client.region,
                client.base + 4096,
                512,
                AccessFlags.REMOTE_READ);
        assertThat(pair.flushAndAwait(client).status()).isZero();
        server.sends.startRdma(true, client.base + 4096, key);
        server.add(0, 512);
        assertThat(pair.flushAndAwait(server).status()).isZero();
        assertThat(server.get(0, 512)).isEqualTo(client.get(4096, 512));

        client.postReceive(3, 0, 16);
        server.sends.startSendWithInvalidate(key);
        server.add(0, 16);
        assertThat(pair.flushAndAwait(server).status()).isZero();
        assertThat(pair.nextCompletion(client)).isEqualTo(new RdmaPeer.Completion(3, WorkCompletion.SUCCESS, 16, key));
        server.sends.startRdma(true, client.base + 4096, key);
        server.add(0, 512);
        assertThat(pair.flushAndAwait(server).status()).isEqualTo(WorkCompletion.REMOTE_ACCESS_ERROR);
    }

    @Test
    void aDisconnectNotifiesThePeerAndFlushesReceives() {
        client.postReceive(5, 0, 16);
        client.endpoint.disconnect();
        assertThat(pair.nextCompletion(client))
                .extracting(RdmaPeer.Completion::slot, RdmaPeer.Completion::status)
                .containsExactly(5, WorkCompletion.FLUSHED);
        pair.until(server::wasClosed);
    }

    @Test
    void aCompletionMakesAnArmedCqsDescriptorReadable() {
        FdWaiter waiter = new FdWaiter();
        server.postReceive(1, 0, 16);
        server.cq.arm();
        assertThat(waiter.awaitReadable(server.cq.fd(), 0)).isFalse();
        client.sends.startSend();
        client.add(0, 4);
        client.sends.flush();
        assertThat(waiter.awaitReadable(server.cq.fd(), 30_000)).isTrue();
        assertThat(pair.nextCompletion(server).slot()).isOne();
        server.cq.acknowledge();
        assertThat(waiter.awaitReadable(server.cq.fd(), 0)).isFalse();
    }

    @Test
    void closingAPdThatIsInUseFails() {
        assertThatThrownBy(server.pd::close)
                .isInstanceOfSatisfying(
                        FabricException.class, e -> assertThat(e.errno()).isEqualTo(Errno.EBUSY));
    }
}
