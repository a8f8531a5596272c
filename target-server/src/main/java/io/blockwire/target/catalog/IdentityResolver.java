package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;

/**
 * Decides which identity (UUID) a file, device or RBD image gets, by comparing the store with the saved identity
 * records. A store keeps its identity if it is the one that was served before. A different or damaged store at a known
 * path is refused until the operator names its volume with {@code --accept}, and then counts as a new disk.
 * Thread-safe; methods that examine paths may block.
 *
 * @param configured the configured volumes, by volume key ({@code NQN/NUMBER})
 */
record IdentityResolver(IdentityStore identityStore, Map<String, DesiredVolume> configured) {
    /**
     * Returns the identity record of the store last served at the volume's path. The record is found even if the
     * configuration now reaches the same folder by another path.
     */
    Optional<IdentityRecord> lastServedAtPath(DesiredVolume desired) {
        return identityStore
                .atPath(desired.path())
                .or(() -> identityStore
                        .forVolumeKey(desired.key())
                        .filter(record -> !record.retired()
                                && isSameDirectoryEntry(Path.of(record.path()), Path.of(desired.path()))));
    }

    private static boolean isSameDirectoryEntry(Path one, Path other) {
        try {
            return Objects.equals(one.getFileName(), other.getFileName())
                    && Files.isSameFile(requireNonNull(one.getParent()), requireNonNull(other.getParent()));
        } catch (IOException e) {
            return false;
        }
    }

    /**
     * Returns whether the file is a file system snapshot of a recorded file that still exists. A snapshot has the
     * original's fingerprint (such as its inode number), but must not take the original's UUID.
     */
    private static boolean isSnapshotOf(IdentityRecord record, DiskInfo info) {
        try {
            return DiskInfo.of(Path.of(record.path()))
                    .filter(original -> original.fingerprint().equals(info.fingerprint())
                            && !original.key().equals(info.key()))
                    .isPresent();
        } catch (FabricException e) {
            return false;
        }
    }

    /**
     * Throws if a missing file has been served before, because a new, empty file must not silently replace it.
     * {@code --accept} overrides the check.
     */
    void checkMissing(DesiredVolume desired) {
        if (lastServedAtPath(desired).isPresent() && !desired.accepted()) {
            throw changedStoreFailure(desired, "is gone", "a new, empty disk");
        }
    }

    /**
     * Returns the identity record to save for a file or device. Throws if the store is not the one that hosts know, or
     * has lost data. {@code --accept} overrides both checks.
     */
    IdentityRecord resolve(DesiredVolume desired, DiskInfo info) {
        IdentityRecord fresh = fresh(desired, info);
        Predicate<IdentityRecord> same = record -> record.fingerprint().equals(info.fingerprint())
                && (record.path().equals(desired.path()) || (info.isIdentified() && !isSnapshotOf(record, info)));
        Optional<IdentityRecord> before = identityStore
                .forVolumeKey(desired.key())
                .filter(same)
                .or(() -> lastServedAtPath(desired))
                .or(() -> identityStore.withFingerprint(info.fingerprint()).stream()
                        .filter(same)
                        .filter(record -> !isConfigured(record))
                        .findFirst());
        if (before.isEmpty()) {
            return fresh;
        }
        return compareWithRecord(desired, before.get(), same.test(before.get()), fresh, info.size());
    }

    /**
     * Returns the identity record to save for an RBD image, with the same checks as for a file. The identity is derived
     * from the image's fingerprint and the block size, so that all gateways give the image the same identity.
     */
    IdentityRecord resolve(DesiredVolume desired, String fingerprint, long bytes) {
        VolumeSpec spec = desired.spec();
        int blockSize = spec.blockSizeOn(0);
        UUID identity = UUID.nameUUIDFromBytes((fingerprint + " " + blockSize).getBytes(StandardCharsets.UTF_8));
        IdentityRecord fresh = new IdentityRecord(
                identity,
                desired.key(),
                desired.path(),
                fingerprint,
                blockSize,
                sizeToServe(spec, bytes, false, blockSize),
                false);
        return identityStore
                .atPath(desired.path())
                .map(record ->
                        compareWithRecord(desired, record, record.fingerprint().equals(fingerprint), fresh, bytes))
                .orElse(fresh);
    }

