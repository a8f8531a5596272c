package io.blockwire.target.admission;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import java.util.Arrays;
import java.util.List;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The admission control of one connection. It takes a request through the limits listed in {@link Wait}, gives it data
 * buffers, and returns what the request was charged when the request ends. The connection's poller owns it.
 *
 * <p>A request holds no buffer while it waits. So a rate-limited host, a stalled disk or a host that stops reading
 * cannot take the buffers that other hosts and volumes need.
 */
@Contended
public final class Admission {
    /** The places where a request can wait for admission, in the order in which it passes them. */
    enum Wait {
        /** The host's {@code queue-depth} setting, counted for each connection. */
        QUEUE_DEPTH,
        /** The host's IOPS and bandwidth limits. */
        HOST_RATE,
        /** The volume's IOPS and bandwidth limits. */
        VOLUME_RATE,
        /** The bytes that this poller may have in flight on the volume. */
        VOLUME_INFLIGHT,
        /**
         * The connection's share of a buffer pool, and then the host's quota, which covers all of that host's
         * connections.
         */
        BUFFER_SHARE,
        /** The bytes of the volume's writes that wait for their data, over all of this poller's connections. */
        VOLUME_FETCHES,
        /** Free data buffers in the request's buffer pool. */
        BUFFER_POOL
    }

    private final RateLimitQueue rateLimits;

    private final Runnable onLimitWait;
    private final WaitQueue<Waiter> beyondDepth = new WaitQueue<>(_ -> isBelowDepth(), this::resume);

    /** The connection's share of each of the poller's buffer pools, in the order of {@link PollerBuffers#indexOf}. */
    private final BufferShare[] shares;

    /** The host's limits, or null until the host has been admitted to an export. */
    private @Nullable HostLimits host;

    /** The number of requests that count against the host's queue depth. */
    private int depthUsed;

    private boolean stopped;

    /** {@code onLimitWait} runs whenever a request has to wait for a configured queue depth or rate limit. */
    public Admission(PollerBuffers buffers, RateLimitQueue rateLimits, Runnable onLimitWait) {
        this.rateLimits = rateLimits;
        this.onLimitWait = onLimitWait;

        shares = new BufferShare[PollerBuffers.POOLS];
        Arrays.setAll(
                shares,
                i -> new BufferShare(buffers.pool(i), buffers.unattachedQuotas().get(i)));
    }

    /** Sets the host's limits, and its quota of each buffer pool. {@code limits} is null for a discovery connection. */
    public void setHost(@Nullable HostLimits limits, List<HostQuota> quotas) {
        host = limits;
        for (int i = 0; i < shares.length; i++) {
            shares[i].setQuota(quotas.get(i));
        }
    }

    /**
     * Takes a request, or the next part (round) of a long transfer, through the limits. {@link Waiter.Owner#onAdmitted}
     * follows, possibly before this returns.
     */
    public void enter(Waiter waiter) {
        AdmissionDemand demand = waiter.demand();
        waiter.measure(demand, shares[PollerBuffers.indexOf(demand)]);
        boolean unlimited = stopped || host == null || demand.failed() || demand.rateLimit() == null;
        if ((unlimited || (passesQueueDepth(waiter) && passesHostRate(waiter) && passesVolumeRate(waiter)))
                && passesInflightLimit(waiter)
                && getsBuffers(waiter)) {
            waiter.owner.onAdmitted();
        }
    }

