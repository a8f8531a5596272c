package io.blockwire.target.transport;

import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.config.Limits;

/**
 * Works out how much capacity the target has left for connections like a given one: on its transport, and in its pool.
 * A connection needs a place among the target's {@link Limits#CONNECTIONS}, pool memory and Java heap, and possibly a
 * file descriptor and an RDMA send queue. The scarcest of these decides. The conductor owns it.
 */
final class RemainingTargetCapacity {
    private final ConnectionControl connection;
    private final ConnectionRegistry registry;
    private final NumaNodePool pool;

    RemainingTargetCapacity(ConnectionControl connection, ConnectionRegistry registry, NumaNodePool pool) {
        this.connection = connection;
        this.registry = registry;
        this.pool = pool;
    }

    /** Returns how many more I/O queues of full depth fit in the Java heap, which all trust domains share. */
    long queuesThatFitHeap() {
        return pool.queuesThatFitHeap(pool.fullDepth(registry.queueDepth()));
    }

    /**
     * Returns how many more connections the connection limit and the file descriptors allow. Some of each are left out
     * of the count, for connections that have not been admitted yet.
     */
    long connectionsThatFit() {
        ResourceBudget descriptors = registry.descriptors();
        long sockets = descriptors.free() - Math.min(Limits.UNATTACHED_UNDER_PRESSURE, descriptors.total() / 16);
        return Math.min(
                registry.connectionsLeft() - Limits.UNATTACHED_UNDER_PRESSURE,
                connection.usesDescriptor() ? sockets : Long.MAX_VALUE);
    }

    /** Returns the fraction that is free of the scarcest resource that the connection needs. */
    private double freeFraction() {
        return Math.min(
                Math.min(registry.freeFraction(), pool.freeFraction()),
                Math.min(
                        connection.usesDescriptor() ? registry.descriptors().freeShare() : 1,
                        connection.sendQueueFreeFraction()));
    }

    /** Returns the {@link #freeFraction}, less the part of it that reserved queues will take. */
    private double unreservedFraction() {
        int reserved = registry.queueReservations.total();
        double spare = reserved == 0 ? 1 : Math.max(0, connection.spareQueues());
        return freeFraction() * spare / (spare + reserved);
    }

    /** Whether less than a quarter of the capacity is left. {@link UnattachedConnections} are then limited. */
    boolean isUnderPressure() {
        return unreservedFraction() < 1.0 / 4;
    }

    /**
     * Whether less than an eighth of the capacity is left, beyond twice the pool's headroom. The headroom counts twice
     * because unattached connections may have used it once, and a new host is admitted only if it is free once more.
     */
    boolean isLow() {
        return unreservedFraction() < 1.0 / 8 + 2 * pool.headroomFraction();
    }

    /** Returns advice for the operator about the resource that limits new connections. */
    String advice() {
        if (connectionsThatFit() > registry.queueReservations.total()) {
            return pool.capacityAdvice();
        }
        return connection.usesDescriptor() && registry.descriptors().free() < registry.connectionsLeft()
                ? ConnectionRegistry.DESCRIPTOR_ADVICE
                : "a target accepts at most " + Limits.CONNECTIONS + " connections";
    }
}
