package io.blockwire.target.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetTestBase;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Tests the Prometheus text that a running target produces. */
class MetricsTest extends TargetTestBase {
    private String scrape() throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create()
                .write(out, Metrics.of(fixture.target.target.counters(), fixture.path("sys"), Metrics.Form.FULL));
        return out.toString(UTF_8);
    }

    @Test
    void metricsShowPathsErrorsAndTheAdaptersHardwareCounters() throws IOException {
        fixture.serve("ram:1M");
        fixture.write("sys/soft0/ports/1/hw_counters/out_of_buffer", "7\n");
        fixture.io().reading(Capsule.read(0, 8), 4096);
        RawRdmaQueue badKey = fixture.io();
        badKey.send(Capsule.read(0, 1).keyed(0x40, badKey.peer.base, 512, 0xBAD));
        badKey.awaitDisconnect();
        fixture.target.advance(Duration.ofMillis(100));
        assertThat(scrape().lines())
                .contains(
                        "blockwire_volume_command_duration_seconds_count{op=\"read\",volume=\"default/1\"} 1",
                        "blockwire_volume_io_bytes_total{op=\"read\",volume=\"default/1\"} 4096.0",
                        "blockwire_host_paths{export=\"default\",host=\"" + Capsule.HOST + "\"} 2.0",
                        "blockwire_rdma_protection_domains{device=\"soft0\",domain=\"default\"} 1.0",
                        "blockwire_rdma_completion_errors_total{device=\"soft0\",status=\"rem_access_err\"} 1.0",
                        "blockwire_rdma_completion_errors_total{device=\"soft0\",status=\"retry_exc_err\"} 0.0",
                        "blockwire_adapter_rnr_events_total{counter=\"out_of_buffer\","
                                + "device=\"soft0\",port=\"1\"} 7.0");
    }

    @Test
    void quotesAndBackslashesInAHostsNameAreEscapedInItsLabel() throws IOException {
        fixture.serve("ram:1M");
        fixture.admin("default", "nqn.2026-12.com.example:a\"}\\ 1", 0);
        assertThat(scrape()).contains("host=\"nqn.2026-12.com.example:a\\\"}\\\\");
    }
}
