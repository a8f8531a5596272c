package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.HostLimits;
import io.blockwire.target.core.InflightLimit;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.LatencyHistogram;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The life cycle of a request, for every transport. It belongs to one poller.
 *
 * <pre>
 *  admit -> wait for limits -> for its volume -> for its share -> for buffers -> fetch -> execute -> respond -> release
 * </pre>
 *
 * A request is always in exactly one place: one of those queues, the transport, or the core. However it ends, it
 * leaves through {@link #letGo}. It may outlive its connection's link, but not the connection. A command with more
 * data than one chain holds goes round from the first wait again.
 */
public abstract class Connection {
    protected final Counters counters;
    protected final Counters traffic;
    final Pacing pacing;

    private final ConnectionControl control;
    private final DomainPoller domainPoller;
    private final Poller poller;
    private final Share[] shares;
    private final Poller.PassEnd output = new Poller.PassEnd() {
        @Override
        protected void run() {
            transmit();
        }
    };

    /** What came after the target began to stop. The host will send it again. */
    private final Fifo<Request> late = new Fifo<>();

    private int lateCount;
    private int active;
    private boolean draining;
    private boolean stopped;
    private @Nullable Runnable onIdle;

    @SuppressWarnings("this-escape") // its parts only keep the reference
    protected Connection(ConnectionControl control, Counters traffic) {
        this.control = control;
        this.traffic = traffic;
        domainPoller = control.domainPoller;
        poller = domainPoller.poller();
        counters = control.counters;
        pacing = new Pacing(this, domainPoller.pollGroup.pacer);
        shares = new Share[domainPoller.buffers.size()];
        Arrays.setAll(shares, i -> new Share(this, domainPoller.buffers.get(i), domainPoller.strangers.get(i)));
    }

    /** Its host has been admitted to an export. */
    final void setTenant(HostLimits hostLimits, List<HostQuota> accounts) {
        pacing.setTenant(hostLimits);
        setAccounts(accounts);
    }

    final void setAccounts(List<HostQuota> accounts) {
        for (int i = 0; i < shares.length; i++) {
            shares[i].setAccount(accounts.get(i));
        }
    }

    /** Gets the host's data into the request's chain, and then calls {@link #execute}. */
    protected abstract void fetch(Request request);

    /** Sends the data, if any, and the response, and then calls {@link #onResponded}. A command that continues has no
     * response yet. */
    protected abstract void respond(Request request);

    /** Takes back a request that has been released. */
    protected abstract void recycle(Request request);

    /** Sends what this pass has produced. See {@link #transmitLater}. */
    protected abstract void transmit();

    /** Every request that it may be using, and perhaps others. */
    protected abstract Request[] requests();

    /** The request has been aborted while it fetches. Unless this calls {@link #execute} now, the fetch goes on. */
    protected void onFetchAborted(Request request) {}

    /** Has those of its commands that match, and that it has not admitted yet, fail when it does. */
    protected void abortUnadmitted(Predicate<Command> which) {}

    protected final void transmitLater() {
        poller.atEndOfPass(output);
    }

    /** Starts a request whose command has been prepared, with its data attached if that came in the capsule. */
    public final void admit(Request request) {
        request.connection = this;
        request.arrivedNs = poller.nowNs();
        request.markNs = request.arrivedNs;
        request.diskNs = 0;
        request.networkNs = 0;
        active++;
        count(Counter.COMMANDS, 1);
        if (draining && !stopped) {
            late.add(request);
            lateCount++;
        } else if (request.command().failed()) {
            answer(request);
        } else if (stopped || pacing.admits(request)) {
            onPaced(request);
        }
    }

    final void onPaced(Request request) {
        if (stopped || passesBacklog(request, true)) {
            seekBuffers(request);
        }
    }

    /** If not, it waits there. */
    final boolean passesBacklog(Request request, boolean isNew) {
        Command command = request.command();
        InflightLimit inflightLimit = command.inflightLimit();
        if (inflightLimit == null || inflightLimit.admits(command, domainPoller.volumeShare, isNew)) {
            return true;
        }
        request.stage = Request.Stage.AWAITS_VOLUME;
        inflightLimit.await(command);
        return false;
    }

    final void seekBuffers(Request request) {
        Command command = request.command();
        if (stopped || command.length() == 0 || command.data() != null) {
            execute(request);
        } else {
            shareFor(command).seek(request);
        }
    }

    final void onBuffers(Request request) {
        if (!stopped && request.command().direction() == Command.Direction.FROM_HOST) {
            request.stage = Request.Stage.FETCHING;
            request.markNs = poller.nowNs();
            request.atHost = true;
            fetch(request);
        } else {
            execute(request);
        }
    }

    protected final void execute(Request request) {
        Command command = request.command();
        long lapNs = request.lap(poller.nowNs());
        request.networkNs += request.atHost ? lapNs : 0;
        request.atHost = false;
        if (stopped || command.failed()) {
            answer(request);
            return;
        }
        request.stage = Request.Stage.EXECUTING;
        InflightLimit inflightLimit = command.inflightLimit();
        if (inflightLimit != null) {
            inflightLimit.onStarted(command);
        }
        if (command.direction() == Command.Direction.FROM_HOST) {
            discharge(request); // from here on it is the volume that keeps the buffer, not the host
        }
        command.execute();
        if (request.stage == Request.Stage.EXECUTING
                && request.charge != 0
                && inflightLimit != null
                && !request.atDisk) {
            shareFor(command).onAtDisk(request);
        }
    }

    final void onExecuted(Request request) {
        Command command = request.command();
        InflightLimit inflightLimit = command.inflightLimit();
        request.stage = Request.Stage.ENDING;
        request.diskNs += request.lap(poller.nowNs());
        if (command.direction() == Command.Direction.FROM_HOST) {
            giveBackBuffers(request);
        } else if (request.atDisk) {
            shareFor(command).onBackFromDisk(request);
        }
        if (inflightLimit != null) {
            inflightLimit.onFinished(command, domainPoller.volumeShare);
        }
        if (command.direction() == Command.Direction.FROM_HOST && command.continues()) {
            nextRound(request);
        } else {
            answer(request);
        }
    }

    protected final void onResponded(Request request) {
        request.networkNs += request.lap(poller.nowNs());
        request.atHost = false;
        if (request.command().continues()) {
            nextRound(request);
        } else {
            record(request);
            letGo(request);
        }
    }

    private void record(Request request) {
        Command command = request.command();
        LatencyHistogram latency = command.latency();
        if (latency == null) {
            return;
        }
        long ns = request.markNs - request.arrivedNs;
        LatencyHistogram.Kind kind = command.kind();
        long bytes = command.failed() || kind == LatencyHistogram.Kind.OTHER ? 0 : command.bytes();
        latency.add(kind, ns, bytes);
        counters.latency.add(kind, ns, bytes);
        traffic.latency.add(kind, ns, bytes);
        if (ns >= Limits.SLOW_COMMAND_NS) {
            domainPoller.pollGroup.slow.add(control, latency, request, true);
        }
    }

    private void nextRound(Request request) {
        request.command().endZeroCopy();
        giveBackBuffers(request);
        discharge(request);
        request.command().nextRound();
        if (stopped || request.command().failed() || pacing.admits(request)) {
            onPaced(request);
        }
    }

    private void answer(Request request) {
        request.stage = Request.Stage.ENDING;
        if (stopped) {
            release(request);
            return;
        }
        if (request.command().failed()) {
            count(Counter.FAILED_COMMANDS, 1);
        }
        request.markNs = poller.nowNs();
        request.atHost = true;
        respond(request);
    }

    /** For a request that has no answer. The slowest are among those: their hosts gave up on them. */
    protected final void release(Request request) {
        long lapNs = request.lap(poller.nowNs());
        request.networkNs += request.atHost ? lapNs : 0;
        request.atHost = false;
        LatencyHistogram latency = request.command().latency();
        if (latency != null && request.markNs - request.arrivedNs >= Limits.SLOW_COMMAND_NS) {
            domainPoller.pollGroup.slow.add(control, latency, request, false);
        }
        letGo(request);
    }

    private void letGo(Request request) {
        request.stage = Request.Stage.ENDING;
        request.connection = null;
        request.command().endZeroCopy();
        giveBackBuffers(request);
        discharge(request);
        pacing.onReleased(request);
        active--;
        recycle(request);
        reportIfIdle();
    }

    private static void giveBackBuffers(Request request) {
        BufferPool lender = request.lender;
        if (lender != null) {
            request.lender = null;
            lender.release(requireNonNull(request.command().data()));
        }
    }

    private void discharge(Request request) {
        if (request.charge != 0) {
            shareFor(request.command()).discharge(request);
        }
    }

    protected final void releaseAll(Fifo<Request> requests) {
        for (Request request = requests.poll(); request != null; request = requests.poll()) {
            release(request);
        }
    }

    private Share shareFor(Command command) {
        return shares[DomainPoller.buffersFor(command)];
    }

    /** Requests that have been admitted and not released. */
    protected final int active() {
        return active;
    }

    protected final boolean isStopped() {
        return stopped;
    }

    protected final void count(Counter counter, long amount) {
        counters.add(counter, amount);
        traffic.add(counter, amount);
    }

    /** Aborts the commands that match, as far as that can be done. Returns whether one has ended because of it. */
    public final boolean abort(Predicate<Command> which) {
        abortUnadmitted(which);
        boolean ended = false;
        for (Request request : requests()) {
            if (!equals(request.connection) || !which.test(request.command())) {
                continue;
            }
            if (request.stage != Request.Stage.ENDING) {
                abort(request);
                ended |= request.stage == Request.Stage.ENDING;
            } else if (request.command().continues()) {
                request.command().cancel(); // it ends before its next round
            }
        }
        return ended;
    }

    private void abort(Request request) {
        Command command = request.command();
        Request.Stage stage = request.stage;
        if (stage == Request.Stage.EXECUTING) {
            command.cancel();
            return;
        }
        command.abort();
        if (stage == Request.Stage.FETCHING) {
            onFetchAborted(request);
            return; // it is answered once the host has let go of its buffer
        }
        Share share = shareFor(command);
        switch (stage) {
            case AWAITS_VOLUME -> requireNonNull(command.inflightLimit()).withdraw(command);
            case AWAITS_SHARE -> share.withdraw(request);
            case AWAITS_BUFFERS -> share.buffers.withdraw(request);
            default -> pacing.withdraw(request);
        }
        answer(request);
        share.serve();
    }

    /** Stops, and has the conductor close the connection. {@code fault} is null for an ordinary end. */
    public final void fail(@Nullable String fault) {
        if (!stopped) {
            stop();
            control.closeFromPoller(fault);
        }
    }

    /** From now on no command starts. Runs {@code action} once those that have started are answered. */
    final void drain(Runnable action) {
        draining = true;
        if (stopped) {
            action.run();
        } else {
            abort(Command::awaitsAnother);
            whenIdle(action);
        }
    }

    /**
     * From now on no command starts, and none is answered. The host may already be trying them again elsewhere, so
     * whatever a disk does not have yet is dropped.
     */
    public final void stop() {
        if (stopped) {
            return;
        }
        stopped = true;
        Fifo<Request> waiting = new Fifo<>();
        pacing.abandon(waiting);
        for (Share share : shares) {
            share.abandon(waiting);
        }
        releaseAll(waiting);
        lateCount = 0;
        releaseAll(late);
        abort(_ -> true);
    }

    /** Runs {@code action} once the last request has been released. */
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
