package io.blockwire.tools.bench.job;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.CpuList;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The validated jobs of a run, built from the parser's {@link JobSection}s. The constructor interprets every option,
 * and throws one exception that lists all errors. Not modified after construction.
 */
public final class JobList {
    private static final int MAX_DEPTH = 65535;
    private static final int MAX_NUMJOBS = 1024;

    /** fio's limit on the length of {@code percentile_list}. */
    private static final int MAX_PERCENTILES = 20;

    private static final List<Double> DEFAULT_PERCENTILES = List.of(
            1.0, 5.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0, 95.0, 99.0, 99.5, 99.9, 99.95, 99.99);
    private static final Pattern SYNC_ENGINES = Pattern.compile("(?i)sync|psync|vsync|pvsync2?|mmap|splice");
    private static final Pattern ASYNC_ENGINES = Pattern.compile(
            "(?i)libaio|io_uring(_cmd)?|posixaio|windowsaio|solarisaio|sg|xnvme|spdk.*|libiscsi|rbd|nbd");
    private static final Pattern CHECKSUM_METHODS =
            Pattern.compile("(?i)crc32c(-intel)?|crc(7|16|32|64)|md5|sha(1|256|512|3-\\d+)|xxhash|meta");

    private final @Nullable String target;
    private final List<Job> jobs = new ArrayList<>();
    private final Set<String> problems = new LinkedHashSet<>();
    private final Set<String> ignored = new LinkedHashSet<>();
    private final Set<String> notes = new LinkedHashSet<>();
    private int group;

    /** The number of jobs before the latest {@code stonewall} option. Every later job waits for these jobs. */
    private int jobsBeforeStonewall;

    /** Builds the jobs. If {@code target} is not null, it overrides every job's filename and directory. */
    public JobList(List<JobSection> sections, @Nullable String target) {
        this.target = target;
        sections.forEach(this::add);
        if (!problems.isEmpty()) {
            throw new InputException(List.copyOf(problems));
        } else if (!ignored.isEmpty()) {
            notes.add("these options mean nothing here: " + String.join(", ", ignored));
        }
    }

    /** Returns the jobs that the given fio flags define. */
    public static List<Job> of(String... flags) {
        return new JobList(new JobParser(System::getenv).read(List.of(flags)), null).jobs;
    }

    public List<Job> all() {
        return jobs;
    }

    /** Returns warnings for the user about options that were ignored or adjusted. */
    public Set<String> notes() {
        return notes;
    }

    private void add(JobSection section) {
        OptionValues values = new OptionValues(section, problems, ignored);
        boolean stonewall = section.impliedStonewall() || values.flag(JobOption.STONEWALL, false);
        group += !jobs.isEmpty() && (stonewall || values.flag(JobOption.NEW_GROUP, false)) ? 1 : 0;
        jobsBeforeStonewall = stonewall ? jobs.size() : jobsBeforeStonewall;
        // Only a name option in the job's own section renames the job. As in fio, a global name option is only a
        // default for file names.
        String name = section.own().stream()
                .filter(setting -> setting.key().equals("name"))
                .map(OptionAssignment::value)
                .findFirst()
                .orElse(section.name());
        AccessPattern access = AccessPattern.of(values);
        Job job = new Job(
                name,
                values.text(JobOption.DESCRIPTION).orElse(""),
                section.own(),
                uri(values),
                values.integer(JobOption.NUMJOBS, 1, MAX_NUMJOBS, 1),
                group,
                access,
                extent(values),
                depth(values, name),
                timing(values),
                data(values, access),
                reporting(values, name));
        if (job.bufferBytes() > RegisteredMemory.MAX_MR_BYTES) {
            problems.add("job " + SafeText.quoted(name) + ": bs times iodepth must be at most 1 GiB");
        }
        jobs.add(job);
    }

    private String uri(OptionValues values) {
        if (target != null) {
            return target;
        } else if (values.has(JobOption.DIRECTORY)) {
            values.addProblem(
                    JobOption.DIRECTORY, "jobs run on volumes, not on files; give the volume as --target URI");
        }
        return values.get(JobOption.FILENAME, text -> {
                    // fio requires a colon in a file name to be escaped, so accept the escaped form too.
                    String uri = text.replace("\\:", ":");
                    if (!uri.contains("://")) {
                        throw new InputException(
                                SafeText.quoted(text) + " is not a volume's URI; write one, or give --target URI");
                    }
                    VolumeUri.parseList(uri);
                    return uri;
                })
                .orElse(Address.LOOPBACK);
    }

