package io.blockwire.fabric.ceph;

import io.blockwire.bindings.ceph.librbd_h;
import io.blockwire.bindings.ceph.rbd_config_option_t;
import io.blockwire.bindings.ceph.rbd_diff_iterate2$cb;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.text.SafeText;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** An open RBD image or snapshot. Thread-safe, and its methods may block. I/O goes through an {@link RbdQueue}. */
public final class RbdImage implements Resource {
    /** The largest RADOS object of an image. The size of every object is a power of two. */
    private static final long MAX_OBJECT_BYTES = 32 << 20;

    private static final int ID_BYTES = 256;

    /** The omap key of the feature bits in an image's header object. The value is 64 bits, little-endian. */
    private static final String FEATURES_KEY = "features";

    private static final int FEATURE_EXCLUSIVE_LOCK = 1 << 2;
    private static final int FEATURE_FAST_DIFF = 1 << 4;
    private static final int FEATURE_JOURNALING = 1 << 6;

    final long handle;

    private final String id;
    private final boolean snapshot;
    private final Optional<String> warning;
    private final boolean hasFastDiff;
    private volatile long size;
    private boolean closed;

    /** Held for reading by {@link #changedObjects}, which may take long, and for writing by {@link #close}. */
    private final ReadWriteLock handleLock = new ReentrantReadWriteLock();

    RbdImage(long pool, String poolName, String name, String snapshotName) {
        snapshot = !snapshotName.isEmpty();
        try (Arena arena = Arena.ofConfined();
                Closer undo = new Closer()) {
            long out = Librados.outParameter(arena);
            long snap = Librados.cString(arena, snapshotName);
            int error = (int) -Librbd.OPEN
                    .call(pool, Librados.cString(arena, name), out, snap)
                    .value();
            if (error != 0) {
                String what = snapshot
                        ? "snapshot " + SafeText.quoted(name + "@" + snapshotName)
                        : "image " + SafeText.quoted(name);
                throw error == Errno.ENOENT
                        ? new FabricException("the pool " + SafeText.quoted(poolName) + " has no " + what)
                        : Errno.failure("opening the " + what, error);
            }
            handle = Memory.getLong(out);
            undo.add(this);
            MemorySegment text = arena.allocate(ID_BYTES);
            Librados.checked("asking for the image's id", Librbd.GET_ID, handle, text.address(), ID_BYTES);
            if (snapshot) {
                Librados.checked("asking for the snapshot's id", Librbd.SNAP_GET_ID, handle, snap, out);
            }
            id = text.getString(0) + (snapshot ? "@" + Memory.getLong(out) : "");
            Map<String, String> options = options(arena);
            checkOverrides(options);
            byte[] features = features(pool, text.getString(0));
            hasFastDiff = features.length > 0 && (features[0] & FEATURE_FAST_DIFF) != 0;
            warning = snapshot ? Optional.empty() : exclusiveLockWarning(features, options);
            refreshSize();
            Closer _ = undo.transfer();
        }
    }

    /**
     * Returns the image's feature bits, or an empty array if the header cannot be read. No I/O depends on the features,
     * so a failure here must not keep the volume offline.
     */
    private static byte[] features(long pool, String id) {
        try {
            return new RadosOmap(pool, "rbd_header." + id)
                    .getBytes(List.of(FEATURES_KEY))
                    .getOrDefault(FEATURES_KEY, new byte[0]);
        } catch (FabricException e) {
            return new byte[0];
        }
    }

    /** Returns a warning, with the remedy, if a feature or option makes librbd take the exclusive lock for reads. */
    static Optional<String> exclusiveLockWarning(byte[] features, Map<String, String> options) {
        int lowByte = features.length == 0 ? 0 : features[0];
        String effect = ", so a read through another gateway takes the image's lock from the gateway that writes,"
                + " which stalls both; ";
        if ((lowByte & FEATURE_JOURNALING) != 0) {
            return Optional.of("has the journaling feature" + effect
                    + "keep hosts on the optimized path, or mirror by snapshots and disable the feature");
        } else if ((lowByte & FEATURE_EXCLUSIVE_LOCK) != 0
                && options.getOrDefault("rbd_clone_copy_on_read", "").matches("(?i)true|1")) {
            return Optional.of("has rbd_clone_copy_on_read set" + effect
                    + "keep hosts on the optimized path, or turn that option off");
        }
        return Optional.empty();
    }

