package io.blockwire.target.volume;

/** The kinds of operation that a {@link VolumeIo} runs. */
enum Operation {
    READ,
    WRITE,
    FLUSH,
    /**
     * A Flush of a volume in Ceph. It waits for no other flush, and its failure is not recorded in the {@link
     * SyncState}:
     * there is no cache, so no completed write can have been lost.
     */
    UNORDERED_FLUSH,
    DISCARD,
    ZERO,
    ZERO_SPARSE,
    COMPARE,
    COMPARE_AND_WRITE,
    /** SCSI's ORWRITE. */
    OR,
    COPY,
    /** Asks which blocks are allocated. */
    MAP,
    /** Waits until all earlier reads and writes of the volume have ended. */
    BARRIER,
    /** Waits for all earlier reads, writes and syncs, and then keeps the whole volume locked against later ones. */
    HOLD,
    /** Waits for the earlier writes of a range, and then keeps the range locked against later writes. */
    HOLD_WRITES;

    boolean onlyReads() {
        return this == READ || this == COMPARE || this == MAP || this == HOLD_WRITES;
    }

    boolean isBarrier() {
        return this == BARRIER || this == HOLD;
    }

    boolean changesBlocks() {
        return !onlyReads() && hasRange() && !isBarrier();
    }

    /** Whether the operation locks a range of blocks. */
    boolean hasRange() {
        return this != FLUSH && this != UNORDERED_FLUSH && this != MAP;
    }

    boolean needsScratch() {
        return this == COMPARE || this == COMPARE_AND_WRITE || rewrites();
    }

    /** Whether the operation writes each chunk that it has read. */
    boolean rewrites() {
        return this == COPY || this == OR;
    }
}
