package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/**
 * An all-or-nothing change to a catalog's volumes. The constructor makes a {@link VolumePlan}; the caller then calls
 * {@link #open}, {@link #prepare} and {@link #commit}. Before the commit no host sees any change, and the transaction
 * can be {@link #undo undone}. One thread runs all these steps, and holds the catalog's lock throughout.
 *
 * <p>A store can be open only once. If a new volume needs the store of a volume that is being closed, as when a file
 * moves to another export, the new volume is opened after the commit, when the old volume has finished its I/O and
 * closed the store. That is a takeover.
 */
public final class CatalogTransaction {
    private final Catalog catalog;
    private final ServiceConfig service;

    /** The volumes of the new configuration, by volume key ({@code NQN/NUMBER}). */
    private final Map<String, DesiredVolume> configured;

    /** A copy of the catalog's identity store, which replaces the original at the commit. */
    private final IdentityStore identityStore;

    private final IdentityResolver identities;
    private final TimeoutBudget timeouts;
    private final VolumeTasks tasks;
    private final VolumePlan plan;
    private final List<VolumeChange> changes;

    /** The volumes that have been opened but not committed. */
    private final Map<CatalogEntry, VolumeOpener.Opened> opened = new LinkedHashMap<>();

    /** Maps each new entry that takes over a store to the old entry that has the store open. */
    private final Map<CatalogEntry, CatalogEntry> takeovers = new LinkedHashMap<>();

    /** The values of {@link #takeovers}. */
    private final Set<CatalogEntry> takenOver = new HashSet<>();

    /**
     * For each new entry that takes over an old volume's store and also grows it, the identity record with the grown
     * size. Growing can fail, so it is done before the commit, through the old volume.
     */
    private final Map<CatalogEntry, IdentityRecord> growingTakeovers = new LinkedHashMap<>();

    CatalogTransaction(Catalog catalog, ServiceConfig service, Set<String> accepted) {
        this.catalog = catalog;
        this.service = service;
        timeouts = catalog.reloadTimeouts();
        tasks = new VolumeTasks(catalog.blocking, timeouts);
        configured = DesiredVolume.of(service, accepted);
        identityStore = catalog.copyIdentityStore();
        identities = new IdentityResolver(identityStore, configured);
        plan = new VolumePlan(catalog.entries(), configured, new VolumeTasks(catalog.blocking, catalog.openTimeouts()));
        changes = new ArrayList<>(plan.changes);
    }

    /** Returns the changes to volumes that have been found so far. {@link #open} may add more. */
    public List<VolumeChange> changes() {
        return List.copyOf(changes);
    }

    /**
     * Opens the new volumes, except those that must wait for an old volume to close their store. With {@code dryRun} it
     * creates no file.
     */
    public void open(boolean dryRun) {
        for (CatalogEntry entry : plan.toOpen) {
            DesiredVolume desired = entry.desired();
            if (desired.spec().kind() == VolumeSpec.Kind.FILE) {
                Optional<DiskInfo> existing = tasks.call(desired, () -> VolumeOpener.checkPath(desired, identities));
                checkCopy(desired, existing.map(DiskInfo::size).orElse(0L));
                CatalogEntry holder = existing.flatMap(catalog.opener::holderOf)
                        .map(plan.toClose::get)
                        .orElse(null);
                if (holder != null && !takenOver.contains(holder)) {
                    planFileTakeover(entry, holder, existing.orElseThrow());
                    continue;
                } else if (existing.isEmpty() && dryRun) {
                    continue;
                }
            } else if (entry.isRbd() && planRbdTakeover(entry)) {
                continue;
            }
            VolumeOpener.Opened result = tasks.call(
                    desired, () -> catalog.opener.open(desired, identities, false), VolumeOpener.Opened::discard);
            opened.put(entry, result);
            Optional.ofNullable(result.record()).ifPresent(identityStore::put);
        }
    }

    /**
     * Checks a new store that is configured with the UUID of the volume that it replaces, and so is meant to be a copy.
     * A store that is too small to be a copy gets a warning. If the original file has been deleted, such a store is
     * refused instead, because closing the original would then lose the data.
     */
    private void checkCopy(DesiredVolume desired, long storeSize) {
        CatalogEntry old = plan.toClose.get(desired.key());
        Volume volume = old == null ? null : old.volume();
        if (old == null
                || volume == null
                || storeSize >= volume.size()
                || desired.spec().identifiers().uuid().isEmpty()
                || !desired.spec()
                        .identifiers()
                        .uuidOr(volume.identity())
                        .equals(old.desired().spec().identifiers().uuidOr(volume.identity()))) {
            return;
        }
        if (old.hasDeletedFile()) {
            throw new TargetException(
                    ErrorCode.STORE_CHANGED,
                    "volume " + desired.name() + ": " + SafeText.quoted(desired.path()) + " has only "
                            + Sizes.format(storeSize) + " of the volume's " + Sizes.format(volume.size())
                            + ", and the deleted image is the only whole copy; "
                            + "copy the deleted image again, or remove the volume's uuid to serve a new disk");
        }
        changes.add(new VolumeChange.UuidKeptOnSmallerStore(desired.ref(), desired.path(), storeSize, volume.size()));
    }

    private void planFileTakeover(CatalogEntry entry, CatalogEntry holder, DiskInfo info) {
        DesiredVolume desired = entry.desired();
        IdentityRecord record = tasks.call(desired, () -> identities.resolve(desired, info));
        Volume old = holder.volume();
        if (record.size() > info.size() && old != null) {
            old.store()
                    .describe()
                    .ifPresent(disk -> tasks.run(desired, () -> disk.file().checkLength(record.size())));
        }
        planTakeover(entry, holder, record, info.size() / record.blockSize() * record.blockSize());
    }

