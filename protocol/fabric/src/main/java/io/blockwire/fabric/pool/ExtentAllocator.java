package io.blockwire.fabric.pool;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A first-fit allocator of page-aligned extents, from pieces of memory that are added to it. No extent spans two
 * pieces, even if they are adjacent, so each piece can be an MR of its own. One thread owns it.
 */
public final class ExtentAllocator {
    /** The pieces, and the free ranges within them, as maps from start address to length in bytes. */
    private final NavigableMap<Long, Long> pieces = new TreeMap<>();

    private final NavigableMap<Long, Long> free = new TreeMap<>();
    private long totalBytes;
    private long reservedBytes;

    public void add(Extent piece) {
        pieces.put(piece.address(), piece.length());
        free.put(piece.address(), piece.length());
        totalBytes += piece.length();
    }

    /** Returns the piece that contains an extent from {@link #reserve}. */
    public Extent pieceOf(Extent extent) {
        Map.Entry<Long, Long> piece = requireNonNull(pieces.floorEntry(extent.address()));
        return new Extent(piece.getKey(), piece.getValue());
    }

    /** Allocates at least {@code bytes}. Returns null if no free range is large enough. */
    public @Nullable Extent reserve(long bytes) {
        long length = Memory.alignUp(bytes, Memory.PAGE);
        Extent range = free.entrySet().stream()
                .filter(each -> each.getValue() >= length)
                .map(each -> new Extent(each.getKey(), each.getValue()))
                .findFirst()
                .orElse(null);
        if (range == null) {
            return null;
        }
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
        Long after = pieces.containsKey(extent.end()) ? null : free.remove(extent.end());
        long length = extent.length() + (after == null ? 0 : after);
        Map.Entry<Long, Long> before = pieces.containsKey(extent.address()) ? null : free.floorEntry(extent.address());
        if (before != null && before.getKey() + before.getValue() == extent.address()) {
            free.put(before.getKey(), before.getValue() + length);
        } else {
            free.put(extent.address(), length);
        }
    }

    /** Returns the free bytes, counting only ranges at least {@code minRangeBytes} long. */
    public long freeBytes(long minRangeBytes) {
        return free.values().stream()
                .mapToLong(length -> length >= minRangeBytes ? length : 0)
                .sum();
    }

    /** Returns how many more calls of {@link #reserve} for {@code bytes} would succeed. */
    public long countReservable(long bytes) {
        long length = Memory.alignUp(bytes, Memory.PAGE);
        return free.values().stream().mapToLong(range -> range / length).sum();
    }

    public long totalBytes() {
        return totalBytes;
    }

    public long reservedBytes() {
        return reservedBytes;
    }
}
