package io.blockwire.target.metrics;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.telemetry.LatencyHistogram;
import io.blockwire.target.telemetry.LatencySnapshot;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.SafeText;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;

/**
 * The conversion of a {@link CounterTableSnapshot} into Prometheus metrics. An instance serves one scrape, on one
 * thread.
 */
final class Metrics {
    private static final String PREFIX = "blockwire_";
    private static final double SECOND_NS = 1e9;
    private static final double SECOND_MS = 1e3;

    /** The hardware counters of receiver-not-ready (RNR) events, as mlx5, bnxt_re and Soft-RoCE name them in sysfs. */
    private static final List<String> RNR = List.of(
            "out_of_buffer",
            "rnr_nak_retry_err",
            "rnr_naks_rcvd",
            "oob",
            "rcvd_rnr_err",
            "send_rnr_err",
            "retry_rnr_exceeded_err");

    /** The hardware counters of lost and retransmitted packets, as mlx5, bnxt_re and Soft-RoCE name them in sysfs. */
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

    /** Which metrics a scrape gets. */
    enum Form {
        FULL,
        /**
         * For thousands of volumes. It has one latency histogram for the target, where the full form has 75 series for
         * each volume. It has a volume's flags only while they report a fault, and omits the volume's size and
         * allocation.
         */
        COMPACT
    }

    private final CounterTableSnapshot counters;
    private final MetricSnapshots.Builder all = MetricSnapshots.builder();

    private Metrics(CounterTableSnapshot counters) {
        this.counters = counters;
    }

    /** Returns the metrics. {@code devices} is the folder of RDMA devices in sysfs. */
    static MetricSnapshots of(CounterTableSnapshot counters, Path devices, Form form) {
        Metrics metrics = new Metrics(counters);
        metrics.addDaemon();
        metrics.addLatencies(form);
        metrics.addVolumes(form);
        metrics.addCapacity(form);
        metrics.addHosts();
        metrics.addPollers();
        metrics.addDevices();
        metrics.counter(
                "adapter_rnr_events",
                "An RDMA adapter's hardware counters of receiver-not-ready (RNR) events.",
                metrics.adapterCounters(devices, RNR));
        metrics.counter(
                "adapter_retry_events",
                "An RDMA adapter's hardware counters of lost and retransmitted packets.",
                metrics.adapterCounters(devices, RETRIES));
        return metrics.all.build();
    }

    private static Labels labelsOf(CounterTableSnapshot.Row row, String... names) {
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

    /**
     * Sums {@code value} over the subject's counter rows, and returns one sum for each combination of values of the
     * named labels.
     */
    private Map<Labels, Double> sums(
            CounterSubject subject, ToDoubleFunction<CounterTableSnapshot.Row> value, String... labels) {
        return counters.rows(subject).stream()
                .collect(Collectors.groupingBy(row -> labelsOf(row, labels), Collectors.summingDouble(value)));
    }

    private Map<Labels, Double> sums(CounterSubject subject, Counter counter, String... labels) {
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
                "When the daemon started, in seconds since 1970.",
                sums(CounterSubject.DAEMON, row -> row.get(Counter.STARTED_MS) / SECOND_MS));
        counter(
                "log_lines_dropped",
                "Log lines dropped because the log's reader fell behind.",
                sums(CounterSubject.DAEMON, Counter.DROPPED_LOG_LINES));
        gauge(
                "reload_failed",
                "1 if the last reload failed, so that an older configuration is served.",
                Map.of(Labels.EMPTY, problems("reload")));
        gauge(
                "broken_fragments",
                "Errors in configuration fragments. The exports of those fragments are not served.",
                Map.of(Labels.EMPTY, problems("fragment")));
    }

    private double problems(String kind) {
        return counters.rows(CounterSubject.PROBLEM).stream()
                .filter(row -> row.label("kind").equals(kind))
                .count();
    }

    private void addLatencies(Form form) {
        HistogramSnapshot.Builder times = HistogramSnapshot.builder()
                .name(PREFIX + "volume_command_duration_seconds")
                .help("Time from an I/O command's arrival until its response has been sent.");
        if (form == Form.FULL) {
            counters.rows(CounterSubject.VOLUME)
                    .forEach(row -> addHistograms(times, labelsOf(row, "volume"), row.latency()));
        } else {
            // The pollers count the same commands as the volumes, and their sum does not fall when a volume is removed.
            addHistograms(
                    times,
                    Labels.EMPTY,
                    counters.rows(CounterSubject.POLLER).stream()
                            .map(CounterTableSnapshot.Row::latency)
                            .reduce(LatencySnapshot.NONE, LatencySnapshot::plus));
        }
        all.metricSnapshot(times.build());
    }

