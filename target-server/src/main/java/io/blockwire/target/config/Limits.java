package io.blockwire.target.config;

import java.util.concurrent.TimeUnit;

/**
 * The target's fixed limits, defaults and timeouts: most of those that a host or an operator can reach. docs/limits.md
 * has the figures that an operator plans with. Stateless.
 */
public final class Limits {
    // NVMe transfers and queues

    /**
     * The most bytes that one NVMe command transfers (MDTS). A longer SCSI transfer is split into parts of this size.
     * It equals one full buffer chain: 32 buffers of 32 KiB.
     */
    public static final int MAX_TRANSFER = 1 << 20;

    /**
     * The most bytes of in-capsule data in an NVMe I/O command. This is one page, which every request over TCP
     * and every receive buffer over RDMA has.
     */
    public static final int IN_CAPSULE_DATA = 4096;

    /** The most keyed SGL descriptors in one NVMe/RDMA command (MSDBD). An NVMe/TCP command has one descriptor. */
    public static final int SGL_DESCRIPTORS = 32;

    /** The commands in one I/O queue, which is also the iSCSI command window, unless {@code --queue-depth} is given. */
    public static final int DEFAULT_QUEUE_DEPTH = 128;

    /** The smallest I/O queue depth that can be configured, in commands. */
    public static final int MIN_QUEUE_DEPTH = 2;

    /** The largest I/O queue depth that can be configured, in commands. Over RDMA, Linux hosts use at most 256. */
    public static final int MAX_QUEUE_DEPTH = 4096;

    /**
     * The admin queue depth that the discovery log announces, in commands. It is also the most commands of one admin
     * queue that are passed to the conductor (control-plane) thread at a time.
     */
    public static final int ADMIN_QUEUE_DEPTH = 32;

    /** The largest admin queue that a Connect may request, in commands, whatever the discovery log announces. */
    public static final int MAX_ADMIN_QUEUE_DEPTH = 256;

    /** The most I/O queues of one controller. A target with more pollers than this allows one queue per poller. */
    public static final int IO_QUEUES = 8;

    /** The most Asynchronous Event Requests that one controller keeps outstanding (AERL). */
    public static final int ASYNC_EVENT_REQUESTS = 4;

    /** The most bytes that one NVMe Copy command copies, over all of its source ranges. */
    public static final int COPY_BYTES = 4 << 20;

    /** The most bytes in one NVMe fused Compare and Write or SCSI COMPARE AND WRITE: one block of the largest size. */
    public static final int COMPARE_AND_WRITE_BYTES = 4096;

    /** The entries in one controller's error log, and the most reservation notices that it keeps unread. */
    public static final int LOG_ENTRIES = 64;

    /** The most bytes of data in one NVMe Authentication Send or Authentication Receive command. */
    public static final int AUTH_MESSAGE = 16 << 10;

    /** The keep-alive timeout of a discovery controller whose host requested no timeout. */
    public static final long DISCOVERY_KATO_MS = 120_000;

    // SCSI and iSCSI

    /**
     * The most bytes that one SCSI read or write transfers. The data moves in parts of {@link #MAX_TRANSFER}. Transfers
     * of several parts are supported because some hosts ignore the transfer limit that a target reports.
     */
    public static final int SCSI_TRANSFER = 32 << 20;

    /** The most bytes of unsolicited data in one iSCSI command (FirstBurstLength), and of text in one PDU. */
    public static final int FIRST_BURST = 8192;

    /**
     * The most bytes in a SCSI command's parameter list, so that the list fits both the iSCSI first burst and one
     * buffer of the buffer pool.
     */
    public static final int PARAMETER_LIST = FIRST_BURST;

    /**
     * The NOP-Out, task management and logout PDUs that an iSCSI host may have outstanding in addition to a full
     * command window.
     */
    public static final int IMMEDIATE_PDUS = 16;

    /** The most bytes of immediate data in one SRP command. It is Linux's default. */
    public static final int SRP_IMMEDIATE_DATA = 8192;

    /**
     * The most channels of one SRP session. Each takes over 1 MiB of receive buffers, and Linux asks for up to one per
     * CPU, so a host gets as many as {@link #IO_QUEUES} gives an NVMe host. Linux reconnects only if it gets as many
     * channels as it had, so this number does not depend on the machine, and no release may lower it.
     */
    public static final int SRP_CHANNELS = 8;

