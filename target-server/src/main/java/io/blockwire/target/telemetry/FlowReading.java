package io.blockwire.target.telemetry;

import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A {@link Flow} at one moment, or the sum or difference of such. */
public final class FlowReading {
    public static final FlowReading NONE = new FlowReading(new long[Flow.FIGURES]);

    private final long[] figures;

    FlowReading(long[] figures) {
        this.figures = figures;
    }

    long get(int index) {
        return figures[index];
    }

    public FlowReading plus(FlowReading other) {
        return new FlowReading(IntStream.range(0, figures.length)
                .mapToLong(i -> figures[i] + other.figures[i])
                .toArray());
    }

    /** What has been added since {@code earlier}. If counting began anew meanwhile, that is all of this. */
    public FlowReading since(FlowReading earlier) {
        long[] gain = IntStream.range(0, figures.length)
                .mapToLong(i -> figures[i] - earlier.figures[i])
                .toArray();
        return LongStream.of(gain).anyMatch(each -> each < 0) ? this : new FlowReading(gain);
    }

    public long inBucket(Flow.Kind kind, int bucket) {
        return figures[Flow.indexOf(kind, bucket)];
    }

    public long sumNs(Flow.Kind kind) {
        return figures[Flow.indexOf(kind, Flow.SUM)];
    }

    public long bytes(Flow.Kind kind) {
        return figures[Flow.indexOf(kind, Flow.BYTES)];
    }

    private long ofAllKinds(int figure) {
        return Stream.of(Flow.Kind.values())
                .mapToLong(kind -> figures[Flow.indexOf(kind, figure)])
                .sum();
    }

    public long bytes() {
        return ofAllKinds(Flow.BYTES);
    }

    public long commands() {
        return IntStream.range(0, Flow.BUCKETS).mapToLong(this::ofAllKinds).sum();
    }

    /** As if each bucket's commands were spread evenly over it. Empty if there are none. */
    public OptionalLong percentileNs(double percent) {
        double left = commands() * percent / 100;
        for (int bucket = 0; left > 0 && bucket < Flow.BUCKETS; bucket++) {
            long count = ofAllKinds(bucket);
            long from = bucket == 0 ? 0 : Flow.upperBoundNs(bucket - 1);
            if (left <= count) {
                return OptionalLong.of(from + Math.round((Flow.upperBoundNs(bucket) - from) * left / count));
            }
            left -= count;
        }
        return OptionalLong.empty();
    }
}