    /**
     * Compares a store with an earlier record. Returns {@code fresh} with the earlier identity if the store is
     * unchanged or has only grown. If the store has changed, returns {@code fresh} as it is, provided that
     * {@code --accept} names the volume or the earlier record is retired. Otherwise it throws.
     *
     * @param same whether the store is the one that the earlier record describes
     * @param fresh the record that the store would get as a new disk
     * @param bytes the store's present size
     */
    private IdentityRecord compareWithRecord(
            DesiredVolume desired, IdentityRecord record, boolean same, IdentityRecord fresh, long bytes) {
        String change;
        if (same
                && (record.truncated()
                        || (bytes < record.size() && DiskInfo.isFileFingerprint(record.fingerprint())))) {
            if (!desired.accepted() && !record.retired()) {
                identityStore.update(record.identity(), IdentityRecord::markTruncated);
                throw truncatedFailure(desired, bytes < record.size() ? describeShrinking(record, bytes) : "");
            }
            return fresh;
        } else if (!same) {
            change = "is not what was served there: the store was " + SafeText.quoted(record.fingerprint())
                    + ", and is now " + SafeText.quoted(fresh.fingerprint());
        } else if (record.blockSize() != fresh.blockSize()) {
            change = "was served with " + record.blockSize() + "-byte blocks, not " + fresh.blockSize();
        } else if (bytes < record.size()) {
            change = describeShrinking(record, bytes);
        } else {
            return new IdentityRecord(
                    record.identity(),
                    fresh.volumeKey(),
                    fresh.path(),
                    fresh.fingerprint(),
                    fresh.blockSize(),
                    fresh.size(),
                    false);
        }
        if (!desired.accepted() && !record.retired()) {
            throw changedStoreFailure(desired, change, "it as a new disk");
        }
        return fresh;
    }

    /**
     * Returns whether the identity record's volume is still configured with the same path. A configured volume keeps
     * its identity while its disk is absent.
     */
    boolean isConfigured(IdentityRecord record) {
        DesiredVolume owner = configured.get(record.volumeKey());
        return owner != null && owner.path().equals(record.path());
    }

    /** Returns an identity record with a new, random UUID. */
    static IdentityRecord fresh(DesiredVolume desired, DiskInfo info) {
        int blockSize = desired.spec().blockSizeOn(info.sectorSize());
        return new IdentityRecord(
                UUID.randomUUID(),
                desired.key(),
                desired.path(),
                info.fingerprint(),
                blockSize,
                sizeToServe(desired.spec(), info, blockSize),
                false);
    }

    /**
     * Returns the size to serve in bytes: the store's whole blocks, or the configured size if that is larger. Throws if
     * the store would have to grow, but is a device or is read-only.
     */
    static long sizeToServe(VolumeSpec spec, DiskInfo info, int blockSize) {
        return sizeToServe(spec, info.size(), info.isDevice(), blockSize);
    }

    static long sizeToServe(VolumeSpec spec, long bytes, boolean isDevice, int blockSize) {
        long size = bytes / blockSize * blockSize;
        if (spec.size() > size && (isDevice || spec.readOnly())) {
            throw new TargetException(
                    ErrorCode.INVALID,
                    SafeText.quoted(spec.source()) + " has " + Sizes.format(size)
                            + ", less than the configured size, and a device or a read-only volume cannot be grown");
        }
        return Math.max(size, spec.size());
    }

    private static String describeShrinking(IdentityRecord record, long bytes) {
        return "has shrunk from " + record.size() + " to " + bytes + " bytes";
    }

    /** Returns the exception that reports a truncated file. {@code detail} may be empty. */
    static FabricException truncatedFailure(DesiredVolume desired, String detail) {
        return new TargetException(
                ErrorCode.STORE_CHANGED,
                SafeText.quoted(desired.path()) + " was truncated, and has lost data"
                        + (detail.isEmpty() ? "" : " (it " + detail + ")") + ";"
                        + " restore or check it, then serve it as a new disk with `blockwire reload --accept "
                        + desired.name()
                        + "`");
    }

    private static FabricException changedStoreFailure(DesiredVolume desired, String change, String what) {
        return new TargetException(
                ErrorCode.STORE_CHANGED,
                SafeText.quoted(desired.path()) + " " + change + "; undo that change, or serve " + what
                        + " with `blockwire reload --accept " + desired.name() + "`");
    }
}
