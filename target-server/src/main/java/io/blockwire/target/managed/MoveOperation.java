package io.blockwire.target.managed;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.Limits;
import io.blockwire.target.copy.LiveCopy;
import io.blockwire.target.copy.Waits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.storage.CephStorage;
import io.blockwire.target.storage.Storage;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Moves a volume and its snapshots to another storage while hosts use it. The source alone counts until a {@link
 * Transaction} commits, which happens while the volume's I/O is held and after the destination has been synced. The
 * source's storage coordinates, so the commit never waits for the destination. One job's thread owns it.
 */
final class MoveOperation {
    /** How long the move waits for the write ownership of an image. That may take the fencing of a dead gateway. */
    private static final long OWNERSHIP_WAIT_MS = 15_000;

    private final JobContext context;
    private final VolumeRequest.Move request;
    private final VolumeRegistry registry;

    MoveOperation(JobContext context, VolumeRequest.Move request) {
        this.context = context;
        this.request = request;
        registry = context.registry();
    }

    Job.Result run() {
        Located found = context.directory().requireManaged(context.caller(), request.volume());
        StorageState to = context.directory().storage(context.caller(), request.storage());
        if (to.equals(found.storage())) {
            return context.resultFor(request.volume(), false);
        }
        Transaction transaction;
        try (RecordLock source = context.lock(found);
                RecordLock destination = lockDestination(source.volume(), to);
                CopyPacer pacer = new CopyPacer(context, request.bandwidth())) {
            to.checkAvailable();
            to.checkOvercommit(0);
            transaction = move(source, destination, pacer);
        }
        transaction.removeIfFinished(registry);
        return context.resultFor(request.volume(), true);
    }

    private RecordLock lockDestination(VolumeRecord volume, StorageState to) {
        VolumeRecord planned = VolumeRecord.planned(volume.name(), volume.origin(), volume.size());
        return RecordLock.acquire(
                registry, to, VolumeNames.keyOf(volume.name()), context.job(), JobKind.MOVE, found -> {
                    if (found.isPresent()) {
                        throw ExportNames.taken(volume.name());
                    }
                    return new StoredVolume(planned, Set.of(), null, null);
                });
    }

    private Transaction move(RecordLock source, RecordLock destination, CopyPacer pacer) {
        context.publish(source.key());
        VolumeRecord record = source.volume();
        Volume volume = VolumeDirectory.requireIntact(context.directory().volume(context.caller(), record.name()));
        Storage engine = destination.storage().engine;
        String image = engine.newImageName(record.name());
        List<SnapshotRecord> snapshots = record.snapshots().stream()
                .map(each -> each.at(engine.newSnapshotName(record.name(), image, each.name())))
                .toList();
        destination.plan(record.withImage(image).withSnapshots(snapshots).imagesInUse());
        context.job()
                .addToTotal(record.size()
                        + snapshots.stream().mapToLong(SnapshotRecord::size).sum()
                                * (destination.storage().ceph().isPresent() ? 1 : 2));

        NewImage copy = new NewImage(context, destination, image, record, pacer);
        awaitOwnership(copy.opened().guard());
        copySnapshots(source, destination, copy, snapshots, pacer);
        int epoch = awaitOwnership(volume.writeGuard());
        try (LiveCopy mirror = copy.follow(volume, record.size(), () -> checkEpoch(volume, epoch))) {
            copy.io().sync();
            Transaction transaction = new Transaction(source.storage(), List.of(source, destination));
            // From here on the volume's hosts and limits cannot change, and other gateways stop serving it.
            transaction.prepare(source, VolumeRecord::gone);
            VolumeRecord moved = source.volume().withImage(image).withSnapshots(snapshots);
            destination.run(() -> {
                transaction.prepare(destination, _ -> moved);
                registry.awaitOtherGateways(destination.storage(), destination.key(), context.job()::checkCancelled);
            });
            registry.awaitOtherGateways(source.storage(), source.key(), context.job()::checkCancelled);
            switchOver(new Switch(volume, epoch, mirror, copy, destination.storage(), image), source, transaction);
            return transaction;
        }
    }

