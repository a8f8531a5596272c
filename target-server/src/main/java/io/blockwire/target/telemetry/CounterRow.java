package io.blockwire.target.telemetry;

import io.blockwire.fabric.linux.Memory;

/**
 * One row of a {@link CounterTable}: the counters of one object, such as a volume or connection. Each counter has one
 * writing thread, so an update needs no atomic instruction. Any thread may read the counters. The accesses are opaque:
 * no value is torn, but a reader may see the updates of two counters in either order.
 */
public final class CounterRow {
    public final LatencyHistogram latency;

    final int row;
    private final long address;
    private final ChangeFlags.Flag changed;

    CounterRow(int row, long address, LatencyHistogram latency, ChangeFlags.Flag changed) {
        this.changed = changed;
        this.latency = latency;
        this.row = row;
        this.address = address;
    }

    public long get(Counter counter) {
        return Memory.getLongOpaque(at(counter));
    }

    public void set(Counter counter, long value) {
        Memory.putLongOpaque(at(counter), value);
        changed.onChange();
    }

    /** Sets a counter that seldom changes, without making an unchanged row due to be copied to the counter file. */
    public void setIfChanged(Counter counter, long value) {
        if (get(counter) != value) {
            set(counter, value);
        }
    }

    public void add(Counter counter, long amount) {
        set(counter, get(counter) + amount);
    }

    /** Sets a counter to the larger of its value and {@code atLeast}. */
    public void updateMax(Counter counter, long atLeast) {
        if (get(counter) < atLeast) {
            set(counter, atLeast);
        }
    }

    private long at(Counter counter) {
        return address + CounterTable.offsetOf(counter);
    }
}
