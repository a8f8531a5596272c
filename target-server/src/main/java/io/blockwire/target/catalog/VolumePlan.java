package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The comparison of the catalog's volumes with those of a new configuration: which to keep, which to open and which to
 * close. A volume that must be reopened has two entries: an old entry to close, and a new entry to open. Planning
 * inspects the open files and devices, but changes nothing. The thread that runs the transaction owns the plan.
 */
final class VolumePlan {
    /** The catalog's entries after the commit, by volume key ({@code NQN/NUMBER}). */
    final Map<String, CatalogEntry> entries = new LinkedHashMap<>();

    /** The new entries, whose volumes must be opened. */
    final Set<CatalogEntry> toOpen = new LinkedHashSet<>();

    /** The present entries whose volumes must be closed, by volume key ({@code NQN/NUMBER}). */
    final Map<String, CatalogEntry> toClose = new LinkedHashMap<>();

    /** The size in bytes, after the commit, of each volume that stays online. */
    final Map<CatalogEntry, Long> keptSizes = new LinkedHashMap<>();

    final List<VolumeChange> changes = new ArrayList<>();

    private final VolumeTasks tasks;

    /**
     * The present state of an open file or device.
     *
     * @param notAtPath whether the configured path leads to another file or device, or to none
     * @param deleted whether the open file has been deleted
     */
    private record DiskState(DiskInfo info, boolean notAtPath, boolean deleted) {
        /**
         * Returns the present state of an open file or device. Throws if a file cannot grow to the configured size. It
         * may block.
         */
        static DiskState of(DiskFile file, VolumeSpec spec) {
            DiskInfo info = file.info();
            if (!info.isDevice() && spec.size() > info.size()) {
                file.checkLength(spec.size());
            }
            return new DiskState(
                    info,
                    DiskInfo.of(requireNonNull(spec.path()))
                            .filter(atPath -> atPath.key().equals(info.key()))
                            .isEmpty(),
                    file.state().unlinked());
        }
    }

    /** Makes the plan. The keys of both maps are volume keys ({@code NQN/NUMBER}). */
    VolumePlan(Map<String, CatalogEntry> present, Map<String, DesiredVolume> configured, VolumeTasks tasks) {
        this.tasks = tasks;
        present.forEach((key, entry) -> {
            if (!configured.containsKey(key)) {
                toClose.put(key, entry);
                changes.add(new VolumeChange.Removed(
                        entry.desired().ref(), entry.desired().spec()));
            }
        });
        configured.forEach((key, desired) -> plan(present.get(key), desired));
        toClose.values().stream()
                .filter(CatalogEntry::hasDeletedFile)
                .forEach(entry -> changes.add(
                        new VolumeChange.DeletedFileClosed(entry.desired().ref())));
    }

    private void plan(@Nullable CatalogEntry old, DesiredVolume desired) {
        if (old == null) {
            changes.add(new VolumeChange.Added(desired.ref(), desired.spec()));
        } else if (planToKeep(old, desired)) {
            entries.put(desired.key(), old);
            return;
        } else {
            toClose.put(desired.key(), old);
        }
        CatalogEntry entry = new CatalogEntry(desired);
        entries.put(desired.key(), entry);
        toOpen.add(entry);
    }

    /** Adds an existing volume's changes to the plan. Returns false if a new entry must replace the volume's entry. */
    private boolean planToKeep(CatalogEntry entry, DesiredVolume desired) {
        VolumeSpec before = entry.desired().spec();
        Volume volume = entry.volume();
        if (before.kind() != desired.spec().kind() || !entry.desired().path().equals(desired.path())) {
            changes.add(new VolumeChange.SourceChanged(desired.ref(), before, desired.spec()));
            return false;
        } else if (volume != null) {
            return planToKeepOpen(entry, volume, desired);
        } else if (desired.accepted()) {
            changes.add(new VolumeChange.StoreAccepted(desired.ref(), desired.spec(), false));
            return false;
        } else if (!desired.spec().equals(before)) {
            changes.add(new VolumeChange.OfflineSettingsChanged(desired.ref(), before, desired.spec()));
        }
        return true;
    }

    /**
     * Adds to the plan the changes to an online volume that keeps its source. Returns false if the volume must be
     * reopened.
     */
    private boolean planToKeepOpen(CatalogEntry entry, Volume volume, DesiredVolume desired) {
        VolumeRef ref = desired.ref();
        VolumeSpec before = entry.desired().spec();
        VolumeSpec spec = desired.spec();
        DiskState disk = inspect(entry, volume, desired);
        DiskInfo info = disk == null ? null : disk.info;
        if (disk != null && disk.notAtPath) {
            if (desired.accepted()) {
                changes.add(new VolumeChange.StoreAccepted(ref, spec, true));
                return false;
            }
            changes.add(new VolumeChange.StoreNotAtPath(ref, spec, disk.deleted));
        }
        int blockSize = spec.blockSizeOn(info == null ? 0 : info.sectorSize());
        if (!spec.equals(before) && blockSize != volume.blockSize()) {
            changes.add(new VolumeChange.BlockSizeChanged(ref, volume.blockSize(), blockSize));
            return false;
        }
        if (!spec.identifiers().equals(before.identifiers())) {
            changes.add(new VolumeChange.IdentifiersChanged(ref, before.identifiers(), spec.identifiers()));
            return false;
        }
        if (!Objects.equals(spec.image(), before.image())) {
            changes.add(new VolumeChange.CephSettingsChanged(ref));
        }
        if (spec.size() != 0 && spec.size() < before.size()) {
            throw new InputException("volume " + desired.name() + ": its configured size was lowered from "
                    + Sizes.format(before.size()) + " to " + Sizes.format(spec.size())
                    + ", but a volume never shrinks; restore the old size");
        }
        boolean staysOpen = spec.readOnly() || volume.store().isWritable();
        if (spec.readOnly() != volume.isReadOnly()) {
            changes.add(
                    spec.readOnly()
                            ? new VolumeChange.MadeReadOnly(ref)
                            : new VolumeChange.MadeWritable(ref, !staysOpen));
        }
        long size = Math.max(volume.size(), sizeToServe(spec, volume, info));
        if (size > volume.size()) {
            changes.add(new VolumeChange.Grown(ref, volume.size(), size));
        }
        if (desired.accepted() && volume.syncs().hasFailed()) {
            changes.add(new VolumeChange.LostWritesAccepted(ref));
        }
        if (staysOpen) {
            keptSizes.put(entry, size);
        }
        return staysOpen;
    }

    private static long sizeToServe(VolumeSpec spec, Volume volume, @Nullable DiskInfo info) {
        if (info != null) {
            return IdentityResolver.sizeToServe(spec, info, volume.blockSize());
        }
        return spec.image() != null
                ? IdentityResolver.sizeToServe(spec, volume.size(), false, volume.blockSize())
                : spec.size();
    }

    /**
     * Inspects the volume's file or device, and returns its state, or null if the volume has neither. A disk that fails
     * or stalls also gives null if the volume's settings are unchanged, so that one bad disk does not block changes to
     * other volumes.
     */
    private @Nullable DiskState inspect(CatalogEntry entry, Volume volume, DesiredVolume desired) {
        try {
            return volume.store()
                    .describe()
                    .map(disk -> tasks.call(desired, () -> DiskState.of(disk.file(), desired.spec())))
                    .orElse(null);
        } catch (FabricException e) {
            if (desired.spec().equals(entry.desired().spec())) {
                return null;
            }
            throw e;
        }
    }
}
