package io.blockwire.target.managed;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.target.config.Limits;
import io.blockwire.target.copy.Waits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.storage.ImageRef;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.SafeText;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A job's sole right to change one volume's images in one storage. The lock is stored in the volume's record, so it
 * holds against other gateways, and shows after a crash that an operation was interrupted. One job's thread owns it.
 *
 * <p>Every operation takes the same steps:
 *
 * <ol>
 *   <li>It takes the lock, and lists the images that it is going to create as leftovers.
 *   <li>It creates those images, and makes them durable.
 *   <li>It commits the volume's new record in one write. The new images stop being leftovers, and the images that the
 *       volume no longer needs become leftovers.
 *   <li>It releases the lock, which first removes all leftovers.
 * </ol>
 *
 * So the last step both undoes an operation that has not committed and finishes one that has. Recovery is taking over
 * the lock of a job that has ended, and releasing it.
 */
final class RecordLock implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(RecordLock.class);

    /** How long a job waits for another job's lock before it fails as busy. Most operations end well within it. */
    static final long BUSY_WAIT_MS = 5000;

    /** How long a failed job waits for its images to be removed. Their storage may be what has stalled. */
    private static final long UNDO_WAIT_MS = 5000;

    private final VolumeRegistry registry;
    private final StorageState storage;
    private final String key;
    private final Job job;
    private final StoredVolume.Lock lock;

    /** What must end before an image can be removed, such as a call on a stalled disk. */
    private final Closer users = new Closer();

    private StoredVolume stored;
    private boolean released;

    private RecordLock(VolumeRegistry registry, StorageState storage, Job job, StoredVolume stored) {
        this.registry = registry;
        this.storage = storage;
        this.job = job;
        this.stored = stored;
        key = VolumeNames.keyOf(stored.volume().name());
        lock = requireNonNull(stored.lock());
    }

    /** Locks a volume that was found before. Throws if it has been deleted or moved since. */
    static RecordLock of(VolumeRegistry registry, Located volume, Job job, JobKind operation) {
        return acquire(
                registry,
                volume.storage(),
                volume.key(),
                job,
                operation,
                found -> found.filter(stored -> stored.volume().exists()
                                && stored.volume().hasImage() == volume.hasImage()
                                && stored.volume()
                                        .identity()
                                        .equals(volume.volume().identity()))
                        .orElseThrow(() -> new TargetException(
                                ErrorCode.BUSY,
                                "volume " + volume.volume().name() + " has just been deleted or moved; try again")));
    }

    /**
     * Waits until a record is neither locked nor has anything to recover, and locks it. {@code prepare} gets the
     * record, if there is one, and returns what to store with the lock. It may throw, and may run more than once.
     */
    static RecordLock acquire(
            VolumeRegistry registry,
            StorageState storage,
            String key,
            Job job,
            JobKind operation,
            Function<Optional<StoredVolume>, StoredVolume> prepare) {
        storage.checkAvailable();
        StoredVolume.Lock lock = registry.newLock(storage, operation);
        try (Closer undo = new Closer()) {
            undo.defer(() -> registry.endLock(lock));
            boolean locked = job.await(
                    () -> {
                        recover(registry, storage, key);
                        return storage.update(
                                        key,
                                        found -> found.filter(RecordLock::blocksJobs)
                                                .or(() -> Optional.of(
                                                        prepare.apply(found).withLock(lock))))
                                .filter(after -> lock.equals(after.lock()))
                                .isPresent();
                    },
                    BUSY_WAIT_MS);
            StoredVolume stored = storage.cached(key);
            if (!locked || stored == null) {
                throw busy(stored);
            }
            RecordLock acquired = new RecordLock(registry, storage, job, stored);
            Closer _ = undo.transfer();
            return acquired;
        }
    }

    /**
     * Leftovers that cannot be removed yet do not block a volume. They block only the reuse of a deleted one's name.
     */
    private static boolean blocksJobs(StoredVolume stored) {
        return stored.lock() != null
                || stored.pending() != null
                || !stored.volume().exists();
    }

    static TargetException busy(@Nullable StoredVolume stored) {
        JobKind operation = stored == null || stored.lock() == null
                ? JobKind.RECOVER
                : stored.lock().operation();
        return new TargetException(
                ErrorCode.BUSY,
                "another operation (" + EnumNames.name(operation) + ") is running on "
                        + (stored == null
                                ? "the volume"
                                : "volume " + stored.volume().name()) + "; try again when it has ended");
    }

    /** If a record has work left by a job that has ended, finishes or undoes that work. A failure is left for later. */
    static void recover(VolumeRegistry registry, StorageState storage, String key) {
        StoredVolume seen = storage.cached(key);
        if (seen == null
                || seen.isSettled()
                || (seen.lock() != null
                        && registry.isRunning(
                                storage, seen.lock().client(), seen.lock().id()))
                || (seen.pending() != null
                        && registry.storageWithId(seen.pending().coordinator()).isEmpty())) {
            return;
        }
        StoredVolume.Lock lock = registry.newLock(storage, JobKind.RECOVER);
        try {
            if (storage.update(key, found -> found.map(stored -> stored.equals(seen) ? stored.withLock(lock) : stored))
                    .filter(after -> lock.equals(after.lock()))
                    .isPresent()) {
                release(registry, storage, key, lock);
                registry.report(
                        seen.volume().name(),
                        "volume " + seen.volume().name() + ": an interrupted "
                                + (seen.lock() == null
                                        ? "operation"
                                        : EnumNames.name(seen.lock().operation())) + " has been finished or undone");
            }
        } catch (FabricException e) {
            storage.noteRecoveryFailure(
                    key,
                    "volume " + seen.volume().name() + ": an interrupted operation cannot be finished yet: "
                            + e.getMessage());
        } finally {
            registry.endLock(lock);
        }
    }

    StorageState storage() {
        return storage;
    }

    String key() {
        return key;
    }

    StoredVolume.Lock lock() {
        return lock;
    }

    /** Returns the record as this lock last wrote it. Its hosts and limits may have changed since. */
    VolumeRecord volume() {
        return stored.volume();
    }

    StoredVolume update(UnaryOperator<StoredVolume> change) {
        stored = update(storage, key, lock, change).orElseGet(() -> change.apply(stored));
        return stored;
    }

    private static Optional<StoredVolume> update(
            StorageState storage, String key, StoredVolume.Lock lock, UnaryOperator<StoredVolume> change) {
        return storage.update(
                key,
                found -> Optional.of(change.apply(found.filter(stored -> lock.equals(stored.lock()))
                        .orElseThrow(() -> new TargetException(
                                ErrorCode.UNAVAILABLE,
                                "another gateway has fenced this one, and undone the operation")))));
    }

    /** Lists images as leftovers. Call it before creating them. */
    void plan(Collection<ImageRef> images) {
        update(before -> before.withLeftovers(
                Stream.concat(before.leftovers().stream(), images.stream()).collect(Collectors.toSet())));
    }

    /** Has {@code user} closed before any image is removed. That happens on another thread, so it may block. */
    void closeFirst(Resource user) {
        users.defer(user);
    }

    /** Runs a call that creates an image on another thread, so that the job can be cancelled while the call blocks. */
    <T> T call(Supplier<T> work, Consumer<T> discard) {
        CompletableFuture<T> result = CompletableFuture.supplyAsync(work, registry.blocking());
        try {
            return job.await(result, Limits.COPY_TIMEOUT_MS, "storage " + storage.name());
        } catch (TargetException e) {
            closeFirst(() -> result.thenAccept(discard).exceptionally(_ -> null).join());
            throw e;
        }
    }

    void run(Runnable work) {
        boolean _ = call(
                () -> {
                    work.run();
                    return true;
                },
                _ -> {});
    }

    /** Makes the operation's change durable. If that leaves nothing to remove, the same write releases the lock. */
    void commit(UnaryOperator<VolumeRecord> change) {
        job.checkCancelled();
        StoredVolume after = update(before -> {
            StoredVolume next = before.with(change.apply(before.volume()));
            return next.leftovers().isEmpty()
                            && imagesToEmpty(storage, next.volume(), lock).isEmpty()
                    ? next.withLock(null)
                    : next;
        });
        released = after.lock() == null;
        job.onCommitted();
    }

    /** Releases the lock. If that fails or stalls, it is left to recovery. */
    @Override
    public void close() {
        if (released) {
            registry.endLock(lock);
            return;
        }
        released = true;
        CompletableFuture<?> done = CompletableFuture.runAsync(
                () -> {
                    try {
                        users.close();
                        release(registry, storage, key, lock);
                    } catch (FabricException e) {
                        LOG.warn(
                                "volume {}: its operation will be finished later: {}",
                                stored.volume().name(),
                                SafeText.printable(e.getMessage()));
                    } finally {
                        registry.endLock(lock);
                        registry.serveLater(key);
                    }
                },
                registry.blocking());
        registry.trackUntilDone(done);
        if (job.hasCommitted()) {
            job.await(done);
        } else {
            boolean _ = Waits.isDoneWithin(done, UNDO_WAIT_MS);
        }
    }

    private static void release(VolumeRegistry registry, StorageState storage, String key, StoredVolume.Lock lock) {
        // After a failed write, this update also ensures that the stored record is the one whose leftovers are removed.
        StoredVolume stored =
                update(storage, key, lock, UnaryOperator.identity()).orElseThrow();
        StoredVolume.Pending pending = stored.pending();
        if (pending != null) {
            boolean committed = Transaction.decide(pending, registry);
            stored = update(
                            storage,
                            key,
                            lock,
                            before -> committed ? before.with(pending.next()) : before.withPending(null))
                    .orElseThrow();
        }
        registry.serve(key);
        try {
            List<String> replaced = imagesToEmpty(storage, stored.volume(), lock);
            if (!stored.leftovers().isEmpty() || !replaced.isEmpty()) {
                registry.awaitClosed(storage, key);
                stored.leftoversInOrder().forEach(storage.engine::remove);
                replaced.forEach(image -> storage.ceph().orElseThrow().empty(image));
            }
        } catch (FabricException e) {
            update(storage, key, lock, before -> before.withLock(null)); // the leftovers stay listed
            throw e;
        }
        if (!stored.volume().exists()
                && !registry.hasElsewhere(storage, key, stored.volume().identity(), lock.operation())) {
            storage.engine.forget(stored.volume().identity());
        }
        update(storage, key, lock, before -> before.withLeftovers(Set.of()).withLock(null));
    }

    /**
     * Returns the RBD images that a rollback or a deletion may have left, and that are kept only for their snapshots.
     */
    private static List<String> imagesToEmpty(StorageState storage, VolumeRecord volume, StoredVolume.Lock lock) {
        boolean mayHaveLeftImage =
                Set.of(JobKind.ROLLBACK, JobKind.DELETE, JobKind.RECOVER).contains(lock.operation());
        return volume.snapshots().stream()
                .map(snapshot -> snapshot.image().image())
                .filter(image -> mayHaveLeftImage && storage.ceph().isPresent() && !image.equals(volume.image()))
                .distinct()
                .toList();
    }
}
