package io.blockwire.target.nvme;

import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.HostRegistry;

/**
 * The Number of Queues feature of one controller (NVMe 1.4, 5.21.1.7). A host is offered only the I/O queues that fit,
 * and room is held for those that it has not connected yet, since Linux gives up a controller if one is refused. It
 * belongs to the control plane.
 */
final class QueueGrant {
    /**
     * SPDK's host and our library ask for at least this many, and connect a queue only when their program needs one.
     * Room for all that they are offered would mostly lie idle, so it is held only for their first.
     */
    private static final int ON_DEMAND = 1024;

    private final ConnectionHandle admin;
    private final HostRegistry hostRegistry;
    private final String host;
    private int offered;
    private int promised;
    private int connected;

    QueueGrant(ConnectionHandle admin, HostRegistry hostRegistry, String host) {
        this.admin = admin;
        this.hostRegistry = hostRegistry;
        this.host = host;
    }

    /** A controller is of no use without an I/O queue, so room for one is held from its Connect on. */
    void onAdmitted() {
        promise(1);
    }

    /** The offer that was made, or else the one that would be made now. */
    int peek(int most) {
        return offered != 0
                ? offered
                : Math.clamp(
                        (long) Math.max(promised, connected)
                                + Math.min(admin.spareQueues(), hostRegistry.queuesLeft(host, admin)),
                        1,
                        most);
    }

    /** The first offer stands for the controller's life. */
    int offer(int asked, int most) {
        if (offered == 0) {
            offered = peek(Math.min(asked, most));
            promise(asked >= ON_DEMAND ? 1 : offered);
        }
        return offered;
    }

    /** Whether room is held for the next queue. */
    boolean isOwed() {
        return connected < promised;
    }

    void setConnected(int queues) {
        connected = queues;
        promise(promised);
    }

    private void promise(int queues) {
        promised = queues;
        admin.reserveQueues(Math.max(0, promised - connected));
    }
}
