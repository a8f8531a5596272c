package io.blockwire.target.managed;

import io.blockwire.fabric.Resource;
import io.blockwire.target.copy.CopyProgress;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.storage.Storage;
import io.blockwire.wire.text.Sizes;
import java.util.concurrent.TimeUnit;

/**
 * Paces the copying of one job, and reports its progress. It ends the copy when the job is cancelled, and before the
 * destination is full, because hosts' writes to that storage's sparse volumes would then fail too. The job's thread
 * owns it.
 */
final class CopyPacer implements Resource {
    /** A copy leaves this fraction of its destination free, but no more than {@link #MAX_RESERVE_BYTES}. */
    private static final double RESERVE_FRACTION = 0.02;

    private static final long MAX_RESERVE_BYTES = 1L << 30;

    /** The most time that a paced copy makes up for after a delay. */
    private static final long MAX_CATCH_UP_NS = TimeUnit.MILLISECONDS.toNanos(100);

    private final JobContext context;
    private final long bandwidth;
    private boolean hasPermit;
    /** The time at which the bandwidth allows the next step. */
    private long dueNs = System.nanoTime();

    /** {@code bandwidth} is the most bytes to copy in a second, or 0 for no limit. */
    CopyPacer(JobContext context, long bandwidth) {
        this.context = context;
        this.bandwidth = bandwidth;
    }

    /** Returns the receiver of the progress of a copy into a storage. */
    CopyProgress into(StorageState destination) {
        return (passed, copied) -> {
            context.job().addDone(passed);
            context.job().checkCancelled();
            if (copied > 0) {
                checkSpace(destination);
                pace(copied);
            }
        };
    }

    private static void checkSpace(StorageState destination) {
        Storage.Capacity capacity = destination.engine.capacity();
        if (capacity.free() >= 0
                && capacity.free() < Math.min(MAX_RESERVE_BYTES, capacity.total() * RESERVE_FRACTION)) {
            throw new TargetException(
                    ErrorCode.NO_SPACE,
                    "storage " + destination.name() + " is too full for the copy, which has left it "
                            + Sizes.format(capacity.free()) + "; free some space there");
        }
    }

    /**
     * A job holds its permit only while it copies. So it never waits for one if it shares blocks, and makes no other
     * job wait while it sleeps for its bandwidth.
     */
    private void pace(long copied) {
        if (bandwidth > 0) {
            dueNs = Math.max(dueNs, System.nanoTime() - MAX_CATCH_UP_NS) + (long) (copied * 1e9 / bandwidth);
            if (dueNs > System.nanoTime()) {
                close();
                boolean _ = context.job().await(() -> System.nanoTime() >= dueNs, Long.MAX_VALUE);
            }
        }
        hasPermit = hasPermit || context.job().await(context.copyPermits()::tryAcquire, Long.MAX_VALUE);
    }

    @Override
    public void close() {
        if (hasPermit) {
            hasPermit = false;
            context.copyPermits().release();
        }
    }
}
