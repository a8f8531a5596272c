package io.blockwire.target.scsi;

/**
 * The range of the volume that a block command addresses, and how far the command has got. A step is one operation on
 * the volume. Most commands take one step in each round and never advance the range; WRITE SAME, VERIFY, WRITE AND
 * VERIFY and UNMAP may take several steps. A {@link ScsiCommand} owns the cursor, and uses it on its poller.
 */
final class BlockCursor {
    private long position;
    private long remaining;
    private int steps;
    private int descriptors;

    void setRange(long offset, long bytes) {
        position = offset;
        remaining = bytes;
    }

    /** Returns the offset in the volume, in bytes, of the part of the range that {@link #advance} has not passed. */
    long position() {
        return position;
    }

    /** Returns the length of the range from {@link #position}, in bytes. */
    long remaining() {
        return remaining;
    }

    /** Restarts the count of steps, for a new command or its next round. */
    void beginRound() {
        steps = 0;
    }

    /** Returns how many steps this round has counted. */
    int steps() {
        return steps;
    }

    /** Counts a step that leaves the range as it is. */
    void countStep() {
        steps++;
    }

    /** Counts a step that covers the next {@code bytes} of the range. */
    void advance(long bytes) {
        position += bytes;
        remaining -= bytes;
        steps++;
    }

    /** Makes the cursor step through the block descriptors of an UNMAP, instead of a range. */
    void setDescriptorCount(int count) {
        descriptors = count;
    }

    boolean hasMoreDescriptors() {
        return steps < descriptors;
    }

    /** Counts a step, and returns the index of the block descriptor that the step covers. */
    int nextDescriptor() {
        return steps++;
    }
}
