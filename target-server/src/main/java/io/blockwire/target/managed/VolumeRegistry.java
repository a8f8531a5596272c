package io.blockwire.target.managed;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.target.catalog.VolumeResources;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.copy.Waits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.storage.CephStorage;
import io.blockwire.target.storage.FolderStorage;
import io.blockwire.target.storage.RecordStore;
import io.blockwire.target.store.Store;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.SafeText;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The storages of a target and the managed volumes that it serves, with what their jobs share. It decides which volume
 * has a name. Thread-safe. Only the methods that say so may block.
 */
final class VolumeRegistry {
    private static final Logger LOG = LoggerFactory.getLogger(VolumeRegistry.class);

    /** The interval at which a job looks whether the other gateways have applied its change. */
    private static final long PEER_POLL_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private final VolumeResources resources;
    private final ExportPublisher publisher;
    private final Trace trace;
    private final ExportNames names = new ExportNames();
    private final ConcurrentNavigableMap<String, ServedVolume> served = new ConcurrentSkipListMap<>();
    private final Set<String> offline = ConcurrentHashMap.newKeySet();

    /** The ids of the locks that this process's jobs hold or are taking. */
    private final Set<UUID> runningLocks = ConcurrentHashMap.newKeySet();

    /** The closing of volumes and the releasing of locks, which a stop waits for. */
    private final Map<Object, CompletableFuture<?>> background = new ConcurrentHashMap<>();

    private volatile List<StorageState> storages = List.of();
    private volatile ServiceConfig service;
    private volatile boolean stopping;
    private volatile boolean hasLostWrites;

    VolumeRegistry(ServiceConfig service, VolumeResources resources, ExportPublisher publisher, Trace trace) {
        this.trace = trace;
        this.service = service;
        this.resources = resources;
        this.publisher = publisher;
        names.setConfigured(service, service);
    }

    VolumeResources resources() {
        return resources;
    }

    Executor blocking() {
        return resources.blocking();
    }

    ExportPublisher publisher() {
        return publisher;
    }

    /** Adds a change of a volume to the log and the trace. */
    void report(String volume, String text) {
        LOG.info("{}", SafeText.printable(text));
        trace.add(new Trace.Event(
                Instant.now(),
                Trace.Kind.VOLUME,
                "",
                volume.split("/", -1)[0],
                VolumeNames.isConfigured(volume) ? volume : volume + "/1",
                text));
    }

    ExportNames names() {
        return names;
    }

    ServiceConfig service() {
        return service;
    }

    List<StorageState> storages() {
        return storages;
    }

    void configure(ServiceConfig nextService, List<StorageState> nextStorages) {
        service = nextService;
        storages = List.copyOf(nextStorages);
    }

    /** Returns the storage whose records have that {@link RecordStore#id}, if it can be reached now. */
    Optional<StorageState> storageWithId(String id) {
        return storages.stream()
                .filter(storage -> {
                    try {
                        return storage.engine.records().id().equals(id);
                    } catch (TargetException e) {
                        return false; // Ceph does not answer
                    }
                })
                .findFirst();
    }

    /** Returns the records that the storages have under a key. */
    Stream<Located> recordsOf(String key) {
        return storages.stream()
                .flatMap(storage -> Stream.ofNullable(storage.cached(key)).map(stored -> new Located(storage, stored)));
    }

    /**
     * Returns whether another folder storage has the volume, whose reservations are then still in the state folder. A
     * recovery may run before that storage's record has been read, so for it any such record counts.
     */
    boolean hasElsewhere(StorageState storage, String key, UUID identity, JobKind operation) {
        if (operation == JobKind.RECOVER) {
            return storage.engine instanceof FolderStorage folder && folder.isInAnotherFolder(key);
        }
        return storage.ceph().isEmpty()
                && recordsOf(key)
                        .anyMatch(other -> other.storage().ceph().isEmpty()
                                && other.stored().mayHaveImage()
                                && other.volume().identity().equals(identity));
    }

    StoredVolume.Lock newLock(StorageState storage, JobKind operation) {
        StoredVolume.Lock lock =
                new StoredVolume.Lock(operation, storage.engine.records().client(), UUID.randomUUID());
        runningLocks.add(lock.id());
        return lock;
    }

    void endLock(StoredVolume.Lock lock) {
        runningLocks.remove(lock.id());
    }

