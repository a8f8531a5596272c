package io.blockwire.target.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.command.Port;
import io.blockwire.target.config.Listener;
import io.blockwire.target.config.PathState;
import io.blockwire.wire.text.Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArrivalsTest {
    private final Port port =
            new Port(1, new Listener(Address.parse(Address.LOOPBACK), PathState.OPTIMIZED), new InetSocketAddress(0));
    private final List<String> accepted = new ArrayList<>();
    private final List<String> refused = new ArrayList<>();
    private long nowNs;
    private final Arrivals arrivals = new Arrivals(() -> nowNs, _ -> true);

    private void arrive(String peer, int count) {
        for (int i = 0; i < count; i++) {
            arrivals.add(
                    InetAddress.ofLiteral(peer),
                    new Arrivals.Arrival(port, nowNs, () -> accepted.add(peer), () -> refused.add(peer)));
        }
    }

    @Test
    void aStormIsPacedAndKeepsNoOtherAddressWaiting() {
        arrive("192.0.2.1", 3000);
        arrive("192.0.2.2", 1);
        assertThat(accepted.size()).isBetween(512, 513);
        assertThat(refused).hasSize(3001 - accepted.size() - 1024).containsOnly("192.0.2.1");
        accepted.clear();
        nowNs += 100_000_000;
        arrivals.tick();
        assertThat(accepted).hasSize(100).startsWith("192.0.2.1", "192.0.2.2");
        nowNs += 10_000_000_000L;
        refused.clear();
        arrivals.tick();
        assertThat(refused).hasSize(924);
    }
}
