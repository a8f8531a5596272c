package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Resource;
import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.volume.Volume;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Probes the open files and devices periodically, so that a truncation or deletion is noticed even while no host uses
 * the volume. Each file system is probed by its own task, so that a stalled file system does not delay the others. The
 * conductor (control-plane) thread owns the monitor.
 */
public final class LocalDiskMonitor implements Resource {
    private final Executor blocking;
    private final ResourceBudget descriptors;
    private final Map<String, FileSystem> fileSystems = new HashMap<>();

    private final class FileSystem {
        private final FileSystemProbe probe = new FileSystemProbe(descriptors);
        private CompletableFuture<?> task = CompletableFuture.completedFuture(null);

        /** The volumes of the latest export table, until a task has taken them. */
        private @Nullable List<Volume> newVolumes;

        void setVolumes(List<Volume> volumes) {
            newVolumes = volumes;
        }

        void probe() {
            if (task.isDone()) {
                List<Volume> volumes = newVolumes;
                newVolumes = null;
                task = CompletableFuture.runAsync(
                        () -> {
                            if (volumes != null) {
                                probe.setVolumes(volumes);
                            }
                            int _ = probe.probe();
                        },
                        blocking);
            }
        }

        /** Closes the probe after its task, and on another thread: closing an inotify instance waits for the kernel. */
        void close() {
            CompletableFuture<?> _ = task.whenComplete((_, _) -> {
                if (probe.needsClosing()) {
                    blocking.execute(probe::close);
                }
            });
        }
    }

    public LocalDiskMonitor(Executor blocking, ResourceBudget descriptors) {
        this.blocking = blocking;
        this.descriptors = descriptors;
    }

    public void onExportTable(ExportTable exportTable) {
        Map<String, List<Volume>> next = exportTable
                .volumeEntries()
                .flatMap(entry -> Stream.ofNullable(entry.volume()))
                .filter(volume -> volume.store().describe().isPresent())
                .collect(Collectors.groupingBy(
                        volume -> volume.store().describe().orElseThrow().fileSystem()));
        for (String name : List.copyOf(fileSystems.keySet())) {
            if (!next.containsKey(name)) {
                requireNonNull(fileSystems.remove(name)).close();
            }
        }
        next.forEach((name, volumes) ->
                fileSystems.computeIfAbsent(name, _ -> new FileSystem()).setVolumes(volumes));
    }

    /** Starts a probing task for each file system whose previous task has ended. Call it once a second. */
    public void probe() {
        fileSystems.values().forEach(FileSystem::probe);
    }

    @Override
    public void close() {
        fileSystems.values().forEach(FileSystem::close);
        fileSystems.clear();
    }
}
