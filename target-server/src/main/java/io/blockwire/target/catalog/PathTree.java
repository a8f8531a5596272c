package io.blockwire.target.catalog;

import io.blockwire.fabric.linux.Platform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Finds those of many paths at which a file has appeared, vanished or been replaced. A scan costs one stat call for
 * each folder, and none below a missing folder. It looks at a folder's files only when the folder has changed, as it
 * does when a name in it is added or removed, or when a file system is mounted on it. inotify would miss the mount, and
 * the changes that another NFS client makes. A scan may block, and one thread at a time may run it.
 *
 * <p>A file that is itself a mount point changes no folder, so a scan looks at every file if the table of mounts has
 * changed. It misses a file that changes in place, and all changes on a file system whose folders have no change time.
 *
 * @param <T> what a scan returns for a changed path
 */
final class PathTree<T> {
    private static final String ATTRIBUTES = "unix:fileKey,ctime,size,isSymbolicLink,isOther";

    /**
     * A changed folder's files are looked at in this many scans. Change times are coarse, so a change just after the
     * first of those scans may leave the folder's time as it is.
     */
    private static final int SCANS_AFTER_CHANGE = 2;

    private final Folder<T> root = new Folder<>(Path.of("/"));
    private final Path mountTable;
    private Optional<String> mounts = Optional.empty();

    /** A watched path, and what was last found there. It keeps that when it is put into another tree. */
    static final class Leaf<T> {
        private final Path path;
        private final T value;
        private @Nullable List<Object> state;

        /** Whether the path can change without its folder: it is a symbolic link or a device. */
        private boolean isIndirect;

        Leaf(Path path, T value) {
            this.path = path.toAbsolutePath();
            this.value = value;
        }

        /** Returns whether the path has changed. A device always may have, because its node shows nothing of it. */
        private boolean look(boolean folderExists) {
            Map<String, Object> found = folderExists ? stat(path, LinkOption.NOFOLLOW_LINKS) : Map.of();
            boolean isLink = is(found, "isSymbolicLink");
            found = isLink ? stat(path) : found;
            boolean isDevice = is(found, "isOther");
            List<Object> before = state;
            state = List.of(folderExists, isLink, found);
            isIndirect = isLink || isDevice;
            return isDevice || !state.equals(before);
        }
    }

    private static final class Folder<T> {
        private final Path path;
        private final Map<Path, Folder<T>> folders = new HashMap<>();
        private final List<Leaf<T>> leaves = new ArrayList<>();
        private List<Leaf<T>> indirect = List.of();
        private @Nullable Map<String, Object> attributes;
        private int scansLeft;

        Folder(Path path) {
            this.path = path;
        }

        Folder<T> subfolder(Path name) {
            return folders.computeIfAbsent(name, _ -> new Folder<>(path.resolve(name)));
        }

        void scan(boolean parentExists, boolean mountsChanged, List<T> changed) {
            Map<String, Object> found = parentExists ? stat(path) : Map.of();
            boolean exists = !found.isEmpty();
            scansLeft = found.equals(attributes) && !mountsChanged ? Math.max(0, scansLeft - 1) : SCANS_AFTER_CHANGE;
            attributes = found;
            for (Leaf<T> leaf : scansLeft > 0 ? leaves : indirect) {
                if (leaf.look(exists)) {
                    changed.add(leaf.value);
                }
            }
            if (scansLeft > 0) {
                indirect = leaves.stream().filter(leaf -> leaf.isIndirect).toList();
            }
            if (exists || scansLeft > 0) {
                folders.values().forEach(folder -> folder.scan(exists, mountsChanged, changed));
            }
        }
    }

    PathTree(Collection<Leaf<T>> leaves) {
        this(leaves, Path.of("/proc/self/mountinfo"));
    }

    PathTree(Collection<Leaf<T>> leaves, Path mountTable) {
        this.mountTable = mountTable;
        for (Leaf<T> leaf : leaves) {
            Folder<T> folder = root;
            for (int i = 0; i < leaf.path.getNameCount() - 1; i++) {
                folder = folder.subfolder(leaf.path.getName(i));
            }
            folder.leaves.add(leaf);
        }
    }

    /** Returns the values of the paths that have changed since their last scan, or have had none. */
    List<T> scan() {
        List<T> changed = new ArrayList<>();
        Optional<String> before = mounts;
        mounts = Platform.read(mountTable);
        root.scan(true, !mounts.equals(before), changed);
        return changed;
    }

    /** Returns the attributes of what is at a path. They are empty if nothing is there, or it cannot be reached. */
    private static Map<String, Object> stat(Path path, LinkOption... options) {
        try {
            return Files.readAttributes(path, ATTRIBUTES, options);
        } catch (IOException e) {
            return Map.of();
        }
    }

    private static boolean is(Map<String, Object> attributes, String name) {
        return attributes.get(name) instanceof Boolean value && value;
    }
}
