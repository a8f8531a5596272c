package io.blockwire.target.catalog;

import io.blockwire.target.state.Row;
import java.util.UUID;

/**
 * A file, device or image that has been served, and the identity that hosts know it by.
 *
 * @param slot the volume that it last was, as {@code NQN/NUMBER}; empty once another store has that place
 * @param retired whether the operator has let go of it, so that something else may have its path
 * @param truncated whether its file has ever been found too short, whatever length it has now
 */
record IdentityRecord(
        UUID identity,
        String slot,
        String path,
        String fingerprint,
        int blockSize,
        long size,
        boolean retired,
        boolean truncated) {
    IdentityRecord(
            UUID identity, String slot, String path, String fingerprint, int blockSize, long size, boolean retired) {
        this(identity, slot, path, fingerprint, blockSize, size, retired, false);
    }

    static IdentityRecord decode(Row row) {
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

    Row encode() {
        Row row = Row.of(
                "volume",
                "identity",
                identity,
                "slot",
                slot,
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

    IdentityRecord displaced() {
        return new IdentityRecord(identity, "", path, fingerprint, blockSize, size, retired, truncated);
    }

    IdentityRecord retire() {
        return new IdentityRecord(identity, slot, path, fingerprint, blockSize, size, true, truncated);
    }

    IdentityRecord withSize(long bytes) {
        return new IdentityRecord(identity, slot, path, fingerprint, blockSize, bytes, retired, truncated);
    }

    IdentityRecord markTruncated() {
        return new IdentityRecord(identity, slot, path, fingerprint, blockSize, size, retired, true);
    }
}
