package io.blockwire.target.admission;

/**
 * The rate limit and queue depth that apply to one connected host. The conductor (control-plane) thread sets them, and
 * poller threads read them.
 */
public final class HostLimits {
    private volatile RateLimit rateLimit;
    private volatile int queueDepth;

    public HostLimits(RateLimit rateLimit, int queueDepth) {
        this.rateLimit = rateLimit;
        this.queueDepth = queueDepth;
    }

    public void set(RateLimit newRateLimit, int newQueueDepth) {
        rateLimit = newRateLimit;
        queueDepth = newQueueDepth;
    }

    RateLimit rateLimit() {
        return rateLimit;
    }

    int queueDepth() {
        return queueDepth;
    }
}
