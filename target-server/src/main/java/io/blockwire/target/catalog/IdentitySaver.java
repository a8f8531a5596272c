package io.blockwire.target.catalog;

import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Writes the volumes' identity records to the state folder on another thread, so that a stalled state folder fails a
 * reload and does not hang it. The catalog's lock guards it.
 */
final class IdentitySaver {
    private final Executor blocking;

    /** The most recent write. It may still be running if the state folder has stalled. */
    private CompletableFuture<?> lastSave = CompletableFuture.completedFuture(null);

    IdentitySaver(Executor blocking) {
        this.blocking = blocking;
    }

    /**
     * Saves the catalog's identity store {@code current}, or a transaction's copy of it. After a failure or a timeout
     * the file may hold either the old or the new records, so {@code current} is marked to be saved again.
     */
    void save(IdentityStore toSave, IdentityStore current, TimeoutBudget timeouts) {
        if (!toSave.isUnsaved() && lastSave.isDone()) {
            return;
        } else if (lastSave.isDone()) {
            lastSave = CompletableFuture.runAsync(toSave::save, blocking);
            if (timeouts.await(lastSave)) {
                if (lastSave.isCompletedExceptionally()) {
                    current.markUnsaved(); // the file may have been replaced before the failure
                }
                TimeoutBudget.resultOf(lastSave);
                return;
            }
        }
        current.markUnsaved();
        throw new TargetException(ErrorCode.UNAVAILABLE, "the state folder does not answer");
    }

    /** Completes when the most recent write has ended, whether or not it has succeeded. */
    CompletableFuture<?> whenIdle() {
        return lastSave.exceptionally(_ -> null);
    }
}
