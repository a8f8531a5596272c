package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The owner of a target's volumes. It opens the configured volumes, retries those that are offline, changes them in a
 * {@link CatalogTransaction}, and publishes the result as an {@link ExportTable}.
 *
 * <p>It is thread-safe, but its methods may block on disks and the state folder, so neither a poller (I/O) thread nor
 * the conductor (control-plane) thread may call them. Only {@link #latestExportTable}, {@link #isUnsaved} and {@link
 * #hasOfflineVolumes} never wait. The catalog's lock is held for one round of maintenance or for one transaction, and
 * every wait for a disk under
 * that lock has a timeout.
 */
public final class Catalog {
    private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);

    /**
     * No RBD image is retried while this many attempts to open a volume are running, because each attempt takes a
     * thread.
     */
    private static final int MAX_RUNNING_OPENS = 64;

    final VolumeOpener opener;
    final VolumeCloser closer;
    final Executor blocking;

    private final ProcessLimits limits;
    private final Consumer<ExportTable> onChange;
    private final AtomicInteger runningOpens = new AtomicInteger();

    /** Completes when the target begins to stop. */
    private final CompletableFuture<Void> stopping = new CompletableFuture<>();

    private ServiceConfig service;
    private volatile IdentityStore identityStore;

    /** The configured volumes by volume key ({@code NQN/NUMBER}), in the configuration's order. */
    private Map<String, CatalogEntry> entries = new LinkedHashMap<>();

    /** The configured volumes as {@link IdentityResolver} takes them, and the entries of those that are offline. */
    private Map<String, DesiredVolume> configured = Map.of();

    private volatile List<CatalogEntry> offline = List.of();
    private OfflinePathMonitor offlinePaths;

    private volatile ExportTable exportTable = ExportTable.EMPTY;

    private final IdentitySaver saver;

    /**
     * Creates a catalog, which opens no volume until {@link #reconcile} is called. {@code onChange} receives each new
     * export table, in order.
     */
    public Catalog(
            ServiceConfig service,
            Set<String> accepted,
            IdentityStore identityStore,
            VolumeResources resources,
            ProcessLimits limits,
            Consumer<ExportTable> onChange) {
        this.service = service;
        this.onChange = onChange;
        this.identityStore = identityStore;
        this.limits = limits;
        blocking = resources.blocking();
        saver = new IdentitySaver(blocking);
        offlinePaths = new OfflinePathMonitor(blocking);
        opener = new VolumeOpener(resources);
        closer = new VolumeCloser(blocking, stopping, this::recordTruncation);
        DesiredVolume.of(service, accepted).forEach((key, desired) -> entries.put(key, new CatalogEntry(desired)));
    }

    /**
     * Checks the files and devices that have never been served, without opening or creating any. Throws for the first
     * that cannot be served.
     */
    public static void checkNewVolumes(ServiceConfig service, StateStore records) {
        IdentityResolver identities =
                new IdentityResolver(IdentityStore.load(records), DesiredVolume.of(service, Set.of()));
        identities.configured().values().stream()
                .filter(desired -> desired.spec().path() != null
                        && identities.identityStore().atPath(desired.path()).isEmpty())
                .forEach(desired -> VolumeOpener.checkPath(desired, identities));
    }

    public synchronized ServiceConfig service() {
        return service;
    }

    /** Returns the export table, once a transaction or round of maintenance that is running has ended. */
    public synchronized ExportTable exportTable() {
        return exportTable;
    }

    /** Returns the export table that was published last. */
    public ExportTable latestExportTable() {
        return exportTable;
    }

    /**
     * Runs one round of maintenance: handles open stores that have been truncated, fenced or grown, tries to open the
     * offline volumes, saves the identity records and publishes the export table.
     */
    public synchronized void reconcile() {
        if (stopping.isDone()) {
            return;
        }
        entries.values().forEach(this::reconcileOnline);
        index();
        boolean _ = openOffline();
        publish();
    }

    /**
     * Runs a round of maintenance in which no online volume needs any: it only tries to open the offline volumes that
     * are due. It does not look at the online volumes, unless there is a new export table to publish.
     */
    public synchronized void retry() {
        if (!stopping.isDone() && openOffline()) {
            publish();
        }
    }

    /** Returns whether {@link #retry} has a volume to try. It does not take the catalog's lock. */
    public boolean hasOfflineVolumes() {
        return !offline.isEmpty();
    }

    /** Brings what is derived from {@link #entries} up to date. */
    private void index() {
        Map<String, DesiredVolume> desired = new HashMap<>();
        entries.forEach((key, entry) -> desired.put(key, entry.desired()));
        configured = desired;
        offline = entries.values().stream()
                .filter(entry -> entry.volume() == null)
                .toList();
        offlinePaths.watch(
                offline.stream().filter(CatalogEntry::hasFailedOnPath).toList());
    }

    /**
     * Tries to open the offline volumes that are due, and saves the identity records. Returns whether a volume has been
     * opened, or is offline for a new reason.
     */
    private boolean openOffline() {
        IdentityResolver identities = new IdentityResolver(identityStore, configured);
        TimeoutBudget timeouts = openTimeouts();
        offlinePaths.due(timeouts).forEach(CatalogEntry::endWaitForPath);
        Map<CatalogEntry, VolumeOpener.Opened> opened = new LinkedHashMap<>();
        // Volumes that were served before go first, so that a new volume cannot take one of their stores by opening it
        // through another path.
        List<CatalogEntry> due = offline.stream()
                .filter(CatalogEntry::beginRound)
                .sorted(Comparator.comparing(entry ->
                        identityStore.forVolumeKey(entry.desired().key()).isEmpty()))
                .toList();
        boolean changed = false;
        for (CatalogEntry entry : due) {
            String problem = entry.problem();
            tryToOpen(entry, identities, timeouts).ifPresent(result -> opened.put(entry, result));
            changed |= !entry.problem().equals(problem);
        }
        try {
            save(identityStore, openTimeouts());
            opened.forEach(CatalogEntry::setOnline);
        } catch (FabricException e) {
            opened.forEach((entry, result) -> setOnlineIfSaved(entry, result, e));
        }
        return changed || !opened.isEmpty();
    }

    /**
     * Brings a newly opened volume online after a save of the identity records has failed, unless the volume's own
     * record is among the unsaved ones. In that case its store is closed, and the volume stays offline.
     */
    private void setOnlineIfSaved(CatalogEntry entry, VolumeOpener.Opened opened, FabricException failure) {
        IdentityRecord record = opened.record();
        if (record == null || identityStore.hasSaved(record)) {
            entry.setOnline(opened);
        } else {
            entry.openAfter(CompletableFuture.runAsync(opened.volume().store()::close, blocking));
            entry.setOffline(failure, hasPublishedExports());
        }
    }

    private boolean hasPublishedExports() {
        return !exportTable.exports().isEmpty();
    }

    TimeoutBudget openTimeouts() {
        return new TimeoutBudget(limits.openTimeoutMs(), stopping);
    }

    TimeoutBudget reloadTimeouts() {
        return new TimeoutBudget(limits.reloadTimeoutMs(), stopping);
    }

    /** Saves the catalog's identity store, or a transaction's copy of it, to the state folder. */
    void save(IdentityStore toSave, TimeoutBudget timeouts) {
        saver.save(toSave, identityStore, timeouts);
    }

    /** Returns whether {@link #reconcile} has identity records to save. It does not take the catalog's lock. */
    public boolean isUnsaved() {
        return identityStore.isUnsaved();
    }

    /**
     * Returns whether {@link #reconcile} must act on an online volume: take it offline because it was fenced or
     * truncated, or grow it because another program has enlarged its store.
     */
    static boolean needsReconcile(Volume volume) {
        return volume.isFenced() || volume.store().condition().truncated() || externalSize(volume) > volume.size();
    }

    /**
     * Returns the size in bytes that another program has given the volume's store, rounded down to whole blocks.
     * Returns 0 for the kinds of store whose volume does not grow when the store is resized externally.
     */
    private static long externalSize(Volume volume) {
        return volume.store().condition().externalSize() / volume.blockSize() * volume.blockSize();
    }

    private static boolean isOnDevice(Volume volume) {
        return volume.store().describe().filter(Store.LocalDisk::device).isPresent();
    }

    /**
     * Takes a volume offline if its store was truncated or its Ceph client was fenced (blocklisted), and grows a volume
     * whose RBD image has grown.
     */
    private void reconcileOnline(CatalogEntry entry) {
        Volume volume = entry.volume();
        if (volume == null || !needsReconcile(volume)) {
            return;
        }
        DesiredVolume desired = entry.desired();
        if (volume.store().condition().truncated()) {
            recordTruncation(volume);
            entry.openAfter(closer.close(entry));
            entry.setOffline(
                    isOnDevice(volume)
                            ? new TargetException(
                                    ErrorCode.UNAVAILABLE,
                                    SafeText.quoted(desired.path()) + " has shrunk or has been removed")
                            : IdentityResolver.truncatedFailure(desired, ""),
                    true);
        } else if (volume.isFenced()) {
            // A fenced (blocklisted) Ceph client can write nothing more, so the image can be reopened before the old
            // volume has drained.
            CompletableFuture<?> _ = closer.close(entry);
            entry.setOffline(
                    new TargetException(
                            ErrorCode.UNAVAILABLE,
                            volume.writeGuard().fenceCause().orElseThrow()),
                    true);
        } else {
            long size = Math.max(volume.size(), externalSize(volume));
            LOG.info("volume {} has grown to {}", desired.name(), Sizes.format(size));
            volume.setSizeAndAccess(size, volume.isReadOnly());
            identityStore.update(volume.identity(), record -> record.withSize(size));
        }
    }

    /**
     * If the volume's file has been truncated, marks that in its identity record. The mark keeps the volume offline
     * until the operator names the volume with {@code --accept}. Devices are not marked: an unplugged device also looks
     * truncated, but keeps its data and is served on its return.
     */
    private void recordTruncation(Volume volume) {
        if (volume.store().condition().truncated() && !isOnDevice(volume)) {
            synchronized (this) { // otherwise a transaction could install a copy of the records without the mark
                identityStore.update(volume.identity(), IdentityRecord::markTruncated);
            }
        }
    }

    /** Starts an attempt to open a volume, or checks on a running attempt. Returns the volume if it is now open. */
    private Optional<VolumeOpener.Opened> tryToOpen(
            CatalogEntry entry, IdentityResolver identities, TimeoutBudget timeouts) {
        DesiredVolume desired = entry.desired();
        // A failed RBD image is retried in the background. While Ceph is unreachable each attempt takes seconds, and
        // waiting that long under the catalog's lock would delay reloads.
        boolean inBackground = entry.isRbdRetry();
        CompletableFuture<VolumeOpener.Opened> attempt = entry.pendingOpen();
        if (attempt == null && inBackground && runningOpens.get() >= MAX_RUNNING_OPENS) {
            return Optional.empty();
        } else if (attempt == null) {
            runningOpens.incrementAndGet();
            boolean wasServed = entry.wasServed();
            attempt = CompletableFuture.supplyAsync(() -> openAndGrow(desired, identities, wasServed), blocking)
                    .whenComplete((_, _) -> runningOpens.decrementAndGet());
            boolean _ = inBackground || timeouts.await(attempt);
        }
        boolean running = entry.keepIfRunning(attempt);
        try {
            if (running && inBackground) {
                return Optional.empty();
            } else if (running) {
                throw VolumeTasks.timeout(desired);
            }
            VolumeOpener.Opened opened = TimeoutBudget.resultOf(attempt);
            Optional.ofNullable(opened.record()).ifPresent(identityStore::put);
            return Optional.of(opened);
        } catch (FabricException e) {
            entry.setOffline(e, hasPublishedExports());
            return Optional.empty();
        }
    }

    private VolumeOpener.Opened openAndGrow(DesiredVolume desired, IdentityResolver identities, boolean wasServed) {
        VolumeOpener.Opened opened = opener.open(desired, identities, wasServed);
        try {
            opened.growAndAccept(desired);
            return opened;
        } catch (FabricException e) {
            opened.discard();
            throw e;
        }
    }

    /**
     * Plans the change to a new configuration, and runs {@code work} on that transaction under the catalog's lock. The
     * transaction is undone unless {@code work} commits it.
     */
    public <T> T inTransaction(ServiceConfig next, Set<String> accepted, Function<CatalogTransaction, T> work) {
        List<CompletableFuture<?>> discards = new ArrayList<>();
        try {
            synchronized (this) {
                if (stopping.isDone()) {
                    throw new TargetException(ErrorCode.UNAVAILABLE, "the target is stopping");
                }
                CatalogTransaction transaction = new CatalogTransaction(this, next, accepted);
                try {
                    return work.apply(transaction);
                } finally {
                    discards.addAll(transaction.undo());
                }
            }
        } finally {
            discards.forEach(openTimeouts()::await); // outside the lock, because a disk may have stalled
        }
    }

    /** Returns the entries by volume key ({@code NQN/NUMBER}). The caller must hold the catalog's lock. */
    Map<String, CatalogEntry> entries() {
        return Collections.unmodifiableMap(entries);
    }

    IdentityStore copyIdentityStore() {
        return identityStore.copy();
    }

    /** Replaces the catalog's state with that of a committing transaction, and publishes the export table. */
    void install(ServiceConfig newService, Map<String, CatalogEntry> newEntries, IdentityStore newIdentityStore) {
        service = newService;
        entries = newEntries;
        identityStore = newIdentityStore;
        offlinePaths = new OfflinePathMonitor(blocking); // the new settings may let any offline volume be opened
        publish();
    }

    private void publish() {
        index();
        ExportTable next = new ExportTable(
                service.exports().stream().map(this::exportEntry).toList(),
                service.hosts(),
                service.problems(),
                service.management().hostsInDoubt().keySet());
        if (!next.equals(exportTable)) {
            exportTable = next;
            onChange.accept(next);
        }
    }

    private ExportTable.ExportEntry exportEntry(Export export) {
        List<ExportTable.VolumeEntry> volumes = new ArrayList<>();
        export.volumes().forEach((number, spec) -> {
            CatalogEntry entry = requireNonNull(entries.get(DesiredVolume.key(export, number)));
            Volume volume = entry.volume();
            ExportTable.VolumeAttributes attributes = volume != null
                    ? new ExportTable.VolumeAttributes(
                            volume.identity(),
                            volume.size(),
                            volume.blockSize(),
                            volume.isReadOnly(),
                            spec.identifiers())
                    : identityStore
                            .atPath(entry.desired().path())
                            .map(record -> new ExportTable.VolumeAttributes(
                                    record.identity(),
                                    record.size(),
                                    record.blockSize(),
                                    spec.readOnly(),
                                    spec.identifiers()))
                            .orElse(null);
            volumes.add(new ExportTable.VolumeEntry(
                    number, entry.desired().name(), spec, volume, attributes, entry.problem()));
        });
        return new ExportTable.ExportEntry(export, volumes);
    }

    /**
     * Refuses further transactions and rounds of maintenance. If one is running, its waits for disks are cut
     * short, and this method waits for it to end.
     */
    public void beginStop() {
        stopping.complete(null);
        synchronized (this) {
            entries.values().forEach(entry -> entry.abandonPendingOpen(blocking));
        }
    }

    /**
     * Closes every volume and saves the identity records. The pollers must still be running, to drain the volumes. The
     * future's result is whether all data is safe.
     */
    public synchronized CompletableFuture<Boolean> close() {
        beginStop();
        List<CompletableFuture<Boolean>> closing = new ArrayList<>(closer.inProgress());
        entries.values().forEach(entry -> closing.add(closer.close(entry)));

        return CompletableFuture.allOf(closing.toArray(CompletableFuture<?>[]::new))
                .thenCombineAsync(saver.whenIdle(), (_, _) -> saveAtStop(closing), blocking);
    }

    private boolean saveAtStop(List<CompletableFuture<Boolean>> closed) {
        try {
            identityStore.save();
        } catch (FabricException e) {
            LOG.warn("{}", e.getMessage());
        }
        return closed.stream().allMatch(CompletableFuture::join);
    }
}
