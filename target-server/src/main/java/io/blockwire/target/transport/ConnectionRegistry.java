package io.blockwire.target.transport;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ResourceBudget;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.Port;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.runtime.PeerLog;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.RecentRows;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.target.telemetry.Trace;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** The connections of all transports, as the conductor keeps them: their number, their timers and their end. */
public final class ConnectionRegistry {
    public static final String MORE_DESCRIPTORS = "raise the limit of open files (`ulimit -n`, or LimitNOFILE)";

    final CounterTable table;
    final HostRegistry hostRegistry;
    final QueueReservations queueReservations = new QueueReservations();
    final UnattachedConnections unattached = new UnattachedConnections(queueReservations);
    final AcceptQueue acceptQueue;
    final RecentRows lostPaths;
    final Trace trace;
    private final Conductor conductor;
    private final PeerLog log;
    private final int queueDepth;
    private final ResourceBudget descriptors;
    private final Set<ConnectionControl> open = new LinkedHashSet<>();
    private boolean shuttingDown;

    /** By their NQNs and IQNs. */
    private final Map<String, String> exportNames = new HashMap<>();

    public ConnectionRegistry(
            Conductor conductor,
            CounterTable table,
            HostRegistry hostRegistry,
            int queueDepth,
            PeerLog log,
            Trace trace,
            ResourceBudget descriptors) {
        this.descriptors = descriptors;
        lostPaths = new RecentRows(table, Subject.LOST_PATH, Limits.LOST_PATHS);
        this.trace = trace;
        this.conductor = conductor;
        this.table = table;
        this.hostRegistry = hostRegistry;
        this.queueDepth = queueDepth;
        this.log = log;
        acceptQueue = new AcceptQueue(conductor::nowNs, port -> !unattached.crowd(port));
        conductor.onTick(() -> {
            List.copyOf(open).forEach(ConnectionControl::tick);
            unattached.tick();
            acceptQueue.tick();
        });
    }

    /** Runs {@code accept} when it is the new connection's turn, or else {@code refuse}. */
    public void onArrival(Port port, InetSocketAddress peer, Runnable accept, Runnable refuse) {
        acceptQueue.add(peer.getAddress(), new AcceptQueue.PendingConnection(port, conductor.nowNs(), accept, refuse));
    }

    public void onExportTable(ExportTable exportTable) {
        exportNames.clear();
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            exportNames.put(exportEntry.export().nqn(), exportEntry.export().name());
            exportNames.put(exportEntry.export().iqn(), exportEntry.export().name());
        }
    }

    /** Empty for discovery. */
    String exportOf(String target) {
        return exportNames.getOrDefault(target, "");
    }

    public Conductor conductor() {
        return conductor;
    }

    /** The depth of an I/O queue that is as deep as the target allows. */
    public int queueDepth() {
        return queueDepth;
    }

    public PeerLog log() {
        return log;
    }

    public boolean hasRoom() {
        return !shuttingDown && open.size() < Limits.CONNECTIONS;
    }

    /** Of which each socket takes one. */
    public ResourceBudget descriptors() {
        return descriptors;
    }

    int connectionsLeft() {
        return Limits.CONNECTIONS - open.size();
    }

    double freeShare() {
        return 1 - (double) open.size() / Limits.CONNECTIONS;
    }

    public boolean isShuttingDown() {
        return shuttingDown;
    }

    /** Ends the connections that came through these listeners. */
    void closeAll(Predicate<Port> which, String cause) {
        acceptQueue.refuse(arrival -> which.test(arrival.port()));
        open.stream().filter(control -> which.test(control.port())).toList().forEach(control -> control.end(cause));
    }

    /** Lets no more I/O start, and completes when what has started is answered. */
    public CompletableFuture<?> drain() {
        return CompletableFuture.allOf(
                open.stream().map(ConnectionControl::drain).toArray(CompletableFuture<?>[]::new));
    }

    /** Refuses new connections and starts closing the rest. Returns whether none is left; it can be repeated. */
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
        unattached.add(control);
    }

    void remove(ConnectionControl control) {
        open.remove(control);
    }
}
