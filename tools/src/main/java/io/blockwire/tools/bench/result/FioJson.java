package io.blockwire.tools.bench.result;

import io.blockwire.tools.bench.job.IoDirection;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.bench.job.JobOption;
import io.blockwire.tools.bench.job.OptionAssignment;
import io.blockwire.tools.host.InfoCommand;
import io.blockwire.tools.text.Json;
import io.blockwire.wire.text.EnumNames;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Formats a run's results as JSON with fio's keys and units. Data that fio has no key for goes under the key
 * {@code blockwire}. Stateless.
 */
public final class FioJson {
    private static final int EIO = 5;

    /**
     * The upper bounds of fio's latency buckets. The same numbers serve for nanoseconds, microseconds and milliseconds.
     */
    private static final List<Integer> LATENCY_BUCKET_BOUNDS = List.of(2, 4, 10, 20, 50, 100, 250, 500, 750, 1000);

    private FioJson() {}

    public static Map<String, @Nullable Object> of(RunResult run) {
        Map<String, @Nullable Object> root = Json.object(
                "fio version",
                RunResult.version(),
                "timestamp",
                run.time().getEpochSecond(),
                "timestamp_ms",
                run.time().toEpochMilli(),
                "time",
                run.ctime());
        if (!run.globals().isEmpty()) {
            root.put("global options", options(run.globals()));
        }
        root.put("jobs", run.jobs().stream().map(job -> job(run, job)).toList());
        root.put("disk_util", List.of());
        root.put("blockwire", Json.object("machine", run.machine(), "partial", run.partial(), "notes", run.notes()));
        return root;
    }

    private static Map<String, @Nullable Object> options(List<OptionAssignment> settings) {
        Map<String, @Nullable Object> options = Json.object();
        // As in fio, an option without a value is left out.
        settings.stream()
                .filter(setting -> !setting.value().isEmpty())
                .forEach(setting -> options.put(
                        JobOption.named(setting.key()).map(JobOption::key).orElse(setting.key()), setting.value()));
        return options;
    }

    private static Map<String, @Nullable Object> job(RunResult run, JobResult result) {
        Job job = result.job();
        Map<String, @Nullable Object> out = Json.object(
                "jobname",
                job.name(),
                "groupid",
                job.group(),
                "error",
                result.errors() == 0 ? 0 : EIO,
                "eta",
                0,
                "elapsed",
                Math.ceilDiv(result.runNs() / result.instanceCount(), 1_000_000_000),
                "job options",
                options(job.ownSettings()));
        if (!job.description().isEmpty()) {
            out.put("desc", job.description());
        }
        IoDirection.ALL.forEach(direction -> out.put(
                EnumNames.name(direction),
                direction(result.stats(direction), job, run.percentOfGroup(result, direction))));
        out.put(
                "sync",
                Json.object(
                        "total_ios",
                        result.flushes().count(),
                        "lat_ns",
                        latency(result.flushes(), job.reporting().percentiles())));
        out.putAll(Json.object(
                "job_runtime",
                result.runNs() / 1_000_000,
                "usr_cpu",
                result.percentOfRun(result.usage().userNs()),
                "sys_cpu",
                result.percentOfRun(result.usage().systemNs()),
                "ctx",
                result.usage().contextSwitches(),
                "majf",
                result.usage().majorFaults(),
                "minf",
                result.usage().minorFaults(),
                "iodepth_level",
                buckets(result.depthPercentages(), "1", "2", "4", "8", "16", "32", ">=64"),
                "iodepth_submit",
                buckets(result.submitPercentages(), "0", "4", "8", "16", "32", "64", ">=64"),
                "iodepth_complete",
                buckets(result.completePercentages(), "0", "4", "8", "16", "32", "64", ">=64")));
        out.putAll(latencyBuckets(result));
        out.putAll(Json.object(
                "latency_depth",
                job.depth().iodepth(),
                "latency_target",
                0,
                "latency_percentile",
                100.0,
                "latency_window",
                0));
        out.put("blockwire", blockwireKeys(job, result));
        return out;
    }

