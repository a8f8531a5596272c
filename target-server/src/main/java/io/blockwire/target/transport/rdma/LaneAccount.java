package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.rdma.Tuning;
import io.blockwire.target.transport.Worker;

/** The conductor's books on a lane. Nothing is promised twice, so receives never run dry and the CQ never overflows. */
final class LaneAccount {
    final Worker worker;
    final Lane lane;
    final Closer resources;
    private final LaneShape shape;
    private int queues;
    private int receives;
    private int cqEntries;
    private int lost;

    LaneAccount(Worker worker, Lane lane, LaneShape shape, Closer resources) {
        this.worker = worker;
        this.lane = lane;
        this.shape = shape;
        this.resources = resources;
    }

    /** The CQ entries that a queue's sends can always have. */
    static int cqEntriesFor(int depth) {
        return Tuning.depthFor(depth);
    }

    /** One more than its depth: for the message that is arriving, and by which we see a host exceed that depth. */
    private static int receivesFor(int depth) {
        return depth + 1;
    }

    boolean serves(Worker asked, Dialect dialect) {
        return worker.equals(asked) && shape.dialect() == dialect;
    }

    Dialect dialect() {
        return shape.dialect();
    }

    void start() {
        worker.poller().execute(lane::start);
    }

    boolean reserve(int depth) {
        if (receives + receivesFor(depth) > shape.receives() - LaneShape.SPARE_RECEIVES - lost
                || cqEntries + cqEntriesFor(depth) > shape.cqEntries() - shape.receives() - shape.spareCqEntries()) {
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
