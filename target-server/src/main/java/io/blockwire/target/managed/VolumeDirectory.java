package io.blockwire.target.managed;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.VolumeMonitor;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds the storages, volumes and snapshots that a caller may see. To a caller, all others do not exist. Thread-safe.
 */
public final class VolumeDirectory {
    private final VolumeRegistry registry;
    private final Supplier<ExportTable> configured;

    VolumeDirectory(VolumeRegistry registry, Supplier<ExportTable> configured) {
        this.registry = registry;
        this.configured = configured;
    }

    private Stream<StorageState> storagesOf(ApiToken caller) {
        return registry.storages().stream().filter(storage -> caller.maySee(storage.name()));
    }

    /** Returns the caller's storages. It may block on a folder's file system. */
    public List<StorageInfo> storages(ApiToken caller) {
        return storagesOf(caller).map(StorageState::info).toList();
    }

    public List<StorageInfo> offlineStorages() {
        return registry.storages().stream()
                .filter(storage -> !storage.isOnline())
                .map(StorageState::info)
                .toList();
    }

    /** Throws unless the caller has a storage of that name. */
    public void checkStorage(ApiToken caller, String name) {
        StorageState _ = storage(caller, name);
    }

    /** Returns the storage of that name. For an empty name, returns the caller's only storage, or the default one. */
    StorageState storage(ApiToken caller, String name) {
        List<StorageState> visible = storagesOf(caller).toList();
        if (name.isEmpty() && visible.size() == 1) {
            return visible.getFirst();
        }
        String wanted = name.isEmpty() ? StorageConfig.DEFAULT_NAME : name;
        String choices = visible.stream().map(StorageState::name).collect(Collectors.joining(", "));
        return visible.stream()
                .filter(storage -> storage.name().equals(wanted))
                .findFirst()
                .orElseThrow(() -> {
                    if (visible.isEmpty()) {
                        return new TargetException(
                                ErrorCode.NOT_FOUND,
                                "there is no storage; start the daemon with --storage DIR, or add a"
                                        + " [storage.NAME] table");
                    }
                    return name.isEmpty()
                            ? new InputException("name a storage, one of " + choices)
                            : new TargetException(
                                    ErrorCode.NOT_FOUND,
                                    "there is no storage " + SafeText.quoted(name) + "; the storages are " + choices);
                });
    }

    /**
     * Finds the record of a managed volume, or the record with a configured volume's snapshots. Unless a folder has it,
     * the record is read from Ceph, so that a change through another gateway is seen at once. It may block.
     */
    Optional<Located> find(ApiToken caller, String name) {
        String key = VolumeNames.keyOf(VolumeNames.check(name));
        if (VolumeNames.isConfigured(name)) {
            return caller.admin() ? cached(caller, name) : Optional.empty();
        }
        Optional<Located> known = cached(caller, name);
        if (known.filter(found -> found.storage().ceph().isEmpty()).isPresent()) {
            return known;
        }
        for (StorageState storage : known.map(found -> List.of(found.storage()))
                .orElseGet(() -> storagesOf(caller).toList())) {
            if (!storage.isLoaded()) {
                throw storage.unavailable();
            } else if (storage.ceph().isPresent()) {
                refresh(storage, key);
            }
            String damage = storage.damageOf(key);
            if (damage != null) {
                throw new TargetException(ErrorCode.BAD_STATE, damage);
            }
        }
        return cached(caller, name);
    }

    private void refresh(StorageState storage, String key) {
        StoredVolume before = storage.cached(key);
        try {
            storage.refresh(key);
        } catch (FabricException e) {
            return; // the last copy of the record is shown, and a change fails by itself
        }
        if (!Objects.equals(before, storage.cached(key))) {
            registry.serve(key);
        }
    }

    private Optional<Located> cached(ApiToken caller, String name) {
        return cachedByKey(caller, VolumeNames.keyOf(name))
                .filter(found -> found.volume().name().equals(name));
    }

