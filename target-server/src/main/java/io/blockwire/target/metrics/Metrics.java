package io.blockwire.target.metrics;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.LatencyHistogram;
import io.blockwire.target.telemetry.LatencySnapshot;
import io.blockwire.target.telemetry.Snapshot;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.SafeText;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Turns a snapshot of the counters into Prometheus's model. */
final class Metrics {
    private static final String PREFIX = "blockwire_";
    private static final double SECOND_NS = 1e9;
    private static final double SECOND_MS = 1e3;

    /** The adapters' own counters, as mlx5, bnxt_re and Soft-RoCE name them. */
    private static final List<String> RNR = List.of(
            "out_of_buffer",
            "rnr_nak_retry_err",
            "rnr_naks_rcvd",
            "oob",
            "rcvd_rnr_err",
            "send_rnr_err",
            "retry_rnr_exceeded_err");

    private static final List<String> RETRIES = List.of(
            "local_ack_timeout_err",
            "packet_seq_err",
            "implied_nak_seq_err",
            "roce_adp_retrans",
            "to_retransmits",
            "max_retry_exceeded",
            "completer_retry_err",
            "retry_exceeded_err",
            "rcvd_seq_err");

    private final Snapshot counters;
    private final MetricSnapshots.Builder all = MetricSnapshots.builder();

    private Metrics(Snapshot counters) {
        this.counters = counters;
    }

    /** {@code devices} is the folder of RDMA devices in sysfs. */
    static MetricSnapshots of(Snapshot counters, Path devices) {
        Metrics metrics = new Metrics(counters);
        metrics.addDaemon();
        metrics.addVolumes();
        metrics.addHosts();
        metrics.addPollers();
        metrics.addDevices();
        metrics.counter(
                "adapter_rnr_events",
                "An adapter's own counts of receivers that were not ready.",
                metrics.adapters(devices, RNR));
        metrics.counter(
                "adapter_retry_events",
                "An adapter's own counts of lost and repeated packets.",
                metrics.adapters(devices, RETRIES));
        return metrics.all.build();
    }

    private static Labels labelsOf(Snapshot.Row row, String... names) {
        Labels.Builder labels = Labels.builder();
        for (String name : names) {
            labels.label(
                    name,
                    switch (name) {
                        case "poller" -> Long.toString(row.get(Counter.POLLER));
                        case "node" -> Long.toString(row.get(Counter.NODE));
                        default -> SafeText.printable(row.label(name));
                    });
        }
        return labels.build();
    }

    /** Rows with the same labels are added up. */
    private Map<Labels, Double> sums(Subject subject, ToDoubleFunction<Snapshot.Row> figure, String... labels) {
        return counters.rows(subject).stream()
                .collect(Collectors.groupingBy(row -> labelsOf(row, labels), Collectors.summingDouble(figure)));
    }

    private Map<Labels, Double> sums(Subject subject, Counter counter, String... labels) {
        return sums(subject, row -> row.get(counter), labels);
    }

