package io.blockwire.target.managed;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.StateRow;
import io.blockwire.target.storage.CephStorage;
import io.blockwire.target.storage.Storage;
import io.blockwire.wire.text.Sizes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One configured storage, and this target's copy of its volumes' records. All reads and writes of those records pass
 * through it, so the copy is never older than what this target has seen. Thread-safe.
 */
final class StorageState {
    private static final Logger LOG = LoggerFactory.getLogger(StorageState.class);

    /** The number of locks that order the accesses to the records. Each lock serves the keys with one hash. */
    private static final int KEY_LOCKS = 64;

    final Storage engine;

    /** Held while a volume of a storage with a limit on overcommit grows. */
    final Object growthLock = new Object();

    private final Object[] keyLocks =
            Stream.generate(Object::new).limit(KEY_LOCKS).toArray();
    private final Map<String, StoredVolume> volumes = new ConcurrentHashMap<>();

    /** The keys of the volumes and transactions that have an operation running or to be recovered. */
    private final Set<String> unsettled = ConcurrentHashMap.newKeySet();

    /** Why each record that is damaged or too new cannot be read, by key. */
    private final Map<String, String> damaged = new ConcurrentHashMap<>();

    /** Why recovery last failed, for each record that it has not settled yet. */
    private final Map<String, String> recoveryFailures = new ConcurrentHashMap<>();

    /** Why each volume that another storage's volume of the same name hides is not served, by key. */
    private final Map<String, String> hidden = new ConcurrentHashMap<>();

    private final AtomicLong provisioned = new AtomicLong();
    private volatile StorageConfig config;
    private volatile boolean loaded;
    private volatile boolean removed;
    private volatile String problem = "its records have not been read yet";

    StorageState(StorageConfig config, Storage engine) {
        this.config = config;
        this.engine = engine;
    }

    StorageConfig config() {
        return config;
    }

    void setConfig(StorageConfig next) {
        config = next;
    }

    String name() {
        return config.name();
    }

    /** Returns the engine if it is a Ceph pool, which other gateways share. */
    Optional<CephStorage> ceph() {
        return engine instanceof CephStorage ceph ? Optional.of(ceph) : Optional.empty();
    }

    /** Whether all records have been read at least once. */
    boolean isLoaded() {
        return loaded;
    }

    void onLoaded() {
        loaded = true;
    }

    /** Stops new volumes from being made here, while a reload removes the storage, or allows them again. */
    void setRemoved(boolean value) {
        removed = value;
    }

    boolean isOnline() {
        return problem.isEmpty();
    }

    void setProblem(String text) {
        problem = text;
    }

    /** Throws unless a volume can be made or changed in this storage now. */
    void checkAvailable() {
        if (removed || !problem.isEmpty()) {
            throw unavailable();
        }
        engine.checkAvailable();
    }

    TargetException unavailable() {
        return new TargetException(
                ErrorCode.UNAVAILABLE,
                "storage " + name() + " is offline: " + (removed ? "a reload is removing it" : problem));
    }

    void noteRecoveryFailure(String key, String text) {
        recoveryFailures.put(key, text);
    }

    /** Notes whether this storage has a volume under the key that is not the one that is served. */
    void noteServed(String key, @Nullable Located served) {
        StoredVolume own = cached(key);
        if (served == null
                || own == null
                || !own.volume().hasImage()
                || own.volume().identity().equals(served.volume().identity())) {
            hidden.remove(key);
            return;
        }
        String text = "its volume " + own.volume().name() + " is not served here, because another storage has a volume"
                + " of that name; other gateways may serve it under the same NQN, so delete one of the two";
        if (hidden.put(key, text) == null) {
            LOG.warn("storage {}: {}", name(), text);
        }
    }

    boolean isIncomplete() {
        return !loaded || !damaged.isEmpty();
    }

    StorageInfo info() {
        boolean online = isOnline();
        return new StorageInfo(
                config,
                online,
                online
                        ? Stream.of(damaged, recoveryFailures, hidden)
                                .flatMap(texts -> texts.values().stream())
                                .sorted()
                                .findFirst()
                                .orElse("")
                        : problem,
                online ? engine.capacity() : Storage.Capacity.UNKNOWN,
                provisioned.get());
    }

