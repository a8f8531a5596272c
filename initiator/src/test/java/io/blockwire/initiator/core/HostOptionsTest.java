package io.blockwire.initiator.core;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that the timeouts that {@link HostOptions} derives from the operation timeout fit together. */
class HostOptionsTest {
    @ParameterizedTest
    @ValueSource(ints = {6000, 6100, 11_999, 12_000, 20_000, 60_000, 600_000})
    void theTimeoutLeavesAWriteTimeToFailOverAfterTheWriteFence(int timeoutMs) {
        HostOptions options = HostOptions.defaults().withTimeout(timeoutMs);
        assertThat(options.fenceNs()).isGreaterThan(TimeUnit.MILLISECONDS.toNanos(2L * options.keepAliveMs()));
        assertThat(TimeUnit.MILLISECONDS.toNanos(options.commandTimeoutMs()) + options.fenceNs())
                .isLessThan(options.timeoutNs());
    }
}
