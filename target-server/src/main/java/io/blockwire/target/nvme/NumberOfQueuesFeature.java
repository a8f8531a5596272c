package io.blockwire.target.nvme;

import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.HostRegistry;

/**
 * The Number of Queues feature of one controller (NVMe 1.4, 5.21.1.7). A host is granted only as many I/O queues as the
 * target has capacity for. The queues that the host has not connected yet are reserved, because Linux abandons a
 * controller if one of its queues is refused. The conductor owns it.
 */
final class NumberOfQueuesFeature {
    /**
     * A host that asks for at least this many queues is assumed to connect them on demand, as SPDK's host and our
     * library do. Most of its grant would stay unused, so only its first queue is reserved.
     */
    private static final int ON_DEMAND_THRESHOLD = 1024;

    private final ConnectionHandle admin;
    private final HostRegistry hostRegistry;
    private final String hostNqn;

    /** The number of I/O queues that Set Features has granted, or 0 until the host asks. */
    private int granted;

    /** The number of I/O queues that the host can rely on. Those that are not connected are reserved. */
    private int guaranteed;

    private int connected;

    NumberOfQueuesFeature(ConnectionHandle admin, HostRegistry hostRegistry, String hostNqn) {
        this.admin = admin;
        this.hostRegistry = hostRegistry;
        this.hostNqn = hostNqn;
    }

    /** Reserves one I/O queue as soon as the admin queue is admitted, because a controller is useless without one. */
    void onAdmitted() {
        guarantee(1);
    }

    /** Returns the number of queues that has been granted, or else the number that would be now, up to {@code max}. */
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

    /** Returns whether the next I/O queue that connects has been reserved. */
    boolean hasReservedQueue() {
        return connected < guaranteed;
    }

    /** Records the number of connected I/O queues, and reserves the rest of the guaranteed queues. */
    void setConnected(int queues) {
        connected = queues;
        guarantee(guaranteed);
    }

    private void guarantee(int queues) {
        guaranteed = queues;
        admin.reserveQueues(Math.max(0, guaranteed - connected));
    }
}
