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

/** Decides whether what is at a path is what was served there, and so which identity it gets. */
record IdentityResolver(IdentityStore identityStore, Map<String, DesiredVolume> configured) {
    /** What was last served at the volume's path, however its folder was spelled. */
    Optional<IdentityRecord> remembered(DesiredVolume wanted) {
        return identityStore
                .atPath(wanted.path())
                .or(() -> identityStore
                        .inSlot(wanted.slot())
                        .filter(known ->
                                !known.retired() && isSamePlace(Path.of(known.path()), Path.of(wanted.path()))));
    }

    private static boolean isSamePlace(Path one, Path other) {
        try {
            return Objects.equals(one.getFileName(), other.getFileName())
                    && Files.isSameFile(requireNonNull(one.getParent()), requireNonNull(other.getParent()));
        } catch (IOException e) {
            return false;
        }
    }

    /** A file in a snapshot of a file system has its original's fingerprint, and must not take its identity. */
    private static boolean isSnapshotOf(IdentityRecord known, DiskInfo info) {
        try {
            return DiskInfo.of(Path.of(known.path()))
                    .filter(original -> original.fingerprint().equals(info.fingerprint())
                            && !original.key().equals(info.key()))
                    .isPresent();
        } catch (FabricException e) {
            return false;
        }
    }

    /** Throws unless a new file may be made at a path where there is none. */
    void checkMissing(DesiredVolume wanted) {
        if (remembered(wanted).isPresent() && !wanted.accepted()) {
            throw refusal(wanted, "is gone", "a new one");
        }
    }

    /** What the ledger is to say of the store. Throws if it is not what hosts were promised. */
    IdentityRecord judge(DesiredVolume wanted, DiskInfo info) {
        IdentityRecord fresh = fresh(wanted, info);
        Predicate<IdentityRecord> same = known -> known.fingerprint().equals(info.fingerprint())
                && (known.path().equals(wanted.path()) || (info.isIdentified() && !isSnapshotOf(known, info)));
        Optional<IdentityRecord> before = identityStore
                .inSlot(wanted.slot())
                .filter(same)
                .or(() -> remembered(wanted))
                .or(() -> identityStore.withFingerprint(info.fingerprint()).stream()
                        .filter(same)
                        .filter(known -> !isConfigured(known))
                        .findFirst());
        if (before.isEmpty()) {
            return fresh;
        }
        return follow(wanted, before.get(), same.test(before.get()), fresh, info.size());
    }

    /** The same for an image. Its identity follows from what it is, so that every gateway gives it the same. */
    IdentityRecord judge(DesiredVolume wanted, String fingerprint, long bytes) {
        VolumeSpec spec = wanted.spec();
        int blockSize = spec.blockSizeOn(0);
        UUID identity = UUID.nameUUIDFromBytes((fingerprint + " " + blockSize).getBytes(StandardCharsets.UTF_8));
        IdentityRecord fresh = new IdentityRecord(
                identity,
                wanted.slot(),
                wanted.path(),
                fingerprint,
                blockSize,
                sizeOn(spec, bytes, false, blockSize),
                false);
        return identityStore
                .atPath(wanted.path())
                .map(known -> follow(wanted, known, known.fingerprint().equals(fingerprint), fresh, bytes))
                .orElse(fresh);
    }

    private IdentityRecord follow(
            DesiredVolume wanted, IdentityRecord known, boolean same, IdentityRecord fresh, long bytes) {
        String change;
        if (same && (known.truncated() || (bytes < known.size() && DiskInfo.isFileFingerprint(known.fingerprint())))) {
            if (!wanted.accepted() && !known.retired()) {
                identityStore.update(known.identity(), IdentityRecord::markTruncated);
                throw truncation(wanted, bytes < known.size() ? shrinkage(known, bytes) : "");
            }
            return fresh;
        } else if (!same) {
            change = "is not what was served there: it was " + SafeText.quoted(known.fingerprint()) + ", and is "
                    + SafeText.quoted(fresh.fingerprint());
        } else if (known.blockSize() != fresh.blockSize()) {
            change = "was served with " + known.blockSize() + "-byte blocks, not " + fresh.blockSize();
        } else if (bytes < known.size()) {
            change = shrinkage(known, bytes);
        } else {
            return new IdentityRecord(
                    known.identity(),
                    fresh.slot(),
                    fresh.path(),
                    fresh.fingerprint(),
                    fresh.blockSize(),
                    fresh.size(),
                    false);
        }
        if (!wanted.accepted() && !known.retired()) {
            throw refusal(wanted, change, "it as a new disk");
        }
        return fresh;
    }

    /** Its volume may only be late. */
    boolean isConfigured(IdentityRecord known) {
        DesiredVolume owner = configured.get(known.slot());
        return owner != null && owner.path().equals(known.path());
    }

    static IdentityRecord fresh(DesiredVolume wanted, DiskInfo info) {
        int blockSize = wanted.spec().blockSizeOn(info.sectorSize());
        return new IdentityRecord(
                UUID.randomUUID(),
                wanted.slot(),
                wanted.path(),
                info.fingerprint(),
                blockSize,
                sizeOn(wanted.spec(), info, blockSize),
                false);
    }

    /** All of the store's whole blocks, or more if it is a file that is to grow. */
    static long sizeOn(VolumeSpec spec, DiskInfo info, int blockSize) {
        return sizeOn(spec, info.size(), info.isDevice(), blockSize);
    }

    static long sizeOn(VolumeSpec spec, long bytes, boolean fixed, int blockSize) {
        long size = bytes / blockSize * blockSize;
        if (spec.size() > size && (fixed || spec.readOnly())) {
            throw new TargetException(
                    ErrorCode.INVALID,
                    SafeText.quoted(spec.source()) + " has " + Sizes.format(size)
                            + ", less than the size that is asked for, and cannot be grown from here");
        }
        return Math.max(size, spec.size());
    }

    private static String shrinkage(IdentityRecord known, long bytes) {
        return "has shrunk from " + known.size() + " to " + bytes + " bytes";
    }

    /** {@code detail} may be empty. */
    static FabricException truncation(DesiredVolume wanted, String detail) {
        return new TargetException(
                ErrorCode.STORE_CHANGED,
                SafeText.quoted(wanted.path()) + " was truncated, and has lost data"
                        + (detail.isEmpty() ? "" : " (it " + detail + ")") + ";"
                        + " restore or check it, then serve it as a new disk with `blockwire reload --accept "
                        + wanted.name()
                        + "`");
    }

    private static FabricException refusal(DesiredVolume wanted, String change, String what) {
        return new TargetException(
                ErrorCode.STORE_CHANGED,
                SafeText.quoted(wanted.path()) + " " + change + "; put it back, or serve " + what
                        + " with `blockwire reload --accept " + wanted.name() + "`");
    }
}
