package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.MemoryWindow;
import io.blockwire.fabric.rdma.SendWr;
import io.blockwire.fabric.rdma.Sge;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A soft device's table of memory keys (lkeys and rkeys) for its MRs and memory windows, and the access checks against
 * those keys. Thread-safe: the methods synchronize on the table.
 *
 * <p>A key is a table index in the upper 24 bits and a tag in the low 8 bits. The tag changes whenever an index is
 * reused, so that a stale key does not match.
 */
final class MemoryKeyTable {
    private static final int TAG_BITS = 8;

    /** The result of checking a remote access. */
    enum AccessResult {
        ALLOWED,
        UNKNOWN_KEY,
        NO_ACCESS,
        OUT_OF_BOUNDS
    }

    /** An MR or a memory window. A window's rkey is valid only while the window is bound. */
    static final class Entry {
        final SoftProtectionDomain pd;
        final boolean window;
        /** For an MR, the count of the windows that are bound to it. */
        final UseCount windows = new UseCount();

        int key;
        boolean valid;
        long address;
        long length;
        int access;

        /** For a bound window, the only QP on which its rkey is valid. */
        @Nullable
        SoftQueuePair qp;

        /** For a bound window, the MR that it is bound to. */
        @Nullable
        Entry region;

        Entry(SoftProtectionDomain pd, boolean window) {
            this.pd = pd;
            this.window = window;
        }

        boolean covers(long start, long bytes) {
            return start >= address && bytes >= 0 && bytes <= length && start - address <= length - bytes;
        }
    }

    /**
     * The MRs and windows, indexed by the upper 24 bits of their key. Index 0 stays empty, so that 0 is never a valid
     * key.
     */
    private final List<@Nullable Entry> entries = new ArrayList<>(Collections.nCopies(1, null));

    private final Deque<Integer> freedKeys = new ArrayDeque<>();

    synchronized Entry add(SoftProtectionDomain pd, boolean window, Extent memory, int access) {
        Entry entry = new Entry(pd, window);
        if (freedKeys.isEmpty()) {
            entry.key = entries.size() << TAG_BITS;
            entries.add(entry);
        } else {
            entry.key = MemoryWindow.successor(freedKeys.poll());
            entries.set(entry.key >>> TAG_BITS, entry);
        }
        entry.valid = !window;
        entry.address = memory.address();
        entry.length = memory.length();
        entry.access = access;
        return entry;
    }

    synchronized void remove(Entry entry) {
        entry.windows.checkUnused("ibv_dereg_mr");
        unbind(entry);
        entries.set(entry.key >>> TAG_BITS, null);
        freedKeys.add(entry.key);
    }

    /**
     * Checks whether the peer of {@code qp} may access a range with the rkey {@code key}. A zero-length access is
     * always allowed.
     */
    synchronized AccessResult checkRemoteAccess(SoftQueuePair qp, int key, long address, long length, int access) {
        Entry entry = validEntry(qp, key);
        if (length == 0) {
            return AccessResult.ALLOWED;
        } else if (entry == null) {
            return AccessResult.UNKNOWN_KEY;
        } else if ((entry.access & access) != access) {
            return AccessResult.NO_ACCESS;
        }
        return entry.covers(address, length) ? AccessResult.ALLOWED : AccessResult.OUT_OF_BOUNDS;
    }

    /**
     * Performs a peer's RDMA Write if the rkey allows it. Holding the table's lock prevents deregistration during the
     * copy.
     */
    synchronized AccessResult write(SoftQueuePair qp, int key, long address, long from, int length) {
        AccessResult accessResult = checkRemoteAccess(qp, key, address, length, AccessFlags.REMOTE_WRITE);
        if (accessResult == AccessResult.ALLOWED && length > 0) {
            Memory.copy(from, address, length);
        }
        return accessResult;
    }

    /**
     * Performs a peer's RDMA Read if the rkey allows it. Holding the table's lock prevents deregistration during the
     * copy.
     */
    synchronized AccessResult read(SoftQueuePair qp, int key, long address, long to, int length) {
        AccessResult accessResult = checkRemoteAccess(qp, key, address, length, AccessFlags.REMOTE_READ);
        if (accessResult == AccessResult.ALLOWED && length > 0) {
            Memory.copy(address, to, length);
        }
        return accessResult;
    }

    /** Returns whether every SGE of a list lies in an MR that allows {@code access}. */
    synchronized boolean allowsAll(SoftQueuePair qp, long sges, int count, int access) {
        for (long sge = sges; sge < sges + count * Sge.SIZE; sge += Sge.SIZE) {
            Entry entry = validEntry(qp, Sge.lkey(sge));
            if (entry == null
                    || entry.window
                    || (entry.access & access) != access
                    || !entry.covers(Sge.address(sge), Sge.length(sge))) {
                return false;
            }
        }
        return true;
    }

    /** Executes a WR that binds a memory window. Returns false if the bind is not allowed. */
    @SuppressWarnings("ReferenceEquality")
    synchronized boolean bind(SoftQueuePair qp, long wr) {
        Entry window = at((int) SendWr.bindWindow(wr));
        Entry region = validEntry(qp, (int) SendWr.bindRegion(wr));
        int access = SendWr.bindAccess(wr);
        int needed = AccessFlags.BIND_WINDOW | ((access & AccessFlags.REMOTE_WRITE) != 0 ? AccessFlags.LOCAL_WRITE : 0);
        if (window == null
                || !window.window
                || window.valid
                || window.pd != qp.pd
                || window != at(SendWr.bindKey(wr))) {
            return false;
        }
        if (region == null
                || (region.access & needed) != needed
                || SendWr.bindLength(wr) == 0
                || !region.covers(SendWr.bindAddress(wr), SendWr.bindLength(wr))) {
            return false;
        }
        window.key = SendWr.bindKey(wr);
        window.address = SendWr.bindAddress(wr);
        window.length = SendWr.bindLength(wr);
        window.access = access;
        window.qp = qp;
        window.region = region;
        window.valid = true;
        region.windows.add();
        qp.windows.add();
        return true;
    }

    /**
     * Invalidates a bound memory window's rkey and returns true. Returns false for any other key. An MR can never be
     * invalidated, because other connections may share it.
     */
    synchronized boolean invalidate(SoftQueuePair qp, int key) {
        Entry entry = validEntry(qp, key);
        if (entry == null || !entry.window) {
            return false;
        }
        unbind(entry);
        return true;
    }

    private static void unbind(Entry entry) {
        if (entry.qp != null && entry.region != null) {
            entry.qp.windows.remove();
            entry.region.windows.remove();
        }
        entry.qp = null;
        entry.region = null;
        entry.valid = false;
    }

    /** Returns the entry of {@code key}, or null if the key is not currently valid on {@code qp}. */
    @SuppressWarnings("ReferenceEquality")
    private @Nullable Entry validEntry(SoftQueuePair qp, int key) {
        Entry entry = at(key);
        boolean valid = entry != null
                && entry.valid
                && entry.key == key
                && entry.pd == qp.pd
                && (!entry.window || entry.qp == qp);
        return valid ? entry : null;
    }

    private @Nullable Entry at(int key) {
        int index = key >>> TAG_BITS;
        return index < entries.size() ? entries.get(index) : null;
    }
}
