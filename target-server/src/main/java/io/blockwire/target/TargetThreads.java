package io.blockwire.target;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.loop.DutyCycleRunner;
import io.blockwire.fabric.loop.SpinPolicy;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.control.Reconfiguration;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.runtime.PollerPlacement;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.PollGroup;
import io.blockwire.target.transport.PollGroups;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The threads that run a target's event loops: the conductor (control plane) and the pollers (I/O). Before
 * {@link #start} and after {@link #close} these threads do not exist, so a caller that waits for a task runs the loops
 * itself. While the threads run, any other thread may queue a task and wait for it.
 */
final class TargetThreads implements Reconfiguration.ConductorAccess, Resource {
    private static final Logger LOG = LoggerFactory.getLogger(TargetThreads.class);
    /** The interval at which {@link #await} tests its condition. */
    private static final long POLL_NS = TimeUnit.MILLISECONDS.toNanos(1);

    /** Completes if a thread dies, from a bug or an exhausted heap. */
    final CompletableFuture<Throwable> failure = new CompletableFuture<>();

    private final Conductor conductor;
    private final PollGroups pollGroups;
    private final Closer threads = new Closer();
    private volatile boolean started;

    TargetThreads(Conductor conductor, PollGroups pollGroups) {
        this.conductor = conductor;
        this.pollGroups = pollGroups;
    }

    void start(TargetConfig.Polling polling) {
        started = true;
        for (PollGroup pollGroup : pollGroups.pollGroups()) {
            Poller poller = pollGroup.poller();
            threads.add(new DutyCycleRunner(
                    "bw-poller-" + poller.index(),
                    poller,
                    polling == TargetConfig.Polling.ALWAYS ? DutyCycleRunner.NEVER_SLEEP : SpinPolicy.DEFAULT_SPIN_NS,
                    polling == TargetConfig.Polling.UNPINNED ? () -> {} : () -> pin(pollGroup),
                    this::onFailure));
        }
        threads.add(new DutyCycleRunner("bw-conductor", conductor, 0, () -> {}, this::onFailure));
    }

    private static void pin(PollGroup pollGroup) {
        PollerPlacement.CpuBinding cpuBinding = pollGroup.cpuBinding();
        if (Numa.pin(cpuBinding.cpu())) {
            Numa.prefer(cpuBinding.node());
            pollGroup.poller().counters().set(Counter.CPU, cpuBinding.cpu());
            pollGroup.poller().counters().set(Counter.NODE, cpuBinding.node());
        } else {
            LOG.info(
                    "pinning poller {} to CPU {} was denied; the kernel chooses its CPU",
                    pollGroup.poller().index(),
                    cpuBinding.cpu());
        }
    }

    /** Reports the death of the current thread. {@link #failure} completes even if logging fails for lack of heap. */
    void onFailure(Throwable cause) {
        try {
            LOG.error("{} has died", Thread.currentThread().getName(), cause);
        } finally {
            failure.complete(cause);
        }
    }

    /** Runs one iteration of each of the target's event loops, and returns the amount of work done. */
    int step() {
        int count = conductor.work();
        // No iterator, because tests check that a step allocates nothing.
        for (int i = 0; i < pollGroups.pollGroups().size(); i++) {
            Poller poller = pollGroups.pollGroups().get(i).poller();
            int done = poller.work();
            count += done > 0 ? done : poller.spin();
        }
        return count;
    }

    @Override
    public void post(Runnable work) {
        conductor.execute(work);
    }

    @Override
    public <T> T call(Supplier<T> work) {
        CompletableFuture<T> answer = CompletableFuture.supplyAsync(work, conductor);
        if (started) {
            CompletableFuture.anyOf(answer.handle((_, _) -> true), failure).join();
        } else {
            await(answer::isDone, Long.MAX_VALUE);
        }
        try {
            return answer.isDone() ? answer.join() : answer.resultNow();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    /** Waits for a condition. Returns false if the timeout passes or a thread dies first. */
    boolean await(BooleanSupplier condition, long timeoutNs) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (failure.isDone() || System.nanoTime() - start > timeoutNs) {
                return false;
            } else if (started || step() == 0) {
                LockSupport.parkNanos(POLL_NS);
            }
        }
        return true;
    }

    /** Ends the threads. Tasks that are queued later are run by {@link #step}. */
    @Override
    public void close() {
        threads.close();
        started = false;
    }
}
