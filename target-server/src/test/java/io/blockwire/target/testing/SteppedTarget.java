package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.FaultInjector;
import io.blockwire.fabric.soft.SoftProvider;
import io.blockwire.fabric.testing.ProviderFixture;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Snapshot;
import io.blockwire.target.telemetry.Subject;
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

/** A target without threads, on a clock that the test moves. */
public final class SteppedTarget implements Resource {
    public static final long VOLUME_BYTES = 16 << 20;

    public final RdmaProvider provider;
    public final Target target;
    final ConnectionManager hostManager;
    public final List<RawQueue> queues = new ArrayList<>();
    final List<ScsiHost> hosts = new ArrayList<>();
    private final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private long allocatedBytes;
    private long nowNs;
    private boolean hostsFollow;
    private Runnable neighbour = () -> {};

    /** Namespace 1 is RAM in blocks of 512; 2 is null, read-only, in blocks of 4096. */
    public SteppedTarget(ProviderFixture rig, UnaryOperator<TargetConfig> change) {
        this(rig, change, environment -> environment);
    }

    public SteppedTarget(ProviderFixture rig, UnaryOperator<TargetConfig> change, UnaryOperator<Environment> context) {
        provider = rig.opener().get();
        TargetConfig config = TargetConfig.embedded(
                rig.address(), VolumeSpec.parse("ram:" + VOLUME_BYTES), VolumeSpec.parse("null:1G,block=4096,ro"));
        target = new Target(
                change.apply(config.withPool(24 << 20)),
                context.apply(Environment.embedded(provider).withClock(this::clock)),
                Set.of());
        hostManager = provider.openManager();
    }

    private long clock() {
        if (hostsFollow) {
            queues.forEach(RawQueue::poll);
        }
        return nowNs;
    }

    /** For calls in which the target steps itself: the hosts then poll whenever it reads its clock. */
    public void stepHostsWithTarget() {
        hostsFollow = true;
    }

    /** Has another target make a pass whenever this one does. With itself, no other does. */
    public void stepWith(SteppedTarget other) {
        neighbour = other.equals(this) ? () -> {} : other.target::step;
    }

    public FaultInjector faults() {
        return ((SoftProvider) provider).faults();
    }

    /** The same, listening on NVMe/TCP. */
    public static SteppedTarget onTcp(String... addresses) {
        return new SteppedTarget(
                ProviderFixture.soft(DeviceProfile.BLOCKWIRE),
                config -> config.withListen(
                        Stream.of(addresses).map(Address::parse).toList()));
    }

    /** Steps the target and the hosts until the condition holds. */
    public void until(BooleanSupplier condition) {
        ProviderFixture.until(condition, this::step);
    }

    /** One pass of the target alone. */
    void stepTarget() {
        long before = threads.getCurrentThreadAllocatedBytes();
        target.step();
        allocatedBytes += threads.getCurrentThreadAllocatedBytes() - before;
        neighbour.run();
    }

    /** What the target has allocated while hosts waited for it. */
    public long allocatedBytes() {
        return allocatedBytes;
    }

    private void step() {
        stepTarget();
        hostManager.dispatch();
        queues.forEach(RawQueue::poll);
    }

    /** Steps until nothing is left to do. On verbs, something may still be on its way. */
    public void settle() {
        ProviderFixture.until(
                () -> IntStream.range(0, 3).allMatch(_ -> {
                    step();
                    return target.step() == 0;
                }),
                () -> {});
    }

    public void advance(Duration time) {
        settle();
        nowNs += time.toNanos();
        settle();
    }

    /** Waits until only {@code count} connections are left, letting time pass for a device that lingers. */
    public void awaitConnections(int count) {
        ProviderFixture.until(() -> target.counters().rows(Subject.CONNECTION).size() == count, () -> {
            nowNs += TimeUnit.MICROSECONDS.toNanos(provider instanceof SoftProvider ? 20_000 : 100);
            step();
        });
        settle();
    }

    public long total(Subject subject, Counter counter) {
        return target.counters().total(subject, counter);
    }

    public Snapshot.Row connection(int qid) {
        return target.counters().rows(Subject.CONNECTION).stream()
                .filter(row -> row.get(Counter.QID) == qid)
                .findFirst()
                .orElseThrow();
    }

    /** Disconnects every host, and fails if the target keeps anything of theirs. */
    @Override
    public void close() {
        hostsFollow = false;
        neighbour = () -> {};
        List.copyOf(queues).forEach(RawQueue::close);
        List.copyOf(hosts).forEach(ScsiHost::close);
        if (!target.counters().rows(Subject.CONNECTION).isEmpty()) {
            awaitConnections(0);
        }
        assertThat(total(Subject.POLLER, Counter.BUFFER_BYTES))
                .as("buffers in use")
                .isZero();
        assertThat(total(Subject.DEVICE, Counter.QPS)).as("QPs").isZero();
        hostManager.close();
        target.close();
        assertThat(total(Subject.DEVICE, Counter.PDS) + total(Subject.POOL, Counter.QUEUE_BYTES))
                .as("PDs and queue memory")
                .isZero();
        ProviderFixture.closeAndCheckLeaks(provider);
    }
}
