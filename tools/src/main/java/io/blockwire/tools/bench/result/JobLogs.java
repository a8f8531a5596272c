package io.blockwire.tools.bench.result;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.tools.bench.job.IoDirection;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The bandwidth, IOPS, latency and histogram log files of one job instance; see "LOG FILE FORMATS" in fio(1). Owned by
 * the instance's thread.
 *
 * <p>Except in the histogram log, a line holds: time in ms, value, direction, block size (0 for an average), priority.
 */
final class JobLogs implements Resource {
    /**
     * The log2 of the 64 bins in each group of fio's latency histogram. The bin width doubles from one group to the
     * next.
     */
    private static final int BIN_BITS = 6;

    /**
     * The number of bins in fio's latency histogram, which has 29 groups of them: fio's {@code FIO_IO_U_PLAT_GROUP_NR}.
     */
    private static final int BINS = 29 << BIN_BITS;

    private final Map<String, PrintWriter> files = new HashMap<>();
    private final long averageIntervalNs;
    private final long histogramIntervalNs;
    private final List<Window> windows =
            Stream.generate(Window::new).limit(IoDirection.ALL.size()).toList();

    /** One direction's totals for the current {@code log_avg_msec} and {@code log_hist_msec} intervals. */
    private static final class Window {
        final long[] bins = new long[BINS];
        long index;
        long histogramIndex;
        long ios;
        long bytes;
        long latencySumNs;
    }

    JobLogs(Job.Reporting reporting, int logNumber) {
        averageIntervalNs = TimeUnit.MILLISECONDS.toNanos(reporting.logAverageMs());
        histogramIntervalNs = TimeUnit.MILLISECONDS.toNanos(reporting.logHistogramMs());
        reporting.logPrefixes().forEach((option, prefix) -> {
            List<String> kinds = switch (option) {
                case WRITE_BW_LOG -> List.of("bw");
                case WRITE_IOPS_LOG -> List.of("iops");
                case WRITE_LAT_LOG -> List.of("lat", "clat");
                default -> List.of("clat_hist");
            };
            kinds.forEach(kind -> files.put(kind, create(prefix + "_" + kind + "." + logNumber + ".log")));
        });
    }

    private static PrintWriter create(String name) {
        try {
            return new PrintWriter(Files.newBufferedWriter(Path.of(name)));
        } catch (IOException e) {
            throw new FabricException("cannot write " + SafeText.quoted(name) + ": " + Platform.reason(e));
        }
    }

    /**
     * Logs a completed I/O. {@code atNs} is its completion time, counted from the end of the job's {@code ramp_time}.
     */
    void record(IoDirection direction, int length, long latencyNs, long atNs) {
        Window window = windows.get(direction.index());
        if (averageIntervalNs == 0) {
            write(atNs, direction, length, (long) (length * 1e9 / 1024 / Math.max(1, latencyNs)), 1, latencyNs);
        } else if (atNs / averageIntervalNs > window.index) {
            if (window.ios > 0) {
                write(
                        (window.index + 1) * averageIntervalNs,
                        direction,
                        0,
                        (long) (window.bytes * 1e9 / 1024 / averageIntervalNs),
                        (long) (window.ios * 1e9 / averageIntervalNs),
                        window.latencySumNs / window.ios);
            }
            window.index = atNs / averageIntervalNs;
            window.ios = 0;
            window.bytes = 0;
            window.latencySumNs = 0;
        }
        window.ios++;
        window.bytes += length;
        window.latencySumNs += latencyNs;
        PrintWriter histograms = files.get("clat_hist");
        if (histograms != null && atNs / histogramIntervalNs > window.histogramIndex) {
            histograms.println(atNs / 1_000_000 + ", " + direction.index() + ", " + length + ", "
                    + LongStream.of(window.bins).mapToObj(Long::toString).collect(Collectors.joining(", ")));
            window.histogramIndex = atNs / histogramIntervalNs;
            Arrays.fill(window.bins, 0);
        }
        window.bins[bin(latencyNs)]++;
    }

    private static int bin(long ns) {
        int dropped = Math.max(0, Long.SIZE - 1 - Long.numberOfLeadingZeros(ns) - BIN_BITS);
        return Math.clamp(((long) dropped << BIN_BITS) + (ns >> dropped), 0, BINS - 1);
    }

    private void write(long atNs, IoDirection direction, int length, long kibPerSecond, long iops, long latencyNs) {
        files.forEach((kind, file) -> {
            if (!kind.equals("clat_hist")) {
                long value = kind.equals("bw") ? kibPerSecond : kind.equals("iops") ? iops : latencyNs;
                file.println(atNs / 1_000_000 + ", " + value + ", " + direction.index() + ", " + length + ", 0");
            }
        });
    }

    @Override
    public void close() {
        files.values().forEach(PrintWriter::close);
        if (files.values().stream().anyMatch(PrintWriter::checkError)) {
            throw new FabricException("a log could not be written in full; is its disk full?");
        }
    }
}
