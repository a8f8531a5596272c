package io.blockwire.fabric.disk;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A range of a file or image, in bytes. Immutable. */
public record Extent(long offset, long length) {
    public static Extent between(long start, long end) {
        return new Extent(start, end - start);
    }

    /** Returns the offset of the first byte after the range. */
    public long end() {
        return offset + length;
    }

    /** Returns the bytes that lie in any of the extents and within {@code range}, as ascending, separate extents. */
    public static List<Extent> union(Stream<Extent> extents, Extent range) {
        List<Extent> merged = new ArrayList<>();
        extents.map(each -> between(Math.max(each.offset, range.offset), Math.min(each.end(), range.end())))
                .filter(each -> each.length > 0)
                .sorted(Comparator.comparingLong(Extent::offset))
                .forEach(each -> {
                    if (merged.isEmpty() || merged.getLast().end() < each.offset) {
                        merged.add(each);
                    } else {
                        Extent last = merged.removeLast();
                        merged.add(between(last.offset, Math.max(last.end(), each.end())));
                    }
                });
        return merged;
    }

    /** Returns the parts of {@code range} that lie in none of the extents. */
    public static List<Extent> complement(Stream<Extent> extents, Extent range) {
        List<Extent> gaps = new ArrayList<>();
        long at = range.offset;
        for (Extent each : union(extents, range)) {
            gaps.add(between(at, each.offset));
            at = each.end();
        }
        gaps.add(between(at, range.end()));
        gaps.removeIf(gap -> gap.length == 0);
        return gaps;
    }

    /** Returns the parts of {@code range} that lie in an extent of each list. */
    public static List<Extent> intersection(List<Extent> one, List<Extent> other, Extent range) {
        return complement(
                Stream.concat(complement(one.stream(), range).stream(), complement(other.stream(), range).stream()),
                range);
    }

    /** Returns this range in consecutive pieces of at most {@code bytes} each. */
    public Stream<Extent> pieces(long bytes) {
        return LongStream.iterate(offset, at -> at < end(), at -> at + bytes)
                .mapToObj(at -> between(at, Math.min(at + bytes, end())));
    }
}
