package io.blockwire.target.volume;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Makes operations on overlapping ranges take turns, in the order of their arrival and across pollers. So a write that
 * a slow disk still holds cannot land on top of a later one, nothing comes between a compare and its write, and no read
 * sees half of a write. Reads share their turns.
 *
 * <p>No thread waits for a turn: the operation is put aside, and resumed on its own poller. The list itself is under a
 * spin lock, which is held for one scan of it and never across I/O.
 */
final class RangeLock {
    private static final int FIRST_CAPACITY = 16;
    private static final int SPINS_BEFORE_YIELD = 1000;

    private final AtomicBoolean locked = new AtomicBoolean();
    private VolumeIo[] members = new VolumeIo[FIRST_CAPACITY];
    private long[] starts = new long[FIRST_CAPACITY];
    private long[] ends = new long[FIRST_CAPACITY];
    private boolean[] changing = new boolean[FIRST_CAPACITY];
    private int count;
    private int changes;
    private int waiting;
    private long arrivals;

    /** An operation's part of the gate's state, which only the holder of the lock touches. */
    static final class Place {
        private int index;
        private long arrival;

        /** How many earlier members overlap it. */
        private int blockers;
    }

    /** True if it may go on at once. Otherwise it will be resumed. Either way it must {@link #leave}. */
    boolean enter(VolumeIo io, long start, long end, boolean change) {
        lock();
        int blockers = 0;
        for (int i = 0; (change || changes > 0) && i < count; i++) {
            blockers += conflicts(i, start, end, change) ? 1 : 0;
        }
        if (count == members.length) {
            members = Arrays.copyOf(members, 2 * count);
            starts = Arrays.copyOf(starts, 2 * count);
            ends = Arrays.copyOf(ends, 2 * count);
            changing = Arrays.copyOf(changing, 2 * count);
        }
        io.place.index = count;
        io.place.arrival = arrivals++;
        io.place.blockers = blockers;
        members[count] = io;
        changing[count] = change;
        changes += change ? 1 : 0;
        starts[count] = start;
        ends[count++] = end;
        waiting += blockers > 0 ? 1 : 0;
        locked.setRelease(false);
        return blockers == 0;
    }

    private boolean conflicts(int index, long start, long end, boolean change) {
        return starts[index] < end && start < ends[index] && (change || changing[index]);
    }

    void leave(VolumeIo io) {
        lock();
        remove(io);
        locked.setRelease(false);
    }

    /** Takes out one that still waits. False if its turn has come. */
    boolean withdraw(VolumeIo io) {
        lock();
        boolean waits = io.place.blockers > 0;
        if (waits) {
            waiting--;
            remove(io);
        }
        locked.setRelease(false);
        return waits;
    }

    private void remove(VolumeIo io) {
        int index = io.place.index;
        long start = starts[index];
        long end = ends[index];
        boolean change = changing[index];
        changes -= change ? 1 : 0;
        count--;
        changing[index] = changing[count];
        members[index] = members[count];
        starts[index] = starts[count];
        ends[index] = ends[count];
        members[index].place.index = index;
        for (int i = 0; waiting > 0 && i < count; i++) {
            VolumeIo other = members[i];
            if (conflicts(i, start, end, change)
                    && other.place.arrival > io.place.arrival
                    && --other.place.blockers == 0) {
                waiting--;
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
