package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.transport.InCapsule;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;

/**
 * The host's side of a transfer, as an NVMe command's SGL or an iSER header describes it, with a cursor over its keyed
 * descriptors.
 */
final class RemoteBuffer {
    /** Total bytes. */
    long length;
    /** Where the data lies if it came in the capsule, else 0. */
    long inCapsule;

    int descriptors;
    boolean invalidates;
    int keyToInvalidate;

    /** The cursor: the rest of the current descriptor. */
    long address;

    int key;
    int left;
    private long next;

    /** Reads the SGL of the command at {@code sqe}, which came with {@code pageLength} bytes at {@code page}. */
    int parse(long sqe, long page, int pageLength) {
        length = 0;
        inCapsule = 0;
        descriptors = 0;
        invalidates = false;
        left = 0;
        long sgl = sqe + Sqe.SGL;
        int type = Sgl.type(Memory.ALL, sgl);
        if (Sgl.isBlank(Memory.ALL, sgl)) {
            return Status.SUCCESS;
        } else if (type != Sgl.IN_CAPSULE && type != Sgl.LAST_SEGMENT) {
            return parseKeyed(sgl, 1);
        }
        long offset = Sgl.address(Memory.ALL, sgl);
        long bytes = Sgl.length(Memory.ALL, sgl);
        if (type == Sgl.IN_CAPSULE) {
            length = bytes;
            inCapsule = page + offset;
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
                : parseKeyed(page + offset, (int) bytes / Sgl.LENGTH);
    }

    private int parseKeyed(long first, int count) {
        next = first;
        descriptors = count;
        for (long at = first; at < first + (long) count * Sgl.LENGTH; at += Sgl.LENGTH) {
            int type = Sgl.type(Memory.ALL, at);
            if (type != Sgl.KEYED && type != Sgl.KEYED_INVALIDATE) {
                invalidates = false;
                return Status.SGL_TYPE_INVALID;
            }
            int bytes = Sgl.keyedLength(Memory.ALL, at);
            length += bytes;
            // A response can invalidate one key: the last that asks for it.
            if (type == Sgl.KEYED_INVALIDATE && bytes > 0) {
                invalidates = true;
                keyToInvalidate = Sgl.key(Memory.ALL, at);
            }
        }
        return Status.SUCCESS;
    }

    /** Makes it one descriptor. */
    void point(long at, int withKey, int bytes) {
        address = at;
        key = withKey;
        left = bytes;
        descriptors = 1;
    }

    /** Moves on to a descriptor that has bytes left, if the current one has none. */
    void advance() {
        while (left == 0) {
            address = Sgl.address(Memory.ALL, next);
            key = Sgl.key(Memory.ALL, next);
            left = Sgl.keyedLength(Memory.ALL, next);
            next += Sgl.LENGTH;
        }
    }
}
