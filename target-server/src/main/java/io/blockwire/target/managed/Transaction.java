package io.blockwire.target.managed;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.StateRow;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A change of several volumes' records, or of one volume's records in two storages, that takes effect everywhere or
 * nowhere. It is a two-phase commit. Each record first gets its next state beside its present one. Then one write to
 * the transaction's own record, in the coordinating storage, decides. Each {@link RecordLock} applies the decision when
 * it is released, or recovery does so after a crash. One job's thread owns it.
 *
 * <p>A transaction whose record does not exist has been aborted. So its record is written before any volume's, and is
 * removed after all of them have the decision.
 */
final class Transaction {
    /** Begins the key of a transaction's record. No volume's key begins so. */
    private static final String KEY_PREFIX = "+transaction.";

    private final StorageState coordinator;
    private final UUID id = UUID.randomUUID();

    /** Begins a transaction on the locked records. One of them must be in the coordinating storage. */
    Transaction(StorageState coordinator, List<RecordLock> participants) {
        this.coordinator = coordinator;
        RecordLock owner = participants.stream()
                .filter(lock -> lock.storage().equals(coordinator))
                .findFirst()
                .orElseThrow();
        List<StateRow> rows = new ArrayList<>();
        rows.add(StateRow.of(
                "transaction",
                "committed",
                false,
                "client",
                owner.lock().client(),
                "lock",
                owner.lock().id()));
        participants.forEach(lock -> rows.add(StateRow.of(
                "participant", "storage", lock.storage().engine.records().id(), "key", lock.key())));
        coordinator.updateTransaction(KEY_PREFIX + id, _ -> rows);
    }

    static boolean isKey(String key) {
        return key.startsWith(KEY_PREFIX);
    }

    String key() {
        return KEY_PREFIX + id;
    }

    /** Stores a record's next state, and returns it. Until the decision is applied, the record cannot be changed. */
    VolumeRecord prepare(RecordLock lock, UnaryOperator<VolumeRecord> change) {
        String coordinatorId = coordinator.engine.records().id();
        return requireNonNull(lock.update(stored -> stored.withPending(
                                new StoredVolume.Pending(coordinatorId, id, change.apply(stored.volume()))))
                        .pending())
                .next();
    }

    /** Commits. If this throws, only {@link #decide} can tell whether the transaction has committed. */
    void commit() {
        coordinator.updateTransaction(key(), rows -> {
            if (rows.isEmpty()) {
                throw new TargetException(ErrorCode.UNAVAILABLE, "another gateway has undone the operation");
            }
            return Stream.concat(
                            Stream.of(rows.getFirst().with("committed", true)),
                            rows.stream().skip(1))
                    .toList();
        });
    }

    /** Returns whether this transaction has committed. If it has not, it is aborted durably. */
    boolean decide() {
        return decide(coordinator, key());
    }

    private static boolean decide(StorageState coordinator, String key) {
        return !coordinator
                .updateTransaction(
                        key, rows -> !rows.isEmpty() && rows.getFirst().flag("committed") ? rows : List.of())
                .isEmpty();
    }

    /** Returns whether a prepared change has committed. If it has not, it is aborted durably. */
    static boolean decide(StoredVolume.Pending pending, VolumeRegistry registry) {
        StorageState coordinator = registry.storageWithId(pending.coordinator())
                .orElseThrow(() -> new TargetException(
                        ErrorCode.UNAVAILABLE,
                        "an interrupted move or snapshot of the volume can be finished only through"
                                + " the storage that it began in, which this target cannot reach"));
        return decide(coordinator, KEY_PREFIX + pending.transaction());
    }

    /** Removes this transaction's record, once its locks are released. If that fails, recovery removes it later. */
    void removeIfFinished(VolumeRegistry registry) {
        try {
            removeIfFinished(coordinator, key(), registry);
        } catch (FabricException e) {
            // The record stays among the storage's unsettled ones.
        }
    }

    /** Removes a transaction's record if its job has ended, and no volume's record still needs the decision. */
    static void removeIfFinished(StorageState coordinator, String key, VolumeRegistry registry) {
        List<StateRow> rows = coordinator.updateTransaction(key, UnaryOperator.identity());
        if (!rows.isEmpty()
                && !registry.isRunning(
                        coordinator,
                        rows.getFirst().text("client"),
                        UUID.fromString(rows.getFirst().text("lock")))
                && decide(coordinator, key)
                && StateRow.all("participant", rows).allMatch(row -> hasDecision(row, key, registry))) {
            coordinator.updateTransaction(key, _ -> List.of());
        }
    }

    /** Returns whether a participant's record has the decision durably. An update that changes nothing ensures that. */
    private static boolean hasDecision(StateRow participant, String key, VolumeRegistry registry) {
        return registry.storageWithId(participant.text("storage"))
                .filter(storage -> storage.update(participant.text("key"), UnaryOperator.identity())
                        .map(StoredVolume::pending)
                        .filter(pending -> key.equals(KEY_PREFIX + pending.transaction()))
                        .isEmpty())
                .isPresent();
    }
}