    private static Job.Extent extent(OptionValues values) {
        Function<JobOption, SizeOrPercent> amount =
                option -> values.get(option, values::sizeOrPercent).orElse(SizeOrPercent.NONE);
        return new Job.Extent(
                amount.apply(values.has(JobOption.SIZE) ? JobOption.SIZE : JobOption.FILESIZE),
                amount.apply(JobOption.OFFSET),
                amount.apply(JobOption.OFFSET_INCREMENT),
                amount.apply(JobOption.IO_SIZE),
                values.get(JobOption.NUMBER_IOS, values::size).orElse(0L),
                values.integer(JobOption.LOOPS, 1, Integer.MAX_VALUE, 1));
    }

    private Job.Depth depth(OptionValues values, String name) {
        int iodepth = values.integer(JobOption.IODEPTH, 1, MAX_DEPTH, 1);
        Optional<String> engine = values.text(JobOption.IOENGINE);
        if (engine.isPresent() && SYNC_ENGINES.matcher(engine.get()).matches() && iodepth > 1) {
            notes.add("job " + SafeText.quoted(name) + " has a synchronous ioengine, so its depth is 1");
            iodepth = 1;
        } else if (engine.isPresent()
                && !SYNC_ENGINES.matcher(engine.get()).matches()
                && !ASYNC_ENGINES.matcher(engine.get()).matches()) {
            values.addProblem(JobOption.IOENGINE, SafeText.quoted(engine.get()) + " is not a block I/O engine");
        }
        engine.ifPresent(_ -> ignored.add(JobOption.IOENGINE.key()));
        int submit = values.integer(JobOption.IODEPTH_BATCH_SUBMIT, 0, MAX_DEPTH, 0);
        int min = Math.min(values.integer(JobOption.IODEPTH_BATCH_COMPLETE_MIN, 0, MAX_DEPTH, 1), iodepth);
        int max = values.integer(JobOption.IODEPTH_BATCH_COMPLETE_MAX, 0, MAX_DEPTH, iodepth);
        return new Job.Depth(
                iodepth,
                submit == 0 ? iodepth : submit,
                min,
                Math.max(max, Math.max(min, 1)),
                Math.min(values.integer(JobOption.IODEPTH_LOW, 0, MAX_DEPTH, iodepth), iodepth));
    }

    private Job.Timing timing(OptionValues values) {
        long runtimeNs = values.timeNs(JobOption.RUNTIME);
        boolean timeBased = values.flag(JobOption.TIME_BASED, false);
        if (timeBased && !values.has(JobOption.RUNTIME)) {
            values.addProblem(JobOption.TIME_BASED, "this option requires runtime");
        }
        Optional<String> awaited = values.text(JobOption.WAIT_FOR);
        if (awaited.isPresent() && jobs.stream().noneMatch(job -> job.name().equals(awaited.get()))) {
            values.addProblem(JobOption.WAIT_FOR, "no earlier job is called " + SafeText.quoted(awaited.get()));
        }
        return new Job.Timing(
                runtimeNs,
                timeBased && runtimeNs > 0,
                values.timeNs(JobOption.RAMP_TIME),
                values.timeNs(JobOption.STARTDELAY),
                IntStream.range(0, jobs.size())
                        .filter(i -> i < jobsBeforeStonewall
                                || awaited.equals(Optional.of(jobs.get(i).name())))
                        .boxed()
                        .toList(),
                values.perDirection(JobOption.RATE, values::size, 0L),
                values.perDirection(JobOption.RATE_IOPS, values::size, 0L),
                values.perDirection(JobOption.RATE_MIN, values::size, 0L),
                isSecondChoice(values, JobOption.RATE_PROCESS, "linear", "poisson"),
                values.get(JobOption.CPUS_ALLOWED, JobList::cpus).orElse(List.of()),
                isSecondChoice(values, JobOption.CPUS_ALLOWED_POLICY, "shared", "split"));
    }