    private static void addHistograms(HistogramSnapshot.Builder times, Labels labels, LatencySnapshot latency) {
        double[] bounds = new double[LatencyHistogram.BUCKETS];
        Arrays.setAll(bounds, i -> LatencyHistogram.upperBoundNs(i) / SECOND_NS);
        bounds[LatencyHistogram.BUCKETS - 1] = Double.POSITIVE_INFINITY;
        for (LatencyHistogram.Kind kind : LatencyHistogram.Kind.values()) {
            long[] counts = new long[LatencyHistogram.BUCKETS];
            Arrays.setAll(counts, i -> latency.inBucket(kind, i));
            times.dataPoint(HistogramSnapshot.HistogramDataPointSnapshot.builder()
                    .labels(labels.add("op", EnumNames.name(kind)))
                    .classicHistogramBuckets(ClassicHistogramBuckets.of(bounds, counts))
                    .sum(latency.sumNs(kind) / SECOND_NS)
                    .build());
        }
    }

    private void addVolumes(Form form) {
        Map<Labels, Double> bytes = new HashMap<>();
        for (LatencyHistogram.Kind kind : List.of(LatencyHistogram.Kind.READ, LatencyHistogram.Kind.WRITE)) {
            sums(CounterSubject.VOLUME, row -> row.latency().bytes(kind), "volume")
                    .forEach((volume, value) -> bytes.put(volume.add("op", EnumNames.name(kind)), value));
        }
        counter("volume_io_bytes", "Bytes transferred by successful reads and writes.", bytes);
        counter(
                "volume_errors",
                "Operations that failed on a volume's file, device or Ceph image.",
                sums(CounterSubject.VOLUME, Counter.ERRORS, "volume"));
        if (form == Form.FULL) {
            gauge(
                    "volume_size_bytes",
                    "A volume's size in bytes.",
                    sums(CounterSubject.VOLUME, Counter.SIZE_BYTES, "volume"));
            gauge(
                    "volume_preferred",
                    "1 if a volume is online and its hosts are not sent to another gateway.",
                    sums(CounterSubject.VOLUME, Counter.PREFERRED, "volume"));
        } else {
            counter(
                    "volume_commands",
                    "I/O commands of any kind that have been answered.",
                    sums(CounterSubject.VOLUME, row -> row.latency().commands(), "volume"));
        }
        gauge(
                "volume_online",
                "1 if a volume is online.",
                sums(CounterSubject.VOLUME, row -> row.label("state").equals("online") ? 1 : 0, "volume"));
        gauge(
                "volume_sync_failed",
                "1 if a sync of a volume has failed, so that it may have lost writes.",
                faults(Counter.SYNC_FAILED, form));
        gauge(
                "volume_image_deleted",
                "1 if a volume's file has been deleted, so that its data will be lost when the daemon stops.",
                faults(Counter.IMAGE_DELETED, form));
    }

    /** Returns a flag of each volume. The compact form has only the flags that are set. */
    private Map<Labels, Double> faults(Counter flag, Form form) {
        return counters.rows(CounterSubject.VOLUME).stream()
                .filter(row -> form == Form.FULL || row.get(flag) != 0)
                .collect(Collectors.groupingBy(
                        row -> labelsOf(row, "volume"), Collectors.summingDouble(row -> row.get(flag))));
    }

    private void addCapacity(Form form) {
        if (form == Form.FULL) {
            gauge(
                    "volume_allocated_bytes",
                    "Bytes that a volume takes on its disks.",
                    known(CounterSubject.VOLUME, Counter.ALLOCATED_BYTES, "volume"));
            gauge(
                    "volume_free_bytes",
                    "Bytes of a volume that are not allocated yet.",
                    known(CounterSubject.VOLUME, Counter.FREE_BYTES, "volume"));
        }
        gauge(
                "storage_online",
                "1 if a storage is online.",
                sums(CounterSubject.STORAGE, row -> row.label("state").equals("online") ? 1 : 0, "storage"));
        gauge(
                "storage_size_bytes",
                "A storage's allocated and free bytes together.",
                known(CounterSubject.STORAGE, Counter.SIZE_BYTES, "storage"));
        gauge(
                "storage_allocated_bytes",
                "Bytes in use in a storage's file system or Ceph pool.",
                known(CounterSubject.STORAGE, Counter.ALLOCATED_BYTES, "storage"));
        gauge(
                "storage_free_bytes",
                "Bytes that a storage can still take.",
                known(CounterSubject.STORAGE, Counter.FREE_BYTES, "storage"));
        gauge(
                "storage_provisioned_bytes",
                "The sum of the sizes of a storage's volumes.",
                known(CounterSubject.STORAGE, Counter.PROVISIONED_BYTES, "storage"));
    }