    /** Continues the admission of a request that has waited, at the next limit in the order of {@link Wait}. */
    void resume(Waiter waiter) {
        boolean admitted = switch (waiter.waitsFor()) {
            case QUEUE_DEPTH ->
                passesHostRate(waiter)
                        && passesVolumeRate(waiter)
                        && passesInflightLimit(waiter)
                        && getsBuffers(waiter);
            case HOST_RATE -> passesVolumeRate(waiter) && passesInflightLimit(waiter) && getsBuffers(waiter);
            case VOLUME_RATE -> passesInflightLimit(waiter) && getsBuffers(waiter);
            case VOLUME_INFLIGHT -> getsBuffers(waiter);
            // The volume may have reached its in-flight limit while the request waited, so that is checked again.
            case BUFFER_SHARE -> passesInflightLimit(waiter, false) && takesBuffers(waiter);
            case VOLUME_FETCHES -> {
                waiter.share().pool.countWaitingWrites(-1);
                yield passesInflightLimit(waiter, false) && getsBuffers(waiter);
            }
            case BUFFER_POOL -> {
                waiter.pool = waiter.share().pool; // the pool has just attached the buffers
                yield true;
            }
        };
        if (admitted) {
            waiter.owner.onAdmitted();
        }
    }

    // Each of the following checks returns true if the request may go on. Otherwise it queues the request and returns
    // false, and the queue later calls resume().

    private boolean passesQueueDepth(Waiter waiter) {
        if (waiter.countsAgainstDepth || (isBelowDepth() && beyondDepth.isEmpty())) {
            return true;
        }
        waiter.waitFor(this, Wait.QUEUE_DEPTH);
        beyondDepth.add(waiter);
        onLimitWait.run();
        return false;
    }

    private boolean isBelowDepth() {
        return depthUsed < requireNonNull(host).queueDepth();
    }

    /** From this check on, the request counts against its host's queue depth. */
    private boolean passesHostRate(Waiter waiter) {
        depthUsed += waiter.countsAgainstDepth ? 0 : 1;
        waiter.countsAgainstDepth = true;
        return passesRate(waiter, requireNonNull(host).rateLimit(), Wait.HOST_RATE);
    }

    private boolean passesVolumeRate(Waiter waiter) {
        return passesRate(waiter, requireNonNull(waiter.demand().rateLimit()), Wait.VOLUME_RATE);
    }

    private boolean passesRate(Waiter waiter, RateLimit limit, Wait wait) {
        if (rateLimits.tryPass(limit, waiter)) {
            return true;
        }
        waiter.waitFor(this, wait);
        waiter.rateLimit = limit;
        onLimitWait.run();
        return false;
    }

    private boolean passesInflightLimit(Waiter waiter) {
        return stopped || passesInflightLimit(waiter, true);
    }

    /** A request that {@code isNew} may not overtake the requests that already wait for the volume. */
    private boolean passesInflightLimit(Waiter waiter, boolean isNew) {
        InflightLimit limit = waiter.inflightLimit();
        if (limit == null || limit.allows(waiter, isNew)) {
            return true;
        }
        waiter.waitFor(this, Wait.VOLUME_INFLIGHT);
        limit.enqueue(waiter);
        return false;
    }

    /** A command needs no buffers if it has no data, or if its data arrived with it. */
    private boolean getsBuffers(Waiter waiter) {
        AdmissionDemand demand = waiter.demand();
        if (stopped || demand.length() == 0 || demand.data() != null) {
            return true;
        } else if (waiter.share().enter(waiter)) {
            return takesBuffers(waiter);
        }
        waiter.waitFor(this, Wait.BUFFER_SHARE);
        return false;
    }

    private boolean takesBuffers(Waiter waiter) {
        InflightLimit volume = waiter.volumeAwaitingData();
        if (volume != null && !volume.allowsFetch(waiter)) {
            waiter.waitFor(this, Wait.VOLUME_FETCHES);
            waiter.share().pool.countWaitingWrites(1);
            volume.writes.add(waiter);
            return false;
        } else if (waiter.share().take(waiter)) {
            waiter.pool = waiter.share().pool;
            return true;
        }
        waiter.waitFor(this, Wait.BUFFER_POOL);
        return false;
    }

    /**
     * Counts a command that is about to execute against its volume's in-flight limit. A write's buffers stop counting
     * against its connection and host, because the target has the data and no longer waits for the host.
     */
    public void onExecuting(Waiter waiter) {
        InflightLimit limit = waiter.inflightLimit();
        if (limit != null) {
            limit.onStarted(waiter);
        }
        if (waiter.demand().isFromHost()) {
            uncharge(waiter);
        }
    }

