package io.blockwire.target.managed;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.state.StateRow;
import io.blockwire.target.storage.ImageRef;
import java.time.Instant;
import java.util.UUID;

/**
 * One snapshot of a volume. Immutable.
 *
 * @param uuid differs from that of every other snapshot, and stays the same when the volume moves
 * @param size the volume's size when the snapshot was taken, in bytes
 */
public record SnapshotRecord(String name, UUID uuid, ImageRef image, long size, int blockSize, Instant created) {
    static SnapshotRecord decode(StateRow row) {
        return new SnapshotRecord(
                Export.checkName(row.text("name")),
                UUID.fromString(row.text("uuid")),
                new ImageRef(row.text("image"), row.text("snapshot")),
                VolumeRecord.sizeIn(row),
                VolumeSpec.checkBlockSize(row.number("block")),
                Instant.ofEpochMilli(row.number("created")));
    }

    StateRow encode() {
        return StateRow.of(
                "snapshot",
                "name",
                name,
                "uuid",
                uuid,
                "image",
                image.image(),
                "snapshot",
                image.snapshot(),
                "size",
                size,
                "block",
                blockSize,
                "created",
                created.toEpochMilli());
    }

    SnapshotRecord at(ImageRef otherImage) {
        return new SnapshotRecord(name, uuid, otherImage, size, blockSize, created);
    }
}
