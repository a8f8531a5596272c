package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.target.transport.DomainPoller;

/** The conductor's books on a lane. Nothing is promised twice, so receives never run dry and the CQ never overflows. */
final class CqGroupCredits {
    final DomainPoller domainPoller;
    final CqGroup cqGroup;
    final Closer resources;
    private final CqGroupLayout layout;
    private int queues;
    private int receives;
    private int cqEntries;
    private int lost;

    CqGroupCredits(DomainPoller domainPoller, CqGroup cqGroup, CqGroupLayout layout, Closer resources) {
        this.domainPoller = domainPoller;
        this.cqGroup = cqGroup;
        this.layout = layout;
        this.resources = resources;
    }

    /** The CQ entries that a queue's sends can always have. */
    static int cqEntriesFor(int depth) {
        return RdmaTuning.depthFor(depth);
    }

    /** One more than its depth: for the message that is arriving, and by which we see a host exceed that depth. */
    private static int receivesFor(int depth) {
        return depth + 1;
    }

    boolean serves(DomainPoller asked, UpperProtocol protocol) {
        return domainPoller.equals(asked) && layout.protocol().equals(protocol);
    }

    UpperProtocol protocol() {
        return layout.protocol();
    }

    void start() {
        domainPoller.poller().execute(cqGroup::start);
    }

    /** How many queues of that depth a lane takes beside those receives and CQ entries. */
    static int roomIn(CqGroupLayout layout, int depth, int receivesTaken, int cqEntriesTaken) {
        return Math.max(
                0,
                Math.min(
                        (layout.receives() - CqGroupLayout.SPARE_RECEIVES - receivesTaken) / receivesFor(depth),
                        (layout.cqEntries() - layout.receives() - layout.spareCqEntries() - cqEntriesTaken)
                                / cqEntriesFor(depth)));
    }

    /** How many more queues of that depth it takes. */
    int room(int depth) {
        return roomIn(layout, depth, receives + lost, cqEntries);
    }

    boolean reserve(int depth) {
        if (room(depth) == 0) {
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

    /** Notes how many receives the device has taken and will never complete. */
    void setLost(int count) {
        lost = count;
    }

    boolean hasLostReceives() {
        return lost > 0;
    }

    boolean isEmpty() {
        return queues == 0;
    }
}
