package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.disk.ImageFormat;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.ceph.Gateways;
import io.blockwire.target.ceph.RbdStore;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ResourceBudget;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.FileStore;
import io.blockwire.target.store.NullStore;
import io.blockwire.target.store.RamStore;
import io.blockwire.target.volume.SyncState;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Turns what the configuration asks for into volumes. Any thread may use it, and it may block for ever. */
final class VolumeOpener {
    /** Volumes leave an eighth of the descriptors to connections, and at least this many. */
    private static final int DESCRIPTORS_FOR_HOSTS = 64;

    private final List<DiskContext> diskContexts;
    private final ResourceBudget descriptors;
    private final VolumeRecords records;
    private final Gateways gateways;

    /** The volume that has each store open. */
    private final Map<String, DesiredVolume> holders = new ConcurrentHashMap<>();

    /**
     * A volume that no host can see yet.
     *
     * @param known what the ledger must say of it first; null if it is in memory
     * @param created whether its file was made for it
     * @param container what its first bytes look like, if not like a raw disk
     */
    record Opened(
            Volume volume,
            long size,
            @Nullable IdentityRecord known,
            boolean created,
            Optional<ImageFormat> container) {
        Opened(Volume volume, long size, @Nullable IdentityRecord known) {
            this(volume, size, known, false, Optional.empty());
        }

        /** The steps that cannot be undone. */
        void finish(DesiredVolume wanted) {
            volume.extendTo(size);
            if (wanted.accepted()) {
                volume.syncs().forgive();
            }
        }

        /** Leaves nothing of it. */
        void discard() {
            if (created) {
                volume.store().undoCreate();
            }
            volume.store().close();
        }
    }

    VolumeOpener(List<DiskContext> diskContexts, VolumeRecords records, Gateways gateways, ResourceBudget descriptors) {
        this.descriptors = descriptors;
        this.gateways = gateways;
        this.diskContexts = diskContexts;
        this.records = records;
    }

    Opened open(DesiredVolume wanted, IdentityResolver identities, boolean wasServed) {
        VolumeSpec spec = wanted.spec();
        int blockSize = spec.blockSizeOn(0);
        UUID lasting = identities.identityStore().identityOf(wanted.slot());
        return switch (spec.kind()) {
            // It comes back from a restart empty, so it never has the same identity twice.
            case RAM ->
                new Opened(
                        new Volume(
                                new RamStore(spec.size()),
                                WriteGuard.LOCAL,
                                UUID.randomUUID(),
                                blockSize,
                                records.transientReservations(),
                                SyncState.unfailing(),
                                diskContexts),
                        spec.size(),
                        null);
            case NULL ->
                new Opened(
                        new Volume(
                                new NullStore(),
                                WriteGuard.LOCAL,
                                lasting,
                                blockSize,
                                records.reservations(lasting),
                                SyncState.unfailing(),
                                diskContexts),
                        spec.size(),
                        null);
            case FILE -> openFile(wanted, identities, wasServed);
            case RBD -> openImage(wanted, identities);
        };
    }

    private Opened openImage(DesiredVolume wanted, IdentityResolver identities) {
        Gateways.Image image = gateways.open(
                requireNonNull(wanted.spec().image()), !wanted.spec().readOnly());
        try (Closer undo = new Closer()) {
            RbdStore store = undo.add(image.store());
            IdentityRecord known = identities.judge(
                    wanted, image.fingerprint(), store.size(wanted.spec().blockSizeOn(0)));
            if (known.size() == 0) {
                throw new TargetException(
                        ErrorCode.INVALID,
                        SafeText.quoted(wanted.path()) + " is smaller than a block; give the volume a size");
            }
            Volume volume = new Volume(
                    store,
                    store.ownership(),
                    known.identity(),
                    known.blockSize(),
                    image.reservations(),
                    SyncState.unfailing(),
                    diskContexts);
            Closer _ = undo.transfer();
            return new Opened(volume, known.size(), known);
        }
    }

