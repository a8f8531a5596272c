package io.blockwire.target.managed;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.VolumeResources;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.copy.Waits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.storage.FolderStorage;
import io.blockwire.target.storage.Storage;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The managed volumes of a target: it runs the operations on them, and applies the configuration's storages.
 * Thread-safe. Neither a poller (I/O) thread nor the conductor (control-plane) thread may call a method that blocks.
 */
public final class VolumeManager {
    private static final Logger LOG = LoggerFactory.getLogger(VolumeManager.class);

    /** How long a stop waits for the jobs to undo their work, whose storage may have stalled. */
    private static final long STOP_WAIT_MS = 10_000;

    private final VolumeRegistry registry;
    private final VolumeDirectory directory;
    private final SnapshotReader snapshots;
    private final Jobs jobs;
    private final Semaphore copyPermits = new Semaphore(Limits.COPY_JOBS);
    private final Function<StorageConfig, Storage> engines;
    private final StateStore state;
    private final Map<String, StorageMonitor> monitors = new LinkedHashMap<>();
    private final Map<String, StorageInfo> published = new ConcurrentHashMap<>();

    /** The storages that have records in the state folder, and are not configured. */
    private volatile List<StorageInfo> unconfigured = List.of();

    private volatile CompletableFuture<?> attending = CompletableFuture.completedFuture(null);

    /**
     * What a manager uses of its target.
     *
     * @param server this server's UUID
     * @param configured returns the exports of the configuration, and does not block
     */
    public record Context(
            VolumeResources resources,
            StateStore state,
            UUID server,
            Supplier<ExportTable> configured,
            ExportPublisher publisher,
            Trace trace) {}

    /** Creates a manager, which has no storage until {@link #start}. */
    public VolumeManager(ServiceConfig service, Context context) {
        state = context.state;
        registry = new VolumeRegistry(service, context.resources, context.publisher, context.trace);
        directory = new VolumeDirectory(registry, context.configured);
        snapshots = new SnapshotReader(registry, directory);
        jobs = new Jobs(context.resources.blocking(), registry, this::run);
        engines = config -> Storage.of(config, context.state, context.resources, context.server);
    }

    /** Opens the storages and their volumes. It waits for them for a limited time, and they are then opened later. */
    public void start() {
        configure(registry.service());
        unconfigured.forEach(storage -> LOG.warn(
                "storage {} is offline: {}", SafeText.printable(storage.config().name()), storage.problem()));
    }

    private List<StorageInfo> findUnconfigured(ServiceConfig service) {
        return FolderStorage.namesIn(state).stream()
                .filter(name -> service.management()
                        .storage(name)
                        .filter(storage -> storage.folder() != null)
                        .isEmpty())
                .map(name -> new StorageInfo(
                        new StorageConfig(name, Path.of(""), null, 0),
                        false,
                        "the state folder has its volumes, but no folder is configured under that name; add"
                                + " its [storage.NAME] table",
                        Storage.Capacity.UNKNOWN,
                        0))
                .toList();
    }

    public VolumeDirectory directory() {
        return directory;
    }

    public SnapshotReader snapshots() {
        return snapshots;
    }

    /** Starts a job for a request, or returns the caller's job that is running the same request. It does not block. */
    public Job submit(ApiToken caller, VolumeRequest request) {
        if (caller.readOnly()) {
            throw new TargetException(ErrorCode.NOT_PERMITTED, "this token is read-only");
        }
        return jobs.submit(request, caller);
    }

    /** Returns the running and recent jobs that a caller may see. */
    public List<Job> jobs(ApiToken caller) {
        return jobs.visibleTo(caller);
    }

