package io.blockwire.target;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Trace;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The external services that a target uses. Tests and the simulation replace them. Immutable.
 *
 * @param rdma supplies the RDMA provider when the first RDMA listener needs it. The caller closes the provider after
 *     the target
 * @param table where the target publishes its counters
 * @param clock the time for all timers, in nanoseconds
 * @param state the state folder, or a substitute in memory
 * @param disks wraps each poller's disk queue, so that tests can inject disk faults
 * @param threads wraps or replaces each thread pool, so that a simulation can run without threads
 * @param trace where the target records events for {@code blockwire trace}
 */
public record Environment(
        Supplier<RdmaProvider> rdma,
        CounterTable table,
        LongSupplier clock,
        StateStore state,
        UnaryOperator<DiskQueue> disks,
        UnaryOperator<Executor> threads,
        Trace trace,
        ProcessLimits limits) {
    /** Returns an environment that keeps counters and state in memory, and records no trace. */
    public static Environment embedded(@Nullable RdmaProvider provider) {
        return new Environment(
                () -> requireNonNull(provider),
                CounterTable.inMemory(),
                System::nanoTime,
                StateStore.inMemory(),
                disks -> disks,
                threads -> threads,
                Trace.NONE,
                ProcessLimits.current());
    }

    public Environment withState(StateStore newState) {
        return new Environment(rdma, table, clock, newState, disks, threads, trace, limits);
    }

    public Environment withDisks(UnaryOperator<DiskQueue> newDisks) {
        return new Environment(rdma, table, clock, state, newDisks, threads, trace, limits);
    }
}