    /** Makes every check that needs no opening. Empty if the file is to be created. */
    static Optional<DiskInfo> examine(DesiredVolume wanted, IdentityResolver identities) {
        Path path = requireNonNull(wanted.spec().path());
        String name = SafeText.quoted(wanted.path());
        Optional<DiskInfo> seen = stat(path);
        if (seen.isPresent()) {
            if (identities.judge(wanted, seen.get()).size() == 0) {
                throw new TargetException(ErrorCode.INVALID, name + " is smaller than a block; give the volume a size");
            } else if (!wanted.spec().readOnly() && !Files.isWritable(path)) {
                throw new TargetException(
                        ErrorCode.NOT_PERMITTED,
                        name + " cannot be written by this user; mend that, or serve it read-only");
            }
            return seen;
        }
        identities.checkMissing(wanted);
        // A disk that is late must not become a file in its place.
        if (wanted.spec().readOnly()
                || Files.isSymbolicLink(path)
                || (path.startsWith("/dev") && !path.startsWith("/dev/shm"))) {
            throw new TargetException(ErrorCode.NOT_FOUND, name + " does not exist");
        } else if (!Files.isDirectory(requireNonNull(path.getParent()))) {
            throw new TargetException(ErrorCode.NOT_FOUND, "the folder of " + name + " does not exist");
        } else if (wanted.spec().size() == 0) {
            throw new TargetException(
                    ErrorCode.NOT_FOUND, name + " does not exist; give the volume a size to create it");
        }
        return seen;
    }

    /** Describes what is at a path. A failure without an errno means that the path is not usable as a disk. */
    private static Optional<DiskInfo> stat(Path path) {
        try {
            return DiskInfo.of(path);
        } catch (FabricException e) {
            throw e.errno() == 0 ? new TargetException(ErrorCode.INVALID, String.valueOf(e.getMessage())) : e;
        }
    }

    private Opened openFile(DesiredVolume wanted, IdentityResolver identities, boolean wasServed) {
        Path path = requireNonNull(wanted.spec().path());
        Optional<DiskInfo> seen = examine(wanted, identities);
        try (Closer undo = new Closer()) {
            Closer claim = undo.add(new Closer());
            takeDescriptor(claim, wasServed);
            DiskFile file;
            if (seen.isPresent()) {
                hold(wanted, seen.get(), claim);
                file = claim.add(DiskFile.open(path, seen.get(), wanted.spec().readOnly()));
            } else {
                Closer name = claim.add(new Closer());
                file = claim.add(DiskFile.create(path, wanted.spec().size()));
                undo.defer(file::delete);
                hold(wanted, file.info(), name);
            }
            // Again, now that nothing can take its place.
            IdentityRecord known = seen.isPresent()
                    ? identities.judge(wanted, file.info())
                    : IdentityResolver.fresh(wanted, file.info());
            if (known.size() > file.info().size()) {
                file.checkLength(known.size());
            }
            Optional<ImageFormat> container = seen.isPresent() ? file.detectImageFormat() : Optional.empty();
            Volume volume = new Volume(
                    new FileStore(file, known.blockSize(), claim),
                    WriteGuard.LOCAL,
                    known.identity(),
                    known.blockSize(),
                    records.reservations(known.identity()),
                    records.syncs(known.identity()),
                    diskContexts);

            Closer _ = undo.transfer();
            return new Opened(volume, known.size(), known, seen.isEmpty(), container);
        }
    }

    /** A store that this process has served before takes back the descriptor that it had, however few are left. */
    private void takeDescriptor(Closer claim, boolean wasServed) {
        long forHosts = Math.clamp(descriptors.total() / 8, DESCRIPTORS_FOR_HOSTS, Limits.CONNECTIONS);
        if (!descriptors.take(1, wasServed ? 0 : Math.min(forHosts, descriptors.total() / 2))) {
            throw new TargetException(
                    ErrorCode.EXHAUSTED,
                    "the descriptors that are left are kept for hosts; "
                            + "raise the limit of open files (`ulimit -n`, or LimitNOFILE)",
                    Errno.EMFILE);
        }
        claim.defer(() -> descriptors.give(1));
    }

    private void hold(DesiredVolume wanted, DiskInfo info, Closer claim) {
        DesiredVolume holder = holders.putIfAbsent(info.key(), wanted);
        if (holder != null) {
            throw new TargetException(
                    ErrorCode.IN_USE,
                    SafeText.quoted(wanted.path()) + " is in use by volume " + holder.name() + " of this target",
                    Errno.EBUSY);
        }
        claim.defer(() -> holders.remove(info.key()));
    }

    /** The slot of the volume that has this store open. */
    Optional<String> holderOf(DiskInfo info) {
        return Optional.ofNullable(holders.get(info.key())).map(DesiredVolume::slot);
    }
}
