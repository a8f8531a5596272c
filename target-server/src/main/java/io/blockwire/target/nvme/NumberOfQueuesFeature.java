package io.blockwire.target.nvme;

import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.HostRegistry;

/**
 * The Number of Queues feature of one controller (NVMe 1.4, 5.21.1.7). A host is granted only as many I/O queues as the
 * target has capacity for. Capacity is reserved for the granted queues that the host has not connected yet, because
 * Linux abandons a controller if one of its queues is refused. The conductor (control-plane) thread owns it.
 */
final class NumberOfQueuesFeature {
    /**
     * A host that asks for at least this many queues is assumed to connect them on demand, as SPDK's host and
     * Blockwire's initiator library do. Most of the queues that it is granted would stay unused, so capacity is
     * reserved only for the first.
     */
    private static final int ON_DEMAND_THRESHOLD = 1024;

    private final ConnectionHandle admin;
    private final HostRegistry hostRegistry;
    private final String hostNqn;

    /** The number of I/O queues that Set Features has granted, or 0 until the host asks. */
    private int granted;

    /** The number of I/O queues that the host is sure to get. Capacity is reserved for those not yet connected. */
    private int guaranteed;

    private int connected;

    NumberOfQueuesFeature(ConnectionHandle admin, HostRegistry hostRegistry, String hostNqn) {
        this.admin = admin;
        this.hostRegistry = hostRegistry;
        this.hostNqn = hostNqn;
    }

    /**
     * Reserves capacity for one I/O queue as soon as the admin queue is in service, because a controller is useless
     * without an I/O queue.
     */
    void onAdmitted() {
        guarantee(1);
    }

    /**
     * Returns how many I/O queues the host has been granted. Before the first grant, returns how many it could be
     * granted now, up to {@code max}.
     */
    int peek(int max) {
        return granted != 0
                ? granted
                : Math.clamp(
                        (long) Math.max(guaranteed, connected)
                                + Math.min(admin.spareQueues(), hostRegistry.queuesLeft(hostNqn, admin)),
                        1,
                        max);
    }

    /** Grants I/O queues, and returns their number. The first grant holds for the life of the controller. */
    int grant(int requested, int max) {
        if (granted == 0) {
            granted = peek(Math.min(requested, max));
            guarantee(requested >= ON_DEMAND_THRESHOLD ? 1 : granted);
        }
        return granted;
    }

    /** Returns whether capacity has been reserved for the next I/O queue that connects. */
    boolean hasReservedQueue() {
        return connected < guaranteed;
    }

    /** Records the number of connected I/O queues, and reserves capacity for the others that the host is promised. */
    void setConnected(int queues) {
        connected = queues;
        guarantee(guaranteed);
    }

    private void guarantee(int queues) {
        guaranteed = queues;
        admin.reserveQueues(Math.max(0, guaranteed - connected));
    }
}
