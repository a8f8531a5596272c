package io.blockwire.target.config;

import java.util.concurrent.TimeUnit;

/** Most limits that a host or an operator can meet. docs/limits.md lists them. */
public final class Limits {
    public static final int MAX_TRANSFER = 1 << 20;
    public static final int IN_CAPSULE_DATA = 4096;
    public static final int SGL_DESCRIPTORS = 32;

    public static final int DEFAULT_QUEUE_DEPTH = 128;
    public static final int MIN_QUEUE_DEPTH = 2;
    public static final int MAX_QUEUE_DEPTH = 4096;
    /** The depth that discovery announces, and the commands of one admin queue that the conductor has at once. */
    public static final int ADMIN_QUEUE_DEPTH = 32;

    public static final int MAX_ADMIN_QUEUE_DEPTH = 256;

    /** For each controller; or one for each poller, if that is more. */
    public static final int IO_QUEUES = 8;

    public static final int ASYNC_EVENT_REQUESTS = 4;
    public static final int CONNECTIONS = 4096;
    public static final int VOLUMES = 4096;
    public static final int EXPORTS = 4096;
    public static final int LISTENERS = 256;
    public static final int TRUST_DOMAINS = 16;
    /** In front of one Ceph pool. */
    public static final int GATEWAYS = 8;

    public static final int NAME_LENGTH = 64;
    public static final int CONFIG_FILE_BYTES = 4 << 20;

    /** The hosts that may be registered with one volume's reservations. */
    public static final int REGISTRANTS = 256;

    /** The refused hosts, and the mistakes in fragments, that a status lists. */
    public static final int LISTED = 64;

    /** The pairs of host and export whose lost paths the metrics list. */
    public static final int LOST_PATHS = 256;

    /** The trace keeps this many events of each sort. */
    public static final int TRACE_EVENTS = 8192;

    public static final int TRACED_CHANGES_OF_A_CONTROLLER = 64;
    public static final long SLOW_COMMAND_NS = TimeUnit.MILLISECONDS.toNanos(100);

    public static final int COMPARE_AND_WRITE_BYTES = 4096;
    /** A SCSI command moves this much, in rounds of {@link #MAX_TRANSFER}. */
    public static final int SCSI_TRANSFER = 32 << 20;
    /** The data that an iSCSI command may bring unasked, and the text of one PDU. */
    public static final int FIRST_BURST = 8192;
    /** The longest parameter list of a SCSI command, in bytes. It fits the first burst, and one segment of a chain. */
    public static final int PARAMETER_LIST = FIRST_BURST;
    /** The NOPs, task management and logouts that an iSCSI host may have open beside a full window of commands. */
    public static final int IMMEDIATE_PDUS = 16;
    /** The text of one request, over all of its PDUs. */
    public static final int LOGIN_TEXT = 64 << 10;

    /** The iSCSI sessions that ended without a logout, and whose view of the LUNs is remembered. */
    public static final int ABSENT_SESSIONS = 1024;

    public static final int WRITE_SAME_BYTES = 32 << 20;
    public static final int UNMAP_BLOCKS = 1 << 20;
    public static final int UNMAP_RANGES = 256;
    /** Of an EXTENDED COPY: the volumes that it names, its segments, and the bytes of one of those. */
    public static final int XCOPY_VOLUMES = 8;

    public static final int XCOPY_SEGMENTS = 32;
    public static final int XCOPY_SEGMENT_BYTES = 16 << 20;
    public static final int COPY_BYTES = 4 << 20;

    /** For each controller: the entries of its error log, and the reservation notices that it has not read. */
    public static final int LOG_ENTRIES = 64;

    /** For each NUMA node that has pollers. */
    public static final long DEFAULT_POOL = 512L << 20;
    /** One connection holds at most this fraction of its poller's read buffers, and of its write buffers. */
    public static final int BUFFER_SHARE = 16;

    /** How long a start waits for a disk to open, and a reload for one to say its size. */
    public static final long OPEN_TIMEOUT_MS = 5000;

    /** How long a reload waits for a disk to open or grow. */
    public static final long RELOAD_TIMEOUT_MS = 30_000;

    public static final long CONNECT_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(10);
    /** The same while room is short, for all but so many. */
    public static final long CROWDED_CONNECT_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(1);

    public static final int UNATTACHED_UNDER_PRESSURE = 32;
    public static final int DISCOVERERS_IN_LAST_ROOM = 4;

    /** New connections are taken at this rate, after a burst. So many more may wait. */
    public static final int CONNECTS_PER_SECOND = 1000;

    public static final int CONNECT_BURST = 512;
    public static final int WAITING_CONNECTS = 1024;

    public static final int AUTH_MESSAGE = 16 << 10;
    public static final int MAX_IOPS = 100_000_000;
    public static final long MIN_BANDWIDTH = 4096;
    /** How long a host may leave a transfer or a response waiting. */
    public static final long STALL_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(30);
    /** The same, while its poller has no buffers left. */
    public static final long STARVED_STALL_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(3);
    /** An iSCSI host that is silent for this long is pinged, and after as long again disconnected. */
    public static final long PING_INTERVAL_NS = TimeUnit.SECONDS.toNanos(30);
    /** The keep-alive timeout of a discovery controller whose host asked for none. */
    public static final long DISCOVERY_KATO_MS = 120_000;

    private Limits() {}
}