    /**
     * Copies the snapshots, oldest first. Each is taken again from the new image, once that has the snapshot's data, so
     * that the snapshots share blocks as far as the destination can.
     */
    private void copySnapshots(
            RecordLock source, RecordLock destination, NewImage image, List<SnapshotRecord> copies, CopyPacer pacer) {
        List<SnapshotRecord> originals = source.volume().snapshots();
        for (int i = 0; i < originals.size(); i++) {
            try (OpenSnapshot original = new OpenSnapshot(registry, source.storage(), originals.get(i));
                    OpenSnapshot previous =
                            i == 0 ? null : new OpenSnapshot(registry, source.storage(), originals.get(i - 1))) {
                image.copyFrom(original.io(), previous == null ? List::of : original.differencesFrom(previous));
            }
            SnapshotRecord copy = copies.get(i);
            Optional<CephStorage> ceph = destination.storage().ceph();
            if (ceph.isPresent()) {
                destination.run(() -> ceph.get().createSnapshot(copy.image()));
            } else {
                NewImage file = NewImage.forSnapshot(context, destination, copy, pacer);
                file.copyFrom(image.io(), List::of);
                file.syncAndClose();
            }
        }
    }

    /** Waits until this target may write an image, and returns that period's number. */
    private int awaitOwnership(WriteGuard guard) {
        boolean owns = context.job()
                .await(
                        () -> {
                            guard.requestOwnership();
                            return guard.epoch() > 0;
                        },
                        OWNERSHIP_WAIT_MS);
        int epoch = guard.epoch();
        if (!owns || epoch <= 0) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE, "another gateway does not hand over the right to write the volume");
        }
        return epoch;
    }

    /** Throws if another gateway may have written the volume, since the mirror sees only this gateway's writes. */
    private static void checkEpoch(Volume volume, int epoch) {
        if (volume.epoch() != epoch || volume.isFenced()) {
            throw new TargetException(
                    ErrorCode.BUSY, "a host writes the volume through another gateway; run the move on that gateway");
        }
    }

    /** The volume, and the image that is in step with it. */
    private record Switch(
            Volume volume, int epoch, LiveCopy mirror, NewImage copy, StorageState storage, String image) {}

    private void switchOver(Switch next, RecordLock source, Transaction transaction) {
        Volume volume = next.volume;
        ServedVolume served = registry.serve(source.key());
        ServedVolume.Open open = served.open();
        if (open == null || !open.volume().equals(volume)) {
            throw new TargetException(ErrorCode.UNAVAILABLE, "the volume has gone offline during the move");
        }
        Storage.OpenImage image = next.copy.opened();
        CompletableFuture<Void> resumeReservations = new CompletableFuture<>();
        try {
            context.job()
                    .await(
                            open.reservations().holdChangesUntil(resumeReservations),
                            Limits.COPY_TIMEOUT_MS,
                            "the store of reservations");
            copyReservations(open.reservations().current(), image.reservations());
            context.job().checkCancelled();
            try (Volume.Hold hold = Waits.forHold(volume.hold(), Limits.MIRROR_TIMEOUT_MS)) {
                checkEpoch(volume, next.epoch);
                next.mirror.finish();
                next.mirror.syncWhileHeld();
                if (image.guard().epoch() <= 0 || image.guard().fenceCause().isPresent()) {
                    throw new TargetException(
                            ErrorCode.UNAVAILABLE, "this gateway has lost the right to write the destination");
                }
                commit(transaction, served);
                Store old = volume.store();
                WriteGuard oldGuard = volume.writeGuard();
                hold.replaceStore(image.store(), image.guard());
                open.reservations().moveTo(image.reservations());
                next.copy.onTakenOver();
                oldGuard.close();
                source.closeFirst(old);
                served.onMoved(volume, next.storage, next.image);
            }
        } finally {
            resumeReservations.complete(null);
        }
    }

    private void copyReservations(ReservationState state, Reservations to) {
        Reservations.Result result = context.job()
                .await(
                        to.change("", transition -> transition.restore(state)),
                        Limits.MIRROR_TIMEOUT_MS,
                        "the destination");
        if (result.status() != ReservationTransition.Status.SUCCESS) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE, "the volume's reservations cannot be stored with the destination");
        }
    }

    /**
     * Commits the move. If it cannot be told whether that has happened, the volume goes offline before its I/O
     * continues, because a write to either image could be lost. Recovery then decides.
     */
    private void commit(Transaction transaction, ServedVolume served) {
        try {
            transaction.commit();
        } catch (FabricException failure) {
            if (!hasCommitted(transaction, served)) {
                throw failure;
            }
        }
        context.job().onCommitted();
    }

    private static boolean hasCommitted(Transaction transaction, ServedVolume served) {
        try {
            return transaction.decide();
        } catch (FabricException e) {
            served.onMoveInDoubt();
            throw e;
        }
    }
}
