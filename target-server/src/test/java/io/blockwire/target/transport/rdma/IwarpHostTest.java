package io.blockwire.target.transport.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.testing.RawFpdus;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.SteppedTarget;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Tests that a host which sends hand-built iWARP frames can neither reach the target's buffer pool nor harm another
 * host.
 */
class IwarpHostTest {
    @AutoClose
    private final SteppedTarget target = new SteppedTarget(RdmaProviderFixture.iwarp(), config -> config);

    private RawSocket dial() {
        RawSocket socket = RawSocket.connect(
                SocketAddresses.resolve(target.target.ports().getFirst().address()), target.target::step);
        socket.write(RawFpdus.mpaRequest(
                0x10, 2, RawSocket.join(RawFpdus.depths(8, 0), RawRdmaQueue.privateData(0, 0, 32, 31))));
        assertThat(RawFpdus.readReply(socket).get(0)).isEqualTo((byte) 0x50);
        return socket;
    }

    @ParameterizedTest
    @CsvSource({"write,0x0102", "read,0x0102", "invalidate,0x0109"})
    void aHostCannotUseThePoolsMemoryKey(String use, int cause) {
        RawRdmaQueue other = RawRdmaQueue.controller(target).ioQueue(1, 4);
        CounterTableSnapshot.Row pool =
                target.target.counters().rows(CounterSubject.POOL).getFirst();
        long inbound = Long.parseLong(pool.label("address"), 16) + pool.get(Counter.SIZE_BYTES) - 4096;
        int key = 1 << 8; // the first rkey that the device has handed out
        try (RawSocket host = dial()) {
            host.write(RawFpdus.frame(
                    switch (use) {
                        case "write" -> RawFpdus.tagged(0, true, key, inbound, new byte[512]);
                        case "read" -> RawFpdus.readRequest(1, 512, key, inbound);
                        default ->
                            RawFpdus.untagged(
                                    4,
                                    true,
                                    key,
                                    0,
                                    1,
                                    0,
                                    Capsule.getProperty(0).toBytes());
                    }));
            assertThat(RawFpdus.readTerminate(host)).isEqualTo(cause);
        }
        target.awaitConnections(2);
        assertThat(other.writing(Capsule.write(0, 64), new byte[32768]).status())
                .isZero();
    }

    @Test
    void aHostThatFloodsTheSrqLosesOnlyItsOwnConnection() {
        RawRdmaQueue other = RawRdmaQueue.controller(target).ioQueue(1, 4);
        try (RawSocket host = dial()) {
            host.write(IntStream.rangeClosed(1, 4000)
                    .mapToObj(n -> RawFpdus.frame(RawFpdus.send(n, new byte[0])))
                    .toArray(byte[][]::new));
            assertThat(other.run(Capsule.of(0x00, 1)).status()).isZero();
            host.awaitEnd();
        }
        target.awaitConnections(2);
        assertThat(other.run(Capsule.of(0x00, 1)).status()).isZero();
    }
}
