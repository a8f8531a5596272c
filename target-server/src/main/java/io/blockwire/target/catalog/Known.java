package io.blockwire.target.catalog;

import io.blockwire.target.state.Row;
import java.util.UUID;

/**
 * A file, device or image that has been served, and the identity that hosts know it by.
 *
 * @param slot the volume that it last was, as {@code NQN/NUMBER}; empty once another store has that place
 * @param retired whether the operator has let go of it, so that something else may have its path
 */
record Known(UUID identity, String slot, String path, String fingerprint, int blockSize, long size, boolean retired) {
    static Known decode(Row row) {
        return new Known(
                UUID.fromString(row.text("identity")),
                row.text("slot"),
                row.text("path"),
                row.text("fingerprint"),
                (int) row.number("block"),
                row.number("size"),
                row.flag("retired"));
    }

    Row encode() {
        return Row.of(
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
    }

    Known displaced() {
        return new Known(identity, "", path, fingerprint, blockSize, size, retired);
    }

    Known retire() {
        return new Known(identity, slot, path, fingerprint, blockSize, size, true);
    }

    Known withSize(long bytes) {
        return new Known(identity, slot, path, fingerprint, blockSize, bytes, retired);
    }
}