    private Optional<Located> cachedByKey(ApiToken caller, String key) {
        String servedIn = infoOf(key).map(VolumeInfo::storage).orElse("");
        return registry.recordsOf(key)
                .filter(found ->
                        found.volume().exists() && caller.maySee(found.storage().name()))
                .min(Comparator.comparing(found -> !found.storage().name().equals(servedIn)));
    }

    private Optional<VolumeInfo> infoOf(String key) {
        return Optional.ofNullable(registry.served().get(key)).map(ServedVolume::info);
    }

    /** Returns what {@link #find} does, or throws if there is no such record. */
    Located require(ApiToken caller, String name) {
        return find(caller, name).orElseThrow(() -> notFound(caller, name));
    }

    /**
     * Finds a managed volume, or the snapshots that a deleted one has left. Throws for a configured volume, which the
     * API cannot change.
     */
    Optional<Located> findManaged(ApiToken caller, String name) {
        Optional<Located> found = VolumeNames.isConfigured(name) ? Optional.empty() : find(caller, name);
        if (found.isEmpty()
                && configuredVolumes(caller)
                        .anyMatch(volume -> volume.name().equals(name)
                                || volume.export().name().equals(name))) {
            throw new TargetException(
                    ErrorCode.NOT_PERMITTED,
                    name
                            + " is in the configuration, so it can only be snapshotted, cloned and backed"
                            + " up; change it there");
        }
        return found;
    }

    Located requireManaged(ApiToken caller, String name) {
        return findManaged(caller, name).filter(Located::hasImage).orElseThrow(() -> notFound(caller, name));
    }

    /** Throws if a storage that the caller may not see has the volume or its snapshots, and no other storage does. */
    public void checkNotHidden(ApiToken caller, String name) {
        if (cached(caller, VolumeNames.check(name)).isEmpty()
                && !VolumeNames.isConfigured(name)
                && cached(ApiToken.OWNER, name).isPresent()) {
            throw new TargetException(
                    ErrorCode.NOT_PERMITTED,
                    "volume " + name + " is in a storage that this token may not use; move it back, or add"
                            + " that storage to the token");
        }
    }

    private TargetException notFound(ApiToken caller, String name) {
        if (cached(caller, name)
                .filter(found -> !found.hasImage() && !VolumeNames.isConfigured(name))
                .isPresent()) {
            return new TargetException(
                    ErrorCode.NOT_FOUND, "volume " + name + " has been deleted, and only its snapshots are left");
        }
        boolean isExport = configuredVolumes(caller)
                .anyMatch(volume -> volume.export().name().equals(name));
        return new TargetException(
                ErrorCode.NOT_FOUND,
                "there is no volume " + name + (isExport ? "; name a configured volume as " + name + "/NUMBER" : ""));
    }

    private Stream<VolumeInfo> configuredVolumes(ApiToken caller) {
        return !caller.admin()
                ? Stream.empty()
                : configured.get().exports().stream()
                        .flatMap(export -> export.volumeEntries().stream()
                                .map(entry -> new VolumeInfo(entry.name(), "", export.export(), entry, null, null)));
    }

    /** Returns a managed or configured volume, or throws if there is none. It may block. */
    public VolumeInfo volume(ApiToken caller, String name) {
        return (VolumeNames.isConfigured(name)
                        ? configuredVolumes(caller)
                                .filter(volume -> volume.name().equals(name))
                                .findFirst()
                        : find(caller, name).filter(Located::hasImage).map(this::describe))
                .orElseThrow(() -> notFound(caller, name));
    }

    VolumeInfo describe(Located found) {
        StoredVolume.Lock lock = found.stored().lock();
        VolumeInfo served = infoOf(found.key())
                .filter(info -> info.storage().equals(found.storage().name())
                        && requireNonNull(info.record())
                                .identity()
                                .equals(found.volume().identity()))
                .orElseGet(() -> ServedVolume.describeUnserved(
                        found, "a volume of another storage has its name, or it has not been opened yet"));
        return new VolumeInfo(
                served.name(),
                served.storage(),
                served.export(),
                served.entry(),
                served.record(),
                lock == null ? null : lock.operation());
    }

