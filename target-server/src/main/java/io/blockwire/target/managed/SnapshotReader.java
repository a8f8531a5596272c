package io.blockwire.target.managed;

import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.copy.ImageComparison;
import io.blockwire.target.copy.ImageIo;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.InputException;
import java.lang.foreign.MemorySegment;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the changes and the data of snapshots, for a backup. It keeps nothing open between calls, so each call names
 * the snapshots that it means by their UUIDs. Thread-safe; every method may block.
 */
public final class SnapshotReader {
    private final VolumeRegistry registry;
    private final VolumeDirectory directory;

    /** A snapshot's name, and the UUID that it must have, or null if any will do. */
    public record Choice(SnapshotName name, @Nullable UUID uuid) {}

    /** One page of the differences between two snapshots. */
    public record Changes(SnapshotRecord snapshot, @Nullable SnapshotRecord since, ImageComparison.Page page) {}

    SnapshotReader(VolumeRegistry registry, VolumeDirectory directory) {
        this.registry = registry;
        this.directory = directory;
    }

    private static SnapshotRecord choose(Located found, Choice choice) {
        SnapshotRecord snapshot = found.volume().requireSnapshot(choice.name.name());
        if (choice.uuid != null && !choice.uuid.equals(snapshot.uuid())) {
            throw new TargetException(
                    ErrorCode.NOT_FOUND, "snapshot " + choice.name + " has been replaced by another of that name");
        }
        return snapshot;
    }

    /**
     * Returns the extents, from {@code offset} on, in which a snapshot differs from another of the same volume. Without
     * {@code since}, returns the snapshot's allocated extents.
     */
    public Changes changes(ApiToken caller, Choice choice, @Nullable Choice since, long offset) {
        Located found = directory.requireSnapshot(caller, choice.name);
        SnapshotRecord next = choose(found, choice);
        SnapshotRecord old = since == null ? null : choose(found, since);
        if (offset < 0 || offset > next.size() || offset % Memory.PAGE != 0) {
            throw new InputException("the offset must be a multiple of " + Memory.PAGE + " within the snapshot");
        }
        try (OpenSnapshot nextImage = new OpenSnapshot(registry, found.storage(), next);
                OpenSnapshot oldImage = old == null ? null : new OpenSnapshot(registry, found.storage(), old)) {
            List<SnapshotRecord> byAge = found.volume().snapshots();
            Function<Extent, List<Extent>> mayDiffer = oldImage == null
                    ? List::of
                    : byAge.indexOf(old) <= byAge.indexOf(next)
                            ? nextImage.differencesFrom(oldImage)
                            : oldImage.differencesFrom(nextImage);
            ImageComparison.Page page =
                    ImageComparison.compare(oldImage == null ? null : oldImage.io(), nextImage.io(), mayDiffer, offset);
            Stream.concat(Stream.of(nextImage), Stream.ofNullable(oldImage)).forEach(OpenSnapshot::checkReads);
            return new Changes(next, old, page);
        }
    }

    /**
     * Passes a snapshot's data in these extents to {@code sink}, in order and in chunks. It checks all extents first.
     */
    public void read(ApiToken caller, Choice choice, List<Extent> extents, Consumer<MemorySegment> sink) {
        Located found = directory.requireSnapshot(caller, choice.name);
        SnapshotRecord snapshot = choose(found, choice);
        for (Extent extent : extents) {
            if (extent.offset() < 0
                    || extent.length() <= 0
                    || extent.offset() > snapshot.size() - extent.length()
                    || (extent.offset() | extent.length()) % snapshot.blockSize() != 0) {
                throw new InputException(
                        "each extent must be whole " + snapshot.blockSize() + "-byte blocks within the snapshot");
            }
        }
        try (OpenSnapshot image = new OpenSnapshot(registry, found.storage(), snapshot)) {
            Iterator<Extent> chunks = extents.stream()
                    .flatMap(extent -> extent.pieces(ImageIo.CHUNK_BYTES))
                    .iterator();
            while (chunks.hasNext()) {
                MemorySegment data = image.io().read(chunks.next());
                if (!chunks.hasNext()) {
                    image.checkReads(); // without the last chunk, the client knows that the request has failed
                }
                sink.accept(data);
            }
        }
    }
}
