package io.blockwire.target.transport.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.core.Command;
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;

/** Validates and aligns the in-capsule data of NVMe commands, for RDMA and TCP alike. It is stateless. */
final class InCapsule {
    private InCapsule() {}

    /**
     * Returns the status for a command whose SGL points into its capsule. The SGL is checked against the
     * {@code arrived} bytes that followed the command, and not against the buffer's size: the rest of the buffer may
     * hold other hosts' data.
     */
    static int check(long sqe, int arrived) {
        long offset = Sgl.address(Memory.ALL, sqe + Sqe.SGL);
        long length = Sgl.length(Memory.ALL, sqe + Sqe.SGL);
        if (offset < 0 || offset > arrived) {
            return Status.SGL_OFFSET_INVALID;
        } else if (length > 0 && NvmeQueue.direction(sqe) != Command.Direction.FROM_HOST) {
            return Status.SGL_TYPE_INVALID;
        }
        return length > arrived - offset ? Status.DATA_SGL_LENGTH_INVALID : Status.SUCCESS;
    }

    /**
     * Moves in-capsule data from {@code data} to the aligned address {@code page}, as direct I/O requires. Returns
     * {@code chain}, set to describe the moved data.
     */
    static Segment align(Segment chain, long page, long data, int length) {
        if (data != page) {
            Memory.copy(data, page, length);
        }
        return chain.set(page, length, null);
    }
}
