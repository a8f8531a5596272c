package io.blockwire.target.catalog;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.Limits;
import io.blockwire.target.state.StateRow;
import io.blockwire.target.state.StateStore;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * The server's own UUID, and an {@link IdentityRecord} for every store that it has served. Both are saved in the file
 * {@code volumes} of the state folder. Thread-safe.
 */
public final class IdentityStore {
    private static final String FILE_NAME = "volumes";

    private final StateStore records;
    private final UUID server;

    /** All identity records by volume UUID, the least recently changed first. */
    private final Map<UUID, IdentityRecord> entries = new LinkedHashMap<>();

    private final Map<String, IdentityRecord> byVolumeKey = new HashMap<>();

    /** The identity records by path, without those that are {@linkplain IdentityRecord#retired retired}. */
    private final Map<String, IdentityRecord> byPath = new HashMap<>();

    private final Map<String, Set<IdentityRecord>> byFingerprint = new HashMap<>();
    private boolean unsaved;

    /** The identity records as they were last read from or written to the state folder. */
    private Set<IdentityRecord> saved;

    private IdentityStore(StateStore records, UUID server, Collection<IdentityRecord> initial) {
        this.records = records;
        this.server = server;
        initial.forEach(this::store);
        unsaved = false;
        saved = Set.copyOf(initial);
    }

    /** Reads the saved identity records. If there are none, it creates and saves a new server UUID. */
    public static IdentityStore load(StateStore records) {
        return records.read(
                        FILE_NAME,
                        rows -> new IdentityStore(
                                records,
                                UUID.fromString(StateRow.first("server", rows).text("identity")),
                                rows.stream()
                                        .skip(1)
                                        .map(IdentityRecord::decode)
                                        .toList()))
                .orElseGet(() -> {
                    IdentityStore fresh = new IdentityStore(records, UUID.randomUUID(), List.of());
                    fresh.unsaved = true;
                    fresh.save();
                    return fresh;
                });
    }

    /** Derives a UUID from the server's UUID and a name. The result is the same after a restart. */
    public UUID identityOf(String name) {
        return UUID.nameUUIDFromBytes((server + "/" + name).getBytes(StandardCharsets.UTF_8));
    }

    synchronized IdentityStore copy() {
        IdentityStore copy = new IdentityStore(records, server, entries.values());
        copy.unsaved = unsaved;
        copy.saved = saved;
        return copy;
    }

    synchronized Optional<IdentityRecord> forVolumeKey(String volumeKey) {
        return Optional.ofNullable(byVolumeKey.get(volumeKey));
    }

    synchronized Optional<IdentityRecord> atPath(String path) {
        return Optional.ofNullable(byPath.get(path));
    }

    synchronized List<IdentityRecord> withFingerprint(String fingerprint) {
        return List.copyOf(byFingerprint.getOrDefault(fingerprint, Set.of()));
    }

    /**
     * Adds or replaces an identity record. Any other record with the same volume key loses that key. Any other record
     * with the same path is deleted if its fingerprint is the same too, and is otherwise retired.
     */
    synchronized void put(IdentityRecord record) {
        Predicate<IdentityRecord> another = other -> !other.identity().equals(record.identity());
        for (IdentityRecord sameStore : withFingerprint(record.fingerprint())) {
            if (another.test(sameStore) && sameStore.path().equals(record.path())) {
                remove(sameStore);
            }
        }
        forVolumeKey(record.volumeKey()).filter(another).ifPresent(other -> store(other.withoutVolumeKey()));
        atPath(record.path()).filter(another).ifPresent(other -> store(other.retire()));
        store(record);
    }

    synchronized void update(UUID identity, UnaryOperator<IdentityRecord> change) {
        Optional.ofNullable(entries.get(identity)).map(change).ifPresent(this::store);
    }

    private void store(IdentityRecord record) {
        IdentityRecord old = entries.get(record.identity());
        // The null check spares a first start the linking of the record's equals method.
        if (old != null && record.equals(old)) {
            return;
        } else if (old != null) {
            remove(old);
        }
        unsaved = true;
        entries.put(record.identity(), record);
        byVolumeKey.put(record.volumeKey(), record);
        if (!record.retired()) {
            byPath.put(record.path(), record);
        }
        byFingerprint
                .computeIfAbsent(record.fingerprint(), _ -> new LinkedHashSet<>())
                .add(record);
    }

    private void remove(IdentityRecord record) {
        entries.remove(record.identity());
        byVolumeKey.remove(record.volumeKey(), record);
        byPath.remove(record.path(), record);
        byFingerprint.computeIfPresent(
                record.fingerprint(), (_, others) -> others.remove(record) && others.isEmpty() ? null : others);
    }

    synchronized boolean isUnsaved() {
        return unsaved;
    }

    /** Returns whether the state folder has exactly this identity record. */
    synchronized boolean hasSaved(IdentityRecord record) {
        return saved.contains(record);
    }

    /** Forces the next {@link #save} to write, because the file may hold a failed transaction's records. */
    synchronized void markUnsaved() {
        unsaved = true;
    }

    /**
     * Writes the identity records if they have changed. Only one thread at a time may call it. The write may block, so
     * no lock is held during it.
     */
    void save() {
        if (!isUnsaved()) {
            return;
        }
        List<IdentityRecord> all = beginSave();
        try {
            records.write(
                    FILE_NAME,
                    Stream.concat(
                                    Stream.of(StateRow.of("server", "identity", server)),
                                    all.stream().map(IdentityRecord::encode))
                            .toList());
        } catch (FabricException e) {
            markUnsaved();
            throw e;
        }
        synchronized (this) {
            saved = Set.copyOf(all);
        }
    }

    /** Deletes all but the newest {@link Limits#VOLUMES} retired identity records, and returns the records to write. */
    private synchronized List<IdentityRecord> beginSave() {
        List<IdentityRecord> retired =
                entries.values().stream().filter(IdentityRecord::retired).toList();
        retired.subList(0, Math.max(0, retired.size() - Limits.VOLUMES)).forEach(this::remove);
        unsaved = false;
        return List.copyOf(entries.values());
    }
}
