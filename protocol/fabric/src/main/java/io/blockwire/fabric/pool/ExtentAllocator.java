package io.blockwire.fabric.pool;

import io.blockwire.fabric.linux.Memory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A first-fit allocator of page-aligned extents, from pieces of memory that are added to it. It prefers the oldest
 * piece. No extent spans two pieces, so each piece can be an MR of its own. One thread owns it.
 */
public final class ExtentAllocator {
    private final List<Piece> pieces = new ArrayList<>();
    private long totalBytes;
    private long reservedBytes;

    /** {@code free} has the piece's free ranges, as a map from start address to length in bytes. */
    private record Piece(Extent extent, NavigableMap<Long, Long> free) {}

    public void add(Extent piece) {
        pieces.add(new Piece(piece, new TreeMap<>(Map.of(piece.address(), piece.length()))));
        totalBytes += piece.length();
    }

    /** Returns the piece that contains an extent from {@link #reserve}. */
    public Extent pieceOf(Extent extent) {
        return find(extent).extent;
    }

    private Piece find(Extent extent) {
        return pieces.stream()
                .filter(piece -> piece.extent.address() <= extent.address() && extent.address() < piece.extent.end())
                .findFirst()
                .orElseThrow();
    }

    /** Allocates at least {@code bytes}. Returns null if no free range is large enough. */
    public @Nullable Extent reserve(long bytes) {
        long length = Memory.alignUp(bytes, Memory.PAGE);
        Extent range = pieces.stream()
                .flatMap(piece -> piece.free.entrySet().stream())
                .filter(each -> each.getValue() >= length)
                .map(each -> new Extent(each.getKey(), each.getValue()))
                .findFirst()
                .orElse(null);
        if (range == null) {
            return null;
        }
        NavigableMap<Long, Long> free = find(range).free;
        free.remove(range.address());
        if (range.length() > length) {
            free.put(range.address() + length, range.length() - length);
        }
        reservedBytes += length;
        return new Extent(range.address(), length);
    }

    /** Frees memory that {@link #reserve} returned, and merges it with the adjacent free ranges of its piece. */
    public void release(Extent extent) {
        reservedBytes -= extent.length();
        NavigableMap<Long, Long> free = find(extent).free;
        Long after = free.remove(extent.end());
        long length = extent.length() + (after == null ? 0 : after);
        Map.Entry<Long, Long> before = free.floorEntry(extent.address());
        if (before != null && before.getKey() + before.getValue() == extent.address()) {
            free.put(before.getKey(), before.getValue() + length);
        } else {
            free.put(extent.address(), length);
        }
    }

    /** Returns the free bytes, counting only ranges at least {@code minRangeBytes} long. */
    public long freeBytes(long minRangeBytes) {
        return freeRanges(_ -> true).filter(length -> length >= minRangeBytes).sum();
    }

    /** Returns how many more extents of {@code bytes} fit in the pieces that {@code usable} accepts. */
    public long countReservable(long bytes, Predicate<Extent> usable) {
        long length = Memory.alignUp(bytes, Memory.PAGE);
        return freeRanges(usable).map(range -> range / length).sum();
    }

    private LongStream freeRanges(Predicate<Extent> usable) {
        return pieces.stream()
                .filter(piece -> usable.test(piece.extent))
                .flatMap(piece -> piece.free.values().stream())
                .mapToLong(Long::longValue);
    }

    public long totalBytes() {
        return totalBytes;
    }

    public long reservedBytes() {
        return reservedBytes;
    }
}
