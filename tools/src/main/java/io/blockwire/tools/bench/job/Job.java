package io.blockwire.tools.bench.job;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One fio job, with its options parsed and validated. It is not modified once built, so all of its {@code numjobs}
 * clones can share it.
 *
 * @param ownSettings the options as written in the job's own section, without the global options
 * @param uri the volume to run against
 * @param group the reporting group (fio's groupid), whose jobs are summed in the results
 */
public record Job(
        String name,
        String description,
        List<OptionAssignment> ownSettings,
        String uri,
        int numjobs,
        int group,
        AccessPattern access,
        Extent extent,
        Depth depth,
        Timing timing,
        Data data,
        Reporting reporting) {
    /**
     * Which part of the volume the job uses, and how much it transfers. An option that is not set is 0, except
     * {@code loops}, which is 1. See "I/O size" in fio(1).
     */
    record Extent(
            SizeOrPercent size,
            SizeOrPercent offset,
            SizeOrPercent offsetIncrement,
            SizeOrPercent ioSize,
            long numberIos,
            int loops) {}

    /** The {@code iodepth} options, which control how the queue is filled and drained. See "I/O depth" in fio(1). */
    public record Depth(int iodepth, int batchSubmit, int batchCompleteMin, int batchCompleteMax, int low) {}

    /**
     * When the job runs, how fast, and on which CPUs. The rate lists are indexed by I/O direction, and a rate of 0
     * means not set.
     *
     * @param runtimeNs the time limit after the warm-up ({@code ramp_time}), or 0 for no limit
     * @param waitsFor the indexes, in the job list, of the jobs that must end before this job starts
     * @param byteRates {@code rate}, in bytes per second
     * @param minByteRates {@code rate_min}, in bytes per second
     * @param splitsCpus whether each {@code numjobs} clone gets one of the {@code cpus} instead of all of them
     */
    public record Timing(
            long runtimeNs,
            boolean timeBased,
            long rampNs,
            long startDelayNs,
            List<Integer> waitsFor,
            List<Long> byteRates,
            List<Long> iopsRates,
            List<Long> minByteRates,
            boolean poisson,
            List<Integer> cpus,
            boolean splitsCpus) {}

    /**
     * What the job writes, when it flushes, and how it verifies.
     *
     * @param pattern the bytes to repeat in each write; null for random data
     * @param fsyncInterval the number of writes between flushes, or 0 for no flushes
     * @param verifyBacklog the number of writes after which they are read back and verified, or 0 to verify only after
     *     each sweep over the job's region
     */
    public record Data(
            @Nullable ByteBuffer pattern,
            boolean refillBuffers,
            int fsyncInterval,
            boolean endFsync,
            VerifyMode verify,
            int verifyBacklog) {}

    /** The combined effect of {@code verify}, {@code do_verify} and {@code verify_only}. */
    public enum VerifyMode {
        OFF,
        /** Writes carry verify headers, but nothing is read back ({@code do_verify=0}). */
        HEADERS_ONLY,
        /** Written blocks are read back and verified. A job that only reads verifies what it reads. */
        DO_VERIFY,
        /** Nothing is written. Each block that the job would write is read and verified instead. */
        VERIFY_ONLY
    }

    /**
     * The job's options for results and log files. See "Measurements and reporting" in fio(1).
     *
     * @param logPrefixes the file name prefix for each {@code write_*_log} option that is set
     */
    public record Reporting(
            boolean groupReporting,
            List<Double> percentiles,
            Map<JobOption, String> logPrefixes,
            int logAverageMs,
            int logHistogramMs) {}

    /** Returns true if the job writes or trims. */
    public boolean changesData() {
        return access.changesData() && data.verify != VerifyMode.VERIFY_ONLY;
    }

    /** Returns the bytes of I/O buffers that each {@code numjobs} clone needs. A job that only trims needs none. */
    public long bufferBytes() {
        return access.mode().has(IoDirection.READ) || access.mode().has(IoDirection.WRITE)
                ? (long) access.maxSize() * depth.iodepth
                : 0;
    }
}
