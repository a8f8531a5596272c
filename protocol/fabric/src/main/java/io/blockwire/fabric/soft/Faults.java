package io.blockwire.fabric.soft;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** The failures that a test can ask of the soft provider, and the abuses that it has seen. */
public final class Faults {
    private final SoftFabric fabric;
    final AtomicInteger failingPosts = new AtomicInteger();
    final AtomicInteger tornSends = new AtomicInteger();
    final AtomicInteger receiverNotReady = new AtomicInteger();
    final AtomicInteger excessReads = new AtomicInteger();

    Faults(SoftFabric fabric) {
        this.fabric = fabric;
    }

    /** While held, a QP's work stays in its send queue, as when the peer acknowledges nothing. */
    public void hold(int qpNumber, boolean held) {
        fabric.hold(qpNumber, held);
    }

    /** The numbers of the QPs that there are, in rising order. */
    public List<Integer> queuePairs() {
        return List.copyOf(fabric.numbers());
    }

    /** Puts a QP in the error state, and tells its peer nothing. */
    public void breakDown(int qpNumber) {
        fabric.breakAll(qp -> qp.number() == qpNumber);
    }

    /** The next post to any send queue is refused. */
    public void failNextPost() {
        failingPosts.incrementAndGet();
    }

    /**
     * In-process, the next SEND breaks off half way. Like Soft-RoCE, the receiver never completes the receive that it
     * took.
     */
    public void tearNextSend() {
        tornSends.incrementAndGet();
    }

    /** How often a SEND found no receive. */
    public int receiverNotReady() {
        return receiverNotReady.get();
    }

    /** How many READs were posted beyond the agreed depth. An adapter stalls its whole send queue behind each. */
    public int excessReads() {
        return excessReads.get();
    }

    static boolean take(AtomicInteger pending) {
        return pending.get() > 0 && pending.getAndUpdate(count -> Math.max(0, count - 1)) > 0;
    }
}
