package io.blockwire.target.telemetry;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The kinds of object that a {@link CounterRow} can describe, each with the counters that apply to it. The constants'
 * names give JSON keys, and their ordinals are stored in the counter file, so constants may only be appended.
 */
public enum CounterSubject {
    /** An RDMA device, as one trust domain (group of listeners with its own PD) uses it. */
    DEVICE(
            true,
            Counter.NODE,
            Counter.PDS,
            Counter.MRS,
            Counter.SRQS,
            Counter.CQS,
            Counter.QPS,
            Counter.ACCEPTED,
            Counter.REFUSED),
    /** The buffer pool of one NUMA node and trust domain (group of listeners). */
    POOL(false, Counter.NODE, Counter.SIZE_BYTES, Counter.QUEUE_BYTES, Counter.MAPPED_BYTES),
    POLLER(
            true,
            Counter.POLLER,
            Counter.CPU,
            Counter.NODE,
            Counter.CONNECTIONS,
            Counter.BUFFER_BYTES,
            Counter.BUFFER_WAITS,
            Counter.SLEEPS),
    CONNECTION(
            true,
            Counter.QID,
            Counter.DEPTH,
            Counter.POLLER,
            Counter.MAX_OUTSTANDING,
            Counter.ASKED_DEPTH,
            Counter.ASKED_SGES,
            Counter.ASKED_INLINE,
            Counter.GRANTED_DEPTH,
            Counter.GRANTED_SGES,
            Counter.GRANTED_INLINE,
            Counter.READ_DEPTH,
            Counter.REMOTE_INVALIDATIONS,
            Counter.SEND_COMPLETIONS,
            Counter.WORK_REQUESTS_DONE,
            Counter.HEADER_DIGEST,
            Counter.DATA_DIGEST,
            Counter.BYTES_COPIED),
    /**
     * One poller's traffic on one device. A separate counter row for each pair of poller and device gives every counter
     * a single writer. {@link CounterTableSnapshot} adds the row to the totals of both the poller and the device.
     */
    TRAFFIC(true, Counter.POLLER),
    LISTENER(false),
    VOLUME(
            false,
            Counter.NSID,
            Counter.SIZE_BYTES,
            Counter.BLOCK_SIZE,
            Counter.READ_ONLY,
            Counter.ERRORS,
            Counter.SYNC_FAILED,
            Counter.PREFERRED,
            Counter.LAST_MS,
            Counter.IMAGE_DELETED,
            Counter.ALLOCATED_BYTES,
            Counter.FREE_BYTES,
            Counter.IOPS_LIMIT,
            Counter.BANDWIDTH_LIMIT),
    /** A host that was recently refused access to an export. */
    REFUSAL(false, Counter.ATTEMPTS, Counter.LAST_MS),
    /** An error in a configuration fragment (additional file), or a reload that failed. */
    PROBLEM(false),
    /** The count of one RDMA device's failed completions with one status. */
    COMPLETION_ERROR(false, Counter.ERRORS),
    DAEMON(false, Counter.DROPPED_LOG_LINES, Counter.STARTED_MS),
    /** A host that has lost a path to an export without a shutdown or logout. */
    LOST_PATH(false, Counter.LAST_MS),
    /**
     * When the volumes' counters were last collected. An idle volume's row is not written, and has 0 for that time.
     * {@link CounterTableSnapshot} gives it the time in this row.
     */
    VOLUME_COLLECTION(false, Counter.LAST_MS),
    STORAGE(false, Counter.SIZE_BYTES, Counter.ALLOCATED_BYTES, Counter.FREE_BYTES, Counter.PROVISIONED_BYTES),
    /** An export, with the first of its allowed hosts. */
    EXPORT(false),
    /** Further allowed hosts of an export, which do not fit in the export's row. */
    EXPORT_HOSTS(false),
    /** The configured limits of a host, under one of its names. A limit of 0 means none. */
    HOST(false, Counter.IOPS_LIMIT, Counter.BANDWIDTH_LIMIT, Counter.DEPTH, Counter.CONNECTIONS);

    /** The label that names a device, on the device's own counter row and on the rows that refer to it. */
    public static final String DEVICE_LABEL = "device";

    /** The label that names a counter row's trust domain (group of listeners). */
    public static final String DOMAIN_LABEL = "domain";

    @SuppressWarnings("ImmutableEnumChecker") // the list is unmodifiable
    private final List<Counter> counters;

    CounterSubject(boolean hasTraffic, Counter... own) {
        counters = Stream.concat(Stream.of(own), hasTraffic ? traffic().stream() : Stream.empty())
                .toList();
    }

    /** Returns the counters of commands and their transfers, which connections, pollers and devices all have. */
    static Set<Counter> traffic() {
        Set<Counter> traffic = EnumSet.range(Counter.COMMANDS, Counter.SOCKET_WRITES);
        traffic.addAll(EnumSet.range(Counter.LIMIT_WAITS, Counter.LOST_LINKS));
        return traffic;
    }

    List<Counter> counters() {
        return counters;
    }
}