    /**
     * Returns whether a volume that is being closed has the entry's RBD image open. If so, plans for the entry to take
     * the image over after the commit.
     */
    private boolean planRbdTakeover(CatalogEntry entry) {
        DesiredVolume desired = entry.desired();
        for (CatalogEntry holder : plan.toClose.values()) {
            IdentityRecord record = identityStore.atPath(desired.path()).orElse(null);
            if (record != null
                    && holder.volume() != null
                    && holder.desired().path().equals(desired.path())) {
                planTakeover(
                        entry, holder, identities.resolve(desired, record.fingerprint(), record.size()), record.size());
                return true;
            }
        }
        return false;
    }

    private void planTakeover(CatalogEntry entry, CatalogEntry holder, IdentityRecord record, long presentSize) {
        takeovers.put(entry, holder);
        takenOver.add(holder);
        identityStore.put(record.withSize(presentSize));
        if (record.size() > presentSize) {
            growingTakeovers.put(entry, record);
        }
    }

    /**
     * Grows the stores and saves the identity records. This is the last step that can fail. If it does, a store that
     * has already grown stays larger.
     */
    public void prepare() {
        opened.forEach((entry, result) -> tasks.run(entry.desired(), () -> result.growAndAccept(entry.desired())));
        plan.keptSizes.forEach((entry, size) -> {
            Volume volume = requireNonNull(entry.volume());
            if (size > volume.size()) {
                tasks.run(entry.desired(), () -> volume.extendTo(size));
                identityStore.update(volume.identity(), record -> record.withSize(size));
            }
            if (requireNonNull(configured.get(entry.desired().key())).accepted()) {
                tasks.run(entry.desired(), () -> {
                    volume.syncs().acceptLoss();
                    volume.activity().onChange();
                });
            }
        });
        growingTakeovers.forEach((entry, record) -> {
            Volume holder = requireNonNull(takeovers.get(entry)).volume();
            // An RBD image that is open read-only can be grown only after it has been reopened.
            if (holder != null && (holder.store().isWritable() || !entry.isRbd())) {
                tasks.run(entry.desired(), () -> holder.extendTo(record.size()));
                identityStore.put(record);
            }
        });
        for (CatalogEntry entry : plan.toClose.values()) {
            identityStore
                    .atPath(entry.desired().path())
                    .filter(record -> !identities.isConfigured(record))
                    .ifPresent(record -> identityStore.update(record.identity(), IdentityRecord::retire));
        }
        catalog.save(identityStore, timeouts);
    }

    /**
     * Makes the changes visible to hosts, and starts to close the old volumes. The future completes when the old
     * volumes are closed, and the new volumes that need their stores have tried to open them. Its result has a line of
     * text for each problem.
     */
    public CompletableFuture<List<String>> commit() {
        plan.entries.forEach((key, entry) -> {
            DesiredVolume desired = requireNonNull(configured.get(key));
            // A new entry keeps its --accept flag until it is online. An entry that takes over an old volume's store
            // comes online only after the commit.
            entry.reconfigure(
                    plan.toOpen.contains(entry) ? desired : desired.withoutAccept(),
                    plan.keptSizes.get(entry),
                    catalog.blocking);
        });
        opened.forEach(CatalogEntry::setOnline);
        opened.clear();
        takeovers.forEach(CatalogEntry::awaitTakeover);
        catalog.install(service, plan.entries, identityStore);

        Map<CatalogEntry, CompletableFuture<Boolean>> closing = new HashMap<>();
        plan.toClose.values().forEach(entry -> closing.put(entry, catalog.closer.close(entry)));
        takeovers.forEach((entry, holder) -> entry.openAfter(requireNonNull(closing.get(holder))));
        CompletableFuture<Void> closed =
                CompletableFuture.allOf(closing.values().toArray(CompletableFuture<?>[]::new));
        return closed.thenApplyAsync(_ -> afterClosing(closing), catalog.blocking);
    }

    /**
     * Opens the volumes that were waiting for an old volume's store. Returns a line for each closed volume that may
     * have lost writes, and for each waiting volume that is still offline.
     */
    private List<String> afterClosing(Map<CatalogEntry, CompletableFuture<Boolean>> closed) {
        List<String> problems = new ArrayList<>();
        closed.forEach((entry, safe) -> {
            if (!safe.join()) {
                problems.add("volume " + entry.desired().name() + " may have lost writes");
            }
        });
        if (!takeovers.isEmpty()) {
            catalog.reconcile();
            Set<String> names = takeovers.keySet().stream()
                    .map(entry -> entry.desired().name())
                    .collect(Collectors.toSet());
            catalog.exportTable()
                    .volumeEntries()
                    .filter(entry -> entry.volume() == null && names.contains(entry.name()))
                    .forEach(entry -> problems.add("volume " + entry.name() + " is " + entry.describe()));
        }
        return problems;
    }

    /**
     * Discards, on other threads, the volumes that were opened but not committed. If a task on a stalled disk still
     * uses a store, that store is discarded when the task ends. Returns the futures of the other discards, for the
     * caller to await.
     */
    List<CompletableFuture<?>> undo() {
        List<CompletableFuture<?>> discards = new ArrayList<>();
        opened.forEach((entry, result) -> {
            CompletableFuture<?> task = tasks.lastTask(entry.desired());
            boolean stalled = !task.isDone();
            CompletableFuture<?> discard = task.whenCompleteAsync((_, _) -> result.discard(), catalog.blocking);
            if (!stalled) {
                discards.add(discard);
            }
        });
        return discards;
    }
}
