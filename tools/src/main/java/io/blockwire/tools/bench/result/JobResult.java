package io.blockwire.tools.bench.result;

import io.blockwire.initiator.NamespaceInfo;
import io.blockwire.tools.bench.job.IoDirection;
import io.blockwire.tools.bench.job.Job;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The statistics of one job instance, or of several merged by {@code group_reporting}. As in fio, the read statistics
 * include verify reads.
 *
 * <p>The instance's thread writes them through its {@link StatsRecorder}. Other threads read them only after the run.
 */
public final class JobResult {
    /**
     * The number of buckets in each of fio's distributions. For I/O depth they are 1, 2, 4 and so on, to 64 or more.
     * For the sizes of submit and complete batches they are 0, up to 4, 8, 16, 32, 64, and more.
     */
    private static final int BUCKETS = 7;

    private final Job job;
    private final NamespaceInfo volume;
    private final List<IoStats> statsByDirection =
            Stream.generate(IoStats::new).limit(IoDirection.ALL.size()).toList();
    private final IoStats flushes = new IoStats();
    private final long[] depths = new long[BUCKETS];
    private final long[] submits = new long[BUCKETS];
    private final long[] completes = new long[BUCKETS];
    private int instanceCount = 1;
    private long verified;

    /** The run time after {@code ramp_time}, summed over the job instances that were merged into this result. */
    private long runNs;

    private ThreadUsage usage = ThreadUsage.NONE;

    /** A description of the queue's connection, for the reports. */
    private String link = "not connected";

    /** The number of commands that the target accepts at once on the queue. */
    private int grantedDepth;

    private long retries;
    private long reconnects;
    private int errors;
    private String error = "";

    JobResult(Job job, NamespaceInfo volume) {
        this.job = job;
        this.volume = volume;
    }

    /**
     * Returns the results to print: merges the instances of each group that has {@code group_reporting}, and leaves out
     * instances that never started.
     */
    public static List<JobResult> forReporting(List<JobResult> instances) {
        List<JobResult> reported = new ArrayList<>();
        for (JobResult instance : instances) {
            JobResult last = reported.isEmpty() ? null : reported.getLast();
            if (instance.runNs == 0 && instance.errors == 0) {
                continue;
            }
            if (last != null
                    && last.job.group() == instance.job.group()
                    && last.job.reporting().groupReporting()) {
                last.merge(instance);
            } else {
                reported.add(instance);
            }
        }
        return reported;
    }

    private void merge(JobResult other) {
        IoDirection.ALL.forEach(direction -> stats(direction).merge(other.stats(direction)));
        flushes.merge(other.flushes);
        Arrays.setAll(depths, i -> depths[i] + other.depths[i]);
        Arrays.setAll(submits, i -> submits[i] + other.submits[i]);
        Arrays.setAll(completes, i -> completes[i] + other.completes[i]);
        instanceCount++;
        verified += other.verified;
        runNs += other.runNs;
        usage = usage.plus(other.usage);
        retries += other.retries;
        reconnects += other.reconnects;
        errors += other.errors;
        error = error.isEmpty() ? other.error : error;
    }

    void recordConnection(String link, int grantedDepth) {
        this.link = link;
        this.grantedDepth = grantedDepth;
    }

    void recordDepth(int depth) {
        depths[Math.min(Integer.SIZE - 1 - Integer.numberOfLeadingZeros(depth), BUCKETS - 1)]++;
    }

    void recordSubmitBatch(int count) {
        submits[batchBucket(count)]++;
    }

    void recordCompleteBatch(int count) {
        completes[batchBucket(count)]++;
    }

    private static int batchBucket(int count) {
        return Math.clamp(Integer.SIZE - 1 - Integer.numberOfLeadingZeros(count - 1), 1, BUCKETS - 1);
    }

    void recordVerified() {
        verified++;
    }

    void fail(String error) {
        errors = 1;
        this.error = error;
    }

    /**
     * Records the totals at the end of the job instance's run. {@code verifyNs} is the part of {@code runNs} spent
     * reading back writes to verify them. Only reads run then, so that time is left out of the rates of writes and
     * trims.
     */
    void finish(long runNs, long verifyNs, ThreadUsage usage, long retries, long reconnects) {
        this.runNs = runNs;
        this.usage = usage;
        this.retries = retries;
        this.reconnects = reconnects;
        flushes.closeInterval();
        long readNs = job.access().mode().has(IoDirection.READ) || verifyNs == 0 ? runNs : verifyNs;
        for (IoDirection direction : directions()) {
            stats(direction).finish(direction == IoDirection.READ ? readNs : runNs - verifyNs);
        }
    }

    public Job job() {
        return job;
    }

    public IoStats stats(IoDirection direction) {
        return statsByDirection.get(direction.index());
    }

    /** Returns the directions in which at least one I/O completed. */
    List<IoDirection> directions() {
        return IoDirection.ALL.stream()
                .filter(direction -> stats(direction).count() > 0)
                .toList();
    }

    /** Returns the number of reads that passed verification. */
    public long verified() {
        return verified;
    }

    /** Returns the error that failed the job, or an empty string if the job succeeded. */
    public String error() {
        return error;
    }

    int errors() {
        return errors;
    }

    NamespaceInfo volume() {
        return volume;
    }

    IoStats flushes() {
        return flushes;
    }

    int instanceCount() {
        return instanceCount;
    }

    long runNs() {
        return runNs;
    }

    ThreadUsage usage() {
        return usage;
    }

    String link() {
        return link;
    }

    int grantedDepth() {
        return grantedDepth;
    }

    public long retries() {
        return retries;
    }

    public long reconnects() {
        return reconnects;
    }

    double[] depthPercentages() {
        return percentages(depths);
    }

    double[] submitPercentages() {
        return percentages(submits);
    }

    double[] completePercentages() {
        return percentages(completes);
    }

    /** Returns the statistics of reads, writes and trims, merged. */
    IoStats allDirections() {
        IoStats all = new IoStats();
        statsByDirection.forEach(all::merge);
        return all;
    }

    double percentOfRun(long ns) {
        return runNs == 0 ? 0 : 100.0 * ns / runNs;
    }

    private static double[] percentages(long[] counts) {
        long total = Math.max(1, LongStream.of(counts).sum());
        return LongStream.of(counts).mapToDouble(count -> 100.0 * count / total).toArray();
    }
}
