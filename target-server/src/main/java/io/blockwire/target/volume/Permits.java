package io.blockwire.target.volume;

import io.blockwire.fabric.loop.Fifo;

/** A count of something scarce on one poller, with the operations that wait for it. */
final class Permits {
    private final Fifo<VolumeIo> waiters = new Fifo<>();
    private int free;

    Permits(int count) {
        free = count;
    }

    /** True if it has one at once. Otherwise it is resumed when it has. */
    boolean take(VolumeIo io) {
        if (free > 0) {
            free--;
            return true;
        }
        waiters.add(io);
        return false;
    }

    void give() {
        VolumeIo next = waiters.poll();
        if (next == null) {
            free++;
        } else {
            next.channel().diskContext.resume(next);
        }
    }

    /** Takes out one that still waits. False if it has been given its permit. */
    boolean withdraw(VolumeIo io) {
        return waiters.remove(io);
    }
}
