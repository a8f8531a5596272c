package io.blockwire.target.catalog;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.SafeText;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes volumes out of service: drains their I/O, then syncs and closes their stores on a thread that may block. Its
 * callers hold the catalog's lock.
 */
final class VolumeCloser {
    private static final Logger LOG = LoggerFactory.getLogger(VolumeCloser.class);

    private final Executor blocking;
    private final Future<?> stopping;
    private final Consumer<Volume> afterProbe;
    private final Map<Volume, CompletableFuture<Boolean>> closing = new ConcurrentHashMap<>();

    /**
     * Creates a closer.
     *
     * @param stopping done once the target has begun to stop
     * @param afterProbe receives each volume after the last check of its store for truncation and deletion
     */
    VolumeCloser(Executor blocking, Future<?> stopping, Consumer<Volume> afterProbe) {
        this.blocking = blocking;
        this.stopping = stopping;
        this.afterProbe = afterProbe;
    }

    /**
     * Starts to close an entry's volume, if it is online. The future's result is whether all of the volume's data is
     * safe.
     */
    CompletableFuture<Boolean> close(CatalogEntry entry) {
        Volume volume = entry.volume();
        DesiredVolume desired = entry.desired();
        entry.abandonPendingOpen(blocking);
        if (volume == null) {
            return CompletableFuture.completedFuture(true);
        }
        CompletableFuture<Boolean> done = volume.drain().thenApplyAsync(_ -> syncAndClose(desired, volume), blocking);
        closing.put(volume, done);
        CompletableFuture<?> _ = done.thenRun(() -> closing.remove(volume));
        return done;
    }

    /** Returns the futures from {@link #close} that have not completed. */
    List<CompletableFuture<Boolean>> inProgress() {
        return List.copyOf(closing.values());
    }

    private boolean syncAndClose(DesiredVolume desired, Volume volume) {
        boolean intact = true;
        try (Store store = volume.store()) {
            store.probe();
            afterProbe.accept(volume);
            intact = !stopping.isDone() || checkIntact(desired, store.condition());
            volume.syncs().runSync(store::sync);
        } catch (FabricException e) {
            LOG.error("volume {} has lost writes: {}", desired.name(), e.getMessage());
        }
        return intact && !volume.syncs().hasFailed();
    }

    /** Returns false, and logs an error, if the store was deleted or truncated while it was served. */
    private static boolean checkIntact(DesiredVolume desired, Store.Condition condition) {
        boolean lost = condition.unlinked() || condition.truncated();
        if (lost) {
            LOG.error(
                    "volume {} has lost its data: {} was {} while it was served",
                    desired.name(),
                    SafeText.quoted(desired.path()),
                    condition.unlinked() ? "deleted" : "truncated");
        }
        return !lost;
    }
}
