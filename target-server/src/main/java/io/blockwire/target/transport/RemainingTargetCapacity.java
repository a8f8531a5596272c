package io.blockwire.target.transport;

import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ProcessLimits;

/**
 * Works out how much capacity the target has left for connections like a given one: on its transport, and in its memory
 * pool. A connection needs a place among the target's {@link Limits#CONNECTIONS}, pool memory and Java heap, and
 * possibly a file descriptor and an RDMA send queue. The scarcest of these decides. The conductor owns it.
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

    /**
     * Returns how many more connections the connection limit and the file descriptors allow. Some of each are left out
     * of the count, for connections that have not been admitted to an export yet.
     */
    long connectionsThatFit() {
        ResourceBudget descriptors = registry.descriptors();
        long sockets = descriptors.free() - Math.min(Limits.UNATTACHED_UNDER_PRESSURE, descriptors.total() / 16);
        return Math.min(
                registry.connectionsLeft() - Limits.UNATTACHED_UNDER_PRESSURE,
                connection.usesDescriptor() ? sockets : Long.MAX_VALUE);
    }

    /** Returns the lowest free fraction among the resources that the connection needs. */
    private double freeFraction() {
        return Math.min(
                Math.min(registry.freeFraction(), pool.freeFraction()),
                Math.min(
                        connection.usesDescriptor() ? registry.descriptors().freeFraction() : 1,
                        connection.sendQueueFreeFraction()));
    }

    /**
     * Returns the {@link #freeFraction}, less the part of it that will go to I/O queues which are granted and not yet
     * connected.
     */
    private double unreservedFraction() {
        int reserved = registry.queueReservations.total();
        double spare = reserved == 0 ? 1 : Math.max(0, connection.spareQueues());
        return freeFraction() * spare / (spare + reserved);
    }

    /**
     * Whether less than a quarter of the capacity is left. {@link UnattachedConnections} then limits the connections
     * that are not admitted to an export.
     */
    boolean isUnderPressure() {
        return unreservedFraction() < 1.0 / 4;
    }

    /**
     * Whether the free capacity is less than an eighth plus twice the pool's headroom (the memory that is never
     * promised to I/O queues). Connections not yet admitted to an export may have taken one headroom's worth, and a new
     * host is admitted only if a second is still free.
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
                ? ProcessLimits.DESCRIPTOR_ADVICE
                : ConnectionRegistry.LIMIT_ADVICE;
    }
}
