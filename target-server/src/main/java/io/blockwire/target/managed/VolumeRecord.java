package io.blockwire.target.managed;

import io.blockwire.target.config.Limits;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.StateRow;
import io.blockwire.target.storage.ImageRef;
import io.blockwire.wire.text.InputException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;

/**
 * What a storage knows of one volume. Immutable.
 *
 * @param image the image that is served. It is empty while the volume is being created or deleted, and in a record that
 *     has only snapshots: those of a configured volume, or of a deleted one
 * @param truncatedImage the name of the image if it was ever found too short, and so has lost data
 * @param snapshots oldest first
 */
public record VolumeRecord(
        String name,
        Origin origin,
        String image,
        String truncatedImage,
        long size,
        Rate rate,
        List<Grant> grants,
        List<SnapshotRecord> snapshots) {
    /**
     * What is fixed when a volume is created.
     *
     * @param identity the UUID from which the identifiers that hosts see are derived
     * @param source the volume or snapshot of which it is a clone, or empty
     */
    public record Origin(UUID identity, int blockSize, String source, Instant created) {
        static Origin fresh(int blockSize, String source) {
            return new Origin(UUID.randomUUID(), blockSize, source, now());
        }
    }

    public VolumeRecord {
        grants = List.copyOf(grants);
        snapshots = List.copyOf(snapshots);
    }

    /** Returns the time, to the precision with which it is stored. */
    static Instant now() {
        return Instant.ofEpochMilli(System.currentTimeMillis());
    }

    /** Returns the record of a volume that has no image yet. */
    static VolumeRecord planned(String name, Origin origin, long size) {
        return new VolumeRecord(name, origin, "", "", size, Rate.NONE, List.of(), List.of());
    }

    static VolumeRecord decode(List<StateRow> rows) {
        StateRow head = StateRow.first("volume", rows);
        return new VolumeRecord(
                VolumeNames.check(head.text("name")),
                new Origin(
                        UUID.fromString(head.text("identity")),
                        VolumeSpec.checkBlockSize(head.number("block")),
                        head.text("source"),
                        Instant.ofEpochMilli(head.number("created"))),
                head.text("image").isEmpty()
                        ? ""
                        : ImageRef.of(head.text("image")).image(),
                head.text("truncated"),
                sizeIn(head),
                new Rate(head.number("iops"), head.number("bandwidth")),
                StateRow.all("host", rows).map(Grant::decode).toList(),
                StateRow.all("snapshot", rows).map(SnapshotRecord::decode).toList());
    }

    static long sizeIn(StateRow row) {
        InputException.checkRange("the size", row.number("size"), 0, Limits.VOLUME_BYTES);
        return row.number("size");
    }

    List<StateRow> encode() {
        List<StateRow> rows = new ArrayList<>();
        rows.add(StateRow.of(
                "volume",
                "name",
                name,
                "identity",
                origin.identity,
                "block",
                origin.blockSize,
                "source",
                origin.source,
                "created",
                origin.created.toEpochMilli(),
                "image",
                image,
                "truncated",
                truncatedImage,
                "size",
                size,
                "iops",
                rate.iops(),
                "bandwidth",
                rate.bandwidth()));
        grants.forEach(grant -> rows.add(grant.encode()));
        snapshots.forEach(snapshot -> rows.add(snapshot.encode()));
        return rows;
    }

    public UUID identity() {
        return origin.identity;
    }

    public int blockSize() {
        return origin.blockSize;
    }

    /** Returns the grants that admit their hosts. */
    public List<Grant> allowed() {
        return grants.stream().filter(grant -> !grant.denied()).toList();
    }

    /**
     * Returns this record with some hosts denied. They keep the security that was set for them, for when they are
     * allowed again.
     */
    VolumeRecord deny(Predicate<Grant> which) {
        return withGrants(grants.stream()
                .filter(grant -> !which.test(grant) || grant.hasSecurity())
                .map(grant -> which.test(grant) ? grant.deny() : grant)
                .toList());
    }

    boolean hasImage() {
        return !image.isEmpty();
    }

    /** Returns whether the record has an image or a snapshot. */
    boolean exists() {
        return hasImage() || !snapshots.isEmpty();
    }

    boolean isTruncated() {
        return hasImage() && image.equals(truncatedImage);
    }

    Optional<SnapshotRecord> snapshot(String snapshotName) {
        return snapshots.stream()
                .filter(each -> each.name().equals(snapshotName))
                .findFirst();
    }

    /** Returns a snapshot, or throws if the volume has none of that name. */
    SnapshotRecord requireSnapshot(String snapshotName) {
        return snapshot(snapshotName)
                .orElseThrow(() ->
                        new TargetException(ErrorCode.NOT_FOUND, "there is no snapshot " + name + "@" + snapshotName));
    }

    /** Returns the images and snapshots that the record needs. An RBD snapshot needs the image that it belongs to. */
    Set<ImageRef> imagesInUse() {
        Set<ImageRef> images = new HashSet<>();
        if (hasImage()) {
            images.add(ImageRef.of(image));
        }
        for (SnapshotRecord snapshot : snapshots) {
            images.add(snapshot.image());
            images.add(ImageRef.of(snapshot.image().image()));
        }
        return images;
    }

    VolumeRecord withImage(String next) {
        return new VolumeRecord(name, origin, next, "", size, rate, grants, snapshots);
    }

    VolumeRecord markTruncated(String truncated) {
        return new VolumeRecord(name, origin, image, truncated, size, rate, grants, snapshots);
    }

    /** Returns the record of a new disk that has this volume's image. */
    VolumeRecord withNewIdentity() {
        return new VolumeRecord(
                name, Origin.fresh(blockSize(), origin.source), image, "", size, rate, grants, snapshots);
    }

    VolumeRecord withSize(long bytes) {
        return new VolumeRecord(name, origin, image, truncatedImage, bytes, rate, grants, snapshots);
    }

    VolumeRecord withRate(Rate next) {
        return new VolumeRecord(name, origin, image, truncatedImage, size, next, grants, snapshots);
    }

    VolumeRecord withGrants(List<Grant> next) {
        return new VolumeRecord(name, origin, image, truncatedImage, size, rate, next, snapshots);
    }

    VolumeRecord withSnapshots(List<SnapshotRecord> next) {
        return new VolumeRecord(name, origin, image, truncatedImage, size, rate, grants, next);
    }

    /** Returns the record of this volume once it has been deleted, or has moved to another storage. */
    VolumeRecord gone() {
        return planned(name, origin, 0);
    }
}
