package io.blockwire.target.warmup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.Environment;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.TestSettings;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that the warm-up runs on every protocol and kind of volume, and leaves the daemon's things alone. */
@Timeout(120)
class WarmUpTest {
    /** Enough looks at the clock for the first, short targets to be replaced, and for several cycles on the next. */
    private static final int CLOCK_READS = 24;

    private final Environment environment = Environment.embedded(null);
    private final AtomicInteger clockReads = new AtomicInteger();

    private WarmUp warmUp(TargetConfig config, Environment of) {
        return new WarmUp(config, of, () -> clockReads.incrementAndGet() > CLOCK_READS);
    }

    /** 192.0.2.1 is no address of this machine, so the warm-up would fail if it used the daemon's listener. */
    private static TargetConfig config(String scheme, String... volumes) {
        return TargetConfig.embedded(
                Address.parse(scheme + "://192.0.2.1"),
                Stream.of(volumes).map(VolumeSpec::parse).toArray(VolumeSpec[]::new));
    }

    private static List<Path> images() throws IOException {
        try (Stream<Path> files = Files.list(Path.of("/dev/shm"))) {
            return files.filter(file -> file.toString().contains("blockwire-warm-up"))
                    .toList();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"nvme+tcp", "nvme+rdma", "iscsi", "iser", "srp"})
    void itRunsCommandsOnVolumesAndListenersOfItsOwn(String scheme, @TempDir Path folder) throws IOException {
        List<Path> imagesBefore = images();
        TargetConfig config = config(scheme, "ram:1M", "null:1M", folder.resolve("a.img") + ",size=1M");
        assertThat(warmUp(config, environment).run(2)).isGreaterThan(5000);
        assertThat(folder).isEmptyDirectory();
        assertThat(images()).isSubsetOf(imagesBefore);
        assertThat(environment.table().snapshot().rows(CounterSubject.CONNECTION))
                .isEmpty();
    }

    @Test
    void itYieldsToTheLoadOfHosts() throws IOException {
        environment.table().add(CounterSubject.TRAFFIC, Map.of()).set(Counter.COMMANDS, 1001);
        WarmUp warmUp = warmUp(config("nvme+tcp", "ram:1M"), environment);
        assertThat(warmUp.run(1)).isZero();
        assertThat(warmUp.hasYielded()).isTrue();
    }

    @Test
    void itLeavesScarceDescriptorsToTheHosts() {
        Environment scarce =
                TestSettings.withLimits(environment, environment.limits().withDescriptors(100));
        assertThatThrownBy(() -> warmUp(config("nvme+tcp", "ram:1M"), scarce).run(1))
                .hasMessageContaining("too few file descriptors");
    }
}
