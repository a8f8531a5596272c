package io.blockwire.fabric.soft;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Fault injection for the in-process RDMA provider, with counters of misuse that a real adapter would tolerate
 * silently. Thread-safe: the counters are atomic, and a QP is changed under its lock.
 */
public final class FaultInjector {
    private final InProcessFabric fabric;
    final AtomicInteger failingRegistrations = new AtomicInteger();
    final AtomicInteger failingPosts = new AtomicInteger();
    final AtomicInteger interruptedSends = new AtomicInteger();
    final AtomicInteger receiverNotReady = new AtomicInteger();
    final AtomicInteger excessReads = new AtomicInteger();
    final AtomicInteger inlineSends = new AtomicInteger();

    /** The length that {@link #corruptRdmaWritesOf} has named, or -1. */
    final AtomicInteger corruptedWriteLength = new AtomicInteger(-1);

    /** The length that {@link #failOneRdmaWriteOf} has named, or -1. */
    final AtomicInteger failingWriteLength = new AtomicInteger(-1);

    /** The number of the QP that {@link #breakQueuePairOnNextReceive} has named, or 0. */
    final AtomicInteger breaksOnReceive = new AtomicInteger();

    FaultInjector(InProcessFabric fabric) {
        this.fabric = fabric;
    }

    /** Stalls or resumes a QP's send queue. While it is stalled, its WRs stay queued, as if the peer sent no ACKs. */
    public void setStalled(int qpNumber, boolean stalled) {
        fabric.setStalled(qpNumber, stalled);
    }

    /** Returns the numbers of all existing QPs, in ascending order. */
    public List<Integer> queuePairs() {
        return fabric.queuePairs.keySet().stream().sorted().toList();
    }

    /** Puts a QP in the error state, without a disconnect to notify its peer. */
    public void failQueuePair(int qpNumber) {
        fabric.failQueuePairs(qp -> qp.number() == qpNumber);
    }

    /**
     * Puts a QP in the error state just before its next receive WR is posted, so that no completion has warned the
     * thread that posts.
     */
    public void breakQueuePairOnNextReceive(int qpNumber) {
        breaksOnReceive.set(qpNumber);
    }

    /** Makes every RDMA Write of {@code bytes} bytes arrive with its last bytes changed, and still succeed. */
    public void corruptRdmaWritesOf(int bytes) {
        corruptedWriteLength.set(bytes);
    }

    /** Makes the next RDMA Write of {@code bytes} bytes fail with a remote access error. */
    public void failOneRdmaWriteOf(int bytes) {
        failingWriteLength.set(bytes);
    }

    /** Returns how many WRs with inline data have been executed. */
    public int inlineSends() {
        return inlineSends.get();
    }

    /** Makes the next registration of an MR fail with ENOMEM. */
    public void failNextRegistration() {
        failingRegistrations.incrementAndGet();
    }

    /** Makes the next {@code postSend} on any QP fail with EINVAL. */
    public void failNextPost() {
        failingPosts.incrementAndGet();
    }

    /**
     * Makes the next SEND fail partway through. As on Soft-RoCE, the receive WR that the SEND consumed never
     * completes.
     */
    public void interruptNextSend() {
        interruptedSends.incrementAndGet();
    }

    /** Returns how many times a SEND found no receive WR posted (RNR). */
    public int receiverNotReady() {
        return receiverNotReady.get();
    }

    /**
     * Returns how many RDMA Reads were posted beyond the negotiated limit on Reads in flight. A real adapter stalls its
     * whole send queue behind each such Read.
     */
    public int excessReads() {
        return excessReads.get();
    }

    /** Decrements a count of faults that are still to be injected. Returns false if the count was 0. */
    static boolean consume(AtomicInteger pending) {
        return pending.get() > 0 && pending.getAndUpdate(count -> Math.max(0, count - 1)) > 0;
    }
}
