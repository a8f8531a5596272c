package io.blockwire.tools.bench.result;

import io.blockwire.tools.bench.job.Direction;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.bench.job.JobOption;
import io.blockwire.tools.bench.job.Setting;
import io.blockwire.tools.host.InfoCommand;
import io.blockwire.tools.text.Json;
import io.blockwire.wire.text.Choices;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A run as JSON with fio's keys and units. What fio has no key for stands under {@code blockwire}. */
public final class FioJson {
    private static final int EIO = 5;
    private static final List<Integer> LATENCY_STEPS = List.of(2, 4, 10, 20, 50, 100, 250, 500, 750, 1000);

    private FioJson() {}

    public static Map<String, Object> of(RunResult run) {
        Map<String, Object> root = Json.object(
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

    private static Map<String, Object> options(List<Setting> settings) {
        Map<String, Object> options = Json.object();
        // As in fio, an option without a value is left out.
        settings.stream()
                .filter(setting -> !setting.value().isEmpty())
                .forEach(setting -> options.put(
                        JobOption.named(setting.key()).map(JobOption::key).orElse(setting.key()), setting.value()));
        return options;
    }

    private static Map<String, Object> job(RunResult run, JobResult result) {
        Job job = result.job();
        Map<String, Object> out = Json.object(
                "jobname",
                job.name(),
                "groupid",
                job.group(),
                "error",
                result.errors == 0 ? 0 : EIO,
                "eta",
                0,
                "elapsed",
                Math.ceilDiv(result.runNs / result.copies, 1_000_000_000),
                "job options",
                options(job.written()));
        if (!job.description().isEmpty()) {
            out.put("desc", job.description());
        }
        Direction.ALL.forEach(direction -> out.put(
                Choices.name(direction),
                direction(result.tally(direction), job, run.percentOfGroup(result, direction))));
        out.put(
                "sync",
                Json.object(
                        "total_ios",
                        result.flushes.count,
                        "lat_ns",
                        latency(result.flushes, job.reporting().percentiles())));
        out.putAll(Json.object(
                "job_runtime",
                result.runNs / 1_000_000,
                "usr_cpu",
                result.percentOfRun(result.usage.userNs()),
                "sys_cpu",
                result.percentOfRun(result.usage.systemNs()),
                "ctx",
                result.usage.switches(),
                "majf",
                result.usage.majorFaults(),
                "minf",
                result.usage.minorFaults(),
                "iodepth_level",
                buckets(result.depths, "1", "2", "4", "8", "16", "32", ">=64"),
                "iodepth_submit",
                buckets(result.submits, "0", "4", "8", "16", "32", "64", ">=64"),
                "iodepth_complete",
                buckets(result.reaps, "0", "4", "8", "16", "32", "64", ">=64")));
        out.putAll(latencyShares(result));
        out.putAll(Json.object(
                "latency_depth",
                job.depth().most(),
                "latency_target",
                0,
                "latency_percentile",
                100.0,
                "latency_window",
                0));
        out.put("blockwire", extras(job, result));
        return out;
    }

    /** What fio has no key for. */
    private static Map<String, Object> extras(Job job, JobResult result) {
        return Json.object(
                "uri",
                job.uri(),
                "device",
                InfoCommand.toJson(result.volume),
                "link",
                result.link,
                "queue_depth",
                result.grantedDepth,
                "cpus_allowed",
                job.timing().cpus(),
                "copies",
                result.copies,
                "retries",
                result.retries,
                "reconnects",
                result.reconnects,
                "verified",
                result.verified,
                "errors",
                result.errors,
                "error",
                result.error);
    }

    private static Map<String, Object> direction(Tally tally, Job job, double percentOfGroup) {
        Spread bandwidth = Spread.of(tally.rates(Tally.Interval::bytes).values(), 1024);
        Spread iops = Spread.of(tally.rates(Tally.Interval::ios).values(), 1);
        return Json.object(
                "io_bytes",
                tally.bytes,
                "io_kbytes",
                tally.bytes / 1024,
                "bw_bytes",
                tally.bytesPerSecond(),
                "bw",
                tally.bytesPerSecond() / 1024,
                "iops",
                tally.iops(),
                "runtime",
                tally.runtimeMs(),
                "total_ios",
                tally.count,
                "short_ios",
                0,
                "drop_ios",
                0,
                "slat_ns",
                spread(Spread.of(List.of(), 1)),
                "clat_ns",
                latency(tally, job.reporting().percentiles()),
                "lat_ns",
                spread(tally.latency()),
                "bw_min",
                (long) bandwidth.min(),
                "bw_max",
                (long) bandwidth.max(),
                "bw_agg",
                percentOfGroup,
                "bw_mean",
                bandwidth.mean(),
                "bw_dev",
                bandwidth.deviation(),
                "bw_samples",
                bandwidth.count(),
                "iops_min",
                (long) iops.min(),
                "iops_max",
                (long) iops.max(),
                "iops_mean",
                iops.mean(),
                "iops_stddev",
                iops.deviation(),
                "iops_samples",
                iops.count());
    }

    private static Map<String, Object> spread(Spread spread) {
        return Json.object(
                "min",
                (long) spread.min(),
                "max",
                (long) spread.max(),
                "mean",
                spread.mean(),
                "stddev",
                spread.deviation(),
                "N",
                spread.count());
    }

    private static Map<String, Object> latency(Tally tally, List<Double> percentiles) {
        Map<String, Object> latency = spread(tally.latency());
        if (tally.count > 0) {
            Map<String, Object> values = Json.object();
            percentiles.forEach(percentile ->
                    values.put(String.format(Locale.ROOT, "%f", percentile), tally.percentileNs(percentile)));
            latency.put("percentile", values);
        }
        return latency;
    }

    private static Map<String, Object> buckets(long[] counts, String... names) {
        Map<String, Object> buckets = Json.object();
        double[] shares = JobResult.percentages(counts);
        IntStream.range(0, names.length).forEach(i -> buckets.put(names[i], shares[i]));
        return buckets;
    }

    /** The share of the I/Os below each step and not below the one before it. */
    private static Map<String, Object> latencyShares(JobResult result) {
        Tally all = new Tally();
        result.tallies.forEach(all::merge);
        Map<String, Object> units = Json.object();
        long below = 0;
        long scale = 1;
        for (String unit : List.of("ns", "us", "ms")) {
            Map<String, Object> shares = Json.object();
            for (int step : unit.equals("ms")
                    ? Stream.concat(LATENCY_STEPS.stream(), Stream.of(2000)).toList()
                    : LATENCY_STEPS) {
                long count = all.latencyNs.getCountBetweenValues(0, step * scale - 1);
                shares.put(Integer.toString(step), 100.0 * (count - below) / Math.max(1, all.count));
                below = count;
            }
            if (unit.equals("ms")) {
                shares.put(">=2000", 100.0 * (all.count - below) / Math.max(1, all.count));
            }
            units.put("latency_" + unit, shares);
            scale *= 1000;
        }
        return units;
    }
}
