package io.blockwire.target.managed;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.copy.LiveCopy;
import io.blockwire.target.copy.Waits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.storage.CephStorage;
import io.blockwire.target.storage.ImageRef;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiConsumer;

/** Creates a volume: an empty one, or a clone of a snapshot or of a volume in use. One job's thread owns it. */
final class CreateOperation {
    private final JobContext context;
    private final VolumeRequest.Create request;
    private final String key;

    /**
     * What a clone is made from.
     *
     * @param storage the name of the source's storage; empty for a configured volume
     * @param fill fills the locked volume's new image, whose name it gets, and makes it durable
     */
    private record Source(long size, int blockSize, String storage, BiConsumer<RecordLock, String> fill) {}

    CreateOperation(JobContext context, VolumeRequest.Create request) {
        this.context = context;
        this.request = request;
        key = VolumeNames.keyOf(request.volume());
    }

    Job.Result run() {
        Optional<Located> existing = context.directory().find(context.caller(), request.volume());
        if (existing.isPresent()) {
            return repeated(existing.get());
        }
        Source source = findSource();
        StorageState storage = context.directory()
                .storage(context.caller(), request.storage().isEmpty() ? source.storage : request.storage());
        long size = request.size() == 0 ? source.size : request.size();
        if (request.blockSize() != 0 && request.blockSize() != source.blockSize) {
            throw new InputException("a clone has the block size of its source, which is " + source.blockSize);
        } else if (size < source.size) {
            throw new InputException(
                    "a clone cannot be smaller than its source, which has " + Sizes.format(source.size));
        }
        JobContext.checkMultiple(size, source.blockSize);
        String image = storage.engine.newImageName(request.volume());
        VolumeRecord planned = VolumeRecord.planned(
                        request.volume(), VolumeRecord.Origin.fresh(source.blockSize, request.from()), size)
                .withRate(request.rate());
        checkName(storage);
        try (RecordLock lock = RecordLock.acquire(
                context.registry(),
                storage,
                key,
                context.job(),
                JobKind.CREATE,
                found -> found.orElseGet(() -> new StoredVolume(planned, Set.of(ImageRef.of(image)), null, null)))) {
            if (!lock.volume().equals(planned)) { // another job has made a volume with this key while this one waited
                return repeated(new Located(storage, requireNonNull(storage.cached(key))));
            }
            // The record now reserves the name and the size. So of two jobs that compete for either, one sees the
            // other.
            checkName(storage);
            storage.checkAvailable();
            storage.checkOvercommit(0);
            source.fill.accept(lock, image);
            lock.commit(volume -> volume.withImage(image));
        }
        return context.resultFor(request.volume(), true);
    }

    /** Returns the volume that exists if it is what the request asks for, and otherwise throws. */
    private Job.Result repeated(Located existing) {
        VolumeRecord volume = existing.volume();
        if (!volume.name().equals(request.volume())) {
            throw ExportNames.taken(request.volume());
        } else if (!volume.hasImage()) {
            throw new TargetException(
                    ErrorCode.NAME_TAKEN,
                    "the deleted volume " + volume.name()
                            + " still has snapshots; delete them, or choose another name");
        } else if (!(request.rate().equals(Rate.NONE) || request.rate().equals(volume.rate()))
                || (request.size() != 0 && request.size() != volume.size())
                || (request.blockSize() != 0 && request.blockSize() != volume.blockSize())
                || !(request.storage().isEmpty()
                        || request.storage().equals(existing.storage().name()))
                || !request.from().equals(volume.origin().source())) {
            throw new TargetException(
                    ErrorCode.NAME_TAKEN,
                    "volume " + volume.name()
                            + " exists, with another size, block size, storage, source or limit; choose another name");
        }
        return context.resultFor(request.volume(), false);
    }

    /** Throws if an export or another storage has the name, or may have it. */
    private void checkName(StorageState storage) {
        context.registry().names().checkFree(key, request.volume());
        for (StorageState other : context.registry().storages()) {
            StoredVolume stored = other.cached(key);
            if (!other.isLoaded()) {
                throw context.caller().maySee(other.name())
                        ? other.unavailable()
                        : new TargetException(
                                ErrorCode.UNAVAILABLE,
                                "the target cannot tell yet whether the name is free; try again");
            } else if (!other.equals(storage)
                    && (other.damageOf(key) != null || (stored != null && stored.ownsName()))) {
                throw ExportNames.taken(request.volume());
            }
        }
    }

    private Source findSource() {
        if (request.from().isEmpty()) {
            return new Source(
                    0,
                    request.blockSize() == 0 ? VolumeSpec.SMALL_BLOCK : request.blockSize(),
                    "",
                    (lock, image) -> lock.run(() ->
                            lock.storage().engine.create(image, lock.volume().size())));
        } else if (request.from().contains("@")) {
            SnapshotName name = SnapshotName.parse(request.from());
            Located found = context.directory().requireSnapshot(context.caller(), name);
            SnapshotRecord snapshot = found.volume().requireSnapshot(name.name());
            return new Source(
                    snapshot.size(),
                    snapshot.blockSize(),
                    found.storage().name(),
                    (lock, image) ->
                            NewImage.fillFromSnapshot(context, lock, image, lock.volume(), found.storage(), snapshot));
        }
        VolumeInfo info = context.directory().volume(context.caller(), request.from());
        Volume volume = VolumeDirectory.requireIntact(info);
        long size = volume.size();
        return new Source(size, volume.blockSize(), info.storage(), (lock, image) -> fillFromVolume(lock, image, size));
    }

    /** Copies a volume that hosts may be writing. Its own lock keeps it from being moved or copied meanwhile. */
    private void fillFromVolume(RecordLock lock, String image, long size) {
        try (RecordLock sourceLock = SnapshotOperation.lockVolume(context, request.from(), "", JobKind.CLONE)) {
            Volume volume = VolumeDirectory.requireIntact(context.directory().volume(context.caller(), request.from()));
            if (volume.size() != size || volume.blockSize() != lock.volume().blockSize()) {
                throw new TargetException(ErrorCode.BUSY, "volume " + request.from() + " has just changed; try again");
            }
            Optional<CephStorage> ceph =
                    sourceLock.storage().ceph().filter(_ -> sourceLock.volume().hasImage());
            if (ceph.isPresent()) { // the snapshot stays among the source's leftovers, and so is removed afterwards
                ImageRef temporary = ceph.get()
                        .newSnapshotName(request.from(), sourceLock.volume().image(), "clone");
                sourceLock.plan(List.of(temporary));
                sourceLock.run(() -> ceph.get().createSnapshot(temporary));
                NewImage.fillFromSnapshot(
                        context,
                        lock,
                        image,
                        lock.volume(),
                        sourceLock.storage(),
                        new SnapshotRecord(
                                "clone", UUID.randomUUID(), temporary, size, volume.blockSize(), Instant.EPOCH));
            } else {
                copyLive(lock, image, volume, size);
            }
        }
    }

    private void copyLive(RecordLock lock, String image, Volume volume, long size) {
        context.job().addToTotal(size);
        try (CopyPacer pacer = new CopyPacer(context, 0)) {
            NewImage destination = new NewImage(context, lock, image, lock.volume(), pacer);
            try (LiveCopy copy = destination.follow(volume, size, () -> {});
                    Volume.Hold _ = Waits.forHold(volume.hold(), Limits.MIRROR_TIMEOUT_MS)) {
                copy.finish();
            }
            destination.syncAndClose();
        }
    }
}
