package io.blockwire.target.transport.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.transport.rdma.RemoteBuffer;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;

/**
 * Parses the SGL of an NVMe/RDMA command (NVMe 1.4, 4.4): in-capsule data, one keyed descriptor, or an SGL segment of
 * keyed descriptors in the capsule. It is part of one request, and belongs to that request's poller.
 */
final class RdmaSgl implements RemoteBuffer.DescriptorList {
    private long length;
    private long inCapsuleAddress;

    /** The address of the next keyed descriptor to load. */
    private long next;

    /** Returns the bytes that the SGL describes. */
    long length() {
        return length;
    }

    /** Returns the address of the data if it arrived in the capsule, otherwise 0. */
    long inCapsuleAddress() {
        return inCapsuleAddress;
    }

    /**
     * Parses the SGL of the command at {@code sqe} into {@code host}, and returns an NVMe status. The rest of the
     * capsule is {@code pageLength} bytes at {@code page}.
     */
    int parse(long sqe, long page, int pageLength, RemoteBuffer host) {
        length = 0;
        inCapsuleAddress = 0;
        host.setList(this, 0);
        host.invalidateNothing();
        long sgl = sqe + Sqe.SGL;
        int type = Sgl.type(Memory.ALL, sgl);
        if (Sgl.isBlank(Memory.ALL, sgl)) {
            return Status.SUCCESS;
        } else if (type != Sgl.IN_CAPSULE && type != Sgl.LAST_SEGMENT) {
            return parseKeyed(sgl, 1, host);
        }
        long offset = Sgl.address(Memory.ALL, sgl);
        long bytes = Sgl.length(Memory.ALL, sgl);
        if (type == Sgl.IN_CAPSULE) {
            length = bytes;
            inCapsuleAddress = page + offset;
            return InCapsule.check(sqe, pageLength);
        }
        if (offset < 0 || offset > pageLength) {
            return Status.SGL_OFFSET_INVALID;
        }
        if (bytes == 0 || bytes % Sgl.LENGTH != 0 || bytes > pageLength - offset) {
            return Status.INVALID_SGL_SEGMENT;
        }
        return bytes / Sgl.LENGTH > Limits.SGL_DESCRIPTORS
                ? Status.INVALID_SGL_COUNT
                : parseKeyed(page + offset, (int) bytes / Sgl.LENGTH, host);
    }

    private int parseKeyed(long first, int count, RemoteBuffer host) {
        next = first;
        host.setList(this, count);
        for (long at = first; at < first + (long) count * Sgl.LENGTH; at += Sgl.LENGTH) {
            int type = Sgl.type(Memory.ALL, at);
            if (type != Sgl.KEYED && type != Sgl.KEYED_INVALIDATE) {
                host.invalidateNothing();
                return Status.SGL_TYPE_INVALID;
            }
            int bytes = Sgl.keyedLength(Memory.ALL, at);
            length += bytes;
            // A response can invalidate only one rkey: that of the last descriptor that asks for invalidation.
            if (type == Sgl.KEYED_INVALIDATE && bytes > 0) {
                host.invalidateWithResponse(Sgl.key(Memory.ALL, at));
            }
        }
        return Status.SUCCESS;
    }

    @Override
    public void loadNext(RemoteBuffer buffer) {
        buffer.load(Sgl.address(Memory.ALL, next), Sgl.key(Memory.ALL, next), Sgl.keyedLength(Memory.ALL, next));
        next += Sgl.LENGTH;
    }
}
