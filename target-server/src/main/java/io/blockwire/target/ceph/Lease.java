package io.blockwire.target.ceph;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * The period during which a gateway may start I/O, relying on the shared state that it last read. Each heartbeat renews
 * the lease. Before the other gateways fence (blocklist) a silent gateway, they wait for at least the length of a
 * lease. An expired lease can be renewed, but a lost lease cannot. The gateway's thread renews it, and any thread may
 * read it.
 */
public final class Lease {
    static final long LENGTH_NS = TimeUnit.SECONDS.toNanos(3);

    /** This long after the lease has expired, hosts are sent to the other gateways, which may still reach Ceph. */
    static final long FAILOVER_DELAY_NS = TimeUnit.SECONDS.toNanos(7);

    final LongSupplier clock;

    private final String cluster;
    private volatile int gatewayId;
    private volatile long expiresNs;

    /** Whether the pool had no other gateway at the last heartbeat. */
    private volatile boolean alone = true;

    private volatile String lossCause = "";
    private volatile ErrorCode lossCode = ErrorCode.UNAVAILABLE;

    Lease(String cluster, LongSupplier clock) {
        this.cluster = cluster;
        this.clock = clock;
        expiresNs = clock.getAsLong();
    }

    /** Returns the Ceph cluster's fsid. */
    String cluster() {
        return cluster;
    }

    /** Returns this gateway's id, which counts from 1 and is unique within the pool. */
    public int gatewayId() {
        return gatewayId;
    }

    /** Extends the lease. {@code fromNs} is the time at which the write of the heartbeat began. */
    void renew(int ownId, long fromNs, boolean noOthers) {
        gatewayId = ownId;
        alone = noOthers;
        expiresNs = fromNs + LENGTH_NS;
    }

    /** Ends the lease permanently. */
    void lose(FabricException cause) {
        lossCode = TargetException.of(cause).code();
        lossCause = String.valueOf(cause.getMessage());
    }

    /** Returns the exception for an image that cannot be opened because the lease is lost. */
    TargetException lossException() {
        return new TargetException(lossCode, lossCause);
    }

    /** Returns why the lease was lost, or an empty string if it has not been lost. */
    String lossCause() {
        return lossCause;
    }

    public boolean isLost() {
        return !lossCause.isEmpty();
    }

    public boolean isValid() {
        return clock.getAsLong() - expiresNs < 0 && !isLost();
    }

    /**
     * Returns whether hosts must use another gateway. That is so if the lease is lost. It is also so if the lease
     * expired more than {@link #FAILOVER_DELAY_NS} ago and the pool has other gateways.
     */
    boolean needsFailover() {
        return isLost() || (!alone && clock.getAsLong() - expiresNs > FAILOVER_DELAY_NS);
    }
}