    /** Returns a counter of each row, apart from the rows in which it is -1 for unknown. */
    private Map<Labels, Double> known(CounterSubject subject, Counter counter, String label) {
        return counters.rows(subject).stream()
                .filter(row -> row.get(counter) >= 0)
                .collect(Collectors.groupingBy(
                        row -> labelsOf(row, label), Collectors.summingDouble(row -> row.get(counter))));
    }

    private void addHosts() {
        gauge(
                "host_path_lost_time_seconds",
                "When a host last lost a path without a shutdown or logout, in seconds since 1970.",
                sums(CounterSubject.LOST_PATH, row -> row.get(Counter.LAST_MS) / SECOND_MS, "host", "export"));
        gauge(
                "listener_up",
                "1 if a listener is accepting connections.",
                sums(CounterSubject.LISTENER, row -> row.label("problem").isEmpty() ? 1 : 0, "address"));
        gauge(
                "host_paths",
                "The number of NVMe controllers and SCSI sessions that a host has to an export.",
                counters.rows(CounterSubject.CONNECTION).stream()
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
                "A buffer pool's --pool-size, or for a pool that grows the equivalent. Queues can use half.",
                sums(CounterSubject.POOL, Counter.SIZE_BYTES, "domain", "node"));
        gauge(
                "pool_mapped_bytes",
                "Bytes of memory that a buffer pool has mapped so far.",
                sums(CounterSubject.POOL, Counter.MAPPED_BYTES, "domain", "node"));
        gauge(
                "pool_queue_bytes",
                "Bytes of a buffer pool that are reserved for queues.",
                sums(CounterSubject.POOL, Counter.QUEUE_BYTES, "domain", "node"));
        gauge(
                "poller_buffer_bytes",
                "Bytes of data buffers that a poller's commands hold.",
                sums(CounterSubject.POLLER, Counter.BUFFER_BYTES, "poller"));
        gauge(
                "poller_connections",
                "The number of connections on a poller (an I/O thread).",
                sums(CounterSubject.POLLER, Counter.CONNECTIONS, "poller"));
        counter(
                "poller_commands",
                "Commands of any kind that have arrived.",
                sums(CounterSubject.POLLER, Counter.COMMANDS, "poller"));
        counter(
                "poller_failed_commands",
                "Commands that were answered with an error.",
                sums(CounterSubject.POLLER, Counter.FAILED_COMMANDS, "poller"));
        counter(
                "poller_buffer_waits",
                "Times that a command had to wait for free buffers in the buffer pool.",
                sums(CounterSubject.POLLER, Counter.BUFFER_WAITS, "poller"));
        counter(
                "poller_limit_waits",
                "Times that a command had to wait for a rate limit, or for its host's configured queue depth.",
                sums(CounterSubject.POLLER, Counter.LIMIT_WAITS, "poller"));
    }

    private void addDevices() {
        String[] device = {CounterSubject.DEVICE_LABEL, CounterSubject.DOMAIN_LABEL};
        gauge(
                "rdma_protection_domains",
                "Open protection domains (PDs).",
                sums(CounterSubject.DEVICE, Counter.PDS, device));
        gauge(
                "rdma_memory_regions",
                "Registered memory regions (MRs).",
                sums(CounterSubject.DEVICE, Counter.MRS, device));
        gauge("rdma_queue_pairs", "Open queue pairs (QPs).", sums(CounterSubject.DEVICE, Counter.QPS, device));
        counter(
                "rdma_work_requests",
                "Work requests posted to send queues.",
                sums(CounterSubject.DEVICE, Counter.WORK_REQUESTS, device));
        counter(
                "rdma_doorbells",
                "Posts to send queues. One post carries one or more work requests.",
                sums(CounterSubject.DEVICE, Counter.DOORBELLS, device));
        counter(
                "rdma_completion_errors",
                "Failed work completions, each of which ended a connection.",
                sums(CounterSubject.COMPLETION_ERROR, Counter.ERRORS, CounterSubject.DEVICE_LABEL, "status"));
        Map<Labels, Double> fills = sums(CounterSubject.DEVICE, _ -> 0, device);
        counters.rows(CounterSubject.CONNECTION)
                .forEach(row ->
                        row.sendQueueFill().ifPresent(fill -> fills.merge(labelsOf(row, device), fill, Math::max)));
        gauge("rdma_send_queue_fill_ratio", "The fraction of a device's fullest send queue that is in use.", fills);
    }

    /**
     * Reads these hardware counters from sysfs, for each port of each RDMA device in use. A counter that a port does
     * not have is left out.
     */
    private Map<Labels, Double> adapterCounters(Path devices, List<String> names) {
        Map<Labels, Double> values = new HashMap<>();
        for (CounterTableSnapshot.Row row : counters.rows(CounterSubject.DEVICE)) {
            String device = row.label(CounterSubject.DEVICE_LABEL);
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
