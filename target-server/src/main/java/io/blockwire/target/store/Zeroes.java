package io.blockwire.target.store;

import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.config.Limits;

/**
 * A buffer of zeroes as large as the largest transfer, which all threads share. Nothing writes to its pages, so they
 * take no memory.
 */
final class Zeroes {
    static final Segment SEGMENT =
            new Segment().set(MemoryMapping.plain(Limits.MAX_TRANSFER).address(), Limits.MAX_TRANSFER, null);

    private Zeroes() {}
}
