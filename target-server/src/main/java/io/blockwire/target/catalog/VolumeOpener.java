package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.disk.ImageFormat;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.ceph.RbdImageOpener;
import io.blockwire.target.ceph.RbdStore;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.store.FileStore;
import io.blockwire.target.store.NullStore;
import io.blockwire.target.store.RamStore;
import io.blockwire.target.volume.PollerContexts;
import io.blockwire.target.volume.SyncState;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Opens or creates the store of a {@link DesiredVolume}, and builds its {@link Volume}. Thread-safe. Opening may block
 * without limit on a stalled disk.
 */
final class VolumeOpener {
    private final VolumeResources resources;
    private final PollerContexts pollers;
    private final VolumeStateStore records;
    private final RbdImageOpener gateways;

    /** The volume that has each file or device open, by {@link DiskInfo#key}. */
    private final Map<String, DesiredVolume> holders = new ConcurrentHashMap<>();

    /**
     * An open volume that no host can see yet.
     *
     * @param size the size to serve, in bytes
     * @param record the identity record that must be saved before hosts see the volume; null for a RAM or null volume
     * @param created whether this opening created the file
     * @param container the image format, such as qcow2, that the first bytes suggest; empty for a raw disk
     */
    record Opened(
            Volume volume,
            long size,
            @Nullable IdentityRecord record,
            boolean created,
            Optional<ImageFormat> container) {
        Opened(Volume volume, long size, @Nullable IdentityRecord record) {
            this(volume, size, record, false, Optional.empty());
        }

        /**
         * Takes the steps that cannot be undone: grows the store, and clears the mark of a failed sync if
         * {@code --accept} names the volume.
         */
        void growAndAccept(DesiredVolume desired) {
            volume.extendTo(size);
            if (desired.accepted()) {
                volume.syncs().acceptLoss();
            }
        }

        /** Closes the store, and deletes its file if this opening created the file. */
        void discard() {
            if (created) {
                volume.store().undoCreate();
            }
            volume.store().close();
        }
    }

    VolumeOpener(VolumeResources resources) {
        this.resources = resources;
        gateways = resources.images();
        pollers = resources.pollers();
        records = resources.state();
    }

    /** Opens a volume. {@code wasServed} tells whether this process has served its store before. */
    Opened open(DesiredVolume desired, IdentityResolver identities, boolean wasServed) {
        VolumeSpec spec = desired.spec();
        int blockSize = spec.blockSizeOn(0);
        UUID stableIdentity = identities.identityStore().identityOf(desired.key());
        return switch (spec.kind()) {
            // A RAM volume is empty after a restart, so it gets a new identity each time.
            case RAM ->
                new Opened(
                        new Volume(
                                new RamStore(desired.name(), spec.size(), pollers.overlays()),
                                WriteGuard.LOCAL,
                                UUID.randomUUID(),
                                blockSize,
                                records.transientReservations(),
                                SyncState.withoutCache(),
                                pollers),
                        spec.size(),
                        null);
            case NULL ->
                new Opened(
                        new Volume(
                                new NullStore(),
                                WriteGuard.LOCAL,
                                stableIdentity,
                                blockSize,
                                records.reservations(stableIdentity),
                                SyncState.withoutCache(),
                                pollers),
                        spec.size(),
                        null);
            case FILE -> openFile(desired, identities, wasServed);
            case RBD -> openRbdImage(desired, identities);
        };
    }

    private Opened openRbdImage(DesiredVolume desired, IdentityResolver identities) {
        RbdImageOpener.Image image = gateways.open(
                requireNonNull(desired.spec().image()), !desired.spec().readOnly());
        try (Closer undo = new Closer()) {
            RbdStore store = undo.add(image.store());
            IdentityRecord record = identities.resolve(
                    desired, image.fingerprint(), store.size(desired.spec().blockSizeOn(0)));
            if (record.size() == 0) {
                throw new TargetException(
                        ErrorCode.INVALID,
                        SafeText.quoted(desired.path()) + " is smaller than a block; give the volume a size");
            }
            Volume volume = new Volume(
                    store,
                    store.ownership(),
                    record.identity(),
                    record.blockSize(),
                    image.reservations(),
                    SyncState.withoutCache(),
                    pollers);
            Closer _ = undo.transfer();
            return new Opened(volume, record.size(), record);
        }
    }

