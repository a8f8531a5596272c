package io.blockwire.initiator.core;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.ObjLongConsumer;

/**
 * A part of a device's call that takes one place in the queue, and perhaps a staging buffer. Its steps run on the
 * {@link DeviceThread}'s thread.
 *
 * @param staging the bytes of buffer that it needs
 * @param claim the blocks that it writes
 */
record Piece(int staging, Claim claim, List<Step> steps, ObjLongConsumer<MemorySegment> onSuccess) {
    /** Starts one operation. {@code at} is where its staging buffer lies. */
    interface Step {
        void start(IoQueue queue, long at, long tag);
    }

    /** With {@code alone}, the blocks are read first, and no other write of them may come in between. */
    record Claim(long start, long end, boolean alone) {
        static final Claim NONE = new Claim(0, 0, false);

        boolean conflictsWith(Claim other) {
            return (alone || other.alone) && start < other.end && other.start < end;
        }
    }

    static Piece of(int staging, Claim claim, Step... steps) {
        return new Piece(staging, claim, List.of(steps), (_, _) -> {});
    }

    /** {@code action} is given the queue's buffers, and where the staging buffer lies in them. */
    Piece then(ObjLongConsumer<MemorySegment> action) {
        return new Piece(staging, claim, steps, action);
    }
}
