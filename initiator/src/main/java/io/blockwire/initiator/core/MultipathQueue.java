package io.blockwire.initiator.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Mapping;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Readiness;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.link.Timing;
import io.blockwire.wire.nvme.Status;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Gets a queue's operations to the namespace: it keeps a connection on the best path, and sends again what is safe to
 * repeat. It belongs to the queue's thread, and never blocks: connections are made by the paths' threads.
 */
final class MultipathQueue implements Resource {
    private static final long CHECK_NS = TimeUnit.MILLISECONDS.toNanos(20);

    /** Each path has its own room for a Connect's data, because one that was given up may still use it. */
    private static final int CONNECT_BYTES = Paths.MAX * CommandQueue.SETUP_BYTES;

    /** Operations that have ended. */
    final Fifo<Operation> finished = new Fifo<>();

    private final Paths paths;
    private final Timing timing;
    private final int operations;
    private final Mapping memory;
    private final long scratch;
    private final RetryQueue retryQueue;
    private final Wakeup wakeup = new Wakeup();
    private final Readiness readiness = new Readiness();
    private final Resource watching;
    private @Nullable CommandBuilder sender;
    private @Nullable CompletableFuture<CommandBuilder> opening;
    private @Nullable Controller target;

    /** Completes once the connections that were given up while they were made have let go of the memory. */
    private CompletableFuture<?> abandoned = CompletableFuture.completedFuture(null);

    private @Nullable FabricException refusal;

    /** The connection takes nothing new, and is replaced once it is idle. */
    private boolean leaving;

    private long connections;
    private int version;
    private long fenceEndsNs;
    private long nowNs;
    private long checkedNs;
    private boolean overdue;

    MultipathQueue(Paths paths, int operations, long bufferBytes) {
        this.paths = paths;
        timing = paths.host.timing;
        nowNs = timing.nowNs();
        checkedNs = nowNs;
        this.operations = operations;
        retryQueue = new RetryQueue(paths.host.options.timeoutNs(), finished);
        long scratchAt = Memory.alignUp(bufferBytes, Memory.PAGE);
        memory = Mapping.transparent(scratchAt + scratchBytes(operations));
        scratch = memory.address() + scratchAt;
        watching = paths.watch(this::wake);
        version = paths.version() - 1;
    }

    private static int scratchBytes(int operations) {
        return CONNECT_BYTES + Controller.slotsFor(operations) * CommandBuilder.SLOT_SCRATCH;
    }

    long buffers() {
        return memory.address();
    }

    /** Null while it has no connection. */
    @Nullable
    CommandQueue connection() {
        return sender == null ? null : sender.queue;
    }

    /** Waits for the first connection. A target that is there but refuses it is not asked again. */
    void connect() throws DeviceException {
        long start = timing.nowNs();
        for (step(); sender == null; step()) {
            if (refusal != null) {
                throw Failures.of(refusal);
            } else if (paths.hopeless() != 0 || nowNs - start > paths.host.options.timeoutNs()) {
                throw Failures.of(paths.hopeless() != 0 ? paths.hopeless() : Failures.TIMED_OUT, paths.trouble());
            }
            sleep(CHECK_NS);
        }
    }

    /** Its time counts from the last reading of the clock. */
    void add(Operation operation) {
        retryQueue.add(operation, nowNs);
    }

    long retries() {
        return retryQueue.retries();
    }

    long connections() {
        return connections;
    }

    long nowNs() {
        return nowNs;
    }

    void readClock() {
        nowNs = timing.nowNs();
    }

    /** Takes in responses, tends the connection, and sends. */
    void step() {
        readClock();
        boolean drained = true;
        if (sender != null) {
            try {
                drained = sender.queue.poll(nowNs);
            } catch (FabricException e) {
                drop(String.valueOf(e.getMessage()));
            }
        }
        if (drained && nowNs - checkedNs > CHECK_NS) {
            checkedNs = nowNs;
            checkTimes();
        }
        send();
    }

    void send() {
        if (version != paths.version() || sender == null || leaving) {
            tend();
        }
        CommandBuilder to = sender;
        if (to == null || !retryQueue.hasReady()) {
            return;
        }
        // One that has begun is finished even on a connection that is being left, or that could never be idle.
        for (Operation next = retryQueue.first();
                next != null && (!leaving || next.sentBytes() > 0);
                next = retryQueue.first()) {
            if (nowNs - fenceEndsNs < 0 && next.sentBytes() == 0 && next.changesAnything()) {
                retryQueue.delayFirst(fenceEndsNs);
            } else if (to.send(next)) {
                retryQueue.onFirstSent();
            } else {
                break;
            }
        }
        to.queue.link.flush();
    }