    private Job.Result run(Job job) {
        JobContext context = new JobContext(job, registry, directory, copyPermits);
        return switch (job.request()) {
            case VolumeRequest.Create request -> new CreateOperation(context, request).run();
            case VolumeRequest.Resize request -> new ImageOperations(context).resize(request);
            case VolumeRequest.Limit request -> new AccessOperations(context).limit(request);
            case VolumeRequest.Allow request -> new AccessOperations(context).allow(request);
            case VolumeRequest.Deny request -> new AccessOperations(context).deny(request);
            case VolumeRequest.Move request -> new MoveOperation(context, request).run();
            case VolumeRequest.Delete request -> new ImageOperations(context).delete(request);
            case VolumeRequest.Snapshot request -> new SnapshotOperation(context, request).run();
            case VolumeRequest.DeleteSnapshot request -> new ImageOperations(context).deleteSnapshot(request);
            case VolumeRequest.Rollback request -> new ImageOperations(context).rollback(request);
        };
    }

    /**
     * Runs a reload of the configured exports, and applies the new storages and hosts if it succeeds. It first throws
     * if the new configuration takes a managed volume's name, or a storage that has volumes. It may block.
     */
    public synchronized <T> T reload(ServiceConfig next, boolean dryRun, Supplier<T> reloadExports) {
        ServiceConfig old = registry.service();
        List<StorageState> leaving = registry.storages().stream()
                .filter(storage -> !stays(storage.config(), next))
                .toList();
        try {
            // The names and storages are reserved before they are checked, so that a job either sees that or is seen.
            registry.names().setConfigured(old, dryRun ? old : next);
            leaving.forEach(storage -> storage.setRemoved(!dryRun));
            registry.names().checkRoomFor(next);
            leaving.forEach(VolumeManager::checkEmpty);
            T result = reloadExports.get();
            if (!dryRun) {
                configure(next);
            }
            return result;
        } finally {
            registry.storages().forEach(storage -> storage.setRemoved(false));
            registry.names().setConfigured(registry.service(), registry.service());
        }
    }

    /** Returns whether a configuration has the storage with the same source. Its Ceph user or keyring may differ. */
    private static boolean stays(StorageConfig storage, ServiceConfig next) {
        return next.management()
                .storage(storage.name())
                .filter(other -> other.location().equals(storage.location()))
                .isPresent();
    }

    private static void checkEmpty(StorageState storage) {
        if (!storage.keys().isEmpty()) {
            throw new TargetException(
                    ErrorCode.IN_USE,
                    "storage " + storage.name()
                            + " has volumes or snapshots, so a reload cannot remove it or change its source;"
                            + " move or delete them first");
        }
    }

    private synchronized void configure(ServiceConfig next) {
        boolean hostsChanged = !next.hosts().equals(registry.service().hosts())
                || !next.management()
                        .hostTables()
                        .equals(registry.service().management().hostTables());
        for (StorageMonitor monitor : List.copyOf(monitors.values())) {
            if (!stays(monitor.storage.config(), next)) {
                monitors.remove(monitor.storage.name());
                published.remove(monitor.storage.name());
                registry.trackUntilDone(
                        monitor.stop().thenRunAsync(monitor.storage.engine::close, registry.blocking()));
            }
        }
        List<StorageMonitor> added = new ArrayList<>();
        for (StorageConfig config : next.management().storages()) {
            monitors.computeIfAbsent(config.name(), _ -> {
                        StorageState storage = new StorageState(config, engines.apply(config));
                        published.put(config.name(), storage.info());
                        added.add(new StorageMonitor(storage, registry, () -> publishStorage(storage)));
                        return added.getLast();
                    })
                    .storage
                    .setConfig(config);
        }
        registry.configure(
                next, monitors.values().stream().map(monitor -> monitor.storage).toList());
        unconfigured = findUnconfigured(next);
        publishStorages();
        added.forEach(StorageMonitor::start);
        Stream<CompletableFuture<?>> serving = !hostsChanged
                ? Stream.empty()
                : Stream.of(CompletableFuture.runAsync(
                        () -> registry.served().keySet().forEach(registry::serve), registry.blocking()));
        boolean _ = Waits.isDoneWithin(
                CompletableFuture.allOf(Stream.concat(added.stream().map(monitor -> monitor.firstAttempt), serving)
                        .toArray(CompletableFuture<?>[]::new)),
                Limits.OPEN_TIMEOUT_MS);
    }

