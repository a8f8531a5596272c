package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.command.Pacer;
import io.blockwire.target.command.Tenant;
import io.blockwire.target.command.Throttle;
import io.blockwire.target.telemetry.Counter;
import org.jspecify.annotations.Nullable;

/** Holds a connection's I/O to its host's queue depth and rate, and then to its volume's rate. */
final class Pacing {
    private final Connection connection;
    private final Pacer pacer;
    /** These wait for one of the others to end. */
    private final Fifo<Request> beyondDepth = new Fifo<>();

    private @Nullable Tenant tenant;
    private int underWay;
    private boolean serving;

    Pacing(Connection connection, Pacer pacer) {
        this.connection = connection;
        this.pacer = pacer;
    }

    void setTenant(Tenant host) {
        tenant = host;
    }

    /** Whether a request, or its next round, may go on now. If not, the connection is called back. */
    boolean admits(Request request) {
        Throttle volume = request.command().throttle();
        if (tenant == null || volume == null) {
            return true;
        } else if (!request.paced && (underWay >= tenant.queueDepth() || !beyondDepth.isEmpty())) {
            beyondDepth.add(request);
            return waits(request, Request.Stage.AWAITS_DEPTH, null);
        }
        return passesRates(request, tenant.throttle(), volume);
    }

    private boolean passesRates(Request request, Throttle host, Throttle volume) {
        underWay += request.paced ? 0 : 1;
        request.paced = true;
        return passes(request, host, Request.Stage.AWAITS_HOST_RATE)
                && passes(request, volume, Request.Stage.AWAITS_VOLUME_RATE);
    }

    private boolean passes(Request request, Throttle throttle, Request.Stage stage) {
        return pacer.admits(throttle, request.command()) || waits(request, stage, throttle);
    }

    private boolean waits(Request request, Request.Stage stage, @Nullable Throttle at) {
        request.stage = stage;
        request.throttle = at;
        connection.count(Counter.LIMIT_WAITS, 1);
        return false;
    }

    /** Its wait at a throttle is over. */
    void onTurn(Request request) {
        if (request.stage == Request.Stage.AWAITS_VOLUME_RATE
                || passes(request, requireNonNull(request.command().throttle()), Request.Stage.AWAITS_VOLUME_RATE)) {
            connection.onPaced(request);
        }
    }

    void withdraw(Request request) {
        if (request.throttle == null) {
            beyondDepth.remove(request);
        } else {
            pacer.withdraw(request.throttle, request.command());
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
        Tenant host = requireNonNull(tenant);
        while (underWay < host.queueDepth() && !beyondDepth.isEmpty()) {
            Request next = requireNonNull(beyondDepth.poll());
            if (passesRates(next, host.throttle(), requireNonNull(next.command().throttle()))) {
                connection.onPaced(next);
            }
        }
        serving = false;
    }
}