    /** Returns the librbd options that are in effect for this image. */
    private Map<String, String> options(Arena arena) {
        long count = Librados.outParameter(arena);
        Librbd.CONFIG_IMAGE_LIST.call(handle, 0, count); // fails, but stores the number of options
        MemorySegment list = rbd_config_option_t.allocateArray(Memory.getInt(count), arena);
        Librados.checked("reading the image's settings", Librbd.CONFIG_IMAGE_LIST, handle, list.address(), count);
        Map<String, String> options = new HashMap<>();
        list.elements(rbd_config_option_t.layout())
                .limit(Memory.getInt(count))
                .forEach(option -> options.put(
                        rbd_config_option_t.name(option).getString(0),
                        rbd_config_option_t.value(option).getString(0)));
        Librbd.CONFIG_IMAGE_LIST_CLEANUP.call(list.address(), Memory.getInt(count));
        return options;
    }

    /**
     * Throws if the image's options make librbd cache writes or block on submission. This client turns both off, but an
     * option that is set on the pool or the image overrides the client's.
     */
    private static void checkOverrides(Map<String, String> options) {
        Map.of("rbd_cache", "false|0", "rbd_persistent_cache_mode", "disabled", "rbd_non_blocking_aio", "true|1")
                .forEach((key, allowed) -> {
                    if (options.containsKey(key) && !options.get(key).matches("(?i)" + allowed)) {
                        throw new FabricException(
                                "the image or its pool sets " + key + " to " + SafeText.quoted(options.get(key))
                                        + ", which a gateway does not support; remove it with `rbd config`");
                    }
                });
    }

    /** Returns the id of the image or snapshot within its pool. The id survives a rename and is never reused. */
    public String id() {
        return id;
    }

    /**
     * Returns a warning for the operator about the image's settings at the time it was opened. The text is worded to
     * follow the image's name.
     */
    public Optional<String> warning() {
        return warning;
    }

    public boolean isSnapshot() {
        return snapshot;
    }

    /** Returns the size in bytes as of the last {@link #refreshSize}. This method does not block. */
    public long size() {
        return size;
    }

    /** Reads the size from librbd again, since another client may have resized the image. */
    public synchronized void refreshSize() {
        if (!closed) {
            try (Arena arena = Arena.ofConfined()) {
                long out = Librados.outParameter(arena);
                Librados.checked("asking for the image's size", Librbd.GET_SIZE, handle, out);
                size = Memory.getLong(out);
            }
        }
    }

    /** Grows the image to at least {@code bytes}, and returns whether it had to grow. The image never shrinks. */
    public synchronized boolean extendTo(long bytes) {
        refreshSize();
        if (closed || bytes <= size) {
            return false;
        }
        Librados.checked("growing the image", Librbd.RESIZE2, handle, bytes, 0, Librbd.IGNORE_PROGRESS, 0);
        refreshSize();
        return true;
    }

    /** Whether the image has an object map, so that {@link #changedObjects} need not ask about each object. */
    public boolean hasFastDiff() {
        return hasFastDiff;
    }

    /**
     * Returns the parts of a range whose RADOS objects have been written or removed since a snapshot of this image. If
     * {@code since} is empty, returns the parts whose objects exist, here or in the image that this one is a clone of.
     */
    public List<Extent> changedObjects(String since, Extent range) {
        // With fast-diff, early releases of Ceph 16 report wrong offsets unless the range starts at an object's
        // boundary.
        long start = range.offset() & -MAX_OBJECT_BYTES;
        List<Extent> found = new ArrayList<>();
        handleLock.readLock().lock();
        try (Arena arena = Arena.ofShared()) {
            if (closed) {
                throw Errno.failure("listing the image's objects", Errno.ESHUTDOWN);
            }
            MemorySegment callback = rbd_diff_iterate2$cb.allocate(
                    (offset, length, exists, _) -> {
                        if (exists != 0 || !since.isEmpty()) {
                            found.add(new Extent(offset, length));
                        }
                        return 0;
                    },
                    arena);
            Librados.checked(
                    "listing the image's objects",
                    librbd_h.rbd_diff_iterate2(
                            MemorySegment.ofAddress(handle),
                            MemorySegment.ofAddress(Librados.cString(arena, since)),
                            start,
                            range.end() - start,
                            (byte) 1,
                            (byte) 1,
                            callback,
                            MemorySegment.NULL));
        } finally {
            handleLock.readLock().unlock();
        }
        return Extent.union(found.stream(), range);
    }

    /**
     * Closes the image. No I/O may be in flight. An error in closing is ignored: librbd's cache is off, so no data can
     * be lost.
     */
    @Override
    public synchronized void close() {
        if (!closed) {
            handleLock.writeLock().lock();
            try {
                closed = true;
                Librbd.CLOSE.call(handle);
            } finally {
                handleLock.writeLock().unlock();
            }
        }
    }
}
