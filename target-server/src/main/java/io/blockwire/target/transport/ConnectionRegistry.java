package io.blockwire.target.transport;

import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.ExportUpdate;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.Port;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.runtime.RateLimitedPeerLog;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.LruCounterRows;
import io.blockwire.target.telemetry.Trace;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * The open connections of all transports. It limits their number, runs their timeouts, and closes them when a listener
 * is removed or the target stops. The conductor (control-plane) thread owns it.
 */
public final class ConnectionRegistry {
    /** The advice for an operator whose target has {@link Limits#CONNECTIONS} connections. */
    public static final String LIMIT_ADVICE = "a target accepts at most " + Limits.CONNECTIONS + " connections";

    /**
     * How often the timers of attached connections run. Their timeouts are seconds long, and there may be thousands.
     */
    private static final long FULL_TICK_NS = TimeUnit.SECONDS.toNanos(1);

    final CounterTable table;
    final HostRegistry hostRegistry;
    final QueueReservations queueReservations = new QueueReservations();
    private final UnattachedConnections unattached = new UnattachedConnections(queueReservations);
    final AcceptQueue acceptQueue;

    /** Counts, by host and export, the controllers and sessions that ended without a shutdown or logout. */
    final LruCounterRows lostPaths;

    final Trace trace;
    private final Conductor conductor;
    private final RateLimitedPeerLog log;
    private final int queueDepth;
    private final ResourceBudget descriptors;
    private final Set<ConnectionControl> open = new LinkedHashSet<>();

    /** The connections whose timers run at every tick: those that are not attached to an export, or are closing. */
    private final Set<ConnectionControl> inTransition = new LinkedHashSet<>();

    private long lastFullTickNs;

    private boolean shuttingDown;

    /** The name of each export, by its NQN, its IQN and its SRP name. */
    private final Map<String, String> exportNames = new HashMap<>();

    public ConnectionRegistry(
            Conductor conductor,
            CounterTable table,
            HostRegistry hostRegistry,
            int queueDepth,
            RateLimitedPeerLog log,
            Trace trace,
            ResourceBudget descriptors) {
        this.descriptors = descriptors;
        lostPaths = new LruCounterRows(table, CounterSubject.LOST_PATH, Limits.LOST_PATHS);
        this.trace = trace;
        this.conductor = conductor;
        this.table = table;
        this.hostRegistry = hostRegistry;
        this.queueDepth = queueDepth;
        this.log = log;
        acceptQueue = new AcceptQueue(conductor::nowNs, port -> !unattached.isOverLimit(port));
        lastFullTickNs = conductor.nowNs();
        conductor.onTick(this::tick);
    }

    /** Returns whether a connection is waiting to be accepted, is being set up, or is closing. */
    public boolean hasUrgentTimers() {
        return !inTransition.isEmpty() || !acceptQueue.isEmpty();
    }

    private void tick() {
        boolean full = conductor.nowNs() - lastFullTickNs >= FULL_TICK_NS;
        lastFullTickNs = full ? conductor.nowNs() : lastFullTickNs;
        List.copyOf(full ? open : inTransition).forEach(ConnectionControl::tick);
        unattached.tick();
        acceptQueue.tick();
    }

    /** Puts a new connection in the {@link AcceptQueue}. Exactly one of the two actions runs, now or later. */
    public void queueForAccept(Port port, InetSocketAddress peer, Runnable accept, Runnable refuse) {
        acceptQueue.add(peer.getAddress(), new AcceptQueue.PendingConnection(port, conductor.nowNs(), accept, refuse));
    }

    /** Completes when the export's connections that are closing now have ended their last command. */
    public CompletableFuture<?> whenClosed(String export) {
        return CompletableFuture.allOf(inTransition.stream()
                .filter(control -> control.exportName().equals(export))
                .map(control -> control.finished)
                .toArray(CompletableFuture<?>[]::new));
    }

    public void onExports(ExportUpdate update) {
        for (ExportTable.ExportEntry exportEntry : update.before()) {
            targetNamesOf(exportEntry.export())
                    .forEach(target ->
                            exportNames.remove(target, exportEntry.export().name()));
        }
        for (ExportTable.ExportEntry exportEntry : update.after().exports()) {
            targetNamesOf(exportEntry.export())
                    .forEach(target ->
                            exportNames.put(target, exportEntry.export().name()));
        }
    }

    private static List<String> targetNamesOf(Export export) {
        return List.of(export.nqn(), export.iqn(), export.srpName());
    }

    /** Returns the name of the export with this NQN, IQN or SRP name, or an empty string for discovery. */
    String exportNameOf(String target) {
        return exportNames.getOrDefault(target, "");
    }

    public Conductor conductor() {
        return conductor;
    }

    /** Returns the greatest depth that the target allows for an I/O queue. */
    public int queueDepth() {
        return queueDepth;
    }

    public RateLimitedPeerLog log() {
        return log;
    }

    /** Whether the target is below its connection limit, and is not shutting down. */
    public boolean canAddConnection() {
        return !shuttingDown && open.size() < Limits.CONNECTIONS;
    }

    /** Returns the budget of file descriptors. Each socket takes one descriptor. */
    public ResourceBudget descriptors() {
        return descriptors;
    }

    int connectionsLeft() {
        return Limits.CONNECTIONS - open.size();
    }

    /** Returns the fraction of the connection limit that is unused. */
    double freeFraction() {
        return 1 - (double) open.size() / Limits.CONNECTIONS;
    }

    public boolean isShuttingDown() {
        return shuttingDown;
    }

    /** Closes the connections of the matching listeners, including those that wait to be accepted. */
    void closeAll(Predicate<Port> which, String cause) {
        acceptQueue.refuse(pending -> which.test(pending.port()));
        open.stream().filter(control -> which.test(control.port())).toList().forEach(control -> control.end(cause));
    }

    /** Stops new I/O from starting. The result completes when the I/O that has started has been answered. */
    public CompletableFuture<?> drain() {
        return CompletableFuture.allOf(
                open.stream().map(ConnectionControl::drain).toArray(CompletableFuture<?>[]::new));
    }

    /**
     * Refuses new connections and starts to close the open ones. Returns whether all have closed. Call it repeatedly
     * until it returns true.
     */
    public boolean shutDown() {
        shuttingDown = true;
        for (ConnectionControl control : List.copyOf(open)) {
            control.end("the target is stopping");
            control.tick();
        }
        return open.isEmpty();
    }

    void add(ConnectionControl control) {
        open.add(control);
        inTransition.add(control);
        unattached.add(control);
    }

    void onAttached(ConnectionControl control) {
        inTransition.remove(control);
        unattached.remove(control);
    }

    void onClosing(ConnectionControl control) {
        inTransition.add(control);
        unattached.remove(control);
    }

    void remove(ConnectionControl control) {
        open.remove(control);
        inTransition.remove(control);
    }
}