    /**
     * Parses an option whose value must be {@code first} or {@code second}. Returns true only if the option is set to
     * {@code second}.
     */
    private static boolean isSecondChoice(OptionValues values, JobOption option, String first, String second) {
        return values.get(option, text -> {
                    if (!text.equalsIgnoreCase(first) && !text.equalsIgnoreCase(second)) {
                        throw new InputException(SafeText.quoted(text) + " is not one of " + first + ", " + second);
                    }
                    return text.equalsIgnoreCase(second);
                })
                .orElse(false);
    }

    private static List<Integer> cpus(String text) {
        List<Integer> cpus = CpuList.parse(text);
        if (!Numa.allowedCpus().containsAll(cpus)) {
            throw new InputException("this process may run only on the CPUs " + Numa.allowedCpus());
        }
        return cpus;
    }

    private Job.Data data(OptionValues values, AccessPattern access) {
        String method = values.text(JobOption.VERIFY).orElse("0");
        boolean verifyOnly = values.flag(JobOption.VERIFY_ONLY, false);
        boolean usesHeaders = !method.equals("0") || verifyOnly;
        if (!method.equals("0") && !CHECKSUM_METHODS.matcher(method).matches()) {
            values.addProblem(JobOption.VERIFY, SafeText.quoted(method) + " is not supported; use crc32c");
        } else if (!method.equals("0") && !method.toLowerCase(Locale.ROOT).startsWith("crc32c")) {
            notes.add("verify=" + method + " is done with crc32c");
        }
        boolean doVerify = values.flag(JobOption.DO_VERIFY, true);
        Job.VerifyMode verify = !usesHeaders
                ? Job.VerifyMode.OFF
                : verifyOnly && access.mode().has(IoDirection.WRITE)
                        ? Job.VerifyMode.VERIFY_ONLY
                        : doVerify || verifyOnly ? Job.VerifyMode.DO_VERIFY : Job.VerifyMode.HEADERS_ONLY;
        JobOption patternOption = usesHeaders && values.has(JobOption.VERIFY_PATTERN)
                ? JobOption.VERIFY_PATTERN
                : JobOption.BUFFER_PATTERN;
        int fsync = values.integer(JobOption.FSYNC, 0, Integer.MAX_VALUE, 0);
        return new Job.Data(
                values.get(patternOption, OptionValues::pattern)
                        .orElse(values.flag(JobOption.ZERO_BUFFERS, false) ? ByteBuffer.allocate(1) : null),
                values.flag(JobOption.REFILL_BUFFERS, false),
                fsync != 0 ? fsync : values.integer(JobOption.FDATASYNC, 0, Integer.MAX_VALUE, 0),
                values.flag(JobOption.END_FSYNC, false),
                verify,
                values.integer(JobOption.VERIFY_BACKLOG, 0, Integer.MAX_VALUE, 0));
    }

    private static Job.Reporting reporting(OptionValues values, String name) {
        Map<JobOption, String> logs = new EnumMap<>(JobOption.class);
        for (JobOption log : List.of(
                JobOption.WRITE_BW_LOG, JobOption.WRITE_IOPS_LOG, JobOption.WRITE_LAT_LOG, JobOption.WRITE_HIST_LOG)) {
            values.text(log).ifPresent(prefix -> logs.put(log, prefix.isEmpty() ? name : prefix));
        }
        return new Job.Reporting(
                values.flag(JobOption.GROUP_REPORTING, false),
                values.get(JobOption.PERCENTILE_LIST, text -> {
                            List<Double> list = Stream.of(text.split(":", -1))
                                    .map(part -> OptionValues.decimal(part, 0, 100))
                                    .sorted()
                                    .distinct()
                                    .toList();
                            InputException.checkRange("the number of percentiles", list.size(), 1, MAX_PERCENTILES);
                            return list;
                        })
                        .orElse(DEFAULT_PERCENTILES),
                logs,
                values.integer(JobOption.LOG_AVG_MSEC, 0, Integer.MAX_VALUE, 0),
                values.integer(JobOption.LOG_HIST_MSEC, 1, Integer.MAX_VALUE, 1000));
    }
}
