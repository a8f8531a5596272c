package io.blockwire.target.transport.tcp;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.transport.ConnectionControl;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The requests that one TCP connection is using, by tag, and the places where it gets more. The connection's poller
 * owns it.
 *
 * <p>An I/O queue normally borrows its poller's {@link SharedRequests}. When it cannot, it falls back on a few requests
 * of its own, so that it makes progress whatever other connections hold. Its own requests are of two classes. An
 * <i>ordinary</i> request may wait for data that is further down the stream. An <i>urgent</i> request takes a command
 * that the reader must get past to reach that data, and never waits for the stream.
 *
 * @param <R> the protocol's kind of request
 */
@Contended
public final class RequestTable<R extends TcpRequest<R>> extends Fifo.Member<RequestTable<R>> {
    private final ConnectionControl control;
    private final Poller.EndOfPassTask retry;
    private final Fifo<R> ownOrdinary = new Fifo<>();
    private final Fifo<R> ownUrgent = new Fifo<>();
    private @Nullable SharedRequests<R> shared;

    /** The requests in use, by tag. Its length is the queue's depth. */
    private @Nullable R[] byTag;

    /** The free tags are those from index {@link #inUse} on. */
    private int[] tags = {0};

    private int inUse;
    private int borrowed;

    /** Whether the connection waits for a request, and whether it is in the queue of {@link #shared} for that. */
    private boolean waiting;

    private boolean awaitsShared;

    /**
     * Creates the table of a queue of depth 1, with one urgent request.
     *
     * @param first an array whose only element is that request
     * @param retry runs after an {@link #await}, when a request may have become free
     */
    RequestTable(ConnectionControl control, R[] first, Poller.EndOfPassTask retry) {
        this.control = control;
        this.retry = retry;
        ownUrgent.add(first[0]);
        byTag = Arrays.copyOf(first, 1);
        byTag[0] = null;
    }

    /** Gives the queue its full depth, and more requests of its own. {@code toBorrow} is null if it may not borrow. */
    void open(int depth, List<R> ordinary, List<R> urgent, @Nullable SharedRequests<R> toBorrow) {
        byTag = Arrays.copyOf(byTag, depth);
        tags = IntStream.range(0, depth).toArray();
        ordinary.forEach(ownOrdinary::add);
        urgent.forEach(ownUrgent::add);
        shared = toBorrow;
    }

    public int depth() {
        return byTag.length;
    }

    public int inUse() {
        return inUse;
    }

    @Nullable
    R[] all() {
        return byTag;
    }

    /** Returns the request in use with this tag, or null. The tag may be any number that a host has sent. */
    public @Nullable R get(int tag) {
        return tag >= 0 && tag < byTag.length ? byTag[tag] : null;
    }

    /**
     * Whether the queue can borrow requests for its whole depth now. If not, more are asked for. Its own requests that
     * are in use do not count, because one may end meanwhile and so make room for a further command.
     */
    public boolean canBorrowAll() {
        return canBorrow(byTag.length - borrowed);
    }

    /** Whether the queue can borrow {@code count} requests now. If not, more are asked for. */
    public boolean canBorrow(int count) {
        if (shared == null) {
            return false;
        } else if (shared.canLend(borrowed, count)) {
            return true;
        }
        shared.grow(control);
        return false;
    }

    /** Whether the queue shares requests, and the target has no memory for more. */
    public boolean isShortOfMemory() {
        return shared != null && shared.cannotGrow();
    }

    /** Whether the queue has only requests of its own, as an admin queue or a discovery session does. */
    public boolean sharesNothing() {
        return shared == null;
    }

    /** Whether the queue cannot borrow a request now, and has asked for more that may yet come. */
    public boolean awaitsGrowth() {
        return shared != null && !canBorrow(1) && !isShortOfMemory();
    }

    /** Whether {@link #take} has a request of that class. */
    public boolean canTake(boolean urgent) {
        return canBorrow(1) || !(urgent ? ownUrgent : ownOrdinary).isEmpty();
    }

    /** Takes a request, and gives it a tag. {@link #canTake} must be true, and the queue must not be full. */
    public R take(boolean urgent) {
        Fifo<R> ownList = canBorrow(1) ? null : urgent ? ownUrgent : ownOrdinary;
        R request = requireNonNull(ownList == null ? requireNonNull(shared).take() : ownList.poll());
        borrowed += ownList == null ? 1 : 0;
        request.onTaken(tags[inUse++], ownList);
        byTag[request.tag()] = request;
        return request;
    }

    void give(R request) {
        byTag[request.tag()] = null;
        tags[--inUse] = request.tag();
        request.onGivenBack();
        Fifo<R> ownList = request.ownList();
        if (ownList == null) {
            borrowed--;
            requireNonNull(shared).give(request);
        } else {
            ownList.push(request);
        }
        if (waiting) {
            scheduleRetry();
        }
    }

    /** Has the connection retried once a request may have become free. */
    void await() {
        waiting = true;
        if (shared != null && !awaitsShared) {
            awaitsShared = true;
            shared.await(this);
        }
    }

    /** The shared requests call this after they have removed this table from their queue. */
    void onSharedRequestsFree() {
        awaitsShared = false;
        if (waiting) {
            scheduleRetry();
        }
    }

    private void scheduleRetry() {
        waiting = false;
        control.domainPoller().poller().atEndOfPass(retry);
    }

    /** Gives back the requests of commands that never arrived whole. Call it once all other requests are released. */
    void close() {
        waiting = false;
        if (awaitsShared) {
            requireNonNull(shared).withdraw(this);
        }
        for (R request : byTag) {
            if (request != null) {
                give(request);
            }
        }
        if (shared != null) {
            shared.onQueueClosed();
        }
    }
}
