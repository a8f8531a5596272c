package io.blockwire.target.telemetry;

import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** An immutable copy of a {@link LatencyHistogram}, or the sum or difference of such copies. */
public final class LatencySnapshot {
    public static final LatencySnapshot NONE = new LatencySnapshot(new long[LatencyHistogram.VALUES]);

    private final long[] values;

    LatencySnapshot(long[] values) {
        this.values = values;
    }

    long get(int index) {
        return values[index];
    }

    public LatencySnapshot plus(LatencySnapshot other) {
        return new LatencySnapshot(IntStream.range(0, values.length)
                .mapToLong(i -> values[i] + other.values[i])
                .toArray());
    }

    /**
     * Returns what has been added since {@code earlier}. If counting has restarted meanwhile, returns this snapshot.
     */
    public LatencySnapshot since(LatencySnapshot earlier) {
        long[] difference = IntStream.range(0, values.length)
                .mapToLong(i -> values[i] - earlier.values[i])
                .toArray();
        return LongStream.of(difference).anyMatch(each -> each < 0) ? this : new LatencySnapshot(difference);
    }

    public long inBucket(LatencyHistogram.Kind kind, int bucket) {
        return values[LatencyHistogram.indexOf(kind, bucket)];
    }

    public long sumNs(LatencyHistogram.Kind kind) {
        return values[LatencyHistogram.indexOf(kind, LatencyHistogram.SUM)];
    }

    public long bytes(LatencyHistogram.Kind kind) {
        return values[LatencyHistogram.indexOf(kind, LatencyHistogram.BYTES)];
    }

    private long ofAllKinds(int position) {
        return Stream.of(LatencyHistogram.Kind.values())
                .mapToLong(kind -> values[LatencyHistogram.indexOf(kind, position)])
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

    /**
     * Estimates a latency percentile, assuming that each bucket's commands are spread evenly over the bucket. Returns
     * empty if there are no commands.
     */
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
