package io.blockwire.target.managed;

import io.blockwire.fabric.Resource;
import io.blockwire.target.copy.CopyProgress;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.storage.Storage;

/**
 * Paces the copying of one job, and reports its progress. It ends the copy when the job is cancelled, and before the
 * destination is full, because hosts' writes to that storage's sparse volumes would then fail too. The job's thread
 * owns it.
 */
final class CopyPacer implements Resource {
    /** A copy leaves this fraction of its destination free, but no more than {@link #MAX_RESERVE_BYTES}. */
    private static final double RESERVE_FRACTION = 0.02;

    private static final long MAX_RESERVE_BYTES = 1L << 30;

    private final JobContext context;
    private final long bandwidth;
    private boolean hasPermit;
    private long startNs;
    private long copiedBytes;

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
                    "storage " + destination.name() + " is too full for the copy; free some space there");
        }
    }

    /** A job takes its permit only now, so that jobs that share blocks never wait for those that copy. */
    private void pace(long copied) {
        if (!hasPermit) {
            hasPermit = context.job().await(context.copyPermits()::tryAcquire, Long.MAX_VALUE);
            startNs = System.nanoTime();
        }
        copiedBytes += copied;
        boolean _ = context.job()
                .await(
                        () -> bandwidth == 0 || (System.nanoTime() - startNs) / 1e9 * bandwidth >= copiedBytes,
                        Long.MAX_VALUE);
    }

    @Override
    public void close() {
        if (hasPermit) {
            hasPermit = false;
            context.copyPermits().release();
        }
    }
}
