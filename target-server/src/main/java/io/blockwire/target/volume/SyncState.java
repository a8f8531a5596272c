package io.blockwire.target.volume;

import io.blockwire.fabric.FabricException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What is known of a volume's syncs. After one has failed, all flushes fail: Linux reports a lost write once, and
 * would let the next sync succeed.
 */
public final class SyncState {
    private static final Logger LOG = LoggerFactory.getLogger(SyncState.class);

    /** Syncs take turns at the gate, and only the one whose turn it is changes these. */
    volatile long started;

    volatile long done;

    private final Consumer<Boolean> save;
    private final Executor saver;
    private volatile Outcome outcome;

    /** {@code save} records whether a sync has failed. It may block, and throws a {@link FabricException}. */
    public SyncState(boolean failedBefore, Consumer<Boolean> save, Executor saver) {
        this.save = save;
        this.saver = saver;
        outcome = failedBefore ? Outcome.WRITE_ERROR : Outcome.OK;
    }

    /** For a store that cannot fail a sync. */
    public static SyncState unfailing() {
        return new SyncState(false, _ -> {}, Runnable::run);
    }

    /** What flushes answer. */
    Outcome outcome() {
        return outcome;
    }

    public boolean hasFailed() {
        return outcome != Outcome.OK;
    }

    /** For a poller. {@code then} runs, on another thread, once a restart would remember it. */
    void fail(Outcome cause, Runnable then) {
        outcome = cause;
        saver.execute(() -> {
            remember();
            then.run();
        });
    }

    /** Runs a blocking sync, and throws what that throws. */
    public void attempt(Runnable sync) {
        try {
            sync.run();
        } catch (FabricException e) {
            outcome = Outcome.WRITE_ERROR;
            throw e;
        } finally {
            remember();
        }
    }

    private synchronized void remember() {
        try {
            if (hasFailed()) {
                save.accept(true);
            }
        } catch (FabricException e) {
            LOG.error("a restart would forget a failed sync: {}", e.getMessage());
        }
    }

    /** The operator has accepted the loss. It may block, and throws if that cannot be saved. */
    public synchronized void forgive() {
        if (hasFailed()) {
            save.accept(false);
            outcome = Outcome.OK;
        }
    }
}
