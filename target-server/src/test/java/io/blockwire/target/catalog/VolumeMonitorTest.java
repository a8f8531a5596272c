package io.blockwire.target.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.NullStore;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.telemetry.LatencyHistogram;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.volume.PollerContexts;
import io.blockwire.target.volume.SyncState;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import java.lang.management.ManagementFactory;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Tests that the work and memory for reporting volumes follow their use, on a server with 32 pollers. */
class VolumeMonitorTest {
    private static final int POLLERS = 32;

    private final DiskContext diskContext = new DiskContext(DiskQueue.onThreads(Runnable::run), Runnable::run);
    private final PollerContexts contexts = new PollerContexts(Collections.nCopies(POLLERS, diskContext));
    private final VolumeStateStore records = new VolumeStateStore(StateStore.inMemory(), Runnable::run);
    private final CounterTable table = CounterTable.inMemory();
    private final VolumeMonitor monitor = new VolumeMonitor(table, Trace.NONE, "threads");

    @AfterEach
    void closeDiskContext() {
        diskContext.close();
    }

    private List<Volume> volumes(int count, PollerContexts pollers) {
        return Stream.generate(() -> new Volume(
                        new NullStore(),
                        WriteGuard.LOCAL,
                        new UUID(0, 0),
                        512,
                        records.transientReservations(),
                        SyncState.withoutCache(),
                        pollers))
                .limit(count)
                .toList();
    }

    private List<ExportTable.ExportEntry> served = List.of();

    /** Gives the monitor one export for each volume, and lets it finish with the new volumes. */
    private void serve(List<Volume> volumes) {
        VolumeSpec spec = VolumeSpec.parse("null:1G");
        ExportTable next = new ExportTable(
                IntStream.range(0, volumes.size())
                        .mapToObj(i -> new ExportTable.ExportEntry(
                                new Export(Export.NQN_PREFIX + "e" + i, List.of(spec), Set.of(), true),
                                List.of(new ExportTable.VolumeEntry(
                                        1, "e" + i + "/1", spec, volumes.get(i), null, ""))))
                        .toList(),
                Map.of(),
                List.of(),
                Set.of());
        monitor.onExports(new ExportUpdate(served, next, true));
        served = next.exports();
        monitor.publish();
        monitor.check();
    }

    private CounterTableSnapshot.Row row(int index) {
        return table.snapshot().rows(CounterSubject.VOLUME).get(index);
    }

    @Test
    void aTickSumsOnlyTheVolumesThatHaveHadIoAndOnlyTheirPollers() {
        List<Volume> volumes = volumes(Limits.VOLUMES, contexts);
        serve(volumes);
        assertThat(monitor.publish()).isZero();

        volumes.get(4000).channel(3).latency().add(LatencyHistogram.Kind.READ, 1000, 512);
        volumes.get(4000).channel(31).latency().add(LatencyHistogram.Kind.READ, 1000, 4096);

        assertThat(IntStream.range(0, 3).map(_ -> monitor.publish())).containsExactly(1, 1, 0);
        assertThat(row(4000).latency().bytes()).isEqualTo(4608);
        assertThat(volumes.stream()
                        .mapToInt(volume -> volume.activity().pollers())
                        .sum())
                .isEqualTo(2);
    }

    @Test
    void anIdleVolumeHasTheTimeOfTheLatestCollection() {
        List<Volume> volumes = volumes(2, contexts);
        serve(volumes);

        volumes.get(1).channel(0).latency().add(LatencyHistogram.Kind.WRITE, 1000, 512);
        monitor.publish();

        assertThat(row(0).get(Counter.LAST_MS)).isPositive().isEqualTo(row(1).get(Counter.LAST_MS));
    }

    @Test
    void aReopenedVolumeKeepsItsRowAndCountsFromZero() {
        List<Volume> volumes = volumes(3, contexts);
        serve(volumes);
        volumes.forEach(volume -> volume.channel(0).latency().add(LatencyHistogram.Kind.READ, 1000, 512));

        serve(List.of(
                volumes(1, contexts).getFirst(),
                volumes.get(1),
                volumes(1, contexts).getFirst()));

        assertThat(table.snapshot().rows(CounterSubject.VOLUME))
                .extracting(row -> row.label("volume") + " " + row.latency().commands())
                .containsExactly("e0/1 0", "e1/1 1", "e2/1 0");
    }

    @Test
    void aPollerThatHasNeverServedAVolumeCostsItAFewDozenBytes() {
        int count = 1000;
        PollerContexts one = new PollerContexts(List.of(diskContext));
        long withOne = bytesAllocatedBy(() -> volumes(count, one));
        long withMany = bytesAllocatedBy(() -> volumes(count, contexts));

        assertThat((withMany - withOne) / count / (POLLERS - 1)).isLessThan(64);
    }

    private static long bytesAllocatedBy(Runnable work) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        work.run(); // loads the classes
        long before = threads.getCurrentThreadAllocatedBytes();
        work.run();
        return threads.getCurrentThreadAllocatedBytes() - before;
    }
}
