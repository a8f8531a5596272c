package io.blockwire.target.volume;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A volume's lock on byte ranges, which makes overlapping operations run in their order of arrival, across all pollers.
 * So a write that is stalled in a slow disk cannot overwrite a later write, nothing comes between a compare and its
 * write, and no read sees half of a write. Reads and Compares share a range, and all other operations lock theirs
 * exclusively.
 *
 * <p>It is thread-safe, and no thread waits for a range: the operation is suspended, and resumed on its own poller. The
 * list of operations is under a spin lock, which is held for one scan of the list and never across I/O.
 */
final class RangeLock {
    private static final int INITIAL_CAPACITY = 16;
    private static final int SPINS_BEFORE_YIELD = 1000;

    private final AtomicBoolean locked = new AtomicBoolean();

    /**
     * The first {@link #count} entries of these four arrays are the operations that hold or await a range, unordered.
     */
    private VolumeIo[] operations = new VolumeIo[INITIAL_CAPACITY];

    private long[] starts = new long[INITIAL_CAPACITY];
    private long[] ends = new long[INITIAL_CAPACITY];
    private boolean[] isExclusive = new boolean[INITIAL_CAPACITY];
    private int count;

    /** The number of exclusive operations. While it is 0, a new read or Compare need not scan the list. */
    private int exclusiveCount;

    /** The number of waiting operations. While it is 0, an operation that leaves need not scan the list. */
    private int waitingCount;

    private long nextArrival;

    /** One operation's state in the range lock. It is accessed only under the spin lock. */
    static final class Entry {
        /** The operation's position in the arrays. */
        private int index;

        /** The operation's sequence number, in the order of arrival. */
        private long arrival;

        /** The number of earlier operations that conflict with this one. At 0, this operation holds its range. */
        private int blockers;
    }

    /**
     * Requests the byte range from {@code start} up to, but not including, {@code end}. Returns true if the operation
     * holds the range now. Otherwise the operation waits, and is resumed once it holds the range. In both cases the
     * operation must later {@link #leave}, unless {@link #withdraw} has removed it.
     */
    boolean enter(VolumeIo io, long start, long end, boolean exclusive) {
        lock();
        int blockers = 0;
        for (int i = 0; (exclusive || exclusiveCount > 0) && i < count; i++) {
            blockers += conflicts(i, start, end, exclusive) ? 1 : 0;
        }
        if (count == operations.length) {
            operations = Arrays.copyOf(operations, 2 * count);
            starts = Arrays.copyOf(starts, 2 * count);
            ends = Arrays.copyOf(ends, 2 * count);
            isExclusive = Arrays.copyOf(isExclusive, 2 * count);
        }
        io.lockEntry.index = count;
        io.lockEntry.arrival = nextArrival++;
        io.lockEntry.blockers = blockers;
        operations[count] = io;
        isExclusive[count] = exclusive;
        exclusiveCount += exclusive ? 1 : 0;
        starts[count] = start;
        ends[count++] = end;
        waitingCount += blockers > 0 ? 1 : 0;
        locked.setRelease(false);
        return blockers == 0;
    }

    private boolean conflicts(int index, long start, long end, boolean exclusive) {
        return starts[index] < end && start < ends[index] && (exclusive || isExclusive[index]);
    }

    /** Releases an operation's range, and resumes the operations that waited only for that operation. */
    void leave(VolumeIo io) {
        lock();
        remove(io);
        locked.setRelease(false);
    }

    /** Removes a waiting operation. Returns false if the operation has already been given its range. */
    boolean withdraw(VolumeIo io) {
        lock();
        boolean waits = io.lockEntry.blockers > 0;
        if (waits) {
            waitingCount--;
            remove(io);
        }
        locked.setRelease(false);
        return waits;
    }

    private void remove(VolumeIo io) {
        int index = io.lockEntry.index;
        long start = starts[index];
        long end = ends[index];
        boolean exclusive = isExclusive[index];
        exclusiveCount -= exclusive ? 1 : 0;
        count--;
        isExclusive[index] = isExclusive[count];
        operations[index] = operations[count];
        starts[index] = starts[count];
        ends[index] = ends[count];
        operations[index].lockEntry.index = index;
        for (int i = 0; waitingCount > 0 && i < count; i++) {
            VolumeIo other = operations[i];
            if (conflicts(i, start, end, exclusive)
                    && other.lockEntry.arrival > io.lockEntry.arrival
                    && --other.lockEntry.blockers == 0) {
                waitingCount--;
                other.resumeOnPoller();
            }
        }
    }

    private void lock() {
        for (int spins = 0; !locked.compareAndSet(false, true); spins++) {
            if (spins < SPINS_BEFORE_YIELD) {
                Thread.onSpinWait();
            } else {
                yieldToHolder();
            }
        }
    }

    @SuppressWarnings("ThreadPriorityCheck") // the holder may have been preempted on this very CPU
    private static void yieldToHolder() {
        Thread.yield();
    }
}
