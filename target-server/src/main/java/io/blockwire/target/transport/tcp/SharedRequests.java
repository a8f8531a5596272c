package io.blockwire.target.transport.tcp;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.transport.ConnectionControl;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import jdk.internal.vm.annotation.Contended;

/**
 * The request objects, each with a page for the data that comes with a command, that one poller's TCP queues of one
 * protocol share. So an idle queue holds almost none. The poller owns this object, and a {@link SharedRequestMemory}
 * grows and shrinks it from the conductor (control-plane) thread.
 *
 * <p>A queue may borrow a request while it has borrowed fewer than are free. So queues whose commands do not end, as on
 * a stalled disk, leave requests for the others.
 *
 * @param <R> the protocol's kind of request
 */
@Contended
final class SharedRequests<R extends TcpRequest<R>> {
    /** A group of requests in one piece of pool memory. It is added and removed as a whole. */
    record Chunk<R>(Extent memory, List<R> requests) {}

    /** The state of the poller's last demand for more requests. */
    private enum Growth {
        POSSIBLE,
        ASKED,
        /** The target is short of memory. The poller asks again after the next {@link #sweep}. */
        REFUSED
    }

    private final Poller poller;
    private final Consumer<ConnectionControl> askForMore;
    private final List<Chunk<R>> chunks = new ArrayList<>();
    private final Fifo<R> free = new Fifo<>();

    /** The queues that could not get a request, and how many of them to retry at the end of this pass. */
    private final Fifo<RequestTable<R>> waiters = new Fifo<>();

    private int waiterCount;
    private int retries;

    private final Poller.EndOfPassTask retryWaiters = new Poller.EndOfPassTask() {
        @Override
        protected void run() {
            int count = Math.min(retries, waiterCount);
            retries = 0;
            for (int i = 0; i < count && !waiters.isEmpty(); i++) {
                waiterCount--;
                requireNonNull(waiters.poll()).onSharedRequestsFree();
            }
        }
    };

    private final Poller.EndOfPassTask forgetConnections = new Poller.EndOfPassTask() {
        @Override
        protected void run() {
            for (Chunk<R> chunk : chunks) {
                for (R request : chunk.requests()) {
                    if (!request.isInUse()) {
                        request.forgetConnection();
                    }
                }
            }
        }
    };

    private Growth growth = Growth.POSSIBLE;
    private int total;
    private int freeCount;

    /** The most requests that have lately been in use at once. It decays with each {@link #sweep}. */
    private int peak;

    /** {@code askForMore} has the conductor (control-plane) thread call {@link #onGrown}, with or without a chunk. */
    SharedRequests(Poller poller, Consumer<ConnectionControl> askForMore) {
        this.poller = poller;
        this.askForMore = askForMore;
    }

    /** Whether a queue that has {@code borrowed} requests could now borrow {@code more}, one after the other. */
    boolean canLend(int borrowed, int more) {
        return borrowed + 2 * more - 1 <= freeCount;
    }

    /** Takes a request. {@link #canLend} must have allowed it. */
    R take() {
        peak = Math.max(peak, total - --freeCount);
        return requireNonNull(free.poll());
    }

    void give(R request) {
        free.push(request);
        freeCount++;
        retry(1);
    }

    /** Asks for more requests on behalf of a connection, unless that has been done or refused. */
    void grow(ConnectionControl connection) {
        if (growth == Growth.POSSIBLE) {
            growth = Growth.ASKED;
            askForMore.accept(connection);
        }
    }

    /** Whether the target has no memory for more requests. */
    boolean cannotGrow() {
        return growth == Growth.REFUSED;
    }

    /** Ends a {@link #grow}. */
    void onGrown(boolean granted) {
        growth = granted ? Growth.POSSIBLE : Growth.REFUSED;
        retry(waiterCount);
    }

    void add(Chunk<R> chunk) {
        chunks.add(chunk);
        chunk.requests().forEach(free::add);
        total += chunk.requests().size();
        freeCount += chunk.requests().size();
        retry(waiterCount);
    }

    /** Queues a connection until requests are given back or added. */
    void await(RequestTable<R> waiter) {
        waiters.add(waiter);
        waiterCount++;
    }

    void withdraw(RequestTable<R> waiter) {
        waiterCount -= waiters.remove(waiter) ? 1 : 0;
    }

    /** A free request still refers to the queue that used it last, and would keep a closed one in the heap. */
    void onQueueClosed() {
        poller.atEndOfPass(forgetConnections);
    }

    /**
     * Retries waiters at the end of the pass, and never at once: a connection that is parsing its input relies on no
     * other connection taking requests meanwhile.
     */
    private void retry(int count) {
        if (waiterCount > 0) {
            retries += count;
            poller.atEndOfPass(retryWaiters);
        }
    }

    /**
     * Removes and returns the unused chunks beyond {@code kept} requests and beyond twice the recent peak. It also
     * retries every waiter, and allows a refused growth to be tried again.
     */
    List<Chunk<R>> sweep(int kept) {
        int needed = kept + 2 * peak;
        peak = Math.max(total - freeCount, peak * 3 / 4);
        growth = growth == Growth.REFUSED ? Growth.POSSIBLE : growth;
        retry(waiterCount);
        List<Chunk<R>> unused = new ArrayList<>();
        for (Chunk<R> chunk : chunks.reversed()) {
            int size = chunk.requests().size();
            if (total - size >= needed && chunk.requests().stream().noneMatch(TcpRequest::isInUse)) {
                unused.add(chunk);
                total -= size;
                freeCount -= size;
            }
        }
        if (!unused.isEmpty()) {
            Set<R> removed =
                    unused.stream().flatMap(chunk -> chunk.requests().stream()).collect(Collectors.toSet());
            free.moveTo(new Fifo<>(), removed::contains);
            chunks.removeIf(chunk -> removed.contains(chunk.requests().getFirst()));
        }
        return unused;
    }
}
