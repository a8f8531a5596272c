package io.blockwire.target;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.core.HostAccess;
import io.blockwire.target.managed.ExportPublisher;
import io.blockwire.target.managed.StorageInfo;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.transport.ConnectionRegistry;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Carries the changes of managed volumes and storages to the conductor (control-plane) thread, and keeps the storages'
 * rows in the counter table. Any thread may call it.
 */
final class ManagedExports implements ExportPublisher {
    private final Executor conductor;
    private final ServedExports exports;
    private final ConnectionRegistry connections;
    private final HostAccess hostAccess;
    private final CounterTable table;

    /** The row of each storage, by its labels. Only the conductor uses it. */
    private final Map<Map<String, String>, CounterRow> rows = new HashMap<>();

    ManagedExports(ServedExports exports, ConnectionRegistry connections, HostAccess hostAccess, CounterTable table) {
        conductor = connections.conductor();
        this.exports = exports;
        this.connections = connections;
        this.hostAccess = hostAccess;
        this.table = table;
    }

    @Override
    public CompletableFuture<?> publish(String key, ExportTable.@Nullable ExportEntry entry) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        conductor.execute(() -> {
            exports.onManaged(key, entry);
            done.complete(null);
        });
        return done;
    }

    @Override
    public CompletableFuture<?> whenConnectionsClosed(String export) {
        return CompletableFuture.completedFuture(export).thenComposeAsync(connections::whenClosed, conductor);
    }

    @Override
    public void publishStorages(List<StorageInfo> storages, boolean incomplete) {
        conductor.execute(() -> {
            hostAccess.setStoragesIncomplete(incomplete);
            Set<Map<String, String>> stale = new HashSet<>(rows.keySet());
            for (StorageInfo storage : storages) {
                Map<String, String> labels = Map.of(
                        "storage",
                        storage.config().name(),
                        "source",
                        storage.config().source(),
                        "state",
                        storage.online() ? "online" : "offline",
                        "problem",
                        storage.problem());
                stale.remove(labels);
                CounterRow row = rows.computeIfAbsent(labels, _ -> table.add(CounterSubject.STORAGE, labels));
                row.setIfChanged(Counter.SIZE_BYTES, storage.capacity().total());
                row.setIfChanged(Counter.ALLOCATED_BYTES, storage.capacity().used());
                row.setIfChanged(Counter.FREE_BYTES, storage.capacity().free());
                row.setIfChanged(Counter.PROVISIONED_BYTES, storage.provisioned());
            }
            stale.forEach(labels -> table.remove(requireNonNull(rows.remove(labels))));
        });
    }
}
