package io.blockwire.target.managed;

import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.storage.ImageRef;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.util.List;
import java.util.Optional;

/**
 * The operations that grow, replace or remove a volume's images and copy nothing from a volume in use. One job's thread
 * owns it.
 */
final class ImageOperations {
    private final JobContext context;

    ImageOperations(JobContext context) {
        this.context = context;
    }

    Job.Result resize(VolumeRequest.Resize request) {
        Located found = context.directory().requireManaged(context.caller(), request.volume());
        if (request.size() == found.volume().size()) {
            return context.resultFor(request.volume(), false);
        }
        try (RecordLock lock = context.lock(found)) {
            VolumeRecord record = lock.volume();
            JobContext.checkMultiple(request.size(), record.blockSize());
            if (request.size() < record.size()) {
                throw new InputException("volume " + record.name() + " has " + Sizes.format(record.size())
                        + ", and a volume never shrinks");
            }
            context.publish(lock.key());
            Volume volume = VolumeDirectory.requireIntact(context.directory().volume(context.caller(), record.name()));
            synchronized (found.storage().config().overcommit() == 0 ? lock : found.storage().growthLock) {
                found.storage().checkOvercommit(request.size() - record.size());
                // After a crash here the image is longer than the volume. That takes no space, and no host sees it.
                lock.run(() -> volume.extendTo(request.size()));
                lock.commit(before -> before.withSize(request.size()));
            }
        }
        return context.resultFor(request.volume(), true);
    }

    Job.Result delete(VolumeRequest.Delete request) {
        // A record without an image has only the snapshots that an earlier deletion has kept.
        Optional<Located> found = context.directory()
                .findManaged(context.caller(), request.volume())
                .filter(each -> each.hasImage() || !request.keepSnapshots());
        if (found.filter(each -> !each.hasImage() && !request.force()).isPresent()) {
            throw new TargetException(
                    ErrorCode.NEEDS_FORCE,
                    "volume " + request.volume()
                            + " has been deleted, and its snapshots were kept; to delete those too, use --force");
        } else if (found.isPresent()) {
            try (RecordLock lock = context.lock(found.get())) {
                lock.commit(volume -> {
                    checkNoHosts(volume, request.force(), "deny them first, or delete it with --force");
                    return volume.gone().withSnapshots(request.keepSnapshots() ? volume.snapshots() : List.of());
                });
            }
        }
        return Job.Result.of(found.isPresent(), null);
    }

    private static void checkNoHosts(VolumeRecord volume, boolean force, String advice) {
        if (!force && !volume.allowed().isEmpty()) {
            int others = volume.allowed().size() - 1;
            throw new TargetException(
                    ErrorCode.NEEDS_FORCE,
                    "volume " + volume.name() + " admits hosts ("
                            + volume.allowed().getFirst().host() + (others == 0 ? "" : " and " + others + " more")
                            + "); " + advice);
        }
    }

    Job.Result deleteSnapshot(VolumeRequest.DeleteSnapshot request) {
        String name = request.snapshot().name();
        Optional<Located> found = context.directory()
                .find(context.caller(), request.volume())
                .filter(each -> each.volume().snapshot(name).isPresent());
        if (found.isPresent()) {
            try (RecordLock lock = context.lock(found.get())) {
                lock.commit(volume -> volume.withSnapshots(volume.snapshots().stream()
                        .filter(each -> !each.name().equals(name))
                        .toList()));
            }
        }
        return Job.Result.of(found.isPresent(), null);
    }

    /**
     * Rolls back by giving the volume a new image, a clone of the snapshot. So the old data stays whole until the
     * commit.
     */
    Job.Result rollback(VolumeRequest.Rollback request) {
        Located found = context.directory().requireManaged(context.caller(), request.volume());
        StorageState storage = found.storage();
        try (RecordLock lock = context.lock(found)) {
            VolumeRecord old = lock.volume();
            SnapshotRecord snapshot = old.requireSnapshot(request.snapshot().name());
            checkNoHosts(
                    old,
                    request.force(),
                    "a host has a cache and queued writes even while it is away, so deny them first, or use --force");

            String image = storage.engine.newImageName(old.name());
            lock.plan(List.of(ImageRef.of(image)));
            NewImage.fillFromSnapshot(context, lock, image, old, storage, snapshot);
            context.job().checkCancelled();
            // The hosts are denied only now, so that a copy that fails leaves them their access.
            lock.update(stored -> stored.with(stored.volume().deny(_ -> true)));
            context.enforce(storage, lock.key()); // the lock keeps hosts from being allowed again
            lock.commit(volume -> volume.withImage(image));
            context.publish(lock.key());
            acceptLoss(lock.key());
        }
        return context.resultFor(request.volume(), true);
    }

    /** Clears the mark of a failed sync, whose lost writes the rollback has made irrelevant. */
    private void acceptLoss(String key) {
        Optional.ofNullable(context.registry().serve(key).open())
                .ifPresent(open -> open.volume().syncs().acceptLoss());
    }
}
