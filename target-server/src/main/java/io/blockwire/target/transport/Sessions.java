package io.blockwire.target.transport;

import io.blockwire.target.command.Port;
import io.blockwire.target.config.Limits;
import io.blockwire.target.nvme.NvmeService;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.runtime.PeerLog;
import io.blockwire.target.scsi.ScsiService;
import io.blockwire.target.telemetry.CounterTable;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** The connections of all transports, as the conductor keeps them: their number, their timers and their end. */
public final class Sessions {
    final CounterTable table;
    final Cores cores;
    private final Conductor conductor;
    private final PeerLog log;
    private final Set<Session> open = new LinkedHashSet<>();
    private boolean shuttingDown;

    public Sessions(Conductor conductor, CounterTable table, Cores cores, PeerLog log) {
        this.conductor = conductor;
        this.table = table;
        this.cores = cores;
        this.log = log;
        conductor.onTick(() -> List.copyOf(open).forEach(Session::tick));
    }

    public Conductor conductor() {
        return conductor;
    }

    public NvmeService nvme() {
        return cores.nvme();
    }

    public ScsiService scsi() {
        return cores.scsi();
    }

    public PeerLog log() {
        return log;
    }

    public boolean hasRoom() {
        return !shuttingDown && open.size() < Limits.CONNECTIONS;
    }

    /** Closes the oldest connections that have stayed silent for a second, until at most {@code keep} such are left. */
    public void thinOutSilent(int keep) {
        List<Session> silent = open.stream()
                .filter(session -> session.isUnconnectedAfter(Limits.CROWDED_CONNECT_TIMEOUT_NS))
                .toList();
        silent.subList(0, Math.max(0, silent.size() - keep))
                .forEach(session -> session.close("it did not connect, and others need the room"));
    }

    public boolean isShuttingDown() {
        return shuttingDown;
    }

    /** Ends the connections that came through these listeners. */
    void closeAll(Predicate<Port> which) {
        open.stream().filter(session -> which.test(session.port())).toList().forEach(session -> session.close(null));
    }

    /** Lets no more I/O start, and completes when what has started is answered. */
    public CompletableFuture<?> drain() {
        return CompletableFuture.allOf(open.stream().map(Session::drain).toArray(CompletableFuture<?>[]::new));
    }

    /** Refuses new connections and starts closing the rest. Returns whether none is left; it can be repeated. */
    public boolean shutDown() {
        shuttingDown = true;
        for (Session session : List.copyOf(open)) {
            session.close(null);
            session.tick();
        }
        return open.isEmpty();
    }

    void add(Session session) {
        open.add(session);
    }

    void remove(Session session) {
        open.remove(session);
    }
}
