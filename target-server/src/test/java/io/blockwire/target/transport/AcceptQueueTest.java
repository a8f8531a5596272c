package io.blockwire.target.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.PathState;
import io.blockwire.target.core.Port;
import io.blockwire.wire.text.Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests the accept rate, the fairness between peer addresses and the timeout of {@link AcceptQueue}. */
class AcceptQueueTest {
    private final Port port = new Port(
            1, new ListenerConfig(Address.parse(Address.LOOPBACK), PathState.OPTIMIZED), new InetSocketAddress(0));
    private final List<String> accepted = new ArrayList<>();
    private final List<String> refused = new ArrayList<>();
    private long nowNs;
    private final AcceptQueue acceptQueue = new AcceptQueue(() -> nowNs, _ -> true);

    private void arrive(String peer, int count) {
        for (int i = 0; i < count; i++) {
            acceptQueue.add(
                    InetAddress.ofLiteral(peer),
                    new AcceptQueue.PendingConnection(port, nowNs, () -> accepted.add(peer), () -> refused.add(peer)));
        }
    }

    @Test
    void aConnectionStormIsRateLimitedAndDelaysNoOtherAddress() {
        arrive("192.0.2.1", 6000);
        arrive("192.0.2.2", 1);
        assertThat(accepted.size()).isBetween(512, 513);
        assertThat(refused).hasSize(6001 - accepted.size() - 4096).containsOnly("192.0.2.1");
        accepted.clear();
        nowNs += 100_000_000;
        acceptQueue.tick();
        assertThat(accepted).hasSize(100).startsWith("192.0.2.1", "192.0.2.2");
        nowNs += 10_000_000_000L;
        refused.clear();
        acceptQueue.tick();
        assertThat(refused).hasSize(3996);
    }
}
