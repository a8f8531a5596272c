package io.blockwire.target.ceph;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * How long a gateway may act on what it knows of a pool's other gateways. They wait for as long before they fence it.
 * One thread renews it, and any may ask.
 */
public final class Lease {
    public static final long LENGTH_NS = TimeUnit.SECONDS.toNanos(3);

    /** After this long without Ceph, hosts are sent to the other gateways, which may still reach it. */
    static final long PATIENCE_NS = TimeUnit.SECONDS.toNanos(7);

    final LongSupplier clock;

    private final String cluster;
    private volatile int gatewayId;
    private volatile long endsNs;
    private volatile boolean alone = true;
    private volatile String loss = "";

    public Lease(String cluster, LongSupplier clock) {
        this.cluster = cluster;
        this.clock = clock;
        endsNs = clock.getAsLong();
    }

    public String cluster() {
        return cluster;
    }

    /** From 1. No other gateway of the pool has it. */
    public int gatewayId() {
        return gatewayId;
    }

    public void renew(int ownId, long fromNs, boolean noOthers) {
        gatewayId = ownId;
        alone = noOthers;
        endsNs = fromNs + LENGTH_NS;
    }

    /** For good. */
    public void lose(String why) {
        loss = why;
    }

    /** Empty unless it is lost. */
    public String loss() {
        return loss;
    }

    public boolean isLost() {
        return !loss.isEmpty();
    }

    public boolean isValid() {
        return clock.getAsLong() - endsNs < 0 && !isLost();
    }

    boolean isHopeless() {
        return isLost() || (!alone && clock.getAsLong() - endsNs > PATIENCE_NS);
    }
}
