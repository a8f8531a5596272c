package io.blockwire.target.catalog;

import io.blockwire.target.state.StateRow;
import java.util.UUID;

/**
 * The saved record of a file, device or RBD image that has been served, and of the identity by which hosts know it.
 * Immutable.
 *
 * @param volumeKey the key ({@code NQN/NUMBER}) of the volume that last served the store; empty once that volume has
 *     another store
 * @param fingerprint identifies the store itself, whatever its path: for example an inode number or a WWID
 * @param size the size in bytes with which the store was last served
 * @param retired whether the store has been removed from the configuration or replaced. If so, another store may be
 *     served at its path without {@code --accept}
 * @param truncated whether the file has ever been found too short, whatever its length now
 */
record IdentityRecord(
        UUID identity,
        String volumeKey,
        String path,
        String fingerprint,
        int blockSize,
        long size,
        boolean retired,
        boolean truncated) {
    IdentityRecord(
            UUID identity,
            String volumeKey,
            String path,
            String fingerprint,
            int blockSize,
            long size,
            boolean retired) {
        this(identity, volumeKey, path, fingerprint, blockSize, size, retired, false);
    }

    static IdentityRecord decode(StateRow row) {
        return new IdentityRecord(
                UUID.fromString(row.text("identity")),
                row.text("slot"),
                row.text("path"),
                row.text("fingerprint"),
                (int) row.number("block"),
                row.number("size"),
                row.flag("retired"),
                row.fields().containsKey("truncated"));
    }

    StateRow encode() {
        StateRow row = StateRow.of(
                "volume",
                "identity",
                identity,
                "slot",
                volumeKey,
                "path",
                path,
                "fingerprint",
                fingerprint,
                "block",
                blockSize,
                "size",
                size,
                "retired",
                retired);
        return truncated ? row.with("truncated", true) : row;
    }

    /** Returns a copy that belongs to no volume. */
    IdentityRecord withoutVolumeKey() {
        return new IdentityRecord(identity, "", path, fingerprint, blockSize, size, retired, truncated);
    }

    IdentityRecord retire() {
        return new IdentityRecord(identity, volumeKey, path, fingerprint, blockSize, size, true, truncated);
    }

    IdentityRecord withSize(long bytes) {
        return new IdentityRecord(identity, volumeKey, path, fingerprint, blockSize, bytes, retired, truncated);
    }

    IdentityRecord markTruncated() {
        return new IdentityRecord(identity, volumeKey, path, fingerprint, blockSize, size, retired, true);
    }
}
