package io.blockwire.target.managed;

import io.blockwire.target.config.ApiToken;
import io.blockwire.target.copy.Waits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One run of a {@link VolumeRequest}, on a thread of its own. Any thread may read its state or cancel it. The methods
 * that wait are for the job's thread.
 */
public final class Job {
    /** The interval at which a waiting job looks whether it has been cancelled. */
    private static final long POLL_MS = 20;

    private final UUID id = UUID.randomUUID();
    private final VolumeRequest request;
    private final ApiToken caller;
    private final Instant started = VolumeRecord.now();
    private final CompletableFuture<Result> result = new CompletableFuture<>();
    private final AtomicLong doneBytes = new AtomicLong();
    private final AtomicLong totalBytes = new AtomicLong();
    private volatile boolean cancelled;
    private volatile boolean committed;
    private volatile boolean stopping;

    /**
     * What a job has done.
     *
     * @param changed false if all was already as the request asks
     * @param volume the volume afterwards, or null if the request does not leave one
     * @param snapshots the snapshots that the request asked for
     */
    public record Result(boolean changed, @Nullable VolumeInfo volume, List<SnapshotInfo> snapshots) {
        static Result of(boolean changed, @Nullable VolumeInfo volume) {
            return new Result(changed, volume, List.of());
        }
    }

    Job(VolumeRequest request, ApiToken caller) {
        this.request = request;
        this.caller = caller;
    }

    public UUID id() {
        return id;
    }

    public VolumeRequest request() {
        return request;
    }

    public ApiToken caller() {
        return caller;
    }

    public Instant started() {
        return started;
    }

    /** Returns the future of the job's result. It fails with a {@link TargetException} or an {@link InputException}. */
    public CompletableFuture<Result> result() {
        return result;
    }

    /** Returns how many of the {@link #totalBytes} have been dealt with. */
    public long doneBytes() {
        return doneBytes.get();
    }

    /** Returns the size of all that the job copies, including holes. It is 0 for a job that copies nothing. */
    public long totalBytes() {
        return totalBytes.get();
    }

    /** Asks the job to undo its work. Once the job has made its change, this has no effect. */
    public void cancel() {
        cancelled = true;
    }

    /** Cancels the job, and ends its waits even if it has made its change. */
    void stop() {
        stopping = true;
    }

    /** Records that the job's change is durable, so that it can no longer be cancelled. */
    void onCommitted() {
        committed = true;
    }

    boolean hasCommitted() {
        return committed;
    }

    void addToTotal(long bytes) {
        totalBytes.addAndGet(bytes);
    }

    void addDone(long bytes) {
        doneBytes.addAndGet(bytes);
    }

    void checkCancelled() {
        if (stopping) {
            throw new TargetException(ErrorCode.UNAVAILABLE, "the target is stopping");
        } else if (cancelled && !committed) {
            throw new TargetException(ErrorCode.CANCELLED, "the job was cancelled");
        }
    }

    /** Waits for a condition, and returns false if it is still not met after the timeout. Throws if cancelled. */
    boolean await(BooleanSupplier condition, long timeoutMs) {
        for (long startNs = System.nanoTime();
                !condition.getAsBoolean();
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(POLL_MS))) {
            checkCancelled();
            if (TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNs) >= timeoutMs) {
                return false;
            }
        }
        return true;
    }

    /** Returns a future's result. Throws if the job is cancelled, or if {@code what} has not answered in time. */
    <T> T await(CompletableFuture<T> work, long timeoutMs, String what) {
        for (long leftMs = timeoutMs; leftMs > 0 && !Waits.isDoneWithin(work, POLL_MS); leftMs -= POLL_MS) {
            checkCancelled();
        }
        return Waits.within(work, 0, what);
    }

    /** Returns a future's result, however long that takes. Throws if the job is cancelled. */
    <T> T await(CompletableFuture<T> work) {
        return await(work, Long.MAX_VALUE, "");
    }
}
