package io.blockwire.target.telemetry;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * What a volume tells its monitor: the latencies of the pollers that have served it, and that there is something new to
 * report. The monitor does not look at a volume otherwise. Thread-safe.
 */
public final class VolumeActivity implements LatencyHistogram.Owner {
    private final List<LatencyHistogram> histograms = new CopyOnWriteArrayList<>();
    private volatile String name = "";
    private volatile ChangeFlags.Flag flag = ChangeFlags.Flag.UNWATCHED;

    /** Names the volume, and makes {@link #onChange} raise the monitor's flag. */
    public void reportTo(ChangeFlags.Flag monitorsFlag, String volumeName) {
        name = volumeName;
        flag = monitorsFlag;
    }

    /** Has the monitor look at the volume. It allocates nothing, so a poller may call it. */
    @Override
    public void onChange() {
        flag.onChange();
    }

    @Override
    public String volume() {
        return name;
    }

    /** Creates the histogram of one poller, which calls this at its first command on the volume. */
    public LatencyHistogram newHistogram() {
        LatencyHistogram histogram = new LatencyHistogram(this);
        histograms.add(histogram);
        return histogram;
    }

    /** Returns the number of pollers that have a histogram. */
    public int pollers() {
        return histograms.size();
    }

    /** Returns the sum of the pollers' histograms. */
    public LatencySnapshot latency() {
        long[] sum = new long[LatencyHistogram.VALUES];
        histograms.forEach(histogram -> histogram.addTo(sum));
        return LatencySnapshot.of(sum);
    }
}
