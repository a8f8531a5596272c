package io.blockwire.target.transport;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.SegmentAllocator;
import org.jspecify.annotations.Nullable;

/** What a connection has of one kind of buffers, so that a host that stalls cannot take them all. */
final class Share extends Fifo.Member<Share> {
    final BufferPool buffers;

    private final Connection connection;
    private final Fifo<Request> waiters = new Fifo<>();
    private HostQuota account;
    private boolean blocked;
    private long charged;
    private long atDisks;

    Share(Connection connection, BufferPool buffers, HostQuota account) {
        this.connection = connection;
        this.buffers = buffers;
        this.account = account;
    }

    void setAccount(HostQuota next) {
        unblock();
        account = next;
        serve();
    }

    private void unblock() {
        if (blocked) {
            blocked = false;
            account.withdraw(this);
            account.serve();
        }
    }

    @Nullable
    Request first() {
        return waiters.peek();
    }

    /** The connection is called back once the request has its chain, which may be at once. */
    void seek(Request request) {
        if (waiters.isEmpty() && allows(request)) {
            acquire(request);
        } else {
            request.stage = Request.Stage.AWAITS_SHARE;
            waiters.add(request);
        }
    }

    /** If it is the account that has no room, that will call back. */
    private boolean allows(Request request) {
        if (blocked
                || !buffers.allows(
                        charged,
                        atDisks,
                        SegmentAllocator.footprint(request.command().length()))) {
            return false;
        } else if (!account.allows(request)) {
            blocked = true;
            account.await(this);
        }
        return !blocked;
    }

    private void acquire(Request request) {
        request.charge = SegmentAllocator.footprint(request.command().length());
        request.stage = Request.Stage.AWAITS_BUFFERS;
        charged += request.charge;
        account.add(request);
        buffers.acquire(request);
    }

    void onAccountRoom() {
        blocked = false;
        serve();
    }

    void serve() {
        for (Request next = waiters.peek(); next != null && allows(next); next = waiters.peek()) {
            waiters.poll();
            if (connection.passesBacklog(next, false)) {
                acquire(next);
            }
        }
    }

    /** Its buffer waits for a disk, and not for the host. */
    void onAtDisk(Request request) {
        request.atDisk = true;
        atDisks += request.charge;
        settle(request);
    }

    void onBackFromDisk(Request request) {
        request.atDisk = false;
        atDisks -= request.charge;
        account.add(request);
    }

    void discharge(Request request) {
        charged -= request.charge;
        request.charge = 0;
        settle(request);
    }

    private void settle(Request request) {
        HostQuota charging = request.account;
        if (charging != null) {
            charging.remove(request);
            charging.serve();
        }
        serve();
    }

    void withdraw(Request request) {
        waiters.remove(request);
    }

    /** Takes out all that wait. */
    void abandon(Fifo<Request> to) {
        waiters.moveTo(to, _ -> true);
        unblock();
    }
}
