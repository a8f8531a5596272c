package io.blockwire.target.catalog;

import io.blockwire.target.store.Store;
import io.blockwire.target.volume.Volume;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Probes the open files and devices periodically, so that a truncation or deletion is noticed even while no host uses
 * the volume. Each file system is probed by its own task, so that a stalled file system does not delay the others. The
 * conductor (control-plane) thread owns the monitor.
 */
public final class LocalDiskMonitor {
    private final Executor blocking;
    /** The most recent probing task of each file system. */
    private final Map<String, CompletableFuture<?>> tasks = new HashMap<>();

    private Map<String, List<Store>> byFileSystem = Map.of();

    public LocalDiskMonitor(Executor blocking) {
        this.blocking = blocking;
    }

    public void onExportTable(ExportTable exportTable) {
        byFileSystem = exportTable
                .volumeEntries()
                .flatMap(entry -> Stream.ofNullable(entry.volume()))
                .map(Volume::store)
                .filter(store -> store.describe().isPresent())
                .collect(Collectors.groupingBy(
                        store -> store.describe().orElseThrow().fileSystem()));
    }

    /** Starts a probing task for each file system whose previous task has ended. Call it once a second. */
    public void probe() {
        tasks.values().removeIf(CompletableFuture::isDone);
        byFileSystem.forEach((fileSystem, stores) -> tasks.computeIfAbsent(
                fileSystem, _ -> CompletableFuture.runAsync(() -> stores.forEach(Store::probe), blocking)));
    }
}
