package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.ceph.Gateways;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.ResourceBudget;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.Records;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A target's volumes. It runs on neither pollers nor conductor, since disks and the state folder may block. Its lock
 * is held for one round of opening or one revision, and never while it waits for a disk without limit.
 */
public final class Catalog {
    private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);

    /** The images that are being opened again at once. Each takes a thread. */
    private static final int RETRIES_AT_ONCE = 64;

    final VolumeOpener opener;
    final Executor blocking;
    final ProcessLimits limits;
    volatile IdentityStore identityStore;
    Map<String, CatalogEntry> slots = new LinkedHashMap<>();

    private final Consumer<ExportTable> onChange;
    private final Map<Volume, CompletableFuture<Boolean>> closing = new ConcurrentHashMap<>();
    private final AtomicInteger retries = new AtomicInteger();
    private ServiceConfig service;
    private ExportTable exportTable = new ExportTable(List.of(), Map.of(), List.of());
    private CompletableFuture<?> saving = CompletableFuture.completedFuture(null);

    /** Done once the target is stopping. */
    private final CompletableFuture<Void> stop = new CompletableFuture<>();

    /**
     * What a catalog works with.
     *
     * @param blocking has a thread for every task
     * @param saver for saving reservations
     * @param descriptors which it shares with the connections
     */
    public record Context(
            Records records,
            IdentityStore identityStore,
            List<DiskContext> diskContexts,
            Executor blocking,
            Executor saver,
            ProcessLimits limits,
            ResourceBudget descriptors) {}

    /** Opens nothing until {@link #reconcile}. {@code onChange} is told of each new lineup, in order. */
    public Catalog(ServiceConfig service, Set<String> accepted, Context means, Consumer<ExportTable> onChange) {
        this.service = service;
        this.onChange = onChange;
        identityStore = means.identityStore;
        blocking = means.blocking;
        limits = means.limits;
        opener = new VolumeOpener(
                means.diskContexts,
                new VolumeRecords(means.records, means.saver),
                new Gateways(identityStore::identityOf, blocking),
                means.descriptors);
        DesiredVolume.of(service, accepted).forEach((key, wanted) -> slots.put(key, new CatalogEntry(wanted)));
    }

    /** Throws for the first file or device that was never served and plainly cannot be. It changes nothing. */
    public static void examineNew(ServiceConfig service, Records records) {
        IdentityResolver identities =
                new IdentityResolver(IdentityStore.load(records), DesiredVolume.of(service, Set.of()));
        identities.configured().values().stream()
                .filter(wanted -> wanted.spec().path() != null
                        && identities.identityStore().atPath(wanted.path()).isEmpty())
                .forEach(wanted -> VolumeOpener.examine(wanted, identities));
    }

    public synchronized ServiceConfig service() {
        return service;
    }

    public synchronized ExportTable exportTable() {
        return exportTable;
    }

    /** Follows what has happened to the images, and tries to open what is offline. */
    public synchronized void reconcile() {
        if (stop.isDone()) {
            return;
        }
        slots.values().forEach(this::follow);
        Map<String, DesiredVolume> configured = new HashMap<>();
        slots.forEach((key, slot) -> configured.put(key, slot.wanted));
        IdentityResolver identities = new IdentityResolver(identityStore, configured);
        TimeoutBudget patience = patience(limits.openTimeoutMs());
        Map<CatalogEntry, VolumeOpener.Opened> opened = new LinkedHashMap<>();
        // Those that were served before go first, so that a second name for a store cannot take it from them.
        slots.values().stream()
                .filter(CatalogEntry::isDue)
                .sorted(Comparator.comparing(
                        slot -> identityStore.inSlot(slot.wanted.slot()).isEmpty()))
                .forEach(slot -> tryToOpen(slot, identities, patience).ifPresent(result -> opened.put(slot, result)));

        try {
            save(identityStore, patience(limits.openTimeoutMs()));
            opened.forEach(CatalogEntry::setOnline);
        } catch (FabricException e) {
            opened.forEach((slot, result) -> setOnlineIfSaved(slot, result, e));
        }
        publish();
    }

    /** A full or stalled state folder keeps only those volumes offline whose identity it does not have yet. */
    private void setOnlineIfSaved(CatalogEntry slot, VolumeOpener.Opened opened, FabricException failure) {
        IdentityRecord known = opened.known();
        if (known == null || identityStore.hasSaved(known)) {
            slot.setOnline(opened);
        } else {
            slot.predecessor = CompletableFuture.runAsync(opened.volume().store()::close, blocking);
            slot.setOffline(failure, !exportTable.exports().isEmpty());
        }
    }

    TimeoutBudget patience(long timeoutMs) {
        return new TimeoutBudget(timeoutMs, stop);
    }

    /** Saves the ledger, or a revision's copy of it. If that fails, the catalog's own is saved again later. */
    void save(IdentityStore which, TimeoutBudget patience) {
        if (!which.isUnsaved() && saving.isDone()) {
            return;
        } else if (saving.isDone()) {
            saving = CompletableFuture.runAsync(which::save, blocking);
            if (patience.await(saving)) {
                if (saving.isCompletedExceptionally()) {
                    identityStore.markUnsaved(); // the file may have been replaced before the failure
                }
                TimeoutBudget.resultOf(saving);
                return;
            }
        }
        identityStore.markUnsaved();
        throw new TargetException(ErrorCode.UNAVAILABLE, "the state folder does not answer");
    }

    /** Whether {@link #reconcile} has something to save. It takes no lock. */
    public boolean isUnsaved() {
        return identityStore.isUnsaved();
    }

    /** Whether {@link #reconcile} would take the volume offline or grow it. */
    static boolean needsTending(Volume volume) {
        return volume.isFenced() || volume.store().condition().truncated() || externalSize(volume) > volume.size();
    }

    /** The size that another program has given the volume's store, in whole blocks; 0 if volumes do not follow it. */
    private static long externalSize(Volume volume) {
        return volume.store().condition().externalSize() / volume.blockSize() * volume.blockSize();
    }

    private static boolean isOnDevice(Volume volume) {
        return volume.store().describe().filter(Store.LocalDisk::device).isPresent();
    }

    /**
     * Takes a volume offline whose file was truncated or whose Ceph client was fenced, and grows one with its image.
     */
    private void follow(CatalogEntry slot) {
        Volume volume = slot.volume;
        if (volume == null || !needsTending(volume)) {
            return;
        }
        if (volume.store().condition().truncated()) {
            recordTruncation(volume);
            slot.predecessor = release(slot);
            slot.volume = null;
            slot.setOffline(
                    isOnDevice(volume)
                            ? new TargetException(
                                    ErrorCode.UNAVAILABLE, SafeText.quoted(slot.wanted.path()) + " has shrunk or gone")
                            : IdentityResolver.truncation(slot.wanted, ""),
                    true);
        } else if (volume.isFenced()) {
            // A fenced client can write nothing more, so its successor need not wait for it to drain.
            CompletableFuture<?> _ = release(slot);
            slot.volume = null;
            slot.setOffline(
                    new TargetException(
                            ErrorCode.UNAVAILABLE,
                            volume.writeGuard().fenceCause().orElseThrow()),
                    true);
        } else {
            long size = Math.max(volume.size(), externalSize(volume));
            LOG.info("volume {} has grown to {}", slot.wanted.name(), Sizes.format(size));
            volume.setSizeAndAccess(size, volume.isReadOnly());
            identityStore.update(volume.identity(), known -> known.withSize(size));
        }
    }

    /** A device that is unplugged has no size either, but keeps its data. So it is served again once it is back. */
    private void recordTruncation(Volume volume) {
        if (volume.store().condition().truncated() && !isOnDevice(volume)) {
            synchronized (this) { // or a revision could adopt a copy of the ledger without it
                identityStore.update(volume.identity(), IdentityRecord::markTruncated);
            }
        }
    }

    private Optional<VolumeOpener.Opened> tryToOpen(
            CatalogEntry slot, IdentityResolver identities, TimeoutBudget patience) {
        DesiredVolume wanted = slot.wanted;
        // While Ceph is away each try takes seconds, for which a reload would have to wait.
        boolean aside = slot.isImage() && !slot.problem.isEmpty() && !slot.isSuccessor();
        CompletableFuture<VolumeOpener.Opened> attempt = slot.attempt;
        if (attempt == null && aside && retries.get() >= RETRIES_AT_ONCE) {
            return Optional.empty();
        } else if (attempt == null) {
            retries.incrementAndGet();
            boolean wasServed = slot.wasServed;
            attempt = CompletableFuture.supplyAsync(() -> openAndGrow(wanted, identities, wasServed), blocking)
                    .whenComplete((_, _) -> retries.decrementAndGet());
            boolean _ = aside || patience.await(attempt);
        }
        slot.attempt = attempt.isDone() ? null : attempt;
        try {
            if (slot.attempt != null && aside) {
                return Optional.empty();
            } else if (slot.attempt != null) {
                throw new TargetException(
                        ErrorCode.UNAVAILABLE, SafeText.quoted(wanted.spec().source()) + " does not answer");
            }
            VolumeOpener.Opened opened = TimeoutBudget.resultOf(attempt);
            Optional.ofNullable(opened.known()).ifPresent(identityStore::put);
            return Optional.of(opened);
        } catch (FabricException e) {
            slot.setOffline(e, !exportTable.exports().isEmpty());
            return Optional.empty();
        }
    }

    private VolumeOpener.Opened openAndGrow(DesiredVolume wanted, IdentityResolver identities, boolean wasServed) {
        VolumeOpener.Opened opened = opener.open(wanted, identities, wasServed);
        try {
            opened.finish(wanted);
            return opened;
        } catch (FabricException e) {
            opened.discard();
            throw e;
        }
    }

    /** Runs {@code work} on a plan for a new layout, with nothing else changing. What it does not commit is undone. */
    public <T> T revise(ServiceConfig next, Set<String> accepted, Function<CatalogTransaction, T> work) {
        List<CompletableFuture<?>> undoing = new ArrayList<>();
        try {
            synchronized (this) {
                if (stop.isDone()) {
                    throw new TargetException(ErrorCode.UNAVAILABLE, "the target is stopping");
                }
                CatalogTransaction transaction = new CatalogTransaction(this, next, accepted);
                try {
                    return work.apply(transaction);
                } finally {
                    undoing.addAll(transaction.undo());
                }
            }
        } finally {
            undoing.forEach(patience(limits.openTimeoutMs())::await); // without the lock, as a disk may have stalled
        }
    }

    void adopt(ServiceConfig newLayout, Map<String, CatalogEntry> newSlots, IdentityStore newLedger) {
        service = newLayout;
        slots = newSlots;
        identityStore = newLedger;
        publish();
    }

    private void publish() {
        ExportTable next = new ExportTable(
                service.exports().stream().map(this::exportEntry).toList(), service.hosts(), service.problems());
        if (!next.equals(exportTable)) {
            exportTable = next;
            onChange.accept(next);
        }
    }

    private ExportTable.ExportEntry exportEntry(Export export) {
        List<ExportTable.VolumeEntry> units = new ArrayList<>();
        export.volumes().forEach((number, spec) -> {
            CatalogEntry slot = requireNonNull(slots.get(DesiredVolume.slot(export, number)));
            Volume volume = slot.volume;
            ExportTable.VolumeAttributes attributes = volume != null
                    ? new ExportTable.VolumeAttributes(
                            volume.identity(),
                            volume.size(),
                            volume.blockSize(),
                            volume.isReadOnly(),
                            spec.identifiers())
                    : identityStore
                            .atPath(slot.wanted.path())
                            .map(known -> new ExportTable.VolumeAttributes(
                                    known.identity(),
                                    known.size(),
                                    known.blockSize(),
                                    spec.readOnly(),
                                    spec.identifiers()))
                            .orElse(null);
            units.add(new ExportTable.VolumeEntry(number, slot.wanted.name(), spec, volume, attributes, slot.problem));
        });
        return new ExportTable.ExportEntry(export, units);
    }

    /** Drains a slot's volume, syncs it and closes it. The future says whether all of its data is safe. */
    CompletableFuture<Boolean> release(CatalogEntry slot) {
        Volume volume = slot.volume;
        DesiredVolume wanted = slot.wanted;
        slot.abandonAttempt(blocking);
        if (volume == null) {
            return CompletableFuture.completedFuture(true);
        }
        CompletableFuture<Boolean> done = volume.drain().thenApplyAsync(_ -> syncAndClose(wanted, volume), blocking);
        closing.put(volume, done);
        CompletableFuture<?> _ = done.thenRun(() -> closing.remove(volume));
        return done;
    }

    private boolean syncAndClose(DesiredVolume wanted, Volume volume) {
        boolean intact = true;
        try (Store store = volume.store()) {
            store.probe();
            recordTruncation(volume);
            intact = !stop.isDone() || isIntactAtStop(wanted, store.condition());
            volume.syncs().attempt(store::sync);
        } catch (FabricException e) {
            LOG.error("volume {} has lost writes: {}", wanted.name(), e.getMessage());
        }
        return intact && !volume.syncs().hasFailed();
    }

    private static boolean isIntactAtStop(DesiredVolume wanted, Store.Condition condition) {
        if (condition.unlinked() || condition.truncated()) {
            LOG.error(
                    "volume {} has lost its data: {} was {} while it was served",
                    wanted.name(),
                    SafeText.quoted(wanted.path()),
                    condition.unlinked() ? "deleted" : "truncated");
        }
        return !condition.unlinked() && !condition.truncated();
    }

    /** Has a revision that waits for a disk give up, waits for its end, and allows no further one. */
    public void freeze() {
        stop.complete(null);
        synchronized (this) {
            slots.values().forEach(slot -> slot.abandonAttempt(blocking));
        }
    }

    /** Releases every volume, which needs the pollers to run. The future says whether all data is safe. */
    public synchronized CompletableFuture<Boolean> close() {
        freeze();
        List<CompletableFuture<Boolean>> all = new ArrayList<>(closing.values());
        slots.values().forEach(slot -> all.add(release(slot)));
        CompletableFuture<?> earlierSave = saving.exceptionally(_ -> null);
        return CompletableFuture.allOf(all.toArray(CompletableFuture<?>[]::new))
                .thenCombineAsync(earlierSave, (_, _) -> saveAtStop(all), blocking);
    }

    private boolean saveAtStop(List<CompletableFuture<Boolean>> released) {
        try {
            identityStore.save();
        } catch (FabricException e) {
            LOG.warn("{}", e.getMessage());
        }
        return released.stream().allMatch(CompletableFuture::join);
    }
}
