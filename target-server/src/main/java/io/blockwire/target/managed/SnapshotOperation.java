package io.blockwire.target.managed;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.target.config.Limits;
import io.blockwire.target.copy.LiveCopy;
import io.blockwire.target.copy.Waits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.storage.CephStorage;
import io.blockwire.target.storage.FolderStorage;
import io.blockwire.target.storage.ImageRef;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.InputException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Takes snapshots of one or more volumes at one moment. It copies what must be copied while hosts go on, holds the I/O
 * of all the volumes together, fixes each snapshot, and lets the I/O continue before it syncs. One job's thread owns
 * it.
 */
final class SnapshotOperation {
    /** The longest pause of volumes in Ceph. It leaves a margin to the time after which other gateways end theirs. */
    private static final long MAX_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(ServedVolume.MAX_PAUSE_MS - 1000);

    private final JobContext context;
    private final VolumeRequest.Snapshot request;
    private final List<Member> members = new ArrayList<>();

    /** One volume's part of the operation. */
    private record Member(RecordLock lock, Volume volume, SnapshotRecord snapshot) {
        Optional<CephStorage> ceph() {
            return lock.storage().ceph();
        }

        VolumeRecord addTo(VolumeRecord record) {
            return record.withSnapshots(Stream.concat(record.snapshots().stream(), Stream.of(snapshot))
                    .toList());
        }
    }

    SnapshotOperation(JobContext context, VolumeRequest.Snapshot request) {
        this.context = context;
        this.request = request;
    }

    Job.Result run() {
        boolean changed = !allExist() && lockAndTake();
        return new Job.Result(
                changed,
                null,
                request.snapshots().stream()
                        .map(name -> context.directory().snapshot(context.caller(), name))
                        .toList());
    }

    /**
     * Returns true if the request is a repetition. Throws if only some of its snapshots exist, or they are of different
     * moments.
     */
    private boolean allExist() {
        List<SnapshotRecord> existing = request.snapshots().stream()
                .flatMap(name -> context
                        .directory()
                        .find(context.caller(), name.volume())
                        .flatMap(found -> found.volume().snapshot(name.name()))
                        .stream())
                .toList();
        if (!existing.isEmpty()
                && (existing.size() < request.snapshots().size()
                        || existing.stream()
                                        .map(SnapshotRecord::created)
                                        .distinct()
                                        .count()
                                > 1)) {
            throw new TargetException(
                    ErrorCode.NAME_TAKEN,
                    "a snapshot named " + existing.getFirst().name()
                            + " exists, and was not taken together with the others; choose another name");
        }
        return !existing.isEmpty();
    }

    private boolean lockAndTake() {
        try (Closer locks = new Closer()) {
            Map<SnapshotName, RecordLock> locked = new LinkedHashMap<>();
            // All jobs lock volumes in the same order, so that no two wait for each other.
            request.snapshots().stream()
                    .sorted(Comparator.comparing(SnapshotName::volume))
                    .forEach(name -> locked.put(
                            name, locks.add(lockVolume(context, name.volume(), request.storage(), JobKind.SNAPSHOT))));
            if (allExist()) {
                return false;
            }
            Instant now = VolumeRecord.now();
            locked.forEach((name, lock) -> members.add(plan(name, lock, now)));
            if (members.size() == 1) {
                take(() -> {});
                members.getFirst().lock.commit(members.getFirst()::addTo);
            } else {
                takeInTransaction(locks);
            }
        }
        return true;
    }

    /**
     * Locks a volume's record. A configured volume gets a record in a folder storage, if it has none.
     *
     * @param storageName the storage that the caller has chosen for that record, or empty
     */
    static RecordLock lockVolume(JobContext context, String name, String storageName, JobKind operation) {
        if (!VolumeNames.isConfigured(name)) {
            return RecordLock.of(
                    context.registry(), context.directory().require(context.caller(), name), context.job(), operation);
        }
        String key = VolumeNames.keyOf(name);
        Volume volume = VolumeDirectory.requireIntact(context.directory().volume(context.caller(), name));
        StorageState storage = context.registry()
                .recordsOf(key)
                .map(Located::storage)
                .findFirst()
                .orElseGet(() -> folderFor(context, volume, storageName));
        if (!storageName.isEmpty() && !storageName.equals(storage.name())) {
            throw new InputException("the snapshots of " + name + " are in storage " + storage.name()
                    + ", and must all be in one storage");
        }
        // The record's identity is its own, so that removing the record does not remove the volume's reservations.
        VolumeRecord empty = VolumeRecord.planned(name, VolumeRecord.Origin.fresh(volume.blockSize(), ""), 0);
        RecordLock lock = RecordLock.acquire(
                context.registry(),
                storage,
                key,
                context.job(),
                operation,
                found -> found.orElseGet(() -> new StoredVolume(empty, Set.of(), null, null)));
        // Of two jobs that have each made a first record, in different storages, at least one sees the other's.
        if (!lock.volume().exists()
                && context.registry()
                        .recordsOf(key)
                        .anyMatch(other -> !other.storage().equals(storage))) {
            lock.close();
            throw RecordLock.busy(null);
        }
        return lock;
    }

