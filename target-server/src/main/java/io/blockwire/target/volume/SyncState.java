package io.blockwire.target.volume;

import io.blockwire.fabric.FabricException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tracks the syncs (fdatasync calls) of a volume's store: which have completed, and whether any has failed. After a
 * failure, all flushes fail until the operator accepts the loss, because Linux reports a lost write only once and would
 * let the next sync succeed. The class is thread-safe.
 */
public final class SyncState {
    private static final Logger LOG = LoggerFactory.getLogger(SyncState.class);

    /**
     * The sequence numbers of the last sync that started, and of the last sync that succeeded. Syncs run one at a time
     * under the range lock, and only the holder of that lock changes these numbers.
     */
    private volatile long started;

    private volatile long done;

    private final Consumer<Boolean> save;
    private final Executor saver;
    private volatile Outcome outcome;

    /**
     * {@code save} writes to disk whether a sync has failed. It may block, and throws a {@link FabricException} on
     * failure.
     */
    public SyncState(boolean failedBefore, Consumer<Boolean> save, Executor saver) {
        this.save = save;
        this.saver = saver;
        outcome = failedBefore ? Outcome.WRITE_ERROR : Outcome.OK;
    }

    /** Returns a state that saves nothing, for a store without a cache, whose syncs cannot lose writes. */
    public static SyncState withoutCache() {
        return new SyncState(false, _ -> {}, Runnable::run);
    }

    /** Returns the outcome that a flush must report: {@link Outcome#OK}, or the error of the failed sync. */
    Outcome outcome() {
        return outcome;
    }

    /** Returns the number that the next sync will have. That sync is the first to cover a flush that arrives now. */
    long nextSync() {
        return started + 1;
    }

    /** Counts a sync as started, and returns its number. */
    long startSync() {
        long number = nextSync();
        started = number;
        return number;
    }

    void onSyncSucceeded(long number) {
        done = number;
    }

    /** Returns true if the sync with this number, or a later sync, has succeeded. */
    boolean hasSynced(long number) {
        return done >= number;
    }

    public boolean hasFailed() {
        return outcome != Outcome.OK;
    }

    /**
     * Records a failed sync without blocking, so a poller may call it. {@code then} runs on another thread, after the
     * attempt to save the failure.
     */
    void fail(Outcome cause, Runnable then) {
        outcome = cause;
        saver.execute(() -> {
            saveFailure();
            then.run();
        });
    }

    /** Runs a blocking sync. If the sync fails, records and saves the failure, and rethrows it. */
    public void runSync(Runnable sync) {
        try {
            sync.run();
        } catch (FabricException e) {
            outcome = Outcome.WRITE_ERROR;
            throw e;
        } finally {
            saveFailure();
        }
    }

    private synchronized void saveFailure() {
        try {
            if (hasFailed()) {
                save.accept(true);
            }
        } catch (FabricException e) {
            LOG.error(
                    "cannot record a failed sync in the state folder, so a restart would hide it: {}", e.getMessage());
        }
    }

    /**
     * Clears a sync failure, once the operator has accepted the loss of data. It may block, and throws if saving fails.
     */
    public synchronized void acceptLoss() {
        if (hasFailed()) {
            save.accept(false);
            outcome = Outcome.OK;
        }
    }
}
