package io.blockwire.tools.bench.result;

import io.blockwire.initiator.NamespaceInfo;
import io.blockwire.tools.bench.job.Direction;
import io.blockwire.tools.bench.job.Job;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What a copy of a job did, or several that are reported as one. As in fio, the reads include those that verify. */
public final class JobResult {
    /**
     * fio's buckets of depths: 1, 2, 4 and so on to 64 or more; and of batches: 0, up to 4, 8, 16, 32, 64, and more.
     */
    static final int BUCKETS = 7;

    final NamespaceInfo volume;
    final List<Tally> tallies =
            Stream.generate(Tally::new).limit(Direction.ALL.size()).toList();
    final Tally flushes = new Tally();
    final long[] depths = new long[BUCKETS];
    final long[] submits = new long[BUCKETS];
    final long[] reaps = new long[BUCKETS];
    int copies = 1;
    long verified;

    /** Summed over the copies. */
    long runNs;

    Usage usage = Usage.NONE;
    String link = "not connected";
    int grantedDepth;
    long retries;
    long reconnects;
    int errors;
    String error = "";

    private final Job job;

    JobResult(Job job, NamespaceInfo volume) {
        this.job = job;
        this.volume = volume;
    }

    /** Merges those of each group that asks for it, and leaves out those that never began. */
    public static List<JobResult> report(List<JobResult> copies) {
        List<JobResult> reported = new ArrayList<>();
        for (JobResult copy : copies) {
            JobResult last = reported.isEmpty() ? null : reported.getLast();
            if (copy.runNs == 0 && copy.errors == 0) {
                continue;
            }
            if (last != null
                    && last.job.group() == copy.job.group()
                    && last.job.reporting().byGroup()) {
                last.merge(copy);
            } else {
                reported.add(copy);
            }
        }
        return reported;
    }

    private void merge(JobResult other) {
        Direction.ALL.forEach(direction -> tally(direction).merge(other.tally(direction)));
        flushes.merge(other.flushes);
        Arrays.setAll(depths, i -> depths[i] + other.depths[i]);
        Arrays.setAll(submits, i -> submits[i] + other.submits[i]);
        Arrays.setAll(reaps, i -> reaps[i] + other.reaps[i]);
        copies++;
        verified += other.verified;
        runNs += other.runNs;
        usage = usage.plus(other.usage, 1);
        retries += other.retries;
        reconnects += other.reconnects;
        errors += other.errors;
        error = error.isEmpty() ? other.error : error;
    }

    public Job job() {
        return job;
    }

    public Tally tally(Direction direction) {
        return tallies.get(direction.index());
    }

    /** The directions that had I/O. */
    List<Direction> directions() {
        return Direction.ALL.stream()
                .filter(direction -> tally(direction).count > 0)
                .toList();
    }

    /** The reads that were checked and found good. */
    public long verified() {
        return verified;
    }

    /** Empty if it had none. */
    public String error() {
        return error;
    }

    double percentOfRun(long ns) {
        return runNs == 0 ? 0 : 100.0 * ns / runNs;
    }

    static double[] percentages(long[] counts) {
        long total = Math.max(1, LongStream.of(counts).sum());
        return LongStream.of(counts).mapToDouble(count -> 100.0 * count / total).toArray();
    }
}