    /** The most bytes of text in one iSCSI login or text request, over all of its PDUs. */
    public static final int LOGIN_TEXT = 64 << 10;

    /**
     * When an iSCSI session ends without a logout, the target remembers which LUNs the host knew of. This is the most
     * such sessions that are remembered. The oldest session is forgotten first.
     */
    public static final int LOST_SESSIONS = 1024;

    /** The most bytes that one WRITE SAME command writes. */
    public static final int WRITE_SAME_BYTES = 32 << 20;

    /** The most logical blocks that one UNMAP command unmaps, over all of its ranges. */
    public static final int UNMAP_BLOCKS = 1 << 20;

    /** The most ranges (block descriptors) in one UNMAP command. */
    public static final int UNMAP_RANGES = 256;

    /** The most volumes that one EXTENDED COPY command names as sources and destinations. */
    public static final int XCOPY_VOLUMES = 8;

    /** The most segment descriptors in one EXTENDED COPY command. */
    public static final int XCOPY_SEGMENTS = 32;

    /** The most bytes that one segment descriptor of an EXTENDED COPY command copies. */
    public static final int XCOPY_SEGMENT_BYTES = 16 << 20;

    /**
     * How long an iSCSI or SRP host may be silent before the target pings it. If the host stays silent for the same
     * time again, it is disconnected.
     */
    public static final long PING_INTERVAL_NS = TimeUnit.SECONDS.toNanos(30);

    // Configuration

    /** The most volumes in a target, over all exports. It is also the highest namespace ID. */
    public static final int VOLUMES = 4096;

    /** The most exports in a target. */
    public static final int EXPORTS = 4096;

    /** The most listeners in a target. */
    public static final int LISTENERS = 256;

    /**
     * The most trust domains in a target. A trust domain is a group of listeners with its own buffer pools and RDMA
     * PDs.
     */
    public static final int TRUST_DOMAINS = 16;

    /** The most gateways that serve one Ceph pool. NVMe's controller IDs are divided into this many ranges. */
    public static final int GATEWAYS = 8;

    /** The most networks to which one host can be held. */
    public static final int HOST_NETWORKS = 32;

    /** The most hosts that may be registered for one volume's reservations. */
    public static final int REGISTRANTS = 256;

    /**
     * The most characters in the name of an export, a {@code [host.NAME]} table or a trust domain (group of listeners).
     */
    public static final int NAME_LENGTH = 64;

    /** The most bytes in one configuration file, whether the main file or a fragment, or in one benchmark job file. */
    public static final int CONFIG_FILE_BYTES = 4 << 20;

    /** The highest {@code iops} limit that can be configured, in commands per second. */
    public static final int MAX_IOPS = 100_000_000;

    /** The lowest {@code bandwidth} limit that can be configured, in bytes per second. */
    public static final long MIN_BANDWIDTH = 4096;

    /**
     * How long start-up waits for a disk to open. The disk may have stalled, so start-up then continues without it. A
     * reload waits equally long for an open disk to report its size.
     */
    public static final long OPEN_TIMEOUT_MS = 5000;

    /** How long a reload waits for a disk to open or grow. The reload then fails. */
    public static final long RELOAD_TIMEOUT_MS = 30_000;

    // Managed volumes and the API

    /** The most storages in a target. */
    public static final int STORAGES = 64;

    /** The most snapshots of one volume. They are all in the volume's record, which each change rewrites. */
    public static final int SNAPSHOTS = 512;

    /** The most host names (NQNs, IQNs and SRP port ids) that one managed volume allows. */
    public static final int GRANTS = 1024;

    /** The most volumes that one request snapshots at the same moment. */
    public static final int SNAPSHOT_GROUP = 32;

    /** The largest managed volume, in bytes: 1 PiB. The sum of all volumes' sizes then fits a long. */
    public static final long VOLUME_BYTES = 1L << 50;

    /** The most unfinished jobs of one API token. Each job has a thread. */
    public static final int JOBS_PER_CALLER = 64;

    /** The most finished jobs that are remembered. */
    public static final int FINISHED_JOBS = 1024;

    /** The most jobs that copy data at a time. Further ones wait. */
    public static final int COPY_JOBS = 4;

    /** How long a host's write waits for the destination of a copy or move. The copy or move is then cancelled. */
    public static final long MIRROR_TIMEOUT_MS = 5000;

    /** How long a copy waits for any other operation on a disk. */
    public static final long COPY_TIMEOUT_MS = 60_000;