    private void tend() {
        version = paths.version();
        fenceEndsNs = paths.fenceEndsNs();
        if (opening != null && opening.isDone()) {
            adopt(opening);
        } else if (opening != null && requireNonNull(target).admin.doom() != null) {
            abandon(opening);
        }
        NvmePath.View best = paths.best(sender == null ? null : sender.controller);
        if (sender != null) {
            AdminQueue.Doom doom = sender.controller.admin.doom();
            Operation head = retryQueue.first();
            leaving = best == null || !sender.controller.equals(best.controller());
            if (doom != null || paths.isClosed()) {
                drop(
                        doom == null
                                ? "the device is closed"
                                : String.valueOf(doom.cause().getMessage()));
            } else if (leaving && best != null && sender.queue.isIdle() && (head == null || head.sentBytes() == 0)) {
                sender.close();
                sender = null;
            }
        }
        if (sender == null && paths.hopeless() != 0) {
            retryQueue.failReady(paths.hopeless());
            retryQueue.failDelayed(paths.hopeless());
        } else if (refusal != null && retryQueue.hasReady()) {
            retryQueue.failReady(Failures.UNREACHABLE);
            refusal = null;
        } else if (sender == null && opening == null && best != null && refusal == null) {
            open(best.route(), requireNonNull(best.controller()));
        }
    }

    private void open(NvmePath route, Controller controller) {
        Extent all = new Extent(memory.address(), scratch + scratchBytes(operations) - memory.address());
        long connectData = scratch + (long) paths.indexOf(route) * CommandQueue.SETUP_BYTES;
        opening = route.run(() -> new CommandBuilder(
                route,
                controller,
                controller.openQueue(operations, all, connectData),
                paths.namespace(),
                scratch + CONNECT_BYTES,
                this::onAnswered));
        CompletableFuture<?> _ = opening.whenComplete((_, _) -> wake());
        target = controller;
    }

    private void abandon(CompletableFuture<CommandBuilder> pending) {
        opening = null;
        abandoned = CompletableFuture.allOf(
                abandoned, pending.thenAccept(CommandBuilder::close).exceptionally(_ -> null));
    }

    private void adopt(CompletableFuture<CommandBuilder> done) {
        opening = null;
        if (!done.isCompletedExceptionally()) {
            sender = done.resultNow();
            connections++;
        } else if (!(done.exceptionNow() instanceof FabricException failure)) {
            throw new IllegalStateException(done.exceptionNow());
        } else if (connections == 0 && requireNonNull(target).admin.doom() == null) {
            refusal = failure;
            paths.onTrouble(failure);
        } else {
            requireNonNull(target).doom(String.valueOf(failure.getMessage()), false);
        }
    }

    private void onAnswered(Operation operation) {
        if (operation.status() == Status.SUCCESS || !operation.mayRetry()) {
            finished.add(operation);
        } else if (Status.isAnaState(operation.status())) {
            CommandBuilder from = requireNonNull(sender);
            from.route.onPathError(from.controller);
            retryQueue.retryNow(operation);
        } else {
            retryQueue.retryAfterBackoff(operation, nowNs);
        }
    }

    /** The link goes first, so that no buffer is given back while the target can reach it. Its path goes with it. */
    private void drop(String reason) {
        CommandBuilder lost = requireNonNull(sender);
        sender = null;
        lost.close();
        lost.controller.doom(reason, lost.queue.link.wasEndedByPeer());
        boolean byPeer = lost.queue.link.wasEndedByPeer()
                || requireNonNull(lost.controller.admin.doom()).byPeer();
        boolean settled = byPeer && lost.controller.info.ordersWrites();
        paths.onTrouble(lost.route.uri, new FabricException(reason));
        Operation head = retryQueue.first();
        for (Operation operation : lost.unanswered()) {
            if (!settled && operation.changesAnything()) {
                paths.fence();
            }
            retryQueue.onConnectionLost(operation);
        }
        if (head != null) {
            head.rewind();
        }
    }

    private void checkTimes() {
        if (retryQueue.hasInDoubt() && (nowNs - paths.fenceEndsNs() >= 0 || paths.isClosed())) {
            retryQueue.finishInDoubt();
        }
        Operation head = retryQueue.first();
        boolean begun = head != null && head.sentBytes() > 0;
        if (sender != null && (sender.hasOverdue(nowNs) || (head != null && begun && head.isOverdue(nowNs)))) {
            // Twice in a row: a caller that was away may have responses whose keys are still to invalidate.
            if (overdue) {
                drop("the target did not answer in time");
            }
            overdue = !overdue;
            return;
        }
        overdue = false;
        retryQueue.checkTimers(nowNs);
    }

    /** Blocks until there may be something to do, for at most that long. */
    void sleep(long timeoutNs) {
        if (sender != null) {
            sender.queue.link.arm();
        }
        step();
        int ms = (int) Math.min(TimeUnit.NANOSECONDS.toMillis(timeoutNs), Integer.MAX_VALUE);
        if (!finished.isEmpty()) {
            return;
        } else if (sender != null) {
            sender.queue.link.await(wakeup.fd(), timing.patience(ms));
        } else {
            readiness.awaitReadable(wakeup.fd(), timing.patience(ms));
        }
        wakeup.clear();
    }

    /** Ends a {@link #sleep}, or the next one. Any thread may call it. */
    void wake() {
        wakeup.signal();
    }

    /** Gives up the connection as if it had broken, so that the target can reach no buffer. */
    void disconnect(String reason) {
        if (sender != null) {
            drop(reason);
        }
    }

    @Override
    public void close() {
        watching.close();
        wakeup.close();
        if (sender != null) {
            sender.close();
            sender = null;
        }
        if (opening != null) {
            abandon(opening);
        }
        CompletableFuture<?> _ = abandoned.whenComplete((_, _) -> memory.close());
    }
}
