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
 * Has the open files and devices inspected, so that one that was truncated or deleted is noticed while no host uses it.
 * Each file system has a task of its own, since it may stall. It belongs to the conductor.
 */
public final class ImageMonitor {
    private final Executor blocking;
    private final Map<String, CompletableFuture<?>> tasks = new HashMap<>();
    private Map<String, List<Store>> byFileSystem = Map.of();

    public ImageMonitor(Executor blocking) {
        this.blocking = blocking;
    }

    public void show(ExportTable exportTable) {
        byFileSystem = exportTable
                .volumeEntries()
                .flatMap(entry -> Stream.ofNullable(entry.volume()))
                .map(Volume::store)
                .filter(store -> store.describe().isPresent())
                .collect(Collectors.groupingBy(
                        store -> store.describe().orElseThrow().fileSystem()));
    }

    /** Call it once a second. */
    public void inspect() {
        tasks.values().removeIf(CompletableFuture::isDone);
        byFileSystem.forEach((fileSystem, stores) -> tasks.computeIfAbsent(
                fileSystem, _ -> CompletableFuture.runAsync(() -> stores.forEach(Store::probe), blocking)));
    }
}