    boolean isRunningHere(StoredVolume.@Nullable Lock lock) {
        return lock != null && runningLocks.contains(lock.id());
    }

    /**
     * Returns whether a lock's job may still be running, here or on a gateway that has not been fenced. It may block.
     */
    boolean isRunning(StorageState storage, String client, UUID lock) {
        RecordStore records = storage.engine.records();
        return runningLocks.contains(lock)
                || (!client.equals(records.client()) && records.activeClients().contains(client));
    }

    /** Brings a volume in line with its record, and returns what serves it. It may block on that volume's storage. */
    ServedVolume serve(String key) {
        while (true) { // a volume is retired only once, and is then no longer in the map
            ServedVolume volume = served.computeIfAbsent(key, _ -> new ServedVolume(this, key));
            if (volume.serve()) {
                return volume;
            }
        }
    }

    void serveLater(String key) {
        if (!stopping) {
            trackUntilDone(CompletableFuture.runAsync(() -> serve(key), blocking()));
        }
    }

    /** Returns the served volumes in the order of their keys. */
    NavigableMap<String, ServedVolume> served() {
        return Collections.unmodifiableNavigableMap(served);
    }

    String admit(String key) {
        return names.admit(key);
    }

    void withdraw(String key) {
        names.withdraw(key);
        offline.remove(key);
    }

    boolean retire(String key, ServedVolume volume) {
        return served.remove(key, volume);
    }

    void setOffline(String key, boolean isOffline) {
        boolean _ = isOffline ? offline.add(key) : offline.remove(key);
    }

    List<String> offlineKeys() {
        return List.copyOf(offline);
    }

    /** Waits until no gateway has an image open that the volume's record no longer needs. It blocks. */
    void awaitClosed(StorageState storage, String key) {
        Waits.resultOf(serve(key).whenPublished());
        awaitOtherGateways(storage, key, this::checkNotStopping);
    }

    /**
     * Waits until each other gateway of a Ceph storage has applied a volume's present record, or has been fenced.
     * {@code check} runs meanwhile, and may throw to end the wait.
     */
    void awaitOtherGateways(StorageState storage, String key, Runnable check) {
        storage.ceph().map(CephStorage::records).ifPresent(records -> {
            long version = records.version();
            try (Resource _ = records.waitForPeers()) {
                while (!records.isAppliedByOthers(key, version)) {
                    check.run();
                    LockSupport.parkNanos(PEER_POLL_NS);
                }
            }
        });
    }

    private void checkNotStopping() {
        if (stopping) {
            throw new TargetException(ErrorCode.UNAVAILABLE, "the target is stopping");
        }
    }

    /** Syncs and closes the store of a volume that has drained. It may block. */
    void syncAndClose(String key, Volume volume) {
        try (Store store = volume.store()) {
            store.probe();
            boolean isLost = store.condition().unlinked() || store.condition().truncated();
            volume.syncs().runSync(store::sync);
            if (stopping && isLost) {
                throw new FabricException("its image was deleted or truncated while it was served");
            }
        } catch (FabricException e) {
            LOG.error("volume {} has lost writes: {}", key, e.getMessage());
            hasLostWrites = true;
        }
        if (stopping && volume.syncs().hasFailed()) {
            hasLostWrites = true;
        }
    }

    void trackUntilDone(CompletableFuture<?> work) {
        Object token = new Object();
        background.put(token, work);
        CompletableFuture<?> _ = work.whenComplete((_, failure) -> {
            background.remove(token);
            if (failure != null) {
                LOG.error("work on a managed volume has failed with an internal error", failure);
            }
        });
    }

    boolean isStopping() {
        return stopping;
    }

    /**
     * Closes all volumes, and returns whether their data is safe. It blocks until they are closed, and then for at most
     * {@code waitMs} until other work in the background has ended. Recovery finishes that work at the next start.
     */
    boolean closeAll(long waitMs) {
        hasLostWrites = false;
        stopping = true;
        served.keySet().stream().map(this::serve).toList().forEach(volume -> Waits.resultOf(volume.whenPublished()));
        boolean _ = Waits.isDoneWithin(
                CompletableFuture.allOf(background.values().toArray(CompletableFuture<?>[]::new)), waitMs);
        return !hasLostWrites;
    }
}
