package io.blockwire.target.copy;

import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.disk.Reflinks;
import io.blockwire.target.store.Store;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Makes ranges of a destination equal to those of a source. It shares blocks where the file system can. Otherwise it
 * writes only what differs and leaves holes, so that a destination keeps sharing the rest with its own snapshots. One
 * thread owns it.
 */
public final class ImageCopier {
    /** The part of an image whose holes or differences are listed at a time. */
    static final long WINDOW_BYTES = 256L << 20;

    /** The shortest run of changed data or of zeroes that is worth a request of its own. */
    private static final int UNIT_BYTES = 64 << 10;

    private final ImageIo source;
    private final ImageIo destination;
    private final boolean destinationIsEmpty;

    /** The bytes that both images have. */
    private final long size;

    public ImageCopier(ImageIo source, ImageIo destination, boolean destinationIsEmpty) {
        this.source = source;
        this.destination = destination;
        size = Math.min(source.size(), destination.size());
        this.destinationIsEmpty = destinationIsEmpty;
    }

    /**
     * Copies a source that nobody writes. {@code mayDiffer} returns the parts of a range in which the destination may
     * differ from the source.
     */
    public void copyAll(Function<Extent, List<Extent>> mayDiffer, CopyProgress progress) {
        long shared = tryClone(clonablePart()) ? clonablePart().length() : 0;
        progress.onStep(shared, 0);
        Extent.between(shared, size).pieces(WINDOW_BYTES).forEach(window -> {
            List<Extent> candidates = mayDiffer.apply(window);
            List<Extent> data = source.allocated(window);
            zero(Extent.intersection(candidates, Extent.complement(data.stream(), window), window), window);
            long left = window.length();
            for (Extent chunk : Extent.intersection(candidates, data, window).stream()
                    .flatMap(run -> run.pieces(ImageIo.CHUNK_BYTES))
                    .toList()) {
                copyChunk(chunk);
                left -= chunk.length();
                progress.onStep(chunk.length(), chunk.length());
            }
            progress.onStep(left, 0);
        });
    }

    /** Returns the start of the source that can share blocks. The rest is too short for that. */
    Extent clonablePart() {
        return new Extent(0, size & -Reflinks.ALIGNMENT);
    }

    /** Returns the source's file if both ends are regular files. */
    Optional<DiskFile> sourceFile() {
        return fileOf(destination).flatMap(_ -> fileOf(source));
    }

    private static Optional<DiskFile> fileOf(ImageIo image) {
        return image.store().describe().filter(disk -> !disk.device()).map(Store.LocalDisk::file);
    }

    /** Makes a range of the destination share the source's blocks. Returns false if that is not possible. */
    boolean tryClone(Extent range) {
        return range.length() > 0
                && sourceFile()
                        .filter(file ->
                                Reflinks.tryClone(file, fileOf(destination).orElseThrow(), range))
                        .isPresent();
    }

    /** Zeroes the destination in {@code holes}, which lie within {@code range}. */
    void zero(List<Extent> holes, Extent range) {
        if (!destinationIsEmpty && !holes.isEmpty()) {
            Extent.intersection(holes, destination.allocated(range), range).forEach(destination::zero);
        }
    }

    /** Copies at most {@link ImageIo#CHUNK_BYTES}. */
    void copyChunk(Extent chunk) {
        MemorySegment data = source.read(chunk);
        List<ChangedExtent> changes = new ArrayList<>();
        ChangedExtent.compare(
                destinationIsEmpty ? ChangedExtent.ZEROES : destination.read(chunk),
                data,
                chunk.offset(),
                UNIT_BYTES,
                changes);
        for (ChangedExtent change : changes) {
            Extent extent = change.extent();
            if (change.zeroes()) {
                destination.zero(extent);
            } else {
                destination.write(extent.offset(), data.asSlice(extent.offset() - chunk.offset(), extent.length()));
            }
        }
    }
}
