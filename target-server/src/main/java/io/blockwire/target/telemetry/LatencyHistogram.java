package io.blockwire.target.telemetry;

import io.blockwire.fabric.linux.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Commands that have been answered: for each kind a histogram of their times, the sum of those, and their bytes. It has
 * one writer.
 */
public final class LatencyHistogram {
    /** Each holds times up to twice those of the one before. The last has no bound. */
    public static final int BUCKETS = 23;

    static final int SUM = BUCKETS;
    static final int BYTES = BUCKETS + 1;
    static final int FIGURES = Kind.values().length * (BYTES + 1);

    private static final long FIRST_BOUND_NS = 10_000;

    private final MemorySegment memory;
    private final long address;
    private volatile String volume = "";

    /** What a command does. */
    public enum Kind {
        READ,
        WRITE,
        OTHER
    }

    /** One that belongs to no row. */
    public LatencyHistogram() {
        this(Arena.ofAuto().allocate(ValueLayout.JAVA_LONG, FIGURES));
    }

    LatencyHistogram(MemorySegment memory) {
        this.memory = memory;
        address = memory.address();
    }

    public static long upperBoundNs(int bucket) {
        return FIRST_BOUND_NS << bucket;
    }

    @SuppressWarnings("EnumOrdinal") // the counter file's version stands for the order
    static int indexOf(Kind kind, int figure) {
        return kind.ordinal() * (BYTES + 1) + figure;
    }

    public void add(Kind kind, long ns, long bytes) {
        int bucket = Long.SIZE - Long.numberOfLeadingZeros(Math.max(0, ns - 1) / FIRST_BOUND_NS);
        add(indexOf(kind, Math.min(bucket, BUCKETS - 1)), 1);
        add(indexOf(kind, SUM), ns);
        add(indexOf(kind, BYTES), bytes);
    }

    private void add(int index, long amount) {
        long at = address + (long) index * Long.BYTES;
        Memory.putLong(at, Memory.getLong(at) + amount);
    }

    /** It differs from one call to the next if a command that took any time was added between them. */
    public long checksum() {
        long sum = 0;
        for (int index = SUM; index < FIGURES; index += BYTES + 1) {
            sum += memory.getAtIndex(ValueLayout.JAVA_LONG, index)
                    + memory.getAtIndex(ValueLayout.JAVA_LONG, index + 1L);
        }
        return sum;
    }

    public LatencySnapshot read() {
        return new LatencySnapshot(memory.toArray(ValueLayout.JAVA_LONG));
    }

    public void set(LatencySnapshot reading) {
        for (int index = 0; index < FIGURES; index++) {
            memory.setAtIndex(ValueLayout.JAVA_LONG, index, reading.get(index));
        }
    }

    /** The name of the volume that it counts for; empty for any other. */
    public String volume() {
        return volume;
    }

    public void setVolume(String name) {
        volume = name;
    }
}
