package io.blockwire.target.store;

import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.config.Limits;

/** As many zeroes as one transfer has. Nothing ever writes to them, so they take no memory. */
final class Zeroes {
    static final Segment SEGMENT =
            new Segment().set(MemoryMapping.plain(Limits.MAX_TRANSFER).address(), Limits.MAX_TRANSFER, null);

    private Zeroes() {}
}