    /** Throws if the volumes' sizes, with {@code more} bytes added, exceed the limit on overcommit. */
    void checkOvercommit(long more) {
        if (config.overcommit() == 0) {
            return;
        }
        long capacity = engine.capacity().total();
        if (capacity < 0) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE, "storage " + name() + " limits overcommit, and its capacity is not known");
        } else if (provisioned.get() + more > capacity * config.overcommit()) {
            throw new TargetException(
                    ErrorCode.NO_SPACE,
                    "the volumes of storage " + name() + " would have " + Sizes.format(provisioned.get() + more)
                            + ", and its overcommit of " + config.overcommit() + " allows "
                            + Sizes.format((long) (capacity * config.overcommit())));
        }
    }

    @Nullable
    StoredVolume cached(String key) {
        return volumes.get(key);
    }

    /** Returns the grants of the volumes here by which a host has security that was set through the API. */
    List<Grant> grantsWithSecurity(String host) {
        return volumes.values().stream()
                .flatMap(stored -> stored.volume().grants().stream())
                .filter(grant -> grant.hasSecurity() && grant.host().equals(host))
                .toList();
    }

    /** Returns why a record cannot be read, or null. */
    @Nullable
    String damageOf(String key) {
        return damaged.get(key);
    }

    /** Returns the keys of all records that this target has seen and that may still exist. */
    Set<String> keys() {
        return Stream.of(volumes.keySet(), unsettled, damaged.keySet())
                .flatMap(Set::stream)
                .collect(Collectors.toSet());
    }

    /** Returns the keys of the records that recovery must look at again. */
    List<String> keysToRecover() {
        return Stream.concat(unsettled.stream(), damaged.keySet().stream())
                .distinct()
                .toList();
    }

    private Object lockOf(String key) {
        return keyLocks[Math.floorMod(key.hashCode(), KEY_LOCKS)];
    }

    /** Reads a volume's record again. A damaged record is noted, and the last good copy stays in use. It may block. */
    void refresh(String key) {
        if (Transaction.isKey(key)) {
            unsettled.add(key);
            return;
        }
        synchronized (lockOf(key)) {
            try {
                remember(key, engine.records().read(key, rows -> decode(key, rows)));
            } catch (TargetException e) {
                if (e.code() == ErrorCode.UNAVAILABLE) {
                    throw e;
                }
                damaged.put(key, String.valueOf(e.getMessage()));
            }
        }
    }

    private static Optional<StoredVolume> decode(String key, List<StateRow> rows) {
        Optional<StoredVolume> stored = StoredVolume.decode(rows);
        if (stored.isPresent()
                && !VolumeNames.keyOf(stored.get().volume().name()).equals(key)) {
            throw new IllegalArgumentException("it has another volume's name");
        }
        return stored;
    }

    /**
     * Changes a volume's record atomically and durably, and returns the new record. {@code change} gets the stored
     * record, if there is one, and may run more than once. It may block.
     */
    Optional<StoredVolume> update(String key, UnaryOperator<Optional<StoredVolume>> change) {
        synchronized (lockOf(key)) {
            try {
                Optional<StoredVolume> after = decode(key, engine.records().update(key, rows -> {
                    Optional<StoredVolume> before = decode(key, rows);
                    remember(key, before);
                    return change.apply(before).map(StoredVolume::encode).orElse(List.of());
                }));
                remember(key, after);
                return after;
            } catch (FabricException e) {
                unsettled.add(key); // the record may have changed all the same
                throw e;
            }
        }
    }

    /** Changes the record of a {@link Transaction}, as {@link RecordStore#update} does. */
    List<StateRow> updateTransaction(String key, UnaryOperator<List<StateRow>> change) {
        synchronized (lockOf(key)) {
            unsettled.add(key);
            List<StateRow> after = engine.records().update(key, change);
            if (after.isEmpty()) {
                unsettled.remove(key);
            }
            return after;
        }
    }

    private void remember(String key, Optional<StoredVolume> stored) {
        StoredVolume old = stored.isPresent() ? volumes.put(key, stored.get()) : volumes.remove(key);
        provisioned.addAndGet(
                stored.map(StoredVolume::provisionedBytes).orElse(0L) - (old == null ? 0 : old.provisionedBytes()));
        damaged.remove(key);
        if (stored.filter(each -> !each.isSettled()).isPresent()) {
            unsettled.add(key);
        } else {
            unsettled.remove(key);
            recoveryFailures.remove(key);
        }
    }
}
