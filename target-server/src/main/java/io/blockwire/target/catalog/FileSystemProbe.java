package io.blockwire.target.catalog;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Inotify;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.Volume;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Probes the open images of one file system, or the open block devices, for truncation, deletion and their allocated
 * bytes. Each round probes
 * every image that may have changed. Where there are many, inotify tells which those are: an idle image has a watch,
 * which its next write, truncation or deletion ends. An image without a watch is probed in every round.
 *
 * <p>Its methods may block, and one thread at a time may call them.
 */
final class FileSystemProbe implements Resource {
    /** This many images get no watches: probing them costs 0.01% of a core, and inotify instances are scarce. */
    static final int FEW_IMAGES = 64;

    /** An image is probed in this many rounds before it gets a new watch, which costs about ten probes. */
    static final int ROUNDS_BEFORE_WATCH = 10;

    private static final Logger LOG = LoggerFactory.getLogger(FileSystemProbe.class);

    /**
     * The file systems on which inotify sees every change. Others change unseen: network and cluster file systems
     * through another machine, and ZFS by a rollback.
     */
    private static final Set<String> WATCHABLE = Set.of("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "tmpfs");

    private final ResourceBudget descriptors;
    private final Closer resources = new Closer();

    /** The volumes without a watch, each with the number of rounds until it is to get one. */
    private final Map<Volume, Integer> unwatched = new LinkedHashMap<>();

    private final Map<Integer, Volume> byWatch = new HashMap<>();

    /** The file that each watch is on. A volume that has moved within its file system has another file. */
    private final Map<Volume, DiskFile> watchedFiles = new HashMap<>();

    private List<Volume> volumes = List.of();
    private @Nullable Inotify inotify;
    private boolean triedInotify;
    private boolean warned;

    /** The inotify instance takes one of {@code descriptors}. */
    FileSystemProbe(ResourceBudget descriptors) {
        this.descriptors = descriptors;
    }

    /** Sets the volumes to probe. */
    void setVolumes(List<Volume> next) {
        Set<Volume> added = new HashSet<>(next);
        Set<Volume> removed = new HashSet<>(volumes);
        volumes.forEach(added::remove);
        next.forEach(removed::remove);
        volumes = next;
        watchedFiles.forEach((volume, file) -> {
            if (!removed.contains(volume)
                    && volume.store()
                            .describe()
                            .filter(disk -> disk.file().equals(file))
                            .isEmpty()) {
                removed.add(volume);
                added.add(volume);
            }
        });
        watchedFiles.keySet().removeAll(removed);
        unwatched.keySet().removeAll(removed);
        added.forEach(volume -> unwatched.put(volume, 0));
        for (int watch : List.copyOf(byWatch.keySet())) {
            if (inotify != null && removed.contains(byWatch.get(watch))) {
                inotify.cancel(watch);
                byWatch.remove(watch);
            }
        }
        if (!triedInotify && next.size() > FEW_IMAGES) {
            triedInotify = true;
            openInotify(next.getFirst());
        }
    }

    private void openInotify(Volume sample) {
        try {
            if (sample.store().describe().map(Store.LocalDisk::device).orElse(true)
                    || !WATCHABLE.contains(
                            Files.getFileStore(fileOf(sample).procPath()).type())) {
                return;
            } else if (!descriptors.tryReserve(1, 0)) {
                throw Errno.failure("inotify_init1", Errno.EMFILE);
            }
            resources.defer(() -> descriptors.release(1));
            inotify = resources.add(new Inotify());
        } catch (IOException e) {
            warn("cannot tell the kind of file system: " + Platform.reason(e));
        } catch (FabricException e) {
            warn(e.getMessage() + "; raise fs.inotify.max_user_instances, or the limit of open files");
        }
    }

    /** Returns a volume's file. Throws if the volume has just been moved to Ceph. */
    private static DiskFile fileOf(Volume volume) {
        return volume.store()
                .describe()
                .orElseThrow(() -> new FabricException("the volume has moved"))
                .file();
    }

    /** Runs one round, has each damaged volume reported, and returns the number of volumes that it probed. */
    int probe() {
        if (inotify != null && !inotify.poll(this::onWatchEnded)) {
            List.copyOf(byWatch.keySet()).forEach(this::onWatchEnded);
        }
        int count = unwatched.size();
        unwatched.entrySet().removeIf(entry -> {
            // The watch is made before the probe, so that no change falls between the two.
            boolean watched = entry.getValue() == 0 && watch(entry.getKey());
            entry.setValue(entry.getValue() == 0 ? ROUNDS_BEFORE_WATCH : entry.getValue() - 1);
            probe(entry.getKey());
            return watched;
        });
        return count;
    }

    private static void probe(Volume volume) {
        long allocated = volume.allocatedBytes();
        volume.store().probe();
        if (!volume.store().condition().equals(Store.Condition.INTACT) || volume.allocatedBytes() != allocated) {
            volume.activity().onChange();
        }
    }

    private void onWatchEnded(int watch) {
        Volume volume = byWatch.remove(watch);
        if (volume != null) {
            unwatched.put(volume, ROUNDS_BEFORE_WATCH);
        }
    }

    private boolean watch(Volume volume) {
        Inotify watches = inotify;
        if (watches == null) {
            return false;
        }
        try {
            DiskFile file = fileOf(volume);
            byWatch.put(file.watchOnce(watches), volume);
            watchedFiles.put(volume, file);
            return true;
        } catch (FabricException e) {
            if (e.errno() == Errno.ENOSPC) {
                warn("the limit of inotify watches is reached; raise fs.inotify.max_user_watches");
            }
            return false; // otherwise the volume has just been closed, or its file has become unreadable
        }
    }

    private void warn(String cause) {
        if (!warned) {
            warned = true;
            LOG.info("idle images are checked once a second, which takes more CPU time than watching them: {}", cause);
        }
    }

    boolean needsClosing() {
        return triedInotify;
    }

    @Override
    public void close() {
        inotify = null;
        resources.close();
    }
}