    /** Checks a file or device as far as is possible without opening it. Returns empty if the file must be created. */
    static Optional<DiskInfo> checkPath(DesiredVolume desired, IdentityResolver identities) {
        Path path = requireNonNull(desired.spec().path());
        String name = SafeText.quoted(desired.path());
        Optional<DiskInfo> existing = stat(path);
        if (existing.isPresent()) {
            if (identities.resolve(desired, existing.get()).size() == 0) {
                throw new TargetException(ErrorCode.INVALID, name + " is smaller than a block; give the volume a size");
            } else if (!desired.spec().readOnly() && !Files.isWritable(path)) {
                throw new TargetException(
                        ErrorCode.NOT_PERMITTED,
                        name + " is not writable by this user; change its permissions, or serve it read-only");
            }
            return existing;
        }
        identities.checkMissing(desired);
        // The path may be that of a disk that has not appeared yet. A new file must not take its place.
        if (desired.spec().readOnly()
                || Files.isSymbolicLink(path)
                || (path.startsWith("/dev") && !path.startsWith("/dev/shm"))) {
            throw new TargetException(ErrorCode.NOT_FOUND, name + " does not exist");
        } else if (!Files.isDirectory(requireNonNull(path.getParent()))) {
            throw new TargetException(ErrorCode.NOT_FOUND, "the folder of " + name + " does not exist");
        } else if (desired.spec().size() == 0) {
            throw new TargetException(
                    ErrorCode.NOT_FOUND, name + " does not exist; give the volume a size to create it");
        }
        return existing;
    }

    /**
     * Describes the file or device at a path, or returns empty if there is none. A failure without an errno means that
     * the path is not usable as a disk.
     */
    private static Optional<DiskInfo> stat(Path path) {
        try {
            return DiskInfo.of(path);
        } catch (FabricException e) {
            throw e.errno() == 0 ? new TargetException(ErrorCode.INVALID, String.valueOf(e.getMessage())) : e;
        }
    }

    private Opened openFile(DesiredVolume desired, IdentityResolver identities, boolean wasServed) {
        Path path = requireNonNull(desired.spec().path());
        Optional<DiskInfo> existing = checkPath(desired, identities);
        try (Closer undo = new Closer()) {
            Closer claim = undo.add(new Closer());
            resources.takeDescriptor(claim, wasServed);
            DiskFile file;
            if (existing.isPresent() && !desired.spec().readOnly() && StorageConfig.isSnapshot(path)) {
                throw new TargetException(
                        ErrorCode.INVALID,
                        SafeText.quoted(path.toString())
                                + " is a snapshot; serve it read-only, or clone it with `blockwire volume create`");
            } else if (existing.isPresent()) {
                registerHolder(desired, existing.get(), claim);
                file = claim.add(
                        DiskFile.open(path, existing.get(), desired.spec().readOnly()));
            } else {
                // A Closer closes in reverse order. Adding the registration before the file keeps the volume registered
                // as the holder until the file is closed.
                Closer registration = claim.add(new Closer());
                file = claim.add(DiskFile.create(path, desired.spec().size()));
                undo.defer(file::delete);
                registerHolder(desired, file.info(), registration);
            }
            // Resolve the identity again from the open file, because the path may have changed since the check.
            IdentityRecord record = existing.isPresent()
                    ? identities.resolve(desired, file.info())
                    : IdentityResolver.fresh(desired, file.info());
            if (record.size() > file.info().size()) {
                file.checkLength(record.size());
            }
            Optional<ImageFormat> container = existing.isPresent() ? file.detectImageFormat() : Optional.empty();
            Volume volume = new Volume(
                    new FileStore(file, record.blockSize(), claim),
                    WriteGuard.LOCAL,
                    record.identity(),
                    record.blockSize(),
                    records.reservations(record.identity()),
                    records.syncs(record.identity()),
                    pollers);

            Closer _ = undo.transfer();
            return new Opened(volume, record.size(), record, existing.isEmpty(), container);
        }
    }

    /**
     * Registers the volume as the holder of a store until {@code claim} is closed. Throws if another volume holds the
     * store.
     */
    private void registerHolder(DesiredVolume desired, DiskInfo info, Closer claim) {
        DesiredVolume holder = holders.putIfAbsent(info.key(), desired);
        if (holder != null) {
            throw new TargetException(
                    ErrorCode.IN_USE,
                    SafeText.quoted(desired.path()) + " is in use by volume " + holder.name() + " of this target",
                    Errno.EBUSY);
        }
        claim.defer(() -> holders.remove(info.key()));
    }

    /** Returns the key ({@code NQN/NUMBER}) of the volume that has this file or device open. */
    Optional<String> holderOf(DiskInfo info) {
        return Optional.ofNullable(holders.get(info.key())).map(DesiredVolume::key);
    }
}
