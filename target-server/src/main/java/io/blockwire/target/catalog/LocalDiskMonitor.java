package io.blockwire.target.catalog;

import io.blockwire.fabric.Resource;
import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.volume.Volume;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/**
 * Probes the open files and devices periodically, so that a truncation or deletion is noticed even while no host uses
 * the volume. Each file system is probed by its own task, so that a stalled file system does not delay the others. The
 * conductor (control-plane) thread owns the monitor.
 */
public final class LocalDiskMonitor implements Resource {
    private final Executor blocking;
    private final ResourceBudget descriptors;
    private final Map<String, FileSystem> fileSystems = new HashMap<>();

    /** The name of the file system that each volume was on at its last update. A move changes it. */
    private final Map<Volume, String> fileSystemOf = new HashMap<>();

    private final class FileSystem {
        private final FileSystemProbe probe = new FileSystemProbe(descriptors);
        private CompletableFuture<?> task = CompletableFuture.completedFuture(null);

        private final Set<Volume> served = new LinkedHashSet<>();

        /** Whether {@link #served} has changed since a task last took it. */
        private boolean changed;

        void setServed(Volume volume, boolean isServed) {
            changed |= isServed ? served.add(volume) : served.remove(volume);
        }

        void probe() {
            if (task.isDone()) {
                List<Volume> volumes = changed ? List.copyOf(served) : null;
                changed = false;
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

    public void onExports(ExportUpdate update) {
        update.volumesBefore()
                .flatMap(entry -> Stream.ofNullable(entry.volume()))
                .forEach(volume -> Optional.ofNullable(fileSystemOf.remove(volume))
                        .map(fileSystems::get)
                        .ifPresent(old -> old.setServed(volume, false)));
        update.after()
                .volumeEntries()
                .flatMap(entry -> Stream.ofNullable(entry.volume()))
                .forEach(volume -> volume.store().describe().ifPresent(disk -> {
                    fileSystemOf.put(volume, disk.fileSystem());
                    fileSystems
                            .computeIfAbsent(disk.fileSystem(), _ -> new FileSystem())
                            .setServed(volume, true);
                }));
        fileSystems.values().stream().filter(each -> each.served.isEmpty()).forEach(FileSystem::close);
        fileSystems.values().removeIf(each -> each.served.isEmpty());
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
