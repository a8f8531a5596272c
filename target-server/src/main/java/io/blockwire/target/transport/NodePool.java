package io.blockwire.target.transport;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Pool;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.wire.text.Choices;
import io.blockwire.wire.text.InputException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A node's pool and its row of counters. The conductor reserves queue memory from it. */
public final class NodePool implements Resource {
    private static final long USEFUL_RUN = 1 << 20;

    private final Pool memory;
    private final Counters counters;

    NodePool(long bytes, int node, String domain, CounterTable table) {
        memory = new Pool(bytes, node);
        counters = table.add(
                Subject.POOL,
                Map.of(
                        Subject.DOMAIN_LABEL,
                        domain,
                        "pages",
                        Choices.name(memory.pages()),
                        "address",
                        Long.toHexString(memory.all().address())));
        counters.set(Counter.NODE, memory.isBound() ? node : Numa.UNKNOWN);
        counters.set(Counter.SIZE_BYTES, memory.all().length());
    }

    public static InputException tooSmall() {
        return new InputException(
                "the pool is too small for this many pollers and this queue depth; raise --pool-size");
    }

    public Pool memory() {
        return memory;
    }

    /** Null if the budget for queues is spent. */
    public @Nullable Extent reserve(long bytes) {
        Extent extent = memory.reserve(bytes);
        counters.set(Counter.QUEUE_BYTES, memory.reservedBytes());
        return extent;
    }

    /** The part of its memory for queues that is free. Gaps that may be too small for a queue do not count. */
    double freeShare() {
        return 2.0 * memory.freeBytes(USEFUL_RUN) / memory.all().length();
    }

    public void release(Extent extent) {
        memory.release(extent);
        counters.set(Counter.QUEUE_BYTES, memory.reservedBytes());
    }

    @Override
    public void close() {
        memory.close();
    }
}
