package io.blockwire.target.telemetry;

import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;

/** An immutable copy of a {@link LatencyHistogram}, or the sum or difference of such copies. */
public final class LatencySnapshot {
    public static final LatencySnapshot NONE = new LatencySnapshot(new long[LatencyHistogram.VALUES]);

    private static final List<LatencyHistogram.Kind> KINDS = List.of(LatencyHistogram.Kind.values());

    private final long[] values;

    private LatencySnapshot(long[] values) {
        this.values = values;
    }

    /** Takes over the array. Empty snapshots are all {@link #NONE}, because most rows of a large table have no I/O. */
    static LatencySnapshot of(long[] values) {
        return Arrays.equals(values, NONE.values) ? NONE : new LatencySnapshot(values);
    }

    long get(int index) {
        return values[index];
    }

    public LatencySnapshot plus(LatencySnapshot other) {
        long[] sum = values.clone();
        for (int i = 0; i < sum.length; i++) {
            sum[i] += other.values[i];
        }
        return of(sum);
    }

    /**
     * Returns what has been added since {@code earlier}. If counting has restarted meanwhile, returns this snapshot.
     */
    public LatencySnapshot since(LatencySnapshot earlier) {
        long[] difference = values.clone();
        for (int i = 0; i < difference.length; i++) {
            difference[i] -= earlier.values[i];
            if (difference[i] < 0) {
                return this;
            }
        }
        return of(difference);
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
        long sum = 0;
        for (LatencyHistogram.Kind kind : KINDS) {
            sum += values[LatencyHistogram.indexOf(kind, position)];
        }
        return sum;
    }

    public long bytes() {
        return ofAllKinds(LatencyHistogram.BYTES);
    }

    public long commands() {
        long sum = 0;
        for (int bucket = 0; bucket < LatencyHistogram.BUCKETS; bucket++) {
            sum += ofAllKinds(bucket);
        }
        return sum;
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