    /** Returns the caller's volumes whose keys come after that of {@code after}, in the order of their keys. */
    public Stream<VolumeInfo> volumes(ApiToken caller, String after) {
        String from = keyAfter(after);
        return Stream.concat(
                        registry.served().tailMap(from, false).keySet().stream()
                                .flatMap(key ->
                                        cachedByKey(caller, key)
                                                .filter(Located::hasImage)
                                                .map(this::describe)
                                                .stream()),
                        configuredVolumes(caller))
                .map(volume -> Map.entry(VolumeNames.keyOf(volume.name()), volume))
                .filter(entry -> entry.getKey().compareTo(from) > 0)
                .sorted(Map.Entry.comparingByKey())
                .map(Map.Entry::getValue);
    }

    /** Returns a volume's snapshots, oldest first. It may block. */
    public List<SnapshotInfo> snapshots(ApiToken caller, String name) {
        return find(caller, name).map(found -> snapshotsOf(found).toList()).orElseGet(() -> {
            VolumeInfo _ = volume(caller, name); // a configured volume has no record until it has a snapshot
            return List.of();
        });
    }

    /** Returns the snapshots of each volume that has any, and whose key comes after that of {@code after}. */
    public Stream<List<SnapshotInfo>> snapshotsByVolume(ApiToken caller, String after) {
        String from = keyAfter(after);
        return storagesOf(caller)
                .flatMap(storage -> storage.keys().stream())
                .filter(key -> key.compareTo(from) > 0)
                .distinct()
                .sorted()
                .flatMap(key -> cachedByKey(caller, key).stream())
                .filter(found -> (caller.admin()
                                || !VolumeNames.isConfigured(found.volume().name()))
                        && !found.volume().snapshots().isEmpty())
                .map(found -> snapshotsOf(found).toList());
    }

    private static String keyAfter(String name) {
        return name.isEmpty() ? "" : VolumeNames.keyOf(VolumeNames.check(name));
    }

    private static Stream<SnapshotInfo> snapshotsOf(Located found) {
        return found.volume().snapshots().stream()
                .map(snapshot ->
                        new SnapshotInfo(found.volume().name(), found.storage().name(), snapshot));
    }

    /** Returns the record that has a snapshot, or throws if there is no such snapshot. It may block. */
    Located requireSnapshot(ApiToken caller, SnapshotName name) {
        return find(caller, name.volume())
                .filter(found -> found.volume().snapshot(name.name()).isPresent())
                .orElseThrow(() -> new TargetException(ErrorCode.NOT_FOUND, "there is no snapshot " + name));
    }

    public SnapshotInfo snapshot(ApiToken caller, SnapshotName name) {
        Located found = requireSnapshot(caller, name);
        return new SnapshotInfo(
                name.volume(), found.storage().name(), found.volume().requireSnapshot(name.name()));
    }

    /** Returns the configuration that is in effect. */
    public ServiceConfig configuration() {
        return registry.service();
    }

    /** Returns a volume that is online, for a snapshot, clone or move. Throws if its data cannot be trusted. */
    static Volume requireIntact(VolumeInfo info) {
        Volume volume = info.entry().volume();
        if (volume == null) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE,
                    "volume " + info.name() + " is offline: " + info.entry().problem());
        } else if (volume.syncs().hasFailed()) {
            throw new TargetException(
                    ErrorCode.STORE_CHANGED,
                    VolumeMonitor.lostWritesWarning(info.entry().name()));
        } else if (info.record() == null && info.entry().localDisk().isEmpty()) {
            throw new TargetException(
                    ErrorCode.INVALID,
                    "of the configured volumes, only files and block devices can be snapshotted or cloned, and "
                            + info.name() + " is neither");
        }
        return volume;
    }
}
