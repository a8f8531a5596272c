package io.blockwire.target.telemetry;

import io.blockwire.target.config.Limits;
import java.time.Instant;
import java.util.function.LongSupplier;

/**
 * Writes one connection's events to the {@link Trace}. It writes nothing until the host has attached an export, so that
 * unauthenticated peers cannot push other events out of the trace. The conductor (control-plane) thread owns it.
 */
public final class ConnectionTrace {
    private final Trace trace;
    private final LongSupplier clock;
    private volatile String host = "";
    private String export = "";
    private String controller = "";
    private String queue = "";
    private long controllerEvents;

    public ConnectionTrace(Trace trace, LongSupplier clock) {
        this.trace = trace;
        this.clock = clock;
    }

    /**
     * Starts tracing. {@code controllerName} names the NVMe controller or iSCSI session, and {@code queueName} names
     * this connection within it.
     */
    public void onAttached(String hostName, String exportName, String controllerName, String queueName) {
        export = exportName;
        controller = controllerName;
        queue = queueName;
        host = hostName;
    }

    /** Returns the host's name, which is empty until the host has attached an export. Any thread may call it. */
    public String host() {
        return host;
    }

    public void queueEvent(String text) {
        add(Trace.Kind.QUEUE, clock.getAsLong(), "", queue + " " + text);
    }

    /**
     * Traces a change of the controller's state. A host can change its controller's state at will, so only a limited
     * number of changes are traced.
     */
    public void controllerEvent(String text) {
        if (controllerEvents++ < Limits.TRACE_EVENTS_PER_CONTROLLER) {
            add(Trace.Kind.CONTROLLER, clock.getAsLong(), "", controller + " " + text);
        }
    }

    public void slowCommand(long endNs, String volume, String text) {
        add(Trace.Kind.SLOW, endNs, volume, text);
    }

    private void add(Trace.Kind kind, long atNs, String volume, String text) {
        if (!host.isEmpty()) {
            Instant time = Instant.now().minusNanos(clock.getAsLong() - atNs);
            trace.add(new Trace.Event(time, kind, host, export, volume, text));
        }
    }
}
