package io.blockwire.tools.bench.job;

import io.blockwire.wire.text.Address;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The supported fio options, with their aliases and help text. Job files, flags and {@code --help} all use this table.
 * A constant's name in lower case is the option's name; see "JOB PARAMETERS" in fio(1).
 */
public enum JobOption {
    NAME("NAME", "Start a new job. Options before the first --name apply to all jobs."),
    DESCRIPTION("TEXT", "Text to show with the results."),
    FILENAME("URI", "The volume. Default: " + Address.LOOPBACK + "."),
    RW(
            "MODE",
            "read (default), write, trim, rw or trimwrite; prefix rand for random; :SIZE skips bytes after each I/O.",
            "readwrite"),
    RWMIXREAD("PERCENT", "The percentage of reads in a mixed job. Default: 50."),
    RWMIXWRITE("PERCENT", "The percentage of writes in a mixed job."),
    BS("SIZE", "The block size; or READ,WRITE,TRIM. Default: 4k.", "blocksize"),
    BSRANGE("MIN-MAX", "A range of block sizes.", "blocksize_range"),
    BSSPLIT("SIZE/PERCENT:...", "Block sizes, each with its percentage of the I/Os."),
    BLOCKALIGN("SIZE", "The alignment of random offsets.", "ba"),
    IODEPTH("N", "I/Os in flight. Default: 1."),
    IODEPTH_BATCH_SUBMIT("N", "The most I/Os to submit at once. Default: all that are ready.", "iodepth_batch"),
    IODEPTH_BATCH_COMPLETE_MIN("N", "Completions to wait for at once. Default: 1.", "iodepth_batch_complete"),
    IODEPTH_BATCH_COMPLETE_MAX("N", "The most I/Os to start before reaping completions again."),
    IODEPTH_LOW("N", "Let a full queue drain to this depth."),
    NUMJOBS("N", "Instances of the job, each with its own thread and controller."),
    SIZE("SIZE", "How much of the volume to use, in bytes or per cent. Default: all."),
    FILESIZE("SIZE", "Used as size if size is not given."),
    OFFSET("SIZE", "Where to start, in bytes or per cent.", "fileoffset"),
    OFFSET_INCREMENT("SIZE", "The distance between the start offsets of a job's instances."),
    IO_SIZE("SIZE", "How much to transfer. Default: size.", "io_limit"),
    NUMBER_IOS("N", "Stop after this many I/Os."),
    LOOPS("N", "How many times to run the job."),
    RUNTIME("TIME", "Stop after this long; seconds, unless it has a unit.", "timeout"),
    TIME_BASED("", "Repeat the job until the runtime is over."),
    RAMP_TIME("TIME", "Run this long before measuring."),
    STARTDELAY("TIME", "Wait this long before starting."),
    STONEWALL("", "Wait for all earlier jobs, and start a new reporting group.", "wait_for_previous"),
    WAIT_FOR("NAME", "Wait for the named job to end."),
    NEW_GROUP("", "Start a new reporting group."),
    GROUP_REPORTING("", "Report a group's jobs as one."),
    RATE("SIZE", "Limit the bytes per second; or READ,WRITE,TRIM."),
    RATE_IOPS("N", "Limit the IOPS; or READ,WRITE,TRIM."),
    RATE_MIN("SIZE", "Fail if the job averages fewer bytes per second than this.", "ratemin"),
    RATE_PROCESS("KIND", "linear (default) or poisson."),
    RANDOM_DISTRIBUTION("KIND", "random, zipf:THETA, pareto:H, normal:PERCENT, zoned:... or zoned_abs:..."),
    NORANDOMMAP("", "Let a random pass visit a block more than once."),
    RANDSEED("N", "The seed for random offsets, block sizes and directions."),
    RANDREPEAT("", "Use the same seed on every run. Default: 1."),
    FSYNC("N", "Flush after this many writes."),
    FDATASYNC("N", "The same as fsync."),
    END_FSYNC("", "Flush when the job is over.", "fsync_on_close"),
    BUFFER_PATTERN("PATTERN", "What to write: 0xHEX, a number or a \"string\"."),
    ZERO_BUFFERS("", "Write zeroes."),
    REFILL_BUFFERS("", "Make new data for every write."),
    WRITE_BW_LOG("[PREFIX]", "Log bandwidth."),
    WRITE_IOPS_LOG("[PREFIX]", "Log IOPS."),
    WRITE_LAT_LOG("[PREFIX]", "Log latency."),
    WRITE_HIST_LOG("[PREFIX]", "Log histograms of latency."),
    LOG_AVG_MSEC("MS", "Log one average per interval instead of every I/O."),
    LOG_HIST_MSEC("MS", "The interval of the histograms. Default: 1000."),
    VERIFY("METHOD", "crc32c: write checksummed blocks and read them back, or check what is read."),
    DO_VERIFY("", "With 0, write verify headers but do not read them back."),
    VERIFY_ONLY("", "Write nothing, and check what an earlier run of the job wrote."),
    VERIFY_BACKLOG("N", "Read back after this many writes."),
    VERIFY_PATTERN("PATTERN", "The pattern that fills verified blocks."),
    PERCENTILE_LIST("P:P:...", "The percentiles to report."),
    CPUS_ALLOWED("LIST", "The CPUs that the job may run on."),
    CPUS_ALLOWED_POLICY("KIND", "shared (default), or split: one CPU for each instance."),
    KB_BASE("N", "With 1024 (default) 4k is 4096 and 4KiB is 4000; with 1000 the reverse."),
    IOENGINE("NAME", "Ignored, except that a synchronous engine limits iodepth to 1."),
    DIRECTORY("PATH", "Allowed only with --target, which overrides it.");

    /**
     * fio options that are accepted and ignored, with a warning to the user. They concern local files, processes and
     * buffers, or ask for behaviour that this tool always has.
     */
    private static final Set<String> IGNORED = Set.of(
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

    private final String valueLabel;
    private final String help;

    @SuppressWarnings("ImmutableEnumChecker") // the list is immutable
    private final List<String> aliases;

    JobOption(String valueLabel, String help, String... aliases) {
        this.valueLabel = valueLabel;
        this.help = help;
        this.aliases = List.of(aliases);
    }

    /** Looks up an option by its name or an alias. The match is case-sensitive. */
    public static Optional<JobOption> named(String key) {
        return Optional.ofNullable(BY_NAME.get(key));
    }

    public static boolean isIgnored(String key) {
        return IGNORED.contains(key);
    }

    public String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** Returns true if the option may be given without a value. */
    public boolean isValueOptional() {
        return valueLabel.isEmpty() || valueLabel.startsWith("[");
    }

    /** Returns the option's line in {@code --help}. */
    public String usage() {
        return String.format("  %-36s%s", "--" + key() + (valueLabel.isEmpty() ? "" : "=" + valueLabel), help);
    }
}
