package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.pool.Extent;

/**
 * A protection domain (PD): the scope within which lkeys and rkeys are valid. Any thread may use it. Closing a PD fails
 * while any MR, window, SRQ or QP that was created in it is still open.
 */
public interface ProtectionDomain extends Resource {
    /** Registers {@code memory} as an MR. {@code access} is a bitwise OR of {@link AccessFlags}. */
    MemoryRegion register(Extent memory, int access);

    /**
     * Throws if registrations count against a memlock limit. Call it before registering memory that is merely useful,
     * so that the limit is left for memory that is needed.
     */
    default void checkPinningIsUnlimited() {}

    SharedReceiveQueue createSrq(int depth, int sges);

    /** Allocates a type 2 memory window, which is not yet bound. */
    MemoryWindow allocateWindow();
}
