package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A change of the volumes, all or nothing: planned when it is made, then {@link #open opened}, then {@link #commit
 * committed}. Until the commit no host sees any of it, and it can be {@link #undo undone}.
 */
public final class CatalogTransaction {
    private final Catalog catalog;
    private final ServiceConfig service;
    private final Map<String, DesiredVolume> configured;
    private final IdentityStore identityStore;
    private final TimeoutBudget measuring;
    private final TimeoutBudget patience;
    private final List<Change> changes = new ArrayList<>();
    private final Map<String, CatalogEntry> slots = new LinkedHashMap<>();
    private final Set<CatalogEntry> arriving = new LinkedHashSet<>();
    private final Map<String, CatalogEntry> leaving = new LinkedHashMap<>();

    /** The size that each volume that stays online will have. */
    private final Map<CatalogEntry, Long> sizes = new LinkedHashMap<>();

    private final Map<CatalogEntry, VolumeOpener.Opened> opened = new LinkedHashMap<>();

    /** Those whose store a leaving volume still has, and which are opened when that has drained. */
    private final Map<CatalogEntry, CatalogEntry> successors = new LinkedHashMap<>();

    /** The size that each successor will have. Its store is grown before the commit, through the volume that has it. */
    private final Map<CatalogEntry, IdentityRecord> inherited = new LinkedHashMap<>();

    /** The last task that was started for each slot, which may still be running. */
    private final Map<String, CompletableFuture<?>> tasks = new HashMap<>();

    /**
     * What happens to one volume.
     *
     * @param nqn of its export
     * @param destructive whether a host that uses it loses it, or the right to write to it
     */
    public record Change(String nqn, String text, boolean destructive) {}

    /** A store that is open, and whether its path has come to name another, or none. */
    private record Measure(DiskInfo info, boolean replaced, boolean unlinked) {
        static Measure of(DiskFile file, VolumeSpec spec) {
            DiskInfo info = file.info();
            if (!info.isDevice() && spec.size() > info.size()) {
                file.checkLength(spec.size());
            }
            return new Measure(
                    info,
                    DiskInfo.of(requireNonNull(spec.path()))
                            .filter(there -> there.key().equals(info.key()))
                            .isEmpty(),
                    file.state().unlinked());
        }
    }

    CatalogTransaction(Catalog catalog, ServiceConfig service, Set<String> accepted) {
        this.catalog = catalog;
        this.service = service;
        measuring = catalog.patience(catalog.limits.openTimeoutMs());
        patience = catalog.patience(catalog.limits.reloadTimeoutMs());
        configured = DesiredVolume.of(service, accepted);
        identityStore = catalog.identityStore.copy();
        catalog.slots.forEach((key, slot) -> {
            if (!configured.containsKey(key)) {
                leaving.put(key, slot);
                note(slot.wanted, "remove volume %s (" + escaped(slot.wanted) + ")", true);
            }
        });
        configured.values().forEach(this::plan);
        leaving.values().stream()
                .filter(CatalogTransaction::hasDeletedImage)
                .forEach(slot ->
                        note(slot.wanted, "let go of the deleted image of volume %s, whose data is then lost", false));
    }

    private static boolean hasDeletedImage(CatalogEntry slot) {
        return slot.volume != null && slot.volume.store().condition().unlinked();
    }

    private void plan(DesiredVolume wanted) {
        CatalogEntry old = catalog.slots.get(wanted.slot());
        boolean sameSource = old != null
                && old.wanted.spec().kind() == wanted.spec().kind()
                && old.wanted.path().equals(wanted.path());
        if (old != null
                && sameSource
                && (old.volume == null ? !wanted.accepted() : planToKeep(old, old.volume, wanted))) {
            slots.put(wanted.slot(), old);
            if (old.volume == null && !wanted.spec().equals(old.wanted.spec())) {
                note(wanted, "change the settings of volume %s, which is offline", false);
            }
            return;
        }
        if (old == null) {
            note(wanted, "add volume %s (" + escaped(wanted) + ")", false);
        } else if (!sameSource) {
            note(wanted, "repoint volume %s from " + escaped(old.wanted) + " to " + escaped(wanted), true);
        } else if (old.volume == null) {
            note(wanted, "accept what is at " + escaped(wanted) + " as volume %s", false);
        }
        if (old != null) {
            leaving.put(wanted.slot(), old);
        }
        CatalogEntry slot = new CatalogEntry(wanted);
        slots.put(wanted.slot(), slot);
        arriving.add(slot);
    }

    /** False if the volume must be opened anew. */
    private boolean planToKeep(CatalogEntry slot, Volume volume, DesiredVolume wanted) {
        VolumeSpec spec = wanted.spec();
        Measure measure = measure(slot, volume, wanted);
        DiskInfo info = measure == null ? null : measure.info;
        if (measure != null && measure.replaced) {
            note(wanted, replacement(wanted, measure.unlinked), wanted.accepted());
            if (wanted.accepted()) {
                return false;
            }
        }
        boolean keeps = spec.readOnly() || volume.store().isWritable();
        if (!spec.equals(slot.wanted.spec())
                && spec.blockSizeOn(info == null ? 0 : info.sectorSize()) != volume.blockSize()) {
            note(wanted, "change the block size of volume %s", true);
            return false;
        }
        if (!spec.identifiers().equals(slot.wanted.spec().identifiers())) {
            note(wanted, "change the identifiers of volume %s", true);
            return false;
        }
        if (!Objects.equals(spec.image(), slot.wanted.spec().image())) {
            note(wanted, "use the new [ceph] settings for volume %s when it is next opened", false);
        }
        if (spec.size() != 0 && spec.size() < slot.wanted.spec().size()) {
            throw new InputException("volume " + wanted.name() + " has " + Sizes.format(volume.size())
                    + ", and a volume never shrinks; put its size back");
        }
        if (spec.readOnly() != volume.isReadOnly()) {
            note(
                    wanted,
                    "make volume %s "
                            + (spec.readOnly() ? "read-only" : keeps ? "writable" : "writable, by opening it anew"),
                    spec.readOnly() || !keeps);
        }
        long size = Math.max(
                volume.size(),
                info != null
                        ? IdentityResolver.sizeOn(spec, info, volume.blockSize())
                        : slot.isImage()
                                ? IdentityResolver.sizeOn(spec, volume.size(), false, volume.blockSize())
                                : spec.size());
        if (size > volume.size()) {
            note(wanted, "grow volume %s from " + Sizes.format(volume.size()) + " to " + Sizes.format(size), false);
        }
        if (wanted.accepted() && volume.syncs().hasFailed()) {
            note(wanted, "accept the loss of writes on volume %s", false);
        }
        if (keeps) {
            sizes.put(slot, size);
        }
        return keeps;
    }

    private static String replacement(DesiredVolume wanted, boolean unlinked) {
        if (wanted.accepted()) {
            return "accept what is now at " + escaped(wanted) + " as volume %s";
        }
        return "leave volume %1$s on a store that is no longer at " + escaped(wanted)
                + (unlinked ? "; it has been deleted, so save it as `blockwire status` says before " : "; ")
                + "--accept %1$s serves what is there";
    }

    /** Null for a store in memory, and for a disk that is in trouble but that this revision does not touch. */
    private @Nullable Measure measure(CatalogEntry slot, Volume volume, DesiredVolume wanted) {
        try {
            return volume.store()
                    .describe()
                    .map(disk -> call(measuring, wanted, () -> Measure.of(disk.file(), wanted.spec()), _ -> {}))
                    .orElse(null);
        } catch (FabricException e) {
            if (wanted.spec().equals(slot.wanted.spec())) {
                return null;
            }
            throw e;
        }
    }

    private void note(DesiredVolume wanted, String format, boolean destructive) {
        String nqn = wanted.slot().substring(0, wanted.slot().lastIndexOf('/'));
        changes.add(new Change(nqn, String.format(format, wanted.name()), destructive));
    }

    private static String escaped(DesiredVolume wanted) {
        return wanted.spec().source().replace("%", "%%");
    }

    /** Runs blocking work for a bounded time. {@code undo} gets a result that comes too late. */
    private <T> T call(TimeoutBudget waiting, DesiredVolume wanted, Supplier<T> work, Consumer<T> undo) {
        CompletableFuture<T> result = CompletableFuture.supplyAsync(work, catalog.blocking);
        tasks.put(wanted.slot(), result);
        try {
            if (!waiting.await(result)) {
                CompletableFuture<?> _ = result.thenAcceptAsync(undo, catalog.blocking);
                throw new TargetException(
                        ErrorCode.UNAVAILABLE, SafeText.quoted(wanted.spec().source()) + " does not answer");
            }
            return TimeoutBudget.resultOf(result);
        } catch (FabricException e) {
            throw new TargetException(TargetException.of(e).code(), "volume " + wanted.name() + ": " + e.getMessage());
        }
    }

    public List<Change> changes() {
        return changes;
    }

    /** Opens the new volumes. With {@code dryRun} it creates no file. */
    public void open(boolean dryRun) {
        IdentityResolver identities = new IdentityResolver(identityStore, configured);
        for (CatalogEntry slot : arriving) {
            DesiredVolume wanted = slot.wanted;
            if (wanted.spec().kind() == VolumeSpec.Kind.FILE) {
                Optional<DiskInfo> seen =
                        call(patience, wanted, () -> VolumeOpener.examine(wanted, identities), _ -> {});
                checkCopy(wanted, seen.map(DiskInfo::size).orElse(0L));
                CatalogEntry holder =
                        seen.flatMap(catalog.opener::holderOf).map(leaving::get).orElse(null);
                if (holder != null && !successors.containsValue(holder)) {
                    succeedToFile(slot, holder, seen.orElseThrow(), identities);
                    continue;
                } else if (seen.isEmpty() && dryRun) {
                    continue;
                }
            } else if (slot.isImage() && succeedsToImage(slot)) {
                continue;
            }
            VolumeOpener.Opened result = call(
                    patience,
                    wanted,
                    () -> catalog.opener.open(wanted, identities, false),
                    VolumeOpener.Opened::discard);
            opened.put(slot, result);
            Optional.ofNullable(result.known()).ifPresent(identityStore::put);
        }
    }

    /**
     * A store that is given the UUID of a leaving volume is meant to be a copy of that. If it is too short to be one
     * and the original has been deleted, going on would lose the data.
     */
    private void checkCopy(DesiredVolume wanted, long length) {
        CatalogEntry old = leaving.get(wanted.slot());
        Volume volume = old == null ? null : old.volume;
        if (old == null
                || volume == null
                || length >= volume.size()
                || wanted.spec().identifiers().uuid().isEmpty()
                || !wanted.spec()
                        .identifiers()
                        .uuidOr(volume.identity())
                        .equals(old.wanted.spec().identifiers().uuidOr(volume.identity()))) {
            return;
        }
        String fault = SafeText.quoted(wanted.path()) + " has " + Sizes.format(length) + " of its "
                + Sizes.format(volume.size());
        if (hasDeletedImage(old)) {
            throw new TargetException(
                    ErrorCode.STORE_CHANGED,
                    "volume " + wanted.name() + ": " + fault + ", and its deleted image is the only whole copy; "
                            + "save that again, or take its uuid away to serve a new disk");
        }
        note(wanted, "keep the UUID of volume %s, though " + fault.replace("%", "%%"), false);
    }

    private void succeedToFile(CatalogEntry slot, CatalogEntry holder, DiskInfo seen, IdentityResolver identities) {
        IdentityRecord known = call(patience, slot.wanted, () -> identities.judge(slot.wanted, seen), _ -> {});
        if (known.size() > seen.size() && holder.volume != null) {
            holder.volume
                    .store()
                    .describe()
                    .ifPresent(disk -> run(slot, () -> disk.file().checkLength(known.size())));
        }
        succeed(slot, holder, known, seen.size() / known.blockSize() * known.blockSize());
    }

    private void succeed(CatalogEntry slot, CatalogEntry holder, IdentityRecord known, long sizeNow) {
        successors.put(slot, holder);
        identityStore.put(known.withSize(sizeNow));
        if (known.size() > sizeNow) {
            inherited.put(slot, known);
        }
    }

    private boolean succeedsToImage(CatalogEntry slot) {
        DesiredVolume wanted = slot.wanted;
        for (CatalogEntry holder : leaving.values()) {
            IdentityRecord known = identityStore.atPath(wanted.path()).orElse(null);
            if (known != null && holder.volume != null && holder.wanted.path().equals(wanted.path())) {
                IdentityResolver identities = new IdentityResolver(identityStore, configured);
                succeed(slot, holder, identities.judge(wanted, known.fingerprint(), known.size()), known.size());
                return true;
            }
        }
        return false;
    }

    /** The last step that can fail: it grows files, and saves the state. A file that has grown stays so. */
    public void prepare() {
        opened.forEach((slot, result) -> run(slot, () -> result.finish(slot.wanted)));
        sizes.forEach((slot, size) -> {
            Volume volume = requireNonNull(slot.volume);
            boolean accepted =
                    requireNonNull(configured.get(slot.wanted.slot())).accepted();
            if (size > volume.size()) {
                run(slot, () -> volume.extendTo(size));
                identityStore.update(volume.identity(), known -> known.withSize(size));
            }
            if (accepted) {
                run(slot, volume.syncs()::forgive);
            }
        });
        inherited.forEach((slot, known) -> {
            Volume holder = requireNonNull(successors.get(slot)).volume;
            // A read-only RBD image can be grown only once it has been opened anew.
            if (holder != null && (holder.store().isWritable() || !slot.isImage())) {
                run(slot, () -> holder.extendTo(known.size()));
                identityStore.put(known);
            }
        });
        for (CatalogEntry slot : leaving.values()) {
            identityStore
                    .atPath(slot.wanted.path())
                    .filter(this::isUnwanted)
                    .ifPresent(known -> identityStore.update(known.identity(), IdentityRecord::retire));
        }
        catalog.save(identityStore, patience);
    }

    private void run(CatalogEntry slot, Runnable work) {
        call(
                patience,
                slot.wanted,
                () -> {
                    work.run();
                    return true;
                },
                _ -> {});
    }

    private boolean isUnwanted(IdentityRecord known) {
        DesiredVolume owner = configured.get(known.slot());
        return owner == null || !owner.path().equals(known.path());
    }

    /**
     * Shows it to the hosts. The future completes when what was removed has drained and its successors are open, with
     * what went wrong in that.
     */
    public CompletableFuture<List<String>> commit() {
        slots.forEach((key, slot) -> {
            DesiredVolume wanted = requireNonNull(configured.get(key));
            Long size = sizes.get(slot);
            if (slot.volume != null && size != null) {
                slot.volume.setSizeAndAccess(size, wanted.spec().readOnly());

            } else if (!wanted.spec().equals(slot.wanted.spec())) {
                slot.abandonAttempt(catalog.blocking);
            }
            slot.wanted = arriving.contains(slot) ? wanted : wanted.settled();
        });
        opened.forEach(CatalogEntry::setOnline);
        opened.clear();
        successors.forEach(
                (slot, holder) -> slot.problem = "it waits for volume " + holder.wanted.name() + " to drain");
        catalog.adopt(service, slots, identityStore);

        Map<CatalogEntry, CompletableFuture<Boolean>> released = new HashMap<>();
        leaving.values().forEach(slot -> released.put(slot, catalog.release(slot)));
        successors.forEach((slot, holder) -> {
            slot.predecessor = requireNonNull(released.get(holder));
            slot.wasServed = true;
        });
        CompletableFuture<Void> drained =
                CompletableFuture.allOf(released.values().toArray(CompletableFuture<?>[]::new));
        return drained.thenApplyAsync(_ -> settle(released), catalog.blocking);
    }

    private List<String> settle(Map<CatalogEntry, CompletableFuture<Boolean>> released) {
        List<String> troubles = new ArrayList<>();
        released.forEach((slot, safe) -> {
            if (!safe.join()) {
                troubles.add("volume " + slot.wanted.name() + " may have lost writes");
            }
        });
        if (!successors.isEmpty()) {
            catalog.reconcile();
            Set<String> names =
                    successors.keySet().stream().map(slot -> slot.wanted.name()).collect(Collectors.toSet());
            catalog.exportTable()
                    .volumeEntries()
                    .filter(volumeEntry -> volumeEntry.volume() == null && names.contains(volumeEntry.name()))
                    .forEach(volumeEntry ->
                            troubles.add("volume " + volumeEntry.name() + " is " + volumeEntry.describe()));
        }
        return troubles;
    }

    /**
     * Discards what was opened and not committed, on other threads. A store that a task still has, because its disk has
     * stalled, is discarded when that task has ended. Returns the other discards, which are worth waiting for.
     */
    List<CompletableFuture<?>> undo() {
        List<CompletableFuture<?>> prompt = new ArrayList<>();
        opened.forEach((slot, result) -> {
            CompletableFuture<?> task = requireNonNull(tasks.get(slot.wanted.slot()));
            boolean stalled = !task.isDone();
            CompletableFuture<?> discard = task.whenCompleteAsync((_, _) -> result.discard(), catalog.blocking);
            if (!stalled) {
                prompt.add(discard);
            }
        });
        return prompt;
    }
}