    /**
     * Records that an executing command did not complete at once. A read's buffers then count as waiting for the disk,
     * and not against the host's quota.
     */
    public void onSubmitted(Waiter waiter) {
        if (waiter.quota() != null && waiter.inflightLimit() != null) {
            waiter.share().onAtDisk(waiter);
        }
    }

    /**
     * Records that the command has executed, and is no longer in flight on its volume. A write's buffers are freed. A
     * read's buffers count against the host's quota again, until the host has taken the data.
     */
    public void onExecuted(Waiter waiter) {
        InflightLimit limit = waiter.inflightLimit();
        if (waiter.demand().isFromHost()) {
            freeChain(waiter);
        } else if (waiter.isAtDisk()) {
            waiter.share().onBackFromDisk(waiter);
        }
        if (limit != null) {
            limit.onFinished(waiter);
        }
    }

    /**
     * Frees the buffers of one part (round) of a long transfer. The request still counts against the host's queue
     * depth.
     */
    public void endRound(Waiter waiter) {
        freeChain(waiter);
        uncharge(waiter);
    }

    /** Frees everything that an ended request holds, and wakes the requests that waited for those resources. */
    public void release(Waiter waiter) {
        endRound(waiter);
        depthUsed -= waiter.countsAgainstDepth ? 1 : 0;
        waiter.countsAgainstDepth = false;
        waiter.forgetAdmission();
        beyondDepth.wakeUp();
    }

    /**
     * Lets the commands that came with their data pass the host's queue depth limit. A transport calls this when it
     * cannot read on until one of those commands ends: the commands ahead of them may be waiting for data that is still
     * unread.
     */
    public void admitCommandsWithData() {
        beyondDepth.wakeUpMatching(waiter -> waiter.demand().data() != null);
    }

    /** Removes an aborted request from the queue that it waits in, and calls {@link Waiter.Owner#onWithdrawn}. */
    public void withdraw(Waiter waiter) {
        BufferShare share = waiter.share();
        switch (waiter.waitsFor()) {
            case QUEUE_DEPTH -> beyondDepth.remove(waiter);
            case HOST_RATE, VOLUME_RATE -> rateLimits.withdraw(requireNonNull(waiter.rateLimit), waiter);
            case VOLUME_INFLIGHT -> requireNonNull(waiter.inflightLimit()).withdraw(waiter);
            case BUFFER_SHARE -> share.withdraw(waiter);
            case VOLUME_FETCHES -> {
                share.pool.countWaitingWrites(-1);
                requireNonNull(waiter.inflightLimit()).writes.remove(waiter);
            }
            case BUFFER_POOL -> share.pool.withdraw(waiter);
        }
        InflightLimit volume = waiter.volumeAwaitingData();
        waiter.owner.onWithdrawn();
        share.wakeUp();
        if (volume != null) {
            volume.writes.wakeUp();
        }
    }

    /**
     * Stops admission for a closing connection, and withdraws the requests from its own wait queues. Later requests
     * pass without buffers, so that they can be released. The caller must withdraw the requests in the wait queues that
     * connections share.
     */
    public void stop() {
        stopped = true;
        Fifo<Waiter> withdrawn = new Fifo<>();
        beyondDepth.moveAllTo(withdrawn);
        for (BufferShare share : shares) {
            share.stop(withdrawn);
        }
        for (Waiter waiter = withdrawn.poll(); waiter != null; waiter = withdrawn.poll()) {
            waiter.owner.onWithdrawn();
        }
    }

    private static void freeChain(Waiter waiter) {
        BufferPool pool = waiter.pool;
        if (pool != null) {
            waiter.pool = null;
            pool.free(requireNonNull(waiter.demand().data()));
        }
    }

    private static void uncharge(Waiter waiter) {
        if (waiter.quota() != null) {
            waiter.share().uncharge(waiter);
        }
    }
}