    /** The most API tokens. */
    public static final int TOKENS = 256;

    /** The most bytes in the body of an API request. */
    public static final int API_BODY_BYTES = 256 << 10;

    /** The most items in one page of an API list. */
    public static final int API_PAGE_ITEMS = 1000;

    /** The most connections to the API over the network, and again on the daemon's socket. */
    public static final int API_CONNECTIONS = 256;

    /** The rate of one token's API requests, after a burst. */
    public static final int API_REQUESTS_PER_SECOND = 200;

    /** The API requests that one token may send at once before {@link #API_REQUESTS_PER_SECOND} applies. */
    public static final int API_BURST = 1000;

    // Connections

    /**
     * The most connections in a target, which is the number of iSCSI session handles (TSIHs). Memory and file
     * descriptors may allow fewer.
     */
    public static final int CONNECTIONS = 65_535;

    /**
     * The rate at which new connections are accepted after a burst. The limit leaves the conductor (control-plane)
     * thread time for the connected hosts during a connection storm.
     */
    public static final int CONNECTS_PER_SECOND = 1000;

    /** The new connections that are accepted at once before {@link #CONNECTS_PER_SECOND} applies. */
    public static final int CONNECT_BURST = 512;

    /**
     * The most new connections that wait to be accepted. Beyond that, the target finds the peer address with the most
     * waiting connections, and refuses that address's oldest connection.
     */
    public static final int ACCEPT_BACKLOG = 4096;

    /**
     * How long a connection may take to finish connecting, authentication included. It is also how long a new
     * connection may wait to be accepted.
     */
    public static final long CONNECT_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(10);

    /** The most unfinished TLS handshakes. Each holds up to about 100 KiB of libssl's memory. */
    public static final int TLS_HANDSHAKES = 1024;

    /** The most PSKs that are tried in one TLS handshake: two derivations for each of the 16 keys of discovery. */
    public static final int TLS_PSKS_TRIED = 32;

    /**
     * The limit on unattached connections (those not admitted to an export) in one trust domain (group of listeners).
     * Above it, no more are accepted while capacity is under pressure, that is, while less than a quarter of the
     * connection capacity is free and unreserved. This keeps capacity for hosts that attach an export. Connections for
     * I/O queues that a host has already been granted do not count.
     */
    public static final int UNATTACHED_UNDER_PRESSURE = 32;

    /**
     * The grace period of an unattached connection (one not admitted to an export). When
     * {@link #UNATTACHED_UNDER_PRESSURE} is exceeded, such connections that are at least this old are closed, until
     * half of that limit is left. It is also how long such a connection may leave a transfer waiting while the buffer
     * quota for unattached connections is exhausted.
     */
    public static final long UNATTACHED_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(1);

    /**
     * The most discovery controllers when about 7/8 of the connection capacity is used or reserved. The remaining
     * capacity is kept for hosts that attach an export.
     */
    public static final int DISCOVERY_CONTROLLERS_AT_LOW_CAPACITY = 4;

    /**
     * How long a host may leave a data transfer or a response waiting before it is disconnected. The target may take up
     * to twice this time to notice.
     */
    public static final long STALL_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(30);

    /**
     * Replaces {@link #STALL_TIMEOUT_NS} while other requests on the poller wait for free buffers, which the stalled
     * connection may be holding.
     */
    public static final long BUFFER_SHORTAGE_STALL_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(3);

    // Telemetry

    /** The most refused hosts, and the most errors in configuration fragments, that {@code blockwire status} lists. */
    public static final int STATUS_LIST_ENTRIES = 64;

    /**
     * The most rows of the counter table for the hosts that {@code status --json} lists. A row has the limits of one
     * host, or about 20 of an export's allowed hosts. The first of those are in the export's own row.
     */
    public static final int STATUS_HOST_ROWS = 16_384;

    /** The most pairs of host and export for which the metrics count lost paths. */
    public static final int LOST_PATHS = 256;

    /** The events in each ring buffer of the trace file. Each group of event kinds has its own ring. */
    public static final int TRACE_EVENTS = 8192;

    /** The most state changes of one controller that are traced, because a host can cause any number of them. */
    public static final int TRACE_EVENTS_PER_CONTROLLER = 64;

    /** The latency from which an I/O command is recorded in the trace as slow. */
    public static final long SLOW_COMMAND_NS = TimeUnit.MILLISECONDS.toNanos(100);

    private Limits() {}
}
