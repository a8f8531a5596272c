package io.blockwire.target.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.eclipse.jetty.io.ByteArrayEndPoint;
import org.junit.jupiter.api.Test;

/** Tests the limits on one token's requests. */
class RequestLimiterTest {
    private long nowNs;
    private final RequestLimiter limiter = new RequestLimiter(() -> nowNs);

    private long admittedOf(int requests) {
        return IntStream.range(0, requests)
                .filter(_ -> limiter.tryBegin(true))
                .peek(_ -> limiter.end())
                .count();
    }

    @Test
    void aTokenGetsOneBurstAndThenItsRateHoweverLongItWasIdle() {
        nowNs += TimeUnit.HOURS.toNanos(1);
        assertThat(admittedOf(5000)).isEqualTo(1000);
        nowNs += TimeUnit.SECONDS.toNanos(1);
        assertThat(admittedOf(5000)).isEqualTo(200);
    }

    @Test
    void aTokenOccupiesAtMostAQuarterOfTheThreads() {
        assertThat(IntStream.range(0, 1000).filter(_ -> limiter.tryBegin(false)).count())
                .isEqualTo(HttpServers.THREADS / 4);
        limiter.end();
        assertThat(limiter.tryBegin(false)).isTrue();
    }

    @Test
    void aTokenKeepsAtMostAQuarterOfTheConnections() {
        List<ByteArrayEndPoint> connections =
                Stream.generate(ByteArrayEndPoint::new).limit(65).toList();
        assertThat(connections.stream().filter(limiter::tryKeep)).hasSize(64);
        assertThat(limiter.tryKeep(connections.getFirst())).isTrue();
        connections.getFirst().close();
        assertThat(limiter.tryKeep(connections.getLast())).isTrue();
    }
}
