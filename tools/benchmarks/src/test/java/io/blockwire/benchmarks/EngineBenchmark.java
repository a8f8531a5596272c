package io.blockwire.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * A JMH benchmark of the target's CPU time for a read over RDMA: from the capsule's receive completion, through
 * the posted RDMA Write and response, to their completion. The reads are random, on a volume of 512 MiB. The target has
 * no threads of its own: JMH's thread runs its loop.
 *
 * <p>The file volume's disk queue is a stub that does no work, so that case measures the target's RDMA path alone. The
 * null volume adds the zeroing of each buffer, and the RAM volume adds the pinning of the pages that are sent.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 5, time = 1)
@Measurement(iterations = 5, time = 1)
public class EngineBenchmark {
    private static final int BATCH = NoOpCq.BATCH;

    @Param({"file", "null", "ram"})
    public String volume;

    @Param({"4", "128"})
    public int kib;

    private Target target;
    private NoOpCq.Qp queue;
    private long reads;

    @Setup
    public void connect() throws IOException {
        Path file = Files.createTempDirectory("blockwire").resolve("empty.img");
        Stream.of(file.getParent(), file).forEach(path -> path.toFile().deleteOnExit());
        NoOpRdmaProvider provider = new NoOpRdmaProvider(TcpBenchmarks.VOLUME_MIB << 20);
        VolumeSpec spec = VolumeSpec.parse(
                (volume.equals("file") ? file + ",size=" : volume + ":") + TcpBenchmarks.VOLUME_MIB + "M");
        target = new Target(
                TargetConfig.embedded(Address.parse("nvme+rdma://127.0.0.1"), spec),
                Environment.embedded(provider).withDisks(_ -> new NoOpDiskQueue()),
                Set.of());
        provider.connect(target::step, 1, Limits.DEFAULT_QUEUE_DEPTH);
        queue = provider.fill();
    }

    @Benchmark
    @OperationsPerInvocation(BATCH)
    public void read() {
        for (int i = 0; i < BATCH; i++) {
            queue.read(kib / 4);
        }
        reads += BATCH;
        target.step();
    }

    @TearDown
    public void check() {
        IntStream.range(0, 2).forEach(_ -> target.step());
        assertThat(target.counters().total(CounterSubject.CONNECTION, Counter.FAILED_COMMANDS))
                .isZero();
        assertThat(target.counters().total(CounterSubject.CONNECTION, Counter.RDMA_WRITES))
                .isEqualTo(reads);
    }
}
