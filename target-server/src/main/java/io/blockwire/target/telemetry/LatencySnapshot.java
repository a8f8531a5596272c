package io.blockwire.target.telemetry;

import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A {@link LatencyHistogram} at one moment, or the sum or difference of such. */
public final class LatencySnapshot {
    public static final LatencySnapshot NONE = new LatencySnapshot(new long[LatencyHistogram.FIGURES]);

    private final long[] figures;

    LatencySnapshot(long[] figures) {
        this.figures = figures;
    }

    long get(int index) {
        return figures[index];
    }

    public LatencySnapshot plus(LatencySnapshot other) {
        return new LatencySnapshot(IntStream.range(0, figures.length)
                .mapToLong(i -> figures[i] + other.figures[i])
                .toArray());
    }

    /** What has been added since {@code earlier}. If counting began anew meanwhile, that is all of this. */
    public LatencySnapshot since(LatencySnapshot earlier) {
        long[] gain = IntStream.range(0, figures.length)
                .mapToLong(i -> figures[i] - earlier.figures[i])
                .toArray();
        return LongStream.of(gain).anyMatch(each -> each < 0) ? this : new LatencySnapshot(gain);
    }

    public long inBucket(LatencyHistogram.Kind kind, int bucket) {
        return figures[LatencyHistogram.indexOf(kind, bucket)];
    }

    public long sumNs(LatencyHistogram.Kind kind) {
        return figures[LatencyHistogram.indexOf(kind, LatencyHistogram.SUM)];
    }

    public long bytes(LatencyHistogram.Kind kind) {
        return figures[LatencyHistogram.indexOf(kind, LatencyHistogram.BYTES)];
    }

    private long ofAllKinds(int figure) {
        return Stream.of(LatencyHistogram.Kind.values())
                .mapToLong(kind -> figures[LatencyHistogram.indexOf(kind, figure)])
                .sum();
    }

    public long bytes() {
        return ofAllKinds(LatencyHistogram.BYTES);
    }

    public long commands() {
        return IntStream.range(0, LatencyHistogram.BUCKETS)
                .mapToLong(this::ofAllKinds)
                .sum();
    }

    /** As if each bucket's commands were spread evenly over it. Empty if there are none. */
    public OptionalLong percentileNs(double percent) {
        double left = commands() * percent / 100;
        for (int bucket = 0; left > 0 && bucket < LatencyHistogram.BUCKETS; bucket++) {
            long count = ofAllKinds(bucket);
            long from = bucket == 0 ? 0 : LatencyHistogram.upperBoundNs(bucket - 1);
            if (left <= count) {
                return OptionalLong.of(
                        from + Math.round((LatencyHistogram.upperBoundNs(bucket) - from) * left / count));
            }
            left -= count;
        }
        return OptionalLong.empty();
    }
}
