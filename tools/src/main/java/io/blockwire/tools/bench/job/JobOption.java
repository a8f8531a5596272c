package io.blockwire.tools.bench.job;

import io.blockwire.wire.text.Address;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The one table of fio's options, behind job files, flags and help. */
public enum JobOption {
    NAME("NAME", "Starts a job. Options before the first apply to all."),
    DESCRIPTION("TEXT", "Is shown with the results."),
    FILENAME("URI", "The volume. Default: " + Address.LOOPBACK + "."),
    RW(
            "MODE",
            "read (default), write, trim, rw, trimwrite; rand before any of them; :SIZE after one skips.",
            "readwrite"),
    RWMIXREAD("PERCENT", "The reads of a mixed load. Default: 50."),
    RWMIXWRITE("PERCENT", "The writes of a mixed load."),
    BS("SIZE", "Bytes in one I/O; or READ,WRITE,TRIM. Default: 4k.", "blocksize"),
    BSRANGE("MIN-MAX", "Sizes from a range.", "blocksize_range"),
    BSSPLIT("SIZE/PERCENT:...", "Sizes by their shares."),
    BLOCKALIGN("SIZE", "What random offsets are a multiple of.", "ba"),
    IODEPTH("N", "I/Os in flight. Default: 1."),
    IODEPTH_BATCH_SUBMIT("N", "The most I/Os in one doorbell. Default: all that are ready.", "iodepth_batch"),
    IODEPTH_BATCH_COMPLETE_MIN("N", "Completions to wait for at once. Default: 1.", "iodepth_batch_complete"),
    IODEPTH_BATCH_COMPLETE_MAX("N", "The most I/Os to start after one wait."),
    IODEPTH_LOW("N", "Let a full queue drain to this depth."),
    NUMJOBS("N", "Copies of the job, each with a thread and a controller."),
    SIZE("SIZE", "How much of the volume to use, in bytes or per cent. Default: all."),
    FILESIZE("SIZE", "As size, if that is not given."),
    OFFSET("SIZE", "Where to start, in bytes or per cent.", "fileoffset"),
    OFFSET_INCREMENT("SIZE", "How much later each copy starts."),
    IO_SIZE("SIZE", "How much to transfer, if not the size.", "io_limit"),
    NUMBER_IOS("N", "The most I/Os."),
    LOOPS("N", "How often to run the job."),
    RUNTIME("TIME", "Stop after this long; seconds, unless it has a unit.", "timeout"),
    TIME_BASED("", "Repeat the load until the runtime is over."),
    RAMP_TIME("TIME", "Run this long before measuring."),
    STARTDELAY("TIME", "Wait this long before starting."),
    STONEWALL("", "Wait for all earlier jobs, and start a new group.", "wait_for_previous"),
    WAIT_FOR("NAME", "Wait for that job."),
    NEW_GROUP("", "Start a new group."),
    GROUP_REPORTING("", "Report a group's jobs as one."),
    RATE("SIZE", "Bytes a second; or READ,WRITE,TRIM."),
    RATE_IOPS("N", "I/Os a second; or READ,WRITE,TRIM."),
    RATE_MIN("SIZE", "Fail if the job as a whole moves fewer bytes a second.", "ratemin"),
    RATE_PROCESS("KIND", "linear (default) or poisson."),
    RANDOM_DISTRIBUTION("KIND", "random, zipf:THETA, pareto:H, normal:PERCENT, zoned:... or zoned_abs:..."),
    NORANDOMMAP("", "Let a random pass visit a block more than once."),
    RANDSEED("N", "The seed of offsets, sizes and mixes."),
    RANDREPEAT("", "Use the same seed on every run. Default: 1."),
    FSYNC("N", "Flush after this many writes."),
    FDATASYNC("N", "The same."),
    END_FSYNC("", "Flush when the job is over.", "fsync_on_close"),
    BUFFER_PATTERN("PATTERN", "What to write: 0xHEX, a number or a \"string\"."),
    ZERO_BUFFERS("", "Write zeroes."),
    REFILL_BUFFERS("", "Make new data for every write."),
    WRITE_BW_LOG("[PREFIX]", "Log bandwidth."),
    WRITE_IOPS_LOG("[PREFIX]", "Log IOPS."),
    WRITE_LAT_LOG("[PREFIX]", "Log latency."),
    WRITE_HIST_LOG("[PREFIX]", "Log histograms of latency."),
    LOG_AVG_MSEC("MS", "Log a mean for each such interval, not each I/O."),
    LOG_HIST_MSEC("MS", "The interval of the histograms. Default: 1000."),
    VERIFY("METHOD", "crc32c: write checksummed blocks and read them back, or check what is read."),
    DO_VERIFY("", "With 0, do not read back."),
    VERIFY_ONLY("", "Write nothing, and check what an earlier run of the job wrote."),
    VERIFY_BACKLOG("N", "Read back after this many writes."),
    VERIFY_PATTERN("PATTERN", "What fills verified blocks."),
    PERCENTILE_LIST("P:P:...", "The percentiles to report."),
    CPUS_ALLOWED("LIST", "The CPUs that the job may run on."),
    CPUS_ALLOWED_POLICY("KIND", "shared (default), or split: one CPU for each copy."),
    KB_BASE("N", "With 1024 (default) 4k is 4096 and 4KiB is 4000; with 1000 the reverse."),
    IOENGINE("NAME", "Means nothing here, except that a synchronous one has depth 1."),
    DIRECTORY("PATH", "Needs --target, which replaces it.");

    /** Options for files, processes and buffers, and those that only ask for what is always so here. */
    private static final Set<String> MEANINGLESS = Set.of(
            "direct",
            "buffered",
            "thread",
            "threads",
            "invalidate",
            "fadvise_hint",
            "fallocate",
            "overwrite",
            "unlink",
            "allow_file_create",
            "allow_mounted_write",
            "create_serialize",
            "create_on_open",
            "create_fsync",
            "fill_device",
            "fill_fs",
            "mem",
            "iomem",
            "iomem_align",
            "mem_align",
            "disk_util",
            "gtod_reduce",
            "clocksource",
            "random_generator",
            "io_submit_mode",
            "softrandommap",
            "scramble_buffers",
            "hipri",
            "fixedbufs",
            "registerfiles",
            "sqthread_poll",
            "userspace_reap",
            "verify_fatal",
            "verify_dump",
            "verify_interval",
            "verify_async",
            "verify_state_save",
            "exitall_on_error",
            "clat_percentiles",
            "lat_percentiles");

    private static final Map<String, JobOption> BY_NAME = Stream.of(values())
            .flatMap(option -> Stream.concat(Stream.of(option.key()), option.aliases.stream())
                    .map(name -> Map.entry(name, option)))
            .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));

    private final String label;
    private final String help;

    @SuppressWarnings("ImmutableEnumChecker") // never changed
    private final List<String> aliases;

    JobOption(String label, String help, String... aliases) {
        this.label = label;
        this.help = help;
        this.aliases = List.of(aliases);
    }

    public static Optional<JobOption> named(String key) {
        return Optional.ofNullable(BY_NAME.get(key));
    }

    public static boolean isMeaningless(String key) {
        return MEANINGLESS.contains(key);
    }

    public String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** Whether it can stand without a value. */
    public boolean standsAlone() {
        return label.isEmpty() || label.startsWith("[");
    }

    /** Its line in the help. */
    public String usage() {
        return String.format("  %-36s%s", "--" + key() + (label.isEmpty() ? "" : "=" + label), help);
    }
}