    /** Chooses the storage for a configured volume's snapshots: by preference one that can share its blocks. */
    private static StorageState folderFor(JobContext context, Volume volume, String storageName) {
        List<StorageState> candidates = storageName.isEmpty()
                ? context.registry().storages()
                : List.of(context.directory().storage(context.caller(), storageName));
        DiskFile file = volume.store().describe().orElseThrow().file();
        return candidates.stream()
                .filter(storage -> storage.ceph().isEmpty())
                .min(Comparator.comparing(
                        storage -> !(storage.engine instanceof FolderStorage folder && folder.isOnFileSystemOf(file))))
                .orElseThrow(() -> new TargetException(
                        ErrorCode.NOT_FOUND,
                        "a snapshot or clone of a configured volume needs a storage that is a folder; add one"));
    }

    private Member plan(SnapshotName name, RecordLock lock, Instant now) {
        if (lock.volume().snapshots().size() >= Limits.SNAPSHOTS) {
            throw new TargetException(
                    ErrorCode.EXHAUSTED,
                    "volume " + name.volume() + " has " + Limits.SNAPSHOTS
                            + " snapshots, and can have no more; delete one");
        }
        context.publish(lock.key());
        Volume volume = VolumeDirectory.requireIntact(context.directory().volume(context.caller(), name.volume()));
        ImageRef image = lock.storage()
                .engine
                .newSnapshotName(name.volume(), lock.volume().image(), name.name());
        lock.plan(List.of(image));
        return new Member(
                lock,
                volume,
                new SnapshotRecord(name.name(), UUID.randomUUID(), image, volume.size(), volume.blockSize(), now));
    }

    private void takeInTransaction(Closer locks) {
        // With a coordinator in Ceph, the other gateways can finish the operation if this one dies.
        StorageState coordinator = members.stream()
                .map(member -> member.lock.storage())
                .min(Comparator.comparing(storage -> storage.ceph().isEmpty()))
                .orElseThrow();
        Transaction transaction =
                new Transaction(coordinator, members.stream().map(Member::lock).toList());
        take(() -> {
            members.forEach(member -> transaction.prepare(member.lock, member::addTo));
            // A prepared snapshot makes the other gateways hold the volume's I/O.
            long startNs = System.nanoTime();
            members.forEach(member -> context.registry()
                    .awaitOtherGateways(member.lock.storage(), member.lock.key(), () -> checkPause(startNs)));
        });
        context.job().checkCancelled();
        transaction.commit();
        context.job().onCommitted();
        locks.close();
        transaction.removeIfFinished(context.registry());
    }

    /** Creates all snapshots and makes them durable. {@code pauseOthers} runs just before this target holds the I/O. */
    private void take(Runnable pauseOthers) {
        List<NewImage> files = new ArrayList<>();
        members.stream()
                .filter(member -> member.ceph().isEmpty())
                .forEach(member -> context.job().addToTotal(member.snapshot.size()));
        try (Closer running = new Closer()) {
            CopyPacer pacer = running.add(new CopyPacer(context, 0));
            List<LiveCopy> copies = new ArrayList<>();
            for (Member member :
                    members.stream().filter(each -> each.ceph().isEmpty()).toList()) {
                SnapshotRecord snapshot = member.snapshot;
                files.add(NewImage.forSnapshot(context, member.lock, snapshot, pacer));
                copies.add(running.add(files.getLast().follow(member.volume, snapshot.size(), () -> {})));
            }
            while (copies.stream().anyMatch(LiveCopy::mirrorIfFragmented)) {
                context.job().checkCancelled(); // the other volumes have been written during that copy
            }
            long startNs = System.nanoTime();
            pauseOthers.run();
            if (members.size() > 1 || !copies.isEmpty()) { // librbd itself pauses a lone image
                holdAll(running);
            }
            List<CompletableFuture<?>> inCeph = members.stream()
                    .filter(member -> member.ceph().isPresent())
                    .<CompletableFuture<?>>map(this::startRbdSnapshot)
                    .toList();
            copies.forEach(LiveCopy::finish);
            if (!inCeph.isEmpty()) {
                context.job()
                        .await(
                                CompletableFuture.allOf(inCeph.toArray(CompletableFuture<?>[]::new)),
                                members.size() == 1 ? Limits.COPY_TIMEOUT_MS : Limits.MIRROR_TIMEOUT_MS,
                                "Ceph");
                checkPause(members.size() == 1 ? System.nanoTime() : startNs);
            }
        }
        files.forEach(NewImage::syncAndClose);
    }

    /** Holds the I/O of all volumes until {@code running} is closed. The holds are requested together. */
    private void holdAll(Closer running) {
        List<CompletableFuture<Volume.Hold>> holds =
                members.stream().map(member -> member.volume.hold()).toList();
        holds.forEach(hold -> running.defer(() -> {
            hold.cancel(false);
            CompletableFuture<?> _ = hold.thenAccept(Volume.Hold::close);
        }));
        Waits.within(
                CompletableFuture.allOf(holds.toArray(CompletableFuture<?>[]::new)),
                Limits.MIRROR_TIMEOUT_MS,
                "a volume's disk");
    }

    private CompletableFuture<?> startRbdSnapshot(Member member) {
        CompletableFuture<?> taking = CompletableFuture.runAsync(
                () -> member.ceph().orElseThrow().createSnapshot(member.snapshot.image()),
                context.registry().blocking());
        member.lock.closeFirst(() -> taking.exceptionally(_ -> null).join());
        return taking;
    }

    private void checkPause(long startNs) {
        context.job().checkCancelled();
        if (System.nanoTime() - startNs > MAX_PAUSE_NS) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE,
                    "Ceph or another gateway took too long while the volumes were paused; try again");
        }
    }
}
