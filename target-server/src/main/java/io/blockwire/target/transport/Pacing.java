package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.core.HostLimits;
import io.blockwire.target.core.RateLimit;
import io.blockwire.target.core.RateLimitQueue;
import io.blockwire.target.telemetry.Counter;
import org.jspecify.annotations.Nullable;

/** Holds a connection's I/O to its host's queue depth and rate, and then to its volume's rate. */
final class Pacing {
    private final Connection connection;
    private final RateLimitQueue pacer;
    /** These wait for one of the others to end. */
    private final Fifo<Request> beyondDepth = new Fifo<>();

    private @Nullable HostLimits hostLimits;
    private int underWay;
    private boolean serving;

    Pacing(Connection connection, RateLimitQueue pacer) {
        this.connection = connection;
        this.pacer = pacer;
    }

    void setTenant(HostLimits host) {
        hostLimits = host;
    }

    /** Whether a request, or its next round, may go on now. If not, the connection is called back. */
    boolean admits(Request request) {
        RateLimit volume = request.command().rateLimit();
        if (hostLimits == null || volume == null) {
            return true;
        } else if (!request.paced && (underWay >= hostLimits.queueDepth() || !beyondDepth.isEmpty())) {
            beyondDepth.add(request);
            return waits(request, Request.Stage.AWAITS_DEPTH, null);
        }
        return passesRates(request, hostLimits.rateLimit(), volume);
    }

    private boolean passesRates(Request request, RateLimit host, RateLimit volume) {
        underWay += request.paced ? 0 : 1;
        request.paced = true;
        return passes(request, host, Request.Stage.AWAITS_HOST_RATE)
                && passes(request, volume, Request.Stage.AWAITS_VOLUME_RATE);
    }

    private boolean passes(Request request, RateLimit rateLimit, Request.Stage stage) {
        return pacer.admits(rateLimit, request.command()) || waits(request, stage, rateLimit);
    }

    private boolean waits(Request request, Request.Stage stage, @Nullable RateLimit at) {
        request.stage = stage;
        request.rateLimit = at;
        connection.count(Counter.LIMIT_WAITS, 1);
        return false;
    }

    /** Its wait at a throttle is over. */
    void onTurn(Request request) {
        if (request.stage == Request.Stage.AWAITS_VOLUME_RATE
                || passes(request, requireNonNull(request.command().rateLimit()), Request.Stage.AWAITS_VOLUME_RATE)) {
            connection.onPaced(request);
        }
    }

    void withdraw(Request request) {
        if (request.rateLimit == null) {
            beyondDepth.remove(request);
        } else {
            pacer.withdraw(request.rateLimit, request.command());
        }
    }

    /** Takes out those that wait for others to end. */
    void abandon(Fifo<Request> to) {
        beyondDepth.moveTo(to, _ -> true);
    }

    void onReleased(Request request) {
        underWay -= request.paced ? 1 : 0;
        request.paced = false;
        if (serving || beyondDepth.isEmpty()) {
            return;
        }
        serving = true;
        HostLimits host = requireNonNull(hostLimits);
        while (underWay < host.queueDepth() && !beyondDepth.isEmpty()) {
            Request next = requireNonNull(beyondDepth.poll());
            if (passesRates(
                    next, host.rateLimit(), requireNonNull(next.command().rateLimit()))) {
                connection.onPaced(next);
            }
        }
        serving = false;
    }
}
