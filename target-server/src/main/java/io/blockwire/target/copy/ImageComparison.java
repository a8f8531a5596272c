package io.blockwire.target.copy;

import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.linux.Memory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the extents in which two snapshots differ, one page at a time. The storage names the parts that may differ, and
 * their data decides. So the result is exact, and is the same on every storage. Stateless.
 */
public final class ImageComparison {
    /** A page ends with the window in which it has reached this many extents. */
    private static final int PAGE_EXTENTS = 4096;

    /** A page ends with the window in which it has taken this long. */
    private static final long PAGE_NS = TimeUnit.SECONDS.toNanos(2);

    private ImageComparison() {}

    /** The differences from some offset up to {@code end}, in ascending order and in units of 4 KiB. */
    public record Page(List<ChangedExtent> extents, long end) {}

    /**
     * Compares two snapshots from {@code offset} on. Without an {@code old} snapshot, it returns the allocated parts of
     * the new one and reads no data.
     *
     * @param mayDiffer returns the parts of a range in which the snapshots may differ
     */
    public static Page compare(
            @Nullable ImageIo old, ImageIo next, Function<Extent, List<Extent>> mayDiffer, long offset) {
        List<ChangedExtent> changes = new ArrayList<>();
        long startNs = System.nanoTime();
        long at = offset;
        while (at < next.size()
                && (at == offset || (changes.size() < PAGE_EXTENTS && System.nanoTime() - startNs < PAGE_NS))) {
            Extent window = new Extent(at, Math.min(ImageCopier.WINDOW_BYTES, next.size() - at));
            if (old == null) {
                next.allocated(window).forEach(extent -> changes.add(new ChangedExtent(extent, false)));
            } else {
                compareWindow(old, next, mayDiffer.apply(window), window, changes);
            }
            at = window.end();
        }
        return new Page(changes, at);
    }

    private static void compareWindow(
            ImageIo old, ImageIo next, List<Extent> candidates, Extent window, List<ChangedExtent> changes) {
        if (!candidates.isEmpty()) {
            List<Extent> data = Extent.union(
                    Stream.concat(old.allocated(window).stream(), next.allocated(window).stream()), window);
            Extent.intersection(candidates, data, window).stream()
                    .flatMap(run -> run.pieces(ImageIo.CHUNK_BYTES))
                    .forEach(chunk -> ChangedExtent.compare(
                            old.read(chunk), next.read(chunk), chunk.offset(), Memory.PAGE, changes));
        }
    }
}
