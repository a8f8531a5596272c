package io.blockwire.target.catalog;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.Limits;
import io.blockwire.target.state.Records;
import io.blockwire.target.state.Row;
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

/** The server's identity, and every store that it has served. Any thread may use it. */
public final class IdentityStore {
    private static final String NAME = "volumes";

    private final Records records;
    private final UUID server;

    /** The least recently changed first. */
    private final Map<UUID, IdentityRecord> entries = new LinkedHashMap<>();

    private final Map<String, IdentityRecord> bySlot = new HashMap<>();

    /** Without the retired ones. */
    private final Map<String, IdentityRecord> byPath = new HashMap<>();

    private final Map<String, Set<IdentityRecord>> byFingerprint = new HashMap<>();
    private boolean unsaved;

    /** The entries as they were last read or written. */
    private Set<IdentityRecord> saved;

    private IdentityStore(Records records, UUID server, Collection<IdentityRecord> known) {
        this.records = records;
        this.server = server;
        known.forEach(this::store);
        unsaved = false;
        saved = Set.copyOf(known);
    }

    /** Reads it, or starts one if there is none. */
    public static IdentityStore load(Records records) {
        return records.read(
                        NAME,
                        rows -> new IdentityStore(
                                records,
                                UUID.fromString(Row.first("server", rows).text("identity")),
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

    /** A lasting identity for one thing of this server. */
    public UUID identityOf(String name) {
        return UUID.nameUUIDFromBytes((server + "/" + name).getBytes(StandardCharsets.UTF_8));
    }

    synchronized IdentityStore copy() {
        IdentityStore copy = new IdentityStore(records, server, entries.values());
        copy.unsaved = unsaved;
        copy.saved = saved;
        return copy;
    }

    synchronized Optional<IdentityRecord> inSlot(String slot) {
        return Optional.ofNullable(bySlot.get(slot));
    }

    synchronized Optional<IdentityRecord> atPath(String path) {
        return Optional.ofNullable(byPath.get(path));
    }

    synchronized List<IdentityRecord> withFingerprint(String fingerprint) {
        return List.copyOf(byFingerprint.getOrDefault(fingerprint, Set.of()));
    }

    /** Whatever had its slot or its path gives them up. */
    synchronized void put(IdentityRecord known) {
        Predicate<IdentityRecord> another = other -> !other.identity().equals(known.identity());
        for (IdentityRecord twin : withFingerprint(known.fingerprint())) {
            if (another.test(twin) && twin.path().equals(known.path())) {
                forget(twin);
            }
        }
        inSlot(known.slot()).filter(another).ifPresent(other -> store(other.displaced()));
        atPath(known.path()).filter(another).ifPresent(other -> store(other.retire()));
        store(known);
    }

    synchronized void update(UUID identity, UnaryOperator<IdentityRecord> change) {
        Optional.ofNullable(entries.get(identity)).map(change).ifPresent(this::store);
    }

    private void store(IdentityRecord known) {
        IdentityRecord old = entries.get(known.identity());
        if (known.equals(old)) {
            return;
        } else if (old != null) {
            forget(old);
        }
        unsaved = true;
        entries.put(known.identity(), known);
        bySlot.put(known.slot(), known);
        if (!known.retired()) {
            byPath.put(known.path(), known);
        }
        byFingerprint
                .computeIfAbsent(known.fingerprint(), _ -> new LinkedHashSet<>())
                .add(known);
    }

    private void forget(IdentityRecord known) {
        entries.remove(known.identity());
        bySlot.remove(known.slot(), known);
        byPath.remove(known.path(), known);
        byFingerprint.computeIfPresent(
                known.fingerprint(), (_, twins) -> twins.remove(known) && twins.isEmpty() ? null : twins);
    }

    synchronized boolean isUnsaved() {
        return unsaved;
    }

    /** Whether the state folder has this entry. */
    synchronized boolean hasSaved(IdentityRecord known) {
        return saved.contains(known);
    }

    /** The state folder may have another ledger's entries. */
    synchronized void markUnsaved() {
        unsaved = true;
    }

    /** Writes it, if it has changed. One thread at a time may call it. It holds no lock meanwhile, as it may block. */
    void save() {
        if (!isUnsaved()) {
            return;
        }
        List<IdentityRecord> all = beginSave();
        try {
            records.write(
                    NAME,
                    Stream.concat(
                                    Stream.of(Row.of("server", "identity", server)),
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

    /** It forgets the oldest retired stores beyond as many as can be served. */
    private synchronized List<IdentityRecord> beginSave() {
        List<IdentityRecord> retired =
                entries.values().stream().filter(IdentityRecord::retired).toList();
        retired.subList(0, Math.max(0, retired.size() - Limits.VOLUMES)).forEach(this::forget);
        unsaved = false;
        return List.copyOf(entries.values());
    }
}
