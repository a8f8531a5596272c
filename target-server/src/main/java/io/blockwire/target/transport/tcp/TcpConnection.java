package io.blockwire.target.transport.tcp;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.net.Outbox;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.Connection;
import io.blockwire.target.transport.Request;
import org.jspecify.annotations.Nullable;

/**
 * A socket on its poller, for either protocol. A pass reads what the socket has, and writes all that it produced in one
 * call. If the socket takes less, the rest waits here, and no other connection notices.
 */
abstract class TcpConnection extends Connection {
    /** What a connection has from its acceptance on. The outbox takes the end of it. */
    static final int MEMORY = 40 << 10;

    final HostWaits waits = new HostWaits();
    final Outbox outbox;
    private final Poller poller;
    private final TcpSocket socket;
    /** These wait for room in the outbox, for an R2T or for their response. */
    private final Fifo<Request> fetches = new Fifo<>();

    private final Fifo<Request> responses = new Fifo<>();
    /** These wait for the socket to take their bytes. */
    private final Fifo<Request> writing = new Fifo<>();

    private boolean watched;
    private boolean blocked;

    /** The first {@code ownBytes} of the session's memory are the subclass's. */
    TcpConnection(TcpConnectionControl control, int ownBytes) {
        super(control, control.traffic);
        socket = control.socket;
        poller = control.domainPoller().poller();
        outbox = new Outbox(socket, new Extent(control.memory.address() + ownBytes, MEMORY - ownBytes));
    }

    abstract FrameReader reader();

    /** Puts the PDU that asks for the request's data into the outbox. False if that has no room. */
    abstract boolean putFetch(Request request);

    /** Puts its data and response into the outbox, as far as that has room. Returns whether that was all. */
    abstract boolean putResponse(Request request);

    /** It begins or ends to wait for the host. */
    abstract void setWaiting(Request request, boolean waiting);

    /** Lets go of the requests that wait for data that will not come. */
    abstract void abandonTransfers();

    final void attach() {
        try {
            poller.watch(socket.fd(), this::onReady, this::read);
            watched = true;
        } catch (FabricException e) {
            fail(e.getMessage());
        }
    }

    private void onReady() {
        int _ = read();
        if (blocked) {
            transmitLater();
        }
    }

    private int read() {
        FrameReader reader = reader();
        long before = reader.reads();
        reader.read();
        int reads = (int) (reader.reads() - before);
        count(Counter.SOCKET_READS, reads);
        counters.set(Counter.BYTES_COPIED, reader.copied());
        return reads;
    }

    /** {@code fault} is null for an ordinary end. */
    public final void onEnd(@Nullable String fault) {
        unwatch();
        fail(fault);
    }

    final void queueFetch(Request request) {
        fetches.add(request);
        transmitLater();
    }

    /** False if its R2T has gone. */
    final boolean withdrawFetch(Request request) {
        return fetches.remove(request);
    }

    final void queueResponse(Request request) {
        if (blocked) {
            request.command().copyOutZeroCopy();
        }
        setWaiting(request, true);
        responses.add(request);
        transmitLater();
    }

    @Override
    protected final void transmit() {
        if (isStopped()) {
            copyOutZeroCopyReads();
            return;
        }
        for (Request next = fetches.peek(); next != null && putFetch(next); next = fetches.peek()) {
            fetches.poll();
        }
        for (Request next = responses.peek(); next != null && putResponse(next); next = responses.peek()) {
            responses.poll();
            next.ticket = outbox.ticket();
            writing.add(next);
        }
        count(Counter.SOCKET_WRITES, outbox.isEmpty() ? 0 : 1);
        long result = outbox.flush();
        for (Request next = writing.peek(); next != null && outbox.isWritten(next.ticket); next = writing.peek()) {
            writing.poll();
            setWaiting(next, false);
            onResponded(next);
        }
        if (!blocked && !outbox.isEmpty()) {
            copyOutZeroCopyReads();
        }
        if (result < 0) {
            onEnd(result == TcpSocket.CLOSED ? null : TcpSocket.describe(result));
            return;
        }
        if (blocked == outbox.isEmpty()) {
            blocked = !blocked;
            poller.epoll().watchOutput(socket.fd(), blocked);
        }
        if (!blocked && !(fetches.isEmpty() && responses.isEmpty())) {
            transmitLater();
        }
    }

    private void copyOutZeroCopyReads() {
        for (Request request : requests()) {
            request.command().copyOutZeroCopy();
        }
    }

    private void unwatch() {
        reader().stop();
        if (watched) {
            watched = false;
            poller.unwatch(socket.fd());
        }
    }

    /** Says its last words, if the socket takes them, and gives everything back. Then runs {@code onDone}. */
    final void abandon(Runnable onDone) {
        stop();
        unwatch();
        outbox.flush();
        socket.finishOutput();
        reader().discard();
        releaseAll(writing);
        releaseAll(responses);
        releaseAll(fetches);
        abandonTransfers();
        whenIdle(onDone);
    }
}
