package io.blockwire.fabric.soft;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.MemoryRegion;
import io.blockwire.fabric.rdma.MemoryWindow;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.fabric.rdma.SharedReceiveQueue;

/**
 * The soft provider's PD, with the MRs, memory windows and SRQs that are created in it. Thread-safe: its state is in an
 * atomic count and in the device's key table.
 */
final class SoftProtectionDomain implements ProtectionDomain {
    final UseCount users = new UseCount();
    private final SoftDevice device;

    SoftProtectionDomain(SoftDevice device) {
        this.device = device;

        device.fabric.onCreated(ProtectionDomain.class);
    }

    @Override
    public MemoryRegion register(Extent memory, int access) {
        device.checkPresent("ibv_reg_mr");
        if ((access & AccessFlags.REMOTE_WRITE) != 0 && (access & AccessFlags.LOCAL_WRITE) == 0) {
            throw Errno.failure("ibv_reg_mr", Errno.EINVAL);
        }
        if (memory.length() > RegisteredMemory.MAX_MR_BYTES) {
            throw Errno.failure("ibv_reg_mr", Errno.ENOMEM);
        }
        return new Key(MemoryRegion.class, device.keys.add(this, false, memory, access));
    }

    @Override
    public MemoryWindow allocateWindow() {
        device.checkPresent("ibv_alloc_mw");
        if (!device.hasWindows()) {
            throw Errno.failure("ibv_alloc_mw", Errno.EOPNOTSUPP);
        }
        return new Key(MemoryWindow.class, device.keys.add(this, true, new Extent(0, 0), 0));
    }

    @Override
    public SharedReceiveQueue createSrq(int depth, int sges) {
        device.checkPresent("ibv_create_srq");
        if (depth > device.info().maxSrqDepth() || sges > device.info().maxSges()) {
            throw Errno.failure("ibv_create_srq", Errno.EINVAL);
        }
        return new Srq(new ReceiveWrRing(depth, sges));
    }

    @Override
    public void close() {
        users.checkUnused("ibv_dealloc_pd");
        device.fabric.onDestroyed(ProtectionDomain.class);
        device.finishDestroy("ibv_dealloc_pd");
    }

    /** An MR or a memory window as the application sees it: a handle on an entry in the device's key table. */
    private final class Key implements MemoryRegion, MemoryWindow {
        private final Class<? extends Resource> type;
        private final MemoryKeyTable.Entry entry;
        private int key;

        Key(Class<? extends Resource> type, MemoryKeyTable.Entry entry) {
            this.type = type;
            this.entry = entry;
            key = entry.key;
            users.add();
            device.fabric.onCreated(type);
        }

        @Override
        public int lkey() {
            return key;
        }

        @Override
        public int rkey() {
            return key;
        }

        @Override
        public int nextKey() {
            key = MemoryWindow.successor(key);
            return key;
        }

        @Override
        public long handle() {
            return key;
        }

        @Override
        public void close() {
            device.keys.remove(entry);
            users.remove();
            device.fabric.onDestroyed(type);
            device.finishDestroy(type == MemoryRegion.class ? "ibv_dereg_mr" : "ibv_dealloc_mw");
        }
    }

    /** An SRQ, which cannot be destroyed while a QP uses it. */
    final class Srq implements SharedReceiveQueue {
        final ReceiveWrRing ring;
        final UseCount queuePairs = new UseCount();

        private Srq(ReceiveWrRing ring) {
            this.ring = ring;
            users.add();
            device.fabric.onCreated(SharedReceiveQueue.class);
        }

        @Override
        public int postReceive(long first) {
            int error = ring.post(first);
            device.fabric.onReceivePosted();
            return error;
        }

        @Override
        public void close() {
            queuePairs.checkUnused("ibv_destroy_srq");
            users.remove();
            device.fabric.onDestroyed(SharedReceiveQueue.class);
            device.finishDestroy("ibv_destroy_srq");
        }
    }
}
