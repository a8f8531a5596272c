package io.blockwire.target.core;

/** A host that has connections, with the limits that hold for it now. Any thread may read those. */
public final class HostLimits {
    final String host;
    /** With the I/O queues that room is held for. The control plane's. */
    int connections;

    private volatile RateLimit rateLimit;
    private volatile int queueDepth;

    HostLimits(String host, RateLimit rateLimit, int queueDepth) {
        this.host = host;
        this.rateLimit = rateLimit;
        this.queueDepth = queueDepth;
    }

    void limit(RateLimit newThrottle, int newDepth) {
        rateLimit = newThrottle;
        queueDepth = newDepth;
    }

    public RateLimit rateLimit() {
        return rateLimit;
    }

    public int queueDepth() {
        return queueDepth;
    }
}
