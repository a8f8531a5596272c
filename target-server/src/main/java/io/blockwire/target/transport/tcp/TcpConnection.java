package io.blockwire.target.transport.tcp;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.net.SocketOutputQueue;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.request.Connection;
import io.blockwire.target.transport.request.Request;
import org.jspecify.annotations.Nullable;

/**
 * The poller's side of one TCP socket, for any protocol. Each iteration of the poller's loop reads what the socket has,
 * and ends by writing all of its output with one system call. What the socket does not take waits in this connection's
 * output queue, and delays no other connection. A subclass parses and builds the PDUs. One poller owns it.
 *
 * @param <R> the protocol's kind of request
 */
public abstract class TcpConnection<R extends Request<R>> extends Connection<R> {
    /**
     * The bytes of pool memory that a connection gets when it is accepted. The subclass uses the first part, and the
     * socket's output queue the rest.
     */
    static final int MEMORY = 40 << 10;

    protected final SocketOutputQueue outputQueue;
    private final HostWaitTracker waits = new HostWaitTracker();
    private final Poller poller;
    private final TcpSocket socket;

    // Requests that wait for space in the output queue: fetches for an R2T, responses for data and status.
    private final Fifo<R> fetches = new Fifo<>();
    private final Fifo<R> responses = new Fifo<>();

    /** Requests whose bytes are in the output queue, and wait for the socket to take them. */
    private final Fifo<R> writing = new Fifo<>();

    private boolean watched;

    /** Whether the socket's send buffer is full, so that the connection waits for EPOLLOUT. */
    private boolean blocked;

    /**
     * The subclass uses the first {@code ownBytes} bytes at {@link TcpConnectionControl#memory}, and the output queue
     * gets the rest.
     */
    protected TcpConnection(TcpConnectionControl control, int ownBytes) {
        super(control.connectionContext(control.traffic()));
        socket = control.socket();
        poller = control.domainPoller().poller();
        outputQueue = new SocketOutputQueue(socket, new Extent(control.memory() + ownBytes, MEMORY - ownBytes));
    }

    protected abstract FrameReader reader();

    /** Puts the R2T that asks for the request's data into the output queue. Returns false if that queue is full. */
    protected abstract boolean putFetch(R request);

    /**
     * Puts as much of the request's data and response into the output queue as fits, and returns whether that was all.
     */
    protected abstract boolean putResponse(R request);

    /** Records in {@link #waits} that the request has begun, or has ceased, to wait for the host. */
    protected abstract void setWaiting(R request, boolean waiting);

    /** The connection has stopped. Releases the requests that wait for data from the host. */
    protected abstract void abandonTransfers();

    protected final HostWaitTracker waits() {
        return waits;
    }

    /** Registers the socket with the poller. */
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
            transmitAtEndOfPass();
        }
    }

    /** Reads and handles PDUs, and returns the number of system calls that brought data. */
    private int read() {
        FrameReader reader = reader();
        long before = reader.reads();
        reader.read();
        int reads = (int) (reader.reads() - before);
        count(Counter.SOCKET_READS, reads);
        counters.set(Counter.BYTES_COPIED, reader.copied());
        return reads;
    }

    /** Stops reading, and closes the connection. {@code fault} is null for an ordinary end. */
    public final void onEnd(@Nullable String fault) {
        unwatch();
        fail(fault);
    }

    protected final void queueFetch(R request) {
        fetches.add(request);
        transmitAtEndOfPass();
    }

    /** Cancels a {@link #queueFetch}. Returns false if the request's R2T is already in the output queue or sent. */
    protected final boolean withdrawFetch(R request) {
        return fetches.remove(request);
    }

    protected final void queueResponse(R request) {
        if (blocked) {
            request.command().copyOutZeroCopy();
        }
        setWaiting(request, true);
        responses.add(request);
        transmitAtEndOfPass();
    }

    /**
     * Writes the waiting R2Ts and responses to the socket. If the socket does not take a read that is sent straight
     * from a RAM volume's memory, the data is copied to the read's own buffers. Otherwise writes of those blocks would
     * wait for this host.
     */
    @Override
    protected final void transmit() {
        if (isStopped()) {
            copyOutZeroCopyReads();
            return;
        }
        for (R next = fetches.peek(); next != null && putFetch(next); next = fetches.peek()) {
            fetches.poll();
        }
        for (R next = responses.peek(); next != null && putResponse(next); next = responses.peek()) {
            responses.poll();
            next.setSendTicket(outputQueue.queuedBytes());
            writing.add(next);
        }
        count(Counter.SOCKET_WRITES, outputQueue.isEmpty() ? 0 : 1);
        long result = outputQueue.flush();
        for (R next = writing.peek(); next != null && outputQueue.isWritten(next.sendTicket()); next = writing.peek()) {
            writing.poll();
            setWaiting(next, false);
            onResponded(next);
        }
        if (!blocked && !outputQueue.isEmpty()) {
            copyOutZeroCopyReads();
        }
        if (result < 0) {
            onEnd(result == TcpSocket.CLOSED ? null : TcpSocket.describe(result));
            return;
        }
        if (blocked == outputQueue.isEmpty()) {
            blocked = !blocked;
            poller.epoll().watchOutput(socket.fd(), blocked);
        }
        if (!blocked && !(fetches.isEmpty() && responses.isEmpty())) {
            transmitAtEndOfPass();
        }
    }

    private void copyOutZeroCopyReads() {
        for (R request : requests()) {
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

    /**
     * Writes any final PDU, such as a Reject, if the socket takes it, and releases every request. Runs {@code onDone}
     * once the commands that are still executing have finished too.
     */
    final void abandon(Runnable onDone) {
        stop();
        unwatch();
        outputQueue.flush();
        socket.finishOutput();
        reader().discard();
        releaseAll(writing);
        releaseAll(responses);
        releaseAll(fetches);
        abandonTransfers();
        whenIdle(onDone);
    }
}
