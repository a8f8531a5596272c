package io.blockwire.target.testing;

import static io.blockwire.target.testing.TestSettings.withClock;
import static io.blockwire.target.testing.TestSettings.withListen;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.FaultInjector;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.wire.text.Address;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A target without threads, together with the test's hosts. The test advances the target's clock, and steps the target:
 * each step runs one iteration (pass) of its poll loop. Only the test's thread uses this class.
 */
public final class SteppedTarget implements Resource {
    public static final long VOLUME_BYTES = 16 << 20;

    public final RdmaProvider provider;
    public final Target target;
    final ConnectionManager hostManager;
    public final List<RawRdmaQueue> queues = new ArrayList<>();
    final List<ScsiInitiator> hosts = new ArrayList<>();
    private final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private long allocatedBytes;
    private long nowNs;
    private boolean clockPollsHosts;
    private Runnable afterEachStep = () -> {};

    /**
     * Starts a target with two namespaces: 1 is RAM with 512-byte blocks, and 2 is a read-only null volume with
     * 4096-byte blocks.
     */
    public SteppedTarget(RdmaProviderFixture providerFixture, UnaryOperator<TargetConfig> change) {
        this(providerFixture, change, environment -> environment);
    }

    public SteppedTarget(
            RdmaProviderFixture providerFixture,
            UnaryOperator<TargetConfig> change,
            UnaryOperator<Environment> changeEnvironment) {
        provider = providerFixture.opener().get();
        TargetConfig config = TargetConfig.embedded(
                providerFixture.address(),
                VolumeSpec.parse("ram:" + VOLUME_BYTES),
                VolumeSpec.parse("null:1G,block=4096,ro"));
        target = new Target(
                change.apply(config.withPool(24 << 20)),
                changeEnvironment.apply(withClock(Environment.embedded(provider), this::clock)),
                Set.of());
        hostManager = provider.openManager();
    }

    private long clock() {
        if (clockPollsHosts) {
            queues.forEach(RawRdmaQueue::poll);
        }
        return nowNs;
    }

    /**
     * Makes the hosts poll whenever the target reads its clock. This keeps the hosts responding during a call in which
     * the target runs its own poll loop.
     */
    public void stepHostsWithTarget() {
        clockPollsHosts = true;
    }

    /**
     * Makes {@code other} run an iteration of its poll loop whenever this target does. To stop that, call this method
     * with this target itself.
     */
    public void stepWith(SteppedTarget other) {
        afterEachStep = other.equals(this) ? () -> {} : other.target::step;
    }

    /** Runs {@code action} after each iteration of the target's poll loop, in place of {@link #stepWith}'s target. */
    public void afterEachStep(Runnable action) {
        afterEachStep = action;
    }

    public FaultInjector faults() {
        return ((SoftTestProvider) provider).faults();
    }

    /**
     * Starts a target that listens on the given TCP addresses. Namespace 1 is RAM, and 2 is a read-only null volume.
     */
    public static SteppedTarget onTcp(String... addresses) {
        return new SteppedTarget(
                RdmaProviderFixture.soft(DeviceProfile.BLOCKWIRE),
                config -> withListen(
                        config, Stream.of(addresses).map(Address::parse).toList()));
    }

    /** Steps the target and the hosts until the condition holds. */
    public void until(BooleanSupplier condition) {
        RdmaProviderFixture.until(condition, this::step);
    }

    /** Runs one iteration of the target's poll loop, without polling the hosts. */
    public void stepTarget() {
        long before = threads.getCurrentThreadAllocatedBytes();
        target.step();
        allocatedBytes += threads.getCurrentThreadAllocatedBytes() - before;
        afterEachStep.run();
    }

    /** Returns the heap bytes that the target has allocated in its poll loop, while the test's hosts waited for it. */
    public long allocatedBytes() {
        return allocatedBytes;
    }

    private void step() {
        stepTarget();
        hostManager.dispatch();
        queues.forEach(RawRdmaQueue::poll);
    }

    /**
     * Runs the target and the hosts until the target is idle. On a real RDMA device (verbs), a message may still be in
     * flight afterwards.
     */
    public void settle() {
        RdmaProviderFixture.until(
                () -> IntStream.range(0, 3).allMatch(_ -> {
                    step();
                    return target.step() == 0;
                }),
                () -> {});
    }

    /** Moves the clock on, without running the target. */
    public void skip(Duration time) {
        nowNs += time.toNanos();
    }

    public void advance(Duration time) {
        settle();
        nowNs += time.toNanos();
        settle();
    }

    /**
     * Waits until only {@code count} connections are left. The clock advances meanwhile, because on some devices a QP's
     * teardown waits for a timeout.
     */
    public void awaitConnections(int count) {
        RdmaProviderFixture.until(
                () -> target.counters().rows(CounterSubject.CONNECTION).size() == count, () -> {
                    nowNs += TimeUnit.MICROSECONDS.toNanos(provider instanceof SoftTestProvider ? 20_000 : 100);
                    step();
                });
        settle();
    }

    public long total(CounterSubject subject, Counter counter) {
        return target.counters().total(subject, counter);
    }

    public CounterTableSnapshot.Row connection(int qid) {
        return target.counters().rows(CounterSubject.CONNECTION).stream()
                .filter(row -> row.get(Counter.QID) == qid)
                .findFirst()
                .orElseThrow();
    }

    /** Disconnects every host and closes the target. Fails the test if a buffer, QP or PD has leaked. */
    @Override
    public void close() {
        clockPollsHosts = false;
        afterEachStep = () -> {};
        List.copyOf(queues).forEach(RawRdmaQueue::close);
        List.copyOf(hosts).forEach(ScsiInitiator::close);
        if (!target.counters().rows(CounterSubject.CONNECTION).isEmpty()) {
            awaitConnections(0);
        }
        assertThat(total(CounterSubject.POLLER, Counter.BUFFER_BYTES))
                .as("buffers in use")
                .isZero();
        assertThat(total(CounterSubject.DEVICE, Counter.QPS)).as("QPs").isZero();
        hostManager.close();
        target.close();
        assertThat(total(CounterSubject.DEVICE, Counter.PDS) + total(CounterSubject.POOL, Counter.QUEUE_BYTES))
                .as("PDs and queue memory")
                .isZero();
        RdmaProviderFixture.closeAndCheckLeaks(provider);
    }
}
