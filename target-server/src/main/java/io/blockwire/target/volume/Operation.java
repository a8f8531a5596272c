package io.blockwire.target.volume;

/** What a {@link VolumeIo} can be asked for. */
enum Operation {
    READ,
    WRITE,
    FLUSH,
    /** A flush for Ceph: it takes no turn and its failure is not remembered, as no write can be lost before it. */
    PLAIN_FLUSH,
    DISCARD,
    ZERO,
    ZERO_SPARSE,
    COMPARE,
    COMPARE_AND_WRITE,
    OR,
    COPY,
    MAP,
    BARRIER;

    boolean onlyReads() {
        return this == READ || this == COMPARE || this == MAP;
    }

    boolean changesBlocks() {
        return !onlyReads() && hasRange() && this != BARRIER;
    }

    /** Whether it takes a turn on its range at the gate. */
    boolean hasRange() {
        return this != FLUSH && this != PLAIN_FLUSH && this != MAP;
    }

    boolean needsScratch() {
        return this == COMPARE || this == COMPARE_AND_WRITE || rewrites();
    }

    /** Whether it writes each piece that it has read. */
    boolean rewrites() {
        return this == COPY || this == OR;
    }
}
