package io.blockwire.fabric.rdma;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;

/**
 * A type 2 memory window: an rkey that a WR binds to part of an MR, for use through one QP. The thread that posts to
 * that QP owns the window. Close the window before the QP and the MR.
 */
public interface MemoryWindow extends Resource {
    /**
     * Advances the window to its next rkey, and returns that rkey. Call this once per bind, just before posting the WR.
     */
    int nextKey();

    /** Returns the value that identifies this window in a bind WR. */
    long handle();

    /**
     * Returns whether a device has type 2 memory windows, by allocating one in {@code pd}. The device's own claim is
     * not enough: the kernel reports such windows for Broadcom adapters whose user-space driver has none. Throws if the
     * allocation fails for a reason that says nothing about windows.
     */
    static boolean areUsable(DeviceInfo device, ProtectionDomain pd) {
        if (!device.claimsWindows()) {
            return false;
        }
        try {
            pd.allocateWindow().close();
            return true;
        } catch (FabricException e) {
            if (e.errno() == Errno.ENOMEM || e.errno() == Errno.ENODEV || e.errno() == Errno.EIO) {
                throw e;
            }
            return false;
        }
    }

    /** Returns the rkey that follows {@code key}. Only the low byte may change, because the device assigns the rest. */
    static int successor(int key) {
        return (key & ~0xFF) | ((key + 1) & 0xFF);
    }
}