    /** Reports a storage's state, on its own thread, because asking for its capacity may block. */
    private void publishStorage(StorageState storage) {
        StorageInfo info = storage.info();
        if (registry.storages().contains(storage)) {
            published.put(storage.name(), info);
            publishStorages();
        }
    }

    private void publishStorages() {
        synchronized (published) {
            List<StorageState> storages = registry.storages();
            registry.publisher()
                    .publishStorages(
                            Stream.concat(
                                            storages.stream()
                                                    .flatMap(storage ->
                                                            Stream.ofNullable(published.get(storage.name()))),
                                            unconfigured.stream())
                                    .toList(),
                            storages.stream().anyMatch(StorageState::isIncomplete));
        }
    }

    /** Returns those of the names, each {@code NAME/1}, that are managed volumes. */
    public Set<String> managedAmong(Set<String> names) {
        return names.stream()
                .filter(name -> name.endsWith("/1")
                        && Optional.ofNullable(
                                        registry.served().get(VolumeNames.keyOf(name.substring(0, name.length() - 2))))
                                .map(ServedVolume::info)
                                .filter(info -> info.entry().name().equals(name))
                                .isPresent())
                .collect(Collectors.toSet());
    }

    /**
     * Serves a managed volume, named {@code NAME/1}, although it may have lost writes. If its image was truncated, the
     * image is grown again and becomes a new disk. It may block.
     */
    public void accept(String name) {
        Located found = directory.requireManaged(ApiToken.OWNER, name.substring(0, name.length() - 2));
        VolumeRecord record = found.volume();
        if (record.isTruncated() && found.storage().engine instanceof FolderStorage folder) {
            folder.extend(record.image(), record.size());
            found.storage()
                    .update(
                            found.key(),
                            stored -> stored.map(each -> each.volume().equals(record) && each.isSettled()
                                    ? each.with(record.withNewIdentity())
                                    : each));
            folder.forget(record.identity());
        }
        Optional.ofNullable(registry.serve(found.key()).open()).ifPresent(open -> {
            open.volume().syncs().acceptLoss();
            open.volume().activity().onChange();
        });
    }

    /** Takes the volumes offline that have been truncated or fenced, in the background. It does not block. */
    public void attendToVolumes() {
        if (attending.isDone()) {
            attending = CompletableFuture.runAsync(
                    () -> registry.served().forEach((key, volume) -> {
                        if (volume.needsAttention()) {
                            registry.serve(key);
                        }
                    }),
                    registry.blocking());
        }
    }

    /** Refuses further jobs, and cancels the running ones. It does not block. */
    public CompletableFuture<?> beginStop() {
        return jobs.stop();
    }

    /** Closes all volumes and storages. The pollers must still be running. The result is whether all data is safe. */
    public synchronized CompletableFuture<Boolean> close() {
        if (monitors.isEmpty()) {
            return CompletableFuture.completedFuture(true);
        }
        List<StorageMonitor> all = List.copyOf(monitors.values());
        List<CompletableFuture<?>> ended =
                all.stream().<CompletableFuture<?>>map(StorageMonitor::stop).toList();
        return CompletableFuture.supplyAsync(
                () -> {
                    boolean _ = Waits.isDoneWithin(beginStop(), STOP_WAIT_MS);
                    boolean safe = registry.closeAll(STOP_WAIT_MS);
                    for (int i = 0;
                            i < all.size();
                            i++) { // a storage that does not answer loses nothing by staying open
                        Waits.isDoneWithin(
                                ended.get(i).thenRunAsync(all.get(i).storage.engine::close, registry.blocking()),
                                Limits.OPEN_TIMEOUT_MS);
                    }
                    return safe;
                },
                registry.blocking());
    }
}
