package io.blockwire.fabric.rdma;

import io.blockwire.fabric.linux.Errno;

/** The meaning of the result of a verb that destroys an RDMA object, under every provider. Stateless. */
public final class DestroyResult {
    private DestroyResult() {}

    /**
     * Throws unless the object is destroyed. EIO counts as success: when a device is removed or reset, or its driver is
     * unloaded, the kernel destroys all its objects, and answers every later verb with EIO.
     *
     * @param errno 0, or the error that the verb {@code call} gave
     */
    public static void check(String call, int errno) {
        if (errno != 0 && errno != Errno.EIO) {
            throw Errno.failure(call, errno);
        }
    }
}
