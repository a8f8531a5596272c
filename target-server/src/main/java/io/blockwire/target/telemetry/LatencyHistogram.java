package io.blockwire.target.telemetry;

import io.blockwire.fabric.linux.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Statistics of answered commands, in native memory. For each {@link Kind} it holds a histogram of the latencies, their
 * sum, and the bytes transferred. One thread writes it, and any thread may read it.
 */
public final class LatencyHistogram {
    /** The number of buckets. The first ends at 10 µs, and each bound is twice the previous. The last has no bound. */
    public static final int BUCKETS = 23;

    /**
     * The index of the latency sum, in nanoseconds, among the values of one kind of command. The sum follows the
     * buckets, and the byte count follows the sum.
     */
    static final int SUM = BUCKETS;

    static final int BYTES = BUCKETS + 1;

    /** The number of longs in a histogram. */
    static final int VALUES = Kind.values().length * (BYTES + 1);

    private static final long FIRST_BOUND_NS = 10_000;

    /** Histograms of different pollers share no cache line, which has up to this many bytes. */
    private static final int CACHE_LINE = 128;

    private final MemorySegment memory;
    private final long address;
    private final Owner owner;

    /** What a histogram belongs to: a counter row or a volume. */
    interface Owner {
        /** Called after each change of the histogram, on the thread that writes it. It must not allocate. */
        void onChange();

        /** Returns the volume's name, or an empty string if the owner is no volume. */
        default String volume() {
            return "";
        }
    }

    /**
     * The kinds of command that are counted separately. A constant's name, in lower case, is a metric label, and cannot
     * change.
     */
    public enum Kind {
        READ,
        WRITE,
        OTHER
    }

    /** Creates a histogram in its own memory, outside any {@link CounterTable}. */
    public LatencyHistogram() {
        this(ChangeFlags.Flag.UNWATCHED);
    }

    LatencyHistogram(Owner owner) {
        this(Arena.ofAuto().allocate(Memory.alignUp((long) VALUES * Long.BYTES, CACHE_LINE), CACHE_LINE), owner);
    }

    LatencyHistogram(MemorySegment memory, Owner owner) {
        this.owner = owner;
        this.memory = memory.asSlice(0, (long) VALUES * Long.BYTES);
        address = memory.address();
    }

    public static long upperBoundNs(int bucket) {
        return FIRST_BOUND_NS << bucket;
    }

    @SuppressWarnings("EnumOrdinal") // the counter file's version changes if the order does
    static int indexOf(Kind kind, int position) {
        return kind.ordinal() * (BYTES + 1) + position;
    }

    /** Counts one command with a latency of {@code ns}. */
    public void add(Kind kind, long ns, long bytes) {
        int bucket = Long.SIZE - Long.numberOfLeadingZeros(Math.max(0, ns - 1) / FIRST_BOUND_NS);
        add(indexOf(kind, Math.min(bucket, BUCKETS - 1)), 1);
        add(indexOf(kind, SUM), ns);
        add(indexOf(kind, BYTES), bytes);
        owner.onChange();
    }

    private void add(int index, long amount) {
        long at = address + (long) index * Long.BYTES;
        Memory.putLongOpaque(at, Memory.getLong(at) + amount);
    }

    void addTo(long[] sum) {
        for (int index = 0; index < VALUES; index++) {
            sum[index] += Memory.getLongOpaque(address + (long) index * Long.BYTES);
        }
    }

    public LatencySnapshot read() {
        return LatencySnapshot.of(memory.toArray(ValueLayout.JAVA_LONG));
    }

    /** Overwrites all values with a snapshot's. */
    public void set(LatencySnapshot snapshot) {
        for (int index = 0; index < VALUES; index++) {
            memory.setAtIndex(ValueLayout.JAVA_LONG, index, snapshot.get(index));
        }
        owner.onChange();
    }

    /**
     * Returns the name of the volume whose commands this histogram counts, or an empty string if there is no such
     * volume.
     */
    public String volume() {
        return owner.volume();
    }
}
