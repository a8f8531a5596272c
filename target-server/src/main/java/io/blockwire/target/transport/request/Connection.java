package io.blockwire.target.transport.request;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.admission.Admission;
import io.blockwire.target.admission.HostLimits;
import io.blockwire.target.admission.HostQuota;
import io.blockwire.target.admission.PollerBuffers;
import io.blockwire.target.admission.RateLimitQueue;
import io.blockwire.target.core.Command;
import io.blockwire.target.ram.RamRegion;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.ConnectionTrace;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The poller's side of one connection, and the life cycle of its requests on every transport. One poller owns it.
 *
 * <pre>
 *  admit -> admission control -> fetch the host's data -> execute -> respond -> release
 * </pre>
 *
 * A request is always in exactly one place: a queue of {@link Admission}, the transport, or the NVMe or SCSI layer that
 * executes it. However it ends, it leaves through {@link #free}. A request that is executing may outlive the socket or
 * QP, but not this object. A long transfer is split into parts, called rounds, and each round starts again at admission
 * control.
 *
 * @param <R> the transport's kind of request
 */
@Contended
public abstract class Connection<R extends Request<R>> {
    /**
     * What a connection uses of its poller and of the conductor (control-plane) thread.
     *
     * @param counters the connection's own counters
     * @param traffic the counters that the poller's connections on one device share
     * @param close asks the conductor to close the connection; it takes the fault, or null for an ordinary end
     */
    public record Context(
            Poller poller,
            CounterRow counters,
            CounterRow traffic,
            PollerBuffers buffers,
            RateLimitQueue rateLimits,
            SlowCommandLog slowCommands,
            ConnectionTrace trace,
            long acceptedNs,
            Consumer<@Nullable String> close) {}

    /** {@link #lastCommandNs} is written only this often, because a volatile write costs a fence. */
    private static final long COMMAND_TIME_STEP_NS = TimeUnit.MILLISECONDS.toNanos(10);

    protected final CounterRow counters;
    protected final CounterRow traffic;
    private final Context context;
    private final Poller poller;
    private final Admission admission;
    private final Poller.EndOfPassTask output = new Poller.EndOfPassTask() {
        @Override
        protected void run() {
            transmit();
        }
    };

    /** Requests that arrived after the target began to stop. They are never started; the host will send them again. */
    private final Fifo<R> late = new Fifo<>();

    private int lateCount;
    private int active;
    private boolean draining;
    private boolean stopped;
    private @Nullable Runnable onIdle;
    private volatile long lastCommandNs;

    @SuppressWarnings("this-escape") // the callbacks only keep the reference
    protected Connection(Context context) {
        lastCommandNs = context.acceptedNs;
        this.context = context;
        counters = context.counters;
        traffic = context.traffic;
        poller = context.poller;
        admission = new Admission(context.buffers, context.rateLimits, () -> count(Counter.LIMIT_WAITS, 1));
    }

    /** Fetches the host's data into the request's data buffers, and then calls {@link #execute}. */
    protected abstract void fetch(R request);

    /**
     * Sends the request's data, if any, and its response, and then calls {@link #onResponded}. If more parts (rounds)
     * of a long read follow, it sends only the data.
     */
    protected abstract void respond(R request);

    /** Takes back a released request, for reuse. */
    protected abstract void recycle(R request);

    /** Sends the output that this iteration of the poller's loop has produced. See {@link #transmitAtEndOfPass}. */
    protected abstract void transmit();

    /** Returns every request that this connection may be using. It may hold nulls, and other connections' requests. */
    protected abstract @Nullable R[] requests();

    /**
     * Handles the abort of a request whose data is being fetched. The fetch continues unless this calls
     * {@link #execute}.
     */
    protected void onFetchAborted(R request) {}

    /** See {@link Request#canSendPinned}. */
    protected boolean canSendPinned(R request, RamRegion region, long address, int length) {
        return false;
    }

    /**
     * Marks the matching commands that the transport has received but not yet passed to {@link #admit}, so that they
     * fail when they get there.
     */
    protected void abortUnadmitted(Predicate<Command> which) {}

    /**
     * Schedules one {@link #transmit} for the end of this iteration of the poller's loop, so that all responses share
     * one doorbell or one socket write.
     */
    protected final void transmitAtEndOfPass() {
        poller.atEndOfPass(output);
    }

    /** See {@link Admission#setHost}. */
    public final void setHost(@Nullable HostLimits limits, List<HostQuota> quotas) {
        admission.setHost(limits, quotas);
    }

    /** See {@link Admission#admitCommandsWithData}. */
    protected final void admitCommandsWithData() {
        admission.admitCommandsWithData();
    }

    /** Notes that a command has arrived from the host, which need not be when it is passed to {@link #admit}. */
    protected final void onCommandArrived() {
        if (poller.nowNs() - lastCommandNs > COMMAND_TIME_STEP_NS) {
            lastCommandNs = poller.nowNs();
        }
    }

    /** Returns the time of the last {@link #onCommandArrived}, or up to 10 ms earlier. Any thread may call it. */
    public final long lastCommandNs() {
        return lastCommandNs;
    }

    /** Starts a request. Its command has been validated, and any in-capsule data has been attached. */
    public final void admit(R request) {
        request.bind(this);
        request.timer.onArrived(poller.nowNs());
        active++;
        count(Counter.COMMANDS, 1);
        if (draining && !stopped) {
            late.add(request);
            lateCount++;
        } else if (request.command().failed()) {
            answer(request);
        } else {
            enterAdmission(request);
        }
    }

    private void enterAdmission(R request) {
        request.enter(Request.Stage.ADMISSION);
        admission.enter(request.waiter);
    }

    final void onAdmitted(R request) {
        if (!stopped && request.waiter.hasPoolBuffers() && request.command().isFromHost()) {
            request.enter(Request.Stage.FETCHING);
            request.timer.startTransfer(poller.nowNs());
            fetch(request);
        } else {
            execute(request);
        }
    }

    /** Passes the command to the NVMe or SCSI layer, which calls {@link #onExecuted}, possibly before this returns. */
    protected final void execute(R request) {
        Command command = request.command();
        request.timer.endPhase(poller.nowNs());
        if (stopped || command.failed()) {
            answer(request);
            return;
        }
        request.enter(Request.Stage.EXECUTING);
        admission.onExecuting(request.waiter);
        command.execute();
        if (request.stage() == Request.Stage.EXECUTING) {
            admission.onSubmitted(request.waiter);
        }
    }

    final void onExecuted(R request) {
        Command command = request.command();
        request.enter(Request.Stage.ENDING);
        request.timer.endExecution(poller.nowNs());
        admission.onExecuted(request.waiter);
        if (command.isFromHost() && command.hasMoreRounds()) {
            nextRound(request);
        } else {
            answer(request);
        }
    }

    /** Responds to the request, or only releases it if the connection has stopped. */
    final void answer(R request) {
        request.enter(Request.Stage.ENDING);
        if (stopped) {
            release(request);
            return;
        }
        if (request.command().failed()) {
            count(Counter.FAILED_COMMANDS, 1);
        }
        request.timer.startTransfer(poller.nowNs());
        respond(request);
    }

    /**
     * Ends the request, or starts the next part (round) of a long read. Call it once the transport no longer needs the
     * request's buffers: the socket has taken the data, or the work requests have completed.
     */
    protected final void onResponded(R request) {
        request.timer.endPhase(poller.nowNs());
        if (request.command().hasMoreRounds()) {
            nextRound(request);
        } else {
            request.timer.recordAnswered(request.command(), context);
            free(request);
        }
    }

    private void nextRound(R request) {
        request.command().endZeroCopy();
        admission.endRound(request.waiter);
        request.command().nextRound();
        enterAdmission(request);
    }

    /** Ends a request that gets no response. */
    protected final void release(R request) {
        request.timer.endPhase(poller.nowNs());
        request.timer.recordUnanswered(request.command(), context);
        free(request);
    }

    protected final void releaseAll(Fifo<R> requests) {
        for (R request = requests.poll(); request != null; request = requests.poll()) {
            release(request);
        }
    }

    /** Frees the request and all that it holds. Every request ends here. */
    private void free(R request) {
        request.enter(Request.Stage.ENDING);
        request.bind(null);
        request.command().endZeroCopy();
        admission.release(request.waiter);
        active--;
        recycle(request);
        reportIfIdle();
    }

    /** Returns the number of requests that have been passed to {@link #admit} and not yet released. */
    protected final int active() {
        return active;
    }

    protected final boolean isStopped() {
        return stopped;
    }

    /** Adds to a counter of this connection, and to the same counter of its poller's traffic on the device. */
    protected final void count(Counter counter, long amount) {
        counters.add(counter, amount);
        traffic.add(counter, amount);
    }

    /** Aborts the matching commands as far as possible. Returns whether any of them has ended as a result. */
    public final boolean abort(Predicate<Command> which) {
        abortUnadmitted(which);
        boolean ended = false;
        for (R request : requests()) {
            if (request == null || !request.isBoundTo(this) || !which.test(request.command())) {
                continue;
            }
            if (!request.isEnding()) {
                abort(request);
                ended |= request.isEnding();
            } else if (request.command().hasMoreRounds()) {
                request.command().cancel(); // it ends before its next round
            }
        }
        return ended;
    }

    private void abort(R request) {
        switch (request.stage()) {
            case ADMISSION -> {
                request.command().abort();
                admission.withdraw(request.waiter);
            }
            case FETCHING -> {
                request.command().abort();
                onFetchAborted(request); // it is answered once the host can no longer write to its buffers
            }
            case EXECUTING -> request.command().cancel();
            case ENDING -> throw new IllegalStateException("the request has ended");
        }
    }

    /**
     * Stops the connection, and asks the conductor (control-plane) thread to close it. {@code fault} is null for an
     * ordinary end.
     */
    public final void fail(@Nullable String fault) {
        if (!stopped) {
            stop();
            context.close.accept(fault);
        }
    }

    /** Starts no further command, and runs {@code action} once the commands that have started are answered. */
    public final void drain(Runnable action) {
        draining = true;
        if (stopped) {
            action.run();
        } else {
            abort(Command::awaitsFusedPartner);
            whenIdle(action);
        }
    }

    /**
     * Stops the connection from starting or answering commands. The host may already be retrying its commands on
     * another connection, so every command that has not reached a disk is dropped.
     */
    public final void stop() {
        if (stopped) {
            return;
        }
        stopped = true;
        admission.stop();
        lateCount = 0;
        releaseAll(late);
        abort(_ -> true);
    }

    /** Runs {@code action} once every request that has started has been released. */
    protected final void whenIdle(Runnable action) {
        onIdle = action;
        reportIfIdle();
    }

    private void reportIfIdle() {
        Runnable action = onIdle;
        if (action != null && active == lateCount) {
            onIdle = null;
            action.run();
        }
    }
}
