package io.blockwire.fabric.rdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Readiness;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.testing.Pair;
import io.blockwire.fabric.testing.Peer;
import io.blockwire.fabric.testing.Rig;
import io.blockwire.wire.Fields;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the behaviour that every RDMA provider must share: connecting, Send, Read, Write, keys and notifications. */
@ParameterizedClass(name = "{0}")
@MethodSource(Rig.SOURCE)
class ProviderContractTest {
    private static final int SEGMENT = 32 << 10;

    @AutoClose
    private final Pair pair;

    private final Peer server;
    private final Peer client;

    ProviderContractTest(Rig rig) {
        pair = new Pair(rig, new QueueShape(8192, 32, 0));
        server = pair.server;
        client = pair.client;
        // On iWARP, the side that initiated the connection must send the first message.
        server.postReceive(0, 0, 16);
        client.sends.send();
        client.add(0, 1);
        assertThat(pair.complete(client).status()).isZero();
        assertThat(pair.next(server).length()).isOne();
    }

    @Test
    void theHandshakeCarriesPrivateDataAndReadDepths() {
        assertThat(pair.request.privateData().toArray(ValueLayout.JAVA_BYTE)).startsWith(1, 2, 3);
        assertThat(pair.request.readsServed()).isEqualTo(8);
        ConnectParameters reply = ((Endpoint.Established) client.events.getFirst()).peer();
        assertThat(reply.privateData().toArray(ValueLayout.JAVA_BYTE)).startsWith(4, 5);
    }

    @Test
    void aRejectionCarriesItsPrivateData() {
        try (Peer refused = pair.dial(new ConnectParameters(Fields.zeroed(4), 0, 1, 7));
                Endpoint request = pair.takeRequest()) {
            request.reject(MemorySegment.ofArray(new byte[] {0, 0, 6, 0}));
            pair.until(refused::wasClosed);
            assertThat(((Endpoint.Closed) refused.events.getFirst())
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
        byte[] bytes = Rig.randomBytes(5000, 1);
        client.put(0, Arrays.copyOf(bytes, 64));
        client.put(8192, Arrays.copyOfRange(bytes, 64, 5000));
        server.postReceive(7, 100, 6000);
        server.postReceive(8, 10_000, 6000);
        client.sends.send();
        client.add(0, 64);
        client.add(8192, 4936);
        client.sends.flush();
        assertThat(pair.next(server)).isEqualTo(new Peer.Completion(7, Wc.SUCCESS, 5000, 0));
        assertThat(server.get(100, 5000)).isEqualTo(bytes);
    }

    @Test
    void anInlineSendCopiesItsDataWhenItIsPosted() {
        server.postReceive(1, 0, 64);
        client.put(0, new byte[] {9, 9});
        client.sends.send();
        client.add(0, 2);
        client.sends.inlineIfFits(2);
        client.sends.flush();
        client.put(0, new byte[] {0, 0});
        pair.next(server);
        assertThat(server.get(0, 2)).containsExactly(9, 9);
    }

    @Test
    void oneWriteGathersAsManySegmentsAsTheQpHasSges() {
        int count = server.sends.sgesPerRequest(false);
        assertThat(count).isEqualTo(server.device.maxSges() == 30 ? 14 : server.device.maxSges());
        byte[] bytes = Rig.randomBytes(count * SEGMENT, 2);
        server.sends.rdma(false, client.base, client.region.rkey());
        for (int i = 0; i < count; i++) {
            server.put(2L * i * SEGMENT, Arrays.copyOfRange(bytes, i * SEGMENT, (i + 1) * SEGMENT));
            server.add(2L * i * SEGMENT, SEGMENT);
        }
        // An RDMA Write can complete before its data is placed. The data is in place once a later Send is received.
        client.postReceive(0, Peer.MEMORY - 16, 16);
        server.sends.send();
        server.sends.flush();
        pair.next(client);
        assertThat(server.posts).containsExactly(new Peer.Post(2, count, 0));
        assertThat(client.get(0, bytes.length)).isEqualTo(bytes);
    }

    @Test
    void aReadFetchesThePeersBytes() {
        byte[] bytes = Rig.randomBytes(100_001, 3);
        client.put(17, bytes);
        server.sends.rdma(true, client.base + 17, client.region.rkey());
        server.add(4096, bytes.length);
        assertThat(pair.complete(server).status()).isZero();
        assertThat(server.get(4096, bytes.length)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"a wrong key", "a range past the end", "a key for local access"})
    void aPeerCannotReadWith(String fault) {
        MemoryRegion local = client.own(client.pd.register(new Extent(client.base, 4096), Access.LOCAL_WRITE));
        client.put(0, Rig.randomBytes(512, 4));
        switch (fault) {
            case "a wrong key" -> server.sends.rdma(true, client.base, client.region.rkey() ^ 0x55);
            case "a range past the end" ->
                server.sends.rdma(true, client.base + Peer.MEMORY - 511, client.region.rkey());
            default -> server.sends.rdma(true, client.base, local.rkey());
        }
        server.add(0, 512);
        assertThat(pair.complete(server).status()).isNotZero();
        assertThat(server.get(0, 512)).containsOnly(0);
    }

    @Test
    void aWindowWorksUntilASendInvalidatesIt() {
        assumeTrue(client.device.windows(), "this device has no windows");
        client.put(4096, Rig.randomBytes(512, 5));
        int key = client.sends.bind(
                client.own(client.pd.allocateWindow()), client.region, client.base + 4096, 512, Access.REMOTE_READ);
        assertThat(pair.complete(client).status()).isZero();
        server.sends.rdma(true, client.base + 4096, key);
        server.add(0, 512);
        assertThat(pair.complete(server).status()).isZero();
        assertThat(server.get(0, 512)).isEqualTo(client.get(4096, 512));

        client.postReceive(3, 0, 16);
        server.sends.sendWithInvalidate(key);
        server.add(0, 16);
        assertThat(pair.complete(server).status()).isZero();
        assertThat(pair.next(client)).isEqualTo(new Peer.Completion(3, Wc.SUCCESS, 16, key));
        server.sends.rdma(true, client.base + 4096, key);
        server.add(0, 512);
        assertThat(pair.complete(server).status()).isEqualTo(Wc.REMOTE_ACCESS_ERROR);
    }

    @Test
    void aDisconnectNotifiesThePeerAndFlushesReceives() {
        client.postReceive(5, 0, 16);
        client.endpoint.disconnect();
        assertThat(pair.next(client))
                .extracting(Peer.Completion::slot, Peer.Completion::status)
                .containsExactly(5, Wc.FLUSHED);
        pair.until(server::wasClosed);
    }

    @Test
    void aCompletionMakesAnArmedCqsDescriptorReadable() {
        Readiness waiter = new Readiness();
        server.postReceive(1, 0, 16);
        server.cq.arm();
        assertThat(waiter.awaitReadable(server.cq.fd(), 0)).isFalse();
        client.sends.send();
        client.add(0, 4);
        client.sends.flush();
        assertThat(waiter.awaitReadable(server.cq.fd(), 30_000)).isTrue();
        assertThat(pair.next(server).slot()).isOne();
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
