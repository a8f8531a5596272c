package io.blockwire.target.managed;

import io.blockwire.target.state.StateRow;
import io.blockwire.target.storage.ImageRef;
import io.blockwire.wire.text.EnumNames;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A volume's record as it is stored, with the state of the operation that is running on it. Immutable.
 *
 * @param leftovers the images that may exist and that the volume does not need. They are removed when the lock is
 *     released
 * @param lock null while no operation is running
 * @param pending the change that a {@link Transaction} has prepared, or null
 */
record StoredVolume(
        VolumeRecord volume,
        Set<ImageRef> leftovers,
        @Nullable Lock lock,
        @Nullable Pending pending) {
    /** Begins the kind of each row of the prepared record. */
    private static final String NEXT = "next-";

    /**
     * The job that has the sole right to change the volume's images.
     *
     * @param client the target that runs the job: see {@link RecordStore#client}
     */
    record Lock(JobKind operation, String client, UUID id) {}

    /**
     * A change that takes effect if its transaction commits.
     *
     * @param coordinator the {@link RecordStore#id} of the storage that has the transaction's record
     */
    record Pending(String coordinator, UUID transaction, VolumeRecord next) {}

    StoredVolume {
        leftovers = Set.copyOf(leftovers);
    }

    static Optional<StoredVolume> decode(List<StateRow> rows) {
        if (rows.isEmpty()) {
            return Optional.empty();
        }
        List<StateRow> next = rows.stream()
                .filter(row -> row.kind().startsWith(NEXT))
                .map(row -> new StateRow(row.kind().substring(NEXT.length()), row.fields()))
                .toList();
        return Optional.of(new StoredVolume(
                VolumeRecord.decode(rows),
                StateRow.all("leftover", rows)
                        .map(row -> new ImageRef(row.text("image"), row.text("snapshot")))
                        .collect(Collectors.toSet()),
                StateRow.all("lock", rows)
                        .findFirst()
                        .map(row -> new Lock(
                                EnumNames.parse(JobKind.class, row.text("operation")),
                                row.text("client"),
                                UUID.fromString(row.text("id"))))
                        .orElse(null),
                StateRow.all("pending", rows)
                        .findFirst()
                        .map(row -> new Pending(
                                row.text("coordinator"),
                                UUID.fromString(row.text("transaction")),
                                VolumeRecord.decode(next)))
                        .orElse(null)));
    }

    /** Returns the rows to store, which are none if nothing is left of the volume. */
    List<StateRow> encode() {
        if (!volume.exists() && isSettled()) {
            return List.of();
        }
        List<StateRow> rows = volume.encode();
        leftoversInOrder()
                .forEach(each -> rows.add(StateRow.of("leftover", "image", each.image(), "snapshot", each.snapshot())));
        if (lock != null) {
            rows.add(StateRow.of(
                    "lock", "operation", EnumNames.name(lock.operation), "client", lock.client, "id", lock.id));
        }
        if (pending != null) {
            rows.add(StateRow.of("pending", "coordinator", pending.coordinator, "transaction", pending.transaction));
            pending.next.encode().forEach(row -> rows.add(new StateRow(NEXT + row.kind(), row.fields())));
        }
        return rows;
    }

    /** Returns the leftovers in the order of their removal: RBD snapshots before the images that they belong to. */
    List<ImageRef> leftoversInOrder() {
        return leftovers.stream()
                .sorted(Comparator.comparing((ImageRef each) -> !each.isRbdSnapshot())
                        .thenComparing(ImageRef::toString))
                .toList();
    }

    /** Returns whether no operation is running, or has left anything to finish. */
    boolean isSettled() {
        return leftovers.isEmpty() && lock == null && pending == null;
    }

    boolean isLockedFor(JobKind operation) {
        return lock != null && lock.operation == operation;
    }

    /** Returns whether the volume has an image, or will have one if its transaction commits. */
    boolean mayHaveImage() {
        return volume.hasImage() || (pending != null && pending.next.hasImage());
    }

    /**
     * Returns whether this storage has the volume or its snapshots, or the volume is being created or moved here.
     */
    boolean ownsName() {
        return volume.exists() || mayHaveImage() || (lock != null && volume.size() > 0);
    }

    /** Returns the bytes that count towards the storage's limit on overcommit. */
    long provisionedBytes() {
        return ownsName() ? volume.size() : 0;
    }

    /** Replaces the record. The images that only the old record needed become leftovers. */
    StoredVolume with(VolumeRecord next) {
        Set<ImageRef> unused = new HashSet<>(leftovers);
        unused.addAll(volume.imagesInUse());
        unused.removeAll(next.imagesInUse());
        return new StoredVolume(next, unused, lock, null);
    }

    StoredVolume withLeftovers(Set<ImageRef> next) {
        return new StoredVolume(volume, next, lock, pending);
    }

    StoredVolume withLock(@Nullable Lock next) {
        return new StoredVolume(volume, leftovers, next, pending);
    }

    StoredVolume withPending(@Nullable Pending next) {
        return new StoredVolume(volume, leftovers, lock, next);
    }
}
