package io.blockwire.target.managed;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.target.copy.CopyProgress;
import io.blockwire.target.copy.ImageCopier;
import io.blockwire.target.copy.ImageIo;
import io.blockwire.target.copy.LiveCopy;
import io.blockwire.target.storage.CephStorage;
import io.blockwire.target.storage.Storage;
import io.blockwire.target.volume.Volume;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An image that a job has created and is filling. If the job fails, the release of its lock closes and removes the
 * image. The job's thread owns it.
 */
final class NewImage {
    private final JobContext context;
    private final RecordLock lock;
    private final Storage.OpenImage image;
    private final ImageIo io;
    private final CopyProgress progress;
    private final AtomicBoolean open = new AtomicBoolean(true);
    private volatile @Nullable LiveCopy liveCopy;
    private boolean empty = true;

    /** Creates an image, which must be among the lock's leftovers, with the size and block size of {@code volume}. */
    NewImage(JobContext context, RecordLock lock, String name, VolumeRecord volume, CopyPacer pacer) {
        this.context = context;
        this.lock = lock;
        Storage engine = lock.storage().engine;
        image = lock.call(
                () -> {
                    engine.create(name, volume.size());
                    return engine.open(name, volume.identity(), volume.blockSize(), volume.size());
                },
                late -> late.store().close());
        io = new ImageIo(
                image.store(),
                volume.size(),
                context.pollers(),
                "storage " + lock.storage().name());
        progress = pacer.into(lock.storage());
        lock.closeFirst(this::close);
    }

    /** Creates the file of a snapshot in a folder. The file must be among the lock's leftovers. */
    static NewImage forSnapshot(JobContext context, RecordLock lock, SnapshotRecord snapshot, CopyPacer pacer) {
        VolumeRecord shape = VolumeRecord.planned(
                lock.volume().name(), VolumeRecord.Origin.fresh(snapshot.blockSize(), ""), snapshot.size());
        return new NewImage(context, lock, snapshot.image().image(), shape, pacer);
    }

    /** Fills a new image, which must be among the lock's leftovers, with a snapshot's data, and makes it durable. */
    static void fillFromSnapshot(
            JobContext context,
            RecordLock lock,
            String name,
            VolumeRecord volume,
            StorageState source,
            SnapshotRecord snapshot) {
        Optional<CephStorage> ceph = source.ceph().filter(_ -> source.equals(lock.storage()));
        if (ceph.isPresent()) {
            lock.run(() -> ceph.get().cloneSnapshot(snapshot.image(), name, volume.size()));
            return;
        }
        context.job().addToTotal(snapshot.size());
        try (CopyPacer pacer = new CopyPacer(context, 0);
                OpenSnapshot from = new OpenSnapshot(context.registry(), source, snapshot)) {
            NewImage image = new NewImage(context, lock, name, volume, pacer);
            image.copyFrom(from.io(), List::of);
            from.checkReads();
            image.syncAndClose();
        }
    }

    Storage.OpenImage opened() {
        return image;
    }

    ImageIo io() {
        return io;
    }

    /** Makes the start of the image equal to a source that nobody writes. See {@link ImageCopier#copyAll}. */
    void copyFrom(ImageIo source, Function<Extent, List<Extent>> mayDiffer) {
        new ImageCopier(source, io, empty).copyAll(mayDiffer, progress);
        empty = false;
    }

    /**
     * Brings the image in step with a volume of {@code size} bytes that hosts may be writing. The caller must close the
     * result.
     */
    LiveCopy follow(Volume volume, long size, Runnable check) {
        LiveCopy copy = new LiveCopy(volume, size, io, empty, context.pollers());
        liveCopy = copy;
        try (Closer undo = new Closer()) {
            undo.add(copy).run((passed, copied) -> {
                check.run();
                progress.onStep(passed, copied);
            });
            Closer _ = undo.transfer();
            return copy;
        }
    }

    void syncAndClose() {
        io.sync();
        lock.run(this::close);
    }

    /** Gives up the open image, which a volume has taken over. */
    void onTakenOver() {
        open.set(false);
    }

    /** Closes the image once no I/O is in flight on it. It may block. */
    private synchronized void close() {
        if (open.getAndSet(false)) {
            Optional.ofNullable(liveCopy).ifPresent(copy -> copy.whenIdle().join());
            io.whenIdle().join();
            image.store().close();
        }
    }
}
