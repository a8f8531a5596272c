package io.blockwire.tools.bench.result;

import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import org.HdrHistogram.Histogram;

/** What was measured in one direction. */
public final class Tally {
    /** fio's {@code bwavgtime}. */
    static final long INTERVAL_NS = TimeUnit.MILLISECONDS.toNanos(500);

    private static final long MAX_LATENCY_NS = TimeUnit.DAYS.toNanos(1);
    private static final int DIGITS = 2;

    final Histogram latencyNs = new Histogram(MAX_LATENCY_NS, DIGITS);

    /** By their number, counted from the start of the whole run. Those without I/O are missing. */
    final SortedMap<Long, Interval> intervals = new TreeMap<>();

    long count;
    long bytes;
    long elapsedNs;
    long minNs = Long.MAX_VALUE;
    long maxNs;
    private double sumNs;
    private double sumOfSquares;

    /** What has not been added to the figures above yet. */
    private final Histogram recentNs = new Histogram(MAX_LATENCY_NS, DIGITS);

    private long recentBytes;
    private long current;
    private long currentEndsNs;

    /** For merged jobs, {@code p99Ns} is the worst of theirs. */
    record Interval(long ios, long bytes, double meanNs, long p99Ns) {
        Interval plus(Interval other) {
            return new Interval(
                    ios + other.ios,
                    bytes + other.bytes,
                    (meanNs * ios + other.meanNs * other.ios) / (ios + other.ios),
                    Math.max(p99Ns, other.p99Ns));
        }
    }

    /** {@code atNs} counts from the start of the whole run. */
    void record(long nanos, int length, long atNs) {
        if (atNs >= currentEndsNs) {
            closeInterval();
            current = atNs / INTERVAL_NS;
            currentEndsNs = (current + 1) * INTERVAL_NS;
        }
        recentNs.recordValue(Math.clamp(nanos, 0, MAX_LATENCY_NS));
        recentBytes += length;
        count++;
        bytes += length;
        minNs = Math.min(minNs, nanos);
        maxNs = Math.max(maxNs, nanos);
        sumNs += nanos;
        sumOfSquares += (double) nanos * nanos;
    }

    void closeInterval() {
        if (recentNs.getTotalCount() > 0) {
            intervals.put(
                    current,
                    new Interval(
                            recentNs.getTotalCount(),
                            recentBytes,
                            recentNs.getMean(),
                            recentNs.getValueAtPercentile(99)));
            latencyNs.add(recentNs);
            recentNs.reset();
            recentBytes = 0;
        }
    }

    /** Adds another job's, which is taken to have run at the same time. */
    void merge(Tally other) {
        latencyNs.add(other.latencyNs);
        other.intervals.forEach((number, interval) -> intervals.merge(number, interval, Interval::plus));
        count += other.count;
        bytes += other.bytes;
        elapsedNs = Math.max(elapsedNs, other.elapsedNs);
        minNs = Math.min(minNs, other.minNs);
        maxNs = Math.max(maxNs, other.maxNs);
        sumNs += other.sumNs;
        sumOfSquares += other.sumOfSquares;
    }

    public long count() {
        return count;
    }

    public double iops() {
        return elapsedNs == 0 ? 0 : count * 1e9 / elapsedNs;
    }

    public long bytesPerSecond() {
        return elapsedNs == 0 ? 0 : Math.round(bytes * 1e9 / elapsedNs);
    }

    long runtimeMs() {
        return Math.ceilDiv(elapsedNs, 1_000_000);
    }

    Spread latency() {
        return Spread.of(count, (double) minNs, (double) maxNs, sumNs, sumOfSquares);
    }

    /** Within 1%. */
    public long percentileNs(double percentile) {
        return count == 0 ? 0 : Math.clamp(latencyNs.getValueAtPercentile(percentile), minNs, maxNs);
    }

    /** A rate for each whole interval, empty ones too. The first and the last are only parts of one. */
    SortedMap<Long, Double> rates(ToLongFunction<Interval> amount) {
        SortedMap<Long, Double> rates = new TreeMap<>();
        for (long number = intervals.isEmpty() ? 0 : intervals.firstKey() + 1;
                !intervals.isEmpty() && number < intervals.lastKey();
                number++) {
            Interval interval = intervals.get(number);
            rates.put(number, interval == null ? 0 : amount.applyAsLong(interval) * 1e9 / INTERVAL_NS);
        }
        return rates;
    }
}
