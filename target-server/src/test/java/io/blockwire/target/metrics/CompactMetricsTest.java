package io.blockwire.target.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.LatencyHistogram;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Tests {@code /metrics/compact}, and how it differs from {@code /metrics}, on counters that the test sets. */
class CompactMetricsTest {
    /** A host's name as nvme-cli generates it. */
    private static final String HOST = "nqn.2014-08.org.nvmexpress:uuid:4c4c4544-0035-4810-8052-b4c04f4d3732";

    private final CounterTable table = CounterTable.inMemory();
    private final MetricsServer server =
            new MetricsServer(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), table::snapshot, false);

    @AfterEach
    void closeServer() {
        server.close();
    }

    private String scrape(String suffix) throws IOException {
        try (InputStream in = URI.create(server.url() + suffix)
                .toURL()
                .openConnection(Proxy.NO_PROXY)
                .getInputStream()) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private CounterRow addVolume(String export) {
        return table.add(CounterSubject.VOLUME, Map.of("volume", export + "/1", "state", "online"));
    }

    private void addQueue(String export) {
        table.add(CounterSubject.CONNECTION, Map.of("host", HOST, "export", export, "controller", "1"));
    }

    @Test
    void theMostExportsWithKubernetesNamesAndIoAndAHostOnEachTakeUnderThreeMegabytes() throws IOException {
        assumeFalse(Boolean.getBoolean("blockwire.test.emulated"), "the scrape outlasts the server's time limit");
        for (int i = 0; i < Limits.EXPORTS; i++) {
            String export = "pvc-0b5f3a0e-7c1d-4e52-9a47-%012x".formatted(i);
            CounterRow volume = addVolume(export);
            for (LatencyHistogram.Kind kind : LatencyHistogram.Kind.values()) {
                volume.latency.add(kind, 1000, 1_234_567_890_123_456L);
            }
            addQueue(export);
        }

        String text = scrape("/compact");

        assertThat(text.length()).isLessThan(3_000_000);
        assertThat(text.lines().filter(line -> line.startsWith("blockwire_volume_io_bytes_total")))
                .hasSize(2 * Limits.EXPORTS);
    }

    @Test
    void furtherQueuesOfAHostAddNothing() throws IOException {
        addQueue("db");
        String withOne = scrape("/compact");

        IntStream.range(0, 64).forEach(_ -> addQueue("db"));

        assertThat(scrape("/compact")).isEqualTo(withOne).contains("blockwire_host_paths{");
    }

    @Test
    void itHasTheSeriesOfTheFullFormExceptHistogramsSizesAndFlagsThatReportNoFault() throws IOException {
        addVolume("healthy");
        CounterRow failed = addVolume("failed");
        List.of(Counter.SYNC_FAILED, Counter.IMAGE_DELETED, Counter.ERRORS).forEach(counter -> failed.set(counter, 1));
        failed.latency.add(LatencyHistogram.Kind.WRITE, 1000, 512);
        table.add(CounterSubject.POLLER, Map.of());
        table.add(CounterSubject.TRAFFIC, Map.of()).latency.add(LatencyHistogram.Kind.WRITE, 1000, 512);
        List<String> compact = scrape("/compact").lines().toList();

        assertThat(scrape("").lines().filter(line -> !compact.contains(line)))
                .allMatch(line -> line.matches(".*blockwire_volume_((size|allocated|free)_bytes|preferred"
                                + "|command_duration_seconds_).*")
                        || line.matches("blockwire_volume_(sync_failed|image_deleted).volume=\"healthy/1\". 0.0"));
        assertThat(compact)
                .contains(
                        "blockwire_volume_sync_failed{volume=\"failed/1\"} 1.0",
                        "blockwire_volume_errors_total{volume=\"healthy/1\"} 0.0",
                        "blockwire_volume_commands_total{volume=\"failed/1\"} 1.0",
                        "blockwire_volume_command_duration_seconds_count{op=\"write\"} 1");
    }

    @Test
    void aVolumeOrListenerThatIsReadTwiceDuringAReloadIsCountedOnce() throws IOException {
        for (long errors : List.of(5L, 6L)) {
            addVolume("db").set(Counter.ERRORS, errors);
            table.add(CounterSubject.LISTENER, Map.of("address", "a"));
        }

        for (String suffix : List.of("", "/compact")) {
            assertThat(scrape(suffix).lines())
                    .contains(
                            "blockwire_volume_online{volume=\"db/1\"} 1.0",
                            "blockwire_volume_errors_total{volume=\"db/1\"} 6.0",
                            "blockwire_listener_up{address=\"a\"} 1.0");
        }
    }
}
