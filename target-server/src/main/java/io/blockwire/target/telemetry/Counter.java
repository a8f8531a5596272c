package io.blockwire.target.telemetry;

import java.util.Locale;

/**
 * Every number that the target publishes, whether a running total or a current value. {@link CounterSubject} says which
 * counters each kind of {@link CounterRow} has. A constant's name, in lower case, is a JSON key. Its ordinal is a
 * position in the counter file, so constants may only be appended.
 */
public enum Counter {
    /** The number of commands that have arrived, of any kind. */
    COMMANDS,
    /** The number of commands that were answered with an error. */
    FAILED_COMMANDS,
    /** The number of RDMA Read work requests posted. */
    RDMA_READS,
    /** The number of RDMA Write work requests posted. */
    RDMA_WRITES,
    /** The number of work requests posted to send queues. */
    WORK_REQUESTS,
    /** The number of successful posts to send queues. One post carries one or more work requests. */
    DOORBELLS,
    /** The number of posts to send queues that failed. */
    FAILED_POSTS,
    /** The largest number of SGEs that one work request has had. */
    MAX_SGES,
    /** The number of reads from TCP sockets that returned data. */
    SOCKET_READS,
    /** The number of times that queued output was flushed to a TCP socket. */
    SOCKET_WRITES,

    /** A connection's NVMe queue id. For iSCSI it is 1, or 0 for a discovery session. */
    QID,
    /** A connection's queue depth, in commands. */
    DEPTH,
    /** The index of the poller (I/O thread) that the counter row describes or belongs to. */
    POLLER,
    /** The largest number of commands that the host has had outstanding on a connection. */
    MAX_OUTSTANDING,
    /** The number of responses sent as a Send with Invalidate. */
    REMOTE_INVALIDATIONS,
    /** The number of successful completions of a QP's send queue. */
    SEND_COMPLETIONS,
    /** The number of work requests that a QP's successful send completions covered, including the unsignalled ones. */
    WORK_REQUESTS_DONE,
    /** The send queue depth that was requested for a QP, in work requests. */
    ASKED_DEPTH,
    /** The number of SGEs per work request that was requested for a QP. */
    ASKED_SGES,
    /** The inline data size that was requested for a QP, in bytes. */
    ASKED_INLINE,
    /** The send queue depth that the device granted, in work requests. It is 0 for a TCP connection. */
    GRANTED_DEPTH,
    /** The number of SGEs per work request that the device granted. */
    GRANTED_SGES,
    /** The inline data size that the device granted, in bytes. */
    GRANTED_INLINE,
    /** The number of RDMA Reads that a QP may have in flight. */
    READ_DEPTH,
    /** 1 if a connection uses header digests, else 0. */
    HEADER_DIGEST,
    /** 1 if a connection uses data digests, else 0. */
    DATA_DIGEST,
    /** The bytes of TCP data that were read together with their header, and so had to be copied into place. */
    BYTES_COPIED,

    /** The NUMA node of an RDMA device, buffer pool or poller, or -1 if the node is unknown or binding failed. */
    NODE,
    /** The CPU that a poller is pinned to, or -1 if it is not pinned. */
    CPU,
    /** The number of connections that a poller has now. */
    CONNECTIONS,
    /** The bytes of data buffers that a poller's commands hold now. */
    BUFFER_BYTES,
    /** The number of times that a command had to wait for free buffers in the buffer pool. */
    BUFFER_WAITS,
    /** The number of times that a poller had no work and went to sleep. */
    SLEEPS,

    /** The number of open protection domains. */
    PDS,
    /** The number of registered memory regions. */
    MRS,
    /** The number of open shared receive queues. */
    SRQS,
    /** The number of open completion queues. */
    CQS,
    /** The number of open queue pairs. */
    QPS,
    /** The number of RDMA connection requests that were accepted. */
    ACCEPTED,
    /** The number of RDMA connection requests that were rejected. */
    REFUSED,

    /** The size of a buffer pool, a volume or a storage, in bytes. */
    SIZE_BYTES,
    /** The bytes of a buffer pool that are reserved for queues, such as for their receive buffers. */
    QUEUE_BYTES,
    /** The bytes that a buffer pool has mapped so far. */
    MAPPED_BYTES,

    /** A volume's number within its export, which is its NVMe namespace id. */
    NSID,
    /** A volume's block size, in bytes. */
    BLOCK_SIZE,
    /** 1 if a volume is read-only, else 0. */
    READ_ONLY,
    /**
     * For a volume, the number of operations that failed on its store. For an RDMA device, the number of work
     * completions with one particular error status.
     */
    ERRORS,
    /** 1 if a sync of a volume has failed and the operator has not accepted the possible loss of writes, else 0. */
    SYNC_FAILED,
    /** 1 if a volume is online and its hosts are not sent to another gateway, else 0. */
    PREFERRED,
    /** The number of times that a host was refused for one cause. */
    ATTEMPTS,
    /**
     * The time of the last refusal or lost path that a counter row describes, in milliseconds since 1970. For a volume,
     * it is when its counters were collected.
     */
    LAST_MS,
    /** The number of times that a command had to wait for a rate limit, or for its host's configured queue depth. */
    LIMIT_WAITS,
    /** The number of RDMA connections that ended because a work request failed, not counting {@link #LOST_LINKS}. */
    FAILED_WORK_REQUESTS,
    /** The number of RDMA connections that ended because the peer's device stopped answering. */
    LOST_LINKS,
    /** 1 if a volume's file has been deleted while it is open, else 0. */
    IMAGE_DELETED,
    /** The number of log lines that were dropped because the log's reader fell behind. */
    DROPPED_LOG_LINES,
    /** The time at which the daemon started, in milliseconds since 1970. */
    STARTED_MS,
    /** The bytes that a volume takes on its disks, or that are in use in a storage. It is -1 if that is unknown. */
    ALLOCATED_BYTES,
    /** The bytes of a volume that are not allocated, or that a storage can still take. It is -1 if that is unknown. */
    FREE_BYTES,
    /** The sum of the sizes of a storage's volumes, in bytes. */
    PROVISIONED_BYTES,
    /** The rate limit of a volume or host in commands per second, or 0 if there is none. */
    IOPS_LIMIT,
    /** The rate limit of a volume or host in bytes per second, or 0 if there is none. */
    BANDWIDTH_LIMIT;

    /** Returns the counter's key in the JSON of {@code blockwire status}. */
    public String key() {
        return name().toLowerCase(Locale.ROOT);
    }
}
