package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.target.transport.TrustDomainPoller;

/**
 * The accounting for one {@link CqGroup} (a CQ with its SRQ): how many of its receive WRs and CQ entries are reserved
 * for connections. Nothing is overcommitted, so the group never runs out of receive WRs and its CQ never overflows. The
 * conductor (control-plane) thread owns it.
 */
final class CqGroupCredits {
    final TrustDomainPoller domainPoller;
    final CqGroup cqGroup;

    /** Destroys the group's SRQ and CQ, and frees its memory. */
    final Closer resources;

    private final CqGroupLayout layout;

    /** The number of connections that use the CQ, and the receive WRs and CQ entries that are reserved for them. */
    private int queues;

    private int receives;
    private int cqEntries;

    /** The number of receive WRs that the device has consumed and will never complete. */
    private int lostReceives;

    CqGroupCredits(TrustDomainPoller domainPoller, CqGroup cqGroup, CqGroupLayout layout, Closer resources) {
        this.domainPoller = domainPoller;
        this.cqGroup = cqGroup;
        this.layout = layout;
        this.resources = resources;
    }

    /** Returns the number of CQ entries that are guaranteed to the send queue of a connection with this queue depth. */
    static int cqEntriesFor(int depth) {
        return RdmaTuning.depthFor(depth);
    }

    /**
     * Returns the receive WRs to reserve for a queue: one more than its depth. The extra WR takes the message that is
     * arriving, and lets the target notice a host that exceeds its depth.
     */
    private static int receivesFor(int depth) {
        return depth + 1;
    }

    boolean serves(TrustDomainPoller poller, UpperProtocol protocol) {
        return domainPoller.equals(poller) && layout.protocol().equals(protocol);
    }

    UpperProtocol protocol() {
        return layout.protocol();
    }

    void start() {
        domainPoller.poller().execute(cqGroup::start);
    }

    /**
     * Returns how many queues of this depth fit in a {@link CqGroup} with this layout, after the receive WRs and CQ
     * entries that are already taken.
     */
    static int queuesThatFitIn(CqGroupLayout layout, int depth, int receivesTaken, int cqEntriesTaken) {
        return Math.max(
                0,
                Math.min(
                        (layout.receives() - CqGroupLayout.SPARE_RECEIVES - receivesTaken) / receivesFor(depth),
                        (layout.cqEntries() - layout.receives() - layout.spareCqEntries() - cqEntriesTaken)
                                / cqEntriesFor(depth)));
    }

    /** Returns how many more queues of this depth fit in the group. */
    int queuesThatFit(int depth) {
        return queuesThatFitIn(layout, depth, receives + lostReceives, cqEntries);
    }

    /** Reserves the receive WRs and CQ entries of one queue. Returns false if the group is full. */
    boolean reserve(int depth) {
        if (queuesThatFit(depth) == 0) {
            return false;
        }
        queues++;
        receives += receivesFor(depth);
        cqEntries += cqEntriesFor(depth);
        return true;
    }

    void release(int depth) {
        queues--;
        receives -= receivesFor(depth);
        cqEntries -= cqEntriesFor(depth);
    }

    /** Records how many receive WRs the device has consumed and will never complete. */
    void setLostReceives(int count) {
        lostReceives = count;
    }

    boolean hasLostReceives() {
        return lostReceives > 0;
    }

    boolean isEmpty() {
        return queues == 0;
    }
}