    private void gauge(String name, String help, Map<Labels, Double> values) {
        GaugeSnapshot.Builder metric =
                GaugeSnapshot.builder().name(PREFIX + name).help(help);
        values.forEach((labels, value) -> metric.dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                .labels(labels)
                .value(value)
                .build()));
        all.metricSnapshot(metric.build());
    }

    private void counter(String name, String help, Map<Labels, Double> values) {
        CounterSnapshot.Builder metric =
                CounterSnapshot.builder().name(PREFIX + name).help(help);
        values.forEach((labels, value) -> metric.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                .labels(labels)
                .value(value)
                .build()));
        all.metricSnapshot(metric.build());
    }

    private void addDaemon() {
        gauge(
                "start_time_seconds",
                "When the daemon started, since 1970.",
                sums(Subject.DAEMON, row -> row.get(Counter.STARTED_MS) / SECOND_MS));
        counter(
                "log_lines_dropped",
                "Lines that the log's reader did not take in time.",
                sums(Subject.DAEMON, Counter.DROPPED_LOG_LINES));
        gauge(
                "reload_failed",
                "Whether the last reload failed, so that an older configuration is served.",
                Map.of(Labels.EMPTY, problems("reload")));
        gauge(
                "broken_fragments",
                "The mistakes in fragments, whose exports are down.",
                Map.of(Labels.EMPTY, problems("fragment")));
    }

    private double problems(String kind) {
        return counters.rows(Subject.PROBLEM).stream()
                .filter(row -> row.label("kind").equals(kind))
                .count();
    }

    private void addVolumes() {
        HistogramSnapshot.Builder times = HistogramSnapshot.builder()
                .name(PREFIX + "volume_command_duration_seconds")
                .help("From a command's arrival until its response has gone.");
        double[] bounds = IntStream.range(0, LatencyHistogram.BUCKETS)
                .mapToDouble(i -> i == LatencyHistogram.BUCKETS - 1
                        ? Double.POSITIVE_INFINITY
                        : LatencyHistogram.upperBoundNs(i) / SECOND_NS)
                .toArray();
        Map<Labels, Double> bytes = new HashMap<>();
        // A row that a reload moves while the table is read may be seen twice.
        Map<Labels, LatencySnapshot> flows = counters.rows(Subject.VOLUME).stream()
                .collect(Collectors.toMap(row -> labelsOf(row, "volume"), Snapshot.Row::flow, (first, _) -> first));
        flows.forEach((volume, flow) -> {
            for (LatencyHistogram.Kind kind : LatencyHistogram.Kind.values()) {
                Labels labels = volume.add("op", EnumNames.name(kind));
                long[] counts = IntStream.range(0, LatencyHistogram.BUCKETS)
                        .mapToLong(i -> flow.inBucket(kind, i))
                        .toArray();
                times.dataPoint(HistogramSnapshot.HistogramDataPointSnapshot.builder()
                        .labels(labels)
                        .classicHistogramBuckets(ClassicHistogramBuckets.of(bounds, counts))
                        .sum(flow.sumNs(kind) / SECOND_NS)
                        .build());
                if (kind != LatencyHistogram.Kind.OTHER) {
                    bytes.put(labels, (double) flow.bytes(kind));
                }
            }
        });
        all.metricSnapshot(times.build());
        counter("volume_io_bytes", "The data of reads and writes that succeeded.", bytes);
        counter("volume_errors", "Operations that the disk failed.", sums(Subject.VOLUME, Counter.ERRORS, "volume"));
        gauge("volume_size_bytes", "A volume's size.", sums(Subject.VOLUME, Counter.SIZE_BYTES, "volume"));
        gauge(
                "volume_online",
                "Whether a volume is served.",
                sums(Subject.VOLUME, row -> row.label("state").equals("online") ? 1 : 0, "volume"));
        gauge(
                "volume_preferred",
                "Whether a volume is served, and its hosts are not sent to another gateway.",
                sums(Subject.VOLUME, Counter.PREFERRED, "volume"));
        gauge(
                "volume_sync_failed",
                "Whether a volume may have lost writes.",
                sums(Subject.VOLUME, Counter.SYNC_FAILED, "volume"));
        gauge(
                "volume_image_deleted",
                "Whether a volume's file has been deleted, and will be lost when the daemon stops.",
                sums(Subject.VOLUME, Counter.IMAGE_DELETED, "volume"));
    }

    private void addHosts() {
        gauge(
                "host_path_lost_time_seconds",
                "When a host last lost a path that it had not shut down or logged out of, since 1970.",
                sums(Subject.LOST_PATH, row -> row.get(Counter.LAST_MS) / SECOND_MS, "host", "export"));
        gauge(
                "listener_up",
                "Whether hosts can reach a listener.",
                sums(Subject.LISTENER, row -> row.label("problem").isEmpty() ? 1 : 0, "address"));
        gauge(
                "host_paths",
                "The controllers and iSCSI sessions through which a host has attached an export.",
                counters.rows(Subject.CONNECTION).stream()
                        .filter(row -> !row.label("export").isEmpty())
                        .collect(Collectors.groupingBy(
                                row -> labelsOf(row, "host", "export"),
                                Collectors.collectingAndThen(
                                        Collectors.mapping(
                                                row -> row.label("subsystem") + " " + row.label("controller"),
                                                Collectors.toSet()),
                                        paths -> (double) paths.size()))));
    }

    private void addPollers() {
        gauge(
                "pool_size_bytes",
                "A pool's size. Half is for queues, and half for data.",
                sums(Subject.POOL, Counter.SIZE_BYTES, "domain", "node"));
        gauge(
                "pool_queue_bytes",
                "What queues have of a pool.",
                sums(Subject.POOL, Counter.QUEUE_BYTES, "domain", "node"));
        gauge(
                "poller_buffer_bytes",
                "The data buffers that commands hold.",
                sums(Subject.POLLER, Counter.BUFFER_BYTES, "poller"));
        gauge("poller_connections", "A poller's connections.", sums(Subject.POLLER, Counter.CONNECTIONS, "poller"));
        counter(
                "poller_commands",
                "Commands of any kind that arrived.",
                sums(Subject.POLLER, Counter.COMMANDS, "poller"));
        counter(
                "poller_failed_commands",
                "Commands that were answered with an error.",
                sums(Subject.POLLER, Counter.FAILED_COMMANDS, "poller"));
        counter(
                "poller_buffer_waits",
                "Commands that found the pool exhausted.",
                sums(Subject.POLLER, Counter.BUFFER_WAITS, "poller"));
        counter(
                "poller_limit_waits",
                "Waits at a limit of a host or volume.",
                sums(Subject.POLLER, Counter.LIMIT_WAITS, "poller"));
    }

    private void addDevices() {
        String[] device = {Subject.DEVICE_LABEL, Subject.DOMAIN_LABEL};
        gauge("rdma_protection_domains", "Open PDs.", sums(Subject.DEVICE, Counter.PDS, device));
        gauge("rdma_memory_regions", "Registered MRs.", sums(Subject.DEVICE, Counter.MRS, device));
        gauge("rdma_queue_pairs", "Open QPs.", sums(Subject.DEVICE, Counter.QPS, device));
        counter(
                "rdma_work_requests",
                "Work requests that were posted.",
                sums(Subject.DEVICE, Counter.WORK_REQUESTS, device));
        counter("rdma_doorbells", "The calls that posted them.", sums(Subject.DEVICE, Counter.DOORBELLS, device));
        counter(
                "rdma_completion_errors",
                "Completions that ended a connection.",
                sums(Subject.COMPLETION_ERROR, Counter.ERRORS, Subject.DEVICE_LABEL, "status"));
        Map<Labels, Double> fills = sums(Subject.DEVICE, _ -> 0, device);
        counters.rows(Subject.CONNECTION)
                .forEach(row ->
                        row.sendQueueFill().ifPresent(fill -> fills.merge(labelsOf(row, device), fill, Math::max)));
        gauge("rdma_send_queue_fill_ratio", "How full a device's fullest send queue is.", fills);
    }

    private Map<Labels, Double> adapters(Path devices, List<String> names) {
        Map<Labels, Double> values = new HashMap<>();
        for (Snapshot.Row row : counters.rows(Subject.DEVICE)) {
            String device = row.label(Subject.DEVICE_LABEL);
            for (Path port : Platform.list(devices.resolve(device).resolve("ports"))) {
                names.forEach(name -> Platform.read(port.resolve("hw_counters").resolve(name))
                        .filter(text -> text.matches("\\d+"))
                        .ifPresent(text -> values.put(
                                Labels.of(
                                        "device",
                                        SafeText.printable(device),
                                        "port",
                                        String.valueOf(port.getFileName()),
                                        "counter",
                                        name),
                                Double.valueOf(text))));
            }
        }
        return values;
    }
}
