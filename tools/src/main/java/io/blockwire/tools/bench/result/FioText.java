package io.blockwire.tools.bench.result;

import io.blockwire.tools.bench.job.IoDirection;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.text.Table;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.List;
import java.util.Locale;
import java.util.stream.DoubleStream;
import java.util.stream.Gatherers;

/**
 * Formats a run's results as text, in the layout of fio's normal output; see "OUTPUT" in fio(1). Thread-safe, because
 * each call has its own buffer.
 */
public final class FioText {
    private static final int PERCENTILES_PER_LINE = 4;

    private final StringBuilder out = new StringBuilder();

    private FioText() {}

    public static String of(RunResult run) {
        FioText text = new FioText();
        text.line("%s: %s", RunResult.version(), run.describeMachine());
        if (run.partial()) {
            text.line("interrupted: these results are partial");
        }
        run.jobs().forEach(text::job);
        run.jobs().stream()
                .map(job -> job.job().group())
                .distinct()
                .forEach(group -> text.group(group, run.group(group).toList()));
        return text.out.toString();
    }

    @SuppressWarnings("AnnotateFormatMethod") // the annotation is not a dependency
    private void line(String format, Object... values) {
        out.append(SafeText.printable(String.format(Locale.ROOT, format, values)))
                .append('\n');
    }

    private void job(JobResult result) {
        Job job = result.job();
        line("");
        line(
                "%s: (groupid=%d, jobs=%d): err=%2d: rw=%s, bs=%s, iodepth=%d",
                job.name(),
                job.group(),
                result.instanceCount(),
                result.errors() == 0 ? 0 : 5,
                EnumNames.name(job.access().mode()),
                job.access().describeSizes(),
                job.depth().iodepth());
        if (!job.description().isEmpty()) {
            line("  Description  : [%s]", job.description());
        }
        result.directions().forEach(direction -> direction(EnumNames.name(direction), result.stats(direction), job));
        if (result.flushes().count() > 0) {
            line("  fsync/fdatasync: %d", result.flushes().count());
            latency("sync", result.flushes(), job);
        }
        line(
                "  cpu          : usr=%.2f%%, sys=%.2f%%, ctx=%d, majf=%d, minf=%d",
                result.percentOfRun(result.usage().userNs()),
                result.percentOfRun(result.usage().systemNs()),
                result.usage().contextSwitches(),
                result.usage().majorFaults(),
                result.usage().minorFaults());
        line(
                "  IO depths    : 1=%.1f%%, 2=%.1f%%, 4=%.1f%%, 8=%.1f%%, 16=%.1f%%, 32=%.1f%%, >=64=%.1f%%",
                DoubleStream.of(result.depthPercentages()).boxed().toArray());
        line(
                "     issued rwts: total=%d,%d,%d,%d",
                result.stats(IoDirection.READ).count(),
                result.stats(IoDirection.WRITE).count(),
                result.stats(IoDirection.TRIM).count(),
                result.flushes().count());
        line("  volume       : %s", RunResult.describeVolume(result));
        line("  queue        : %s", RunResult.describeQueue(result));
        if (result.grantedDepth() > 0 && result.grantedDepth() < job.depth().iodepth()) {
            line("  note: the target takes %d commands at once, so the rest waited here", result.grantedDepth());
        }
        if (job.data().verify() == Job.VerifyMode.DO_VERIFY || job.data().verify() == Job.VerifyMode.VERIFY_ONLY) {
            line("  verify: crc32c, %s blocks good", Table.format(result.verified()));
        }
        if (result.errors() > 0) {
            line("  error: %s", result.error());
        }
    }

    private void direction(String name, IoStats stats, Job job) {
        line(
                "  %s: IOPS=%.0f, BW=%s/s (%s/%dmsec)",
                name, stats.iops(), size(stats.bytesPerSecond()), size(stats.bytes()), stats.runtimeMs());
        latency("clat", stats, job);
        SampleSummary bandwidth =
                SampleSummary.of(stats.rates(IoStats.Interval::bytes).values(), 1024);
        SampleSummary iops = SampleSummary.of(stats.rates(IoStats.Interval::ios).values(), 1);
        if (iops.count() > 0) {
            line(
                    "   bw (  KiB/s): min=%.0f, max=%.0f, avg=%.2f, stdev=%.2f, samples=%d",
                    bandwidth.min(), bandwidth.max(), bandwidth.mean(), bandwidth.stddev(), bandwidth.count());
            line(
                    "   iops        : min=%.0f, max=%.0f, avg=%.2f, stdev=%.2f, samples=%d",
                    iops.min(), iops.max(), iops.mean(), iops.stddev(), iops.count());
        }
    }

    private void latency(String name, IoStats stats, Job job) {
        SampleSummary ns = stats.latency();
        line(
                "    %s (usec): min=%.1f, max=%.1f, avg=%.2f, stdev=%.2f",
                name, ns.min() / 1000, ns.max() / 1000, ns.mean() / 1000, ns.stddev() / 1000);
        line("    %s percentiles (usec):", name);
        job.reporting().percentiles().stream()
                .map(percentile -> String.format(
                        Locale.ROOT,
                        percentile * 100 % 1 < 1e-6 || percentile * 100 % 1 > 1 - 1e-6 ? "%5.2fth=[%6d]" : "%sth=[%6d]",
                        percentile,
                        Math.round(stats.percentileNs(percentile) / 1000.0)))
                .gather(Gatherers.windowFixed(PERCENTILES_PER_LINE))
                .forEach(row -> line("     | %s", String.join(", ", row)));
    }

    private void group(int group, List<JobResult> jobs) {
        line("");
        line("Run status group %d (all jobs):", group);
        for (IoDirection direction : IoDirection.ALL) {
            IoStats all = new IoStats();
            jobs.forEach(job -> all.merge(job.stats(direction)));
            if (all.count() > 0) {
                line(
                        "  %5s: bw=%s/s, io=%s, run=%dmsec",
                        direction, size(all.bytesPerSecond()), size(all.bytes()), all.runtimeMs());
            }
        }
    }

    private static String size(long bytes) {
        return Sizes.format(bytes).replace(" ", "");
    }
}
