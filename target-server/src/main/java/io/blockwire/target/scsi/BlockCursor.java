package io.blockwire.target.scsi;

/**
 * The range of the volume that a block command addresses, and how far the command has got. A step is one operation on
 * the volume. A round is one part of a long data transfer. Most commands take one step in each round, and never advance
 * the range. WRITE SAME, VERIFY, WRITE AND VERIFY and UNMAP may take several steps. A {@link ScsiCommand} owns the
 * cursor, and uses it on its poller.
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

    /** Restarts the count of steps (volume operations), for a new command or the next part of its transfer. */
    void beginRound() {
        steps = 0;
    }

    /** Returns how many steps (volume operations) have been counted since {@link #beginRound}. */
    int steps() {
        return steps;
    }

    /** Counts a step (a volume operation) that leaves the range as it is. */
    void countStep() {
        steps++;
    }

    /** Moves past the next {@code bytes} of the range, and counts that as a step (a volume operation). */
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

    /** Returns the index of an UNMAP's next block descriptor, and moves past that descriptor. */
    int nextDescriptor() {
        return steps++;
    }
}