    /** Returns the job's {@code blockwire} object: the data that fio has no key for. */
    private static Map<String, @Nullable Object> blockwireKeys(Job job, JobResult result) {
        return Json.object(
                "uri",
                job.uri(),
                "device",
                InfoCommand.toJson(result.volume()),
                "link",
                result.link(),
                "queue_depth",
                result.grantedDepth(),
                "cpus_allowed",
                job.timing().cpus(),
                "copies",
                result.instanceCount(),
                "retries",
                result.retries(),
                "reconnects",
                result.reconnects(),
                "verified",
                result.verified(),
                "errors",
                result.errors(),
                "error",
                result.error());
    }

    private static Map<String, @Nullable Object> direction(IoStats stats, Job job, double percentOfGroup) {
        SampleSummary bandwidth =
                SampleSummary.of(stats.rates(IoStats.Interval::bytes).values(), 1024);
        SampleSummary iops = SampleSummary.of(stats.rates(IoStats.Interval::ios).values(), 1);
        return Json.object(
                "io_bytes",
                stats.bytes(),
                "io_kbytes",
                stats.bytes() / 1024,
                "bw_bytes",
                stats.bytesPerSecond(),
                "bw",
                stats.bytesPerSecond() / 1024,
                "iops",
                stats.iops(),
                "runtime",
                stats.runtimeMs(),
                "total_ios",
                stats.count(),
                "short_ios",
                0,
                "drop_ios",
                0,
                "slat_ns",
                summary(SampleSummary.of(List.of(), 1)),
                "clat_ns",
                latency(stats, job.reporting().percentiles()),
                "lat_ns",
                summary(stats.latency()),
                "bw_min",
                (long) bandwidth.min(),
                "bw_max",
                (long) bandwidth.max(),
                "bw_agg",
                percentOfGroup,
                "bw_mean",
                bandwidth.mean(),
                "bw_dev",
                bandwidth.stddev(),
                "bw_samples",
                bandwidth.count(),
                "iops_min",
                (long) iops.min(),
                "iops_max",
                (long) iops.max(),
                "iops_mean",
                iops.mean(),
                "iops_stddev",
                iops.stddev(),
                "iops_samples",
                iops.count());
    }

    private static Map<String, @Nullable Object> summary(SampleSummary summary) {
        return Json.object(
                "min",
                (long) summary.min(),
                "max",
                (long) summary.max(),
                "mean",
                summary.mean(),
                "stddev",
                summary.stddev(),
                "N",
                summary.count());
    }

    private static Map<String, @Nullable Object> latency(IoStats stats, List<Double> percentiles) {
        Map<String, @Nullable Object> latency = summary(stats.latency());
        if (stats.count() > 0) {
            Map<String, @Nullable Object> values = Json.object();
            percentiles.forEach(percentile ->
                    values.put(String.format(Locale.ROOT, "%f", percentile), stats.percentileNs(percentile)));
            latency.put("percentile", values);
        }
        return latency;
    }

    private static Map<String, @Nullable Object> buckets(double[] percentages, String... names) {
        Map<String, @Nullable Object> buckets = Json.object();

        IntStream.range(0, names.length).forEach(i -> buckets.put(names[i], percentages[i]));
        return buckets;
    }

    /**
     * Returns fio's {@code latency_ns}, {@code latency_us} and {@code latency_ms} objects. Each bucket holds the
     * percentage of I/Os with a latency below its bound and at or above the previous bound.
     */
    private static Map<String, @Nullable Object> latencyBuckets(JobResult result) {
        IoStats all = result.allDirections();
        Map<String, @Nullable Object> units = Json.object();
        long below = 0;
        long scale = 1;
        for (String unit : List.of("ns", "us", "ms")) {
            Map<String, @Nullable Object> percentages = Json.object();
            for (int bound : unit.equals("ms")
                    ? Stream.concat(LATENCY_BUCKET_BOUNDS.stream(), Stream.of(2000))
                            .toList()
                    : LATENCY_BUCKET_BOUNDS) {
                long count = all.countBelow(bound * scale);
                percentages.put(Integer.toString(bound), 100.0 * (count - below) / Math.max(1, all.count()));
                below = count;
            }
            if (unit.equals("ms")) {
                percentages.put(">=2000", 100.0 * (all.count() - below) / Math.max(1, all.count()));
            }
            units.put("latency_" + unit, percentages);
            scale *= 1000;
        }
        return units;
    }
}
