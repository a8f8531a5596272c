package io.blockwire.target.transport.tcp;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.net.ByteStream;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.net.SocketOutputQueue;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.request.Connection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The poller's side of one TCP socket, for any protocol. Each iteration of the poller's loop reads what the socket has,
 * and ends by writing all of its output with one system call. What the socket does not take waits in this connection's
 * output queue, and delays no other connection. A subclass parses and builds the PDUs. One poller owns it.
 *
 * @param <R> the protocol's kind of request
 */
public abstract class TcpConnection<R extends TcpRequest<R>> extends Connection<R> {
    /**
     * The bytes of pool memory that a connection gets when it is accepted. The subclass uses the first part, and the
     * socket's output queue the rest.
     */
    public static final int MEMORY = 40 << 10;

    protected final SocketOutputQueue outputQueue;
    protected final RequestTable<R> requests;
    private final HostWaitTracker waits = new HostWaitTracker();
    private final TcpConnectionControl control;
    private final Poller poller;
    private final TcpSocket socket;

    /** Reads the input that TLS has taken from the socket already, and that epoll therefore does not report. */
    private final Poller.EndOfPassTask readBuffered = new Poller.EndOfPassTask() {
        @Override
        protected void run() {
            int _ = isStopped() ? 0 : read();
        }
    };

    /** The socket, or TLS on top of it. */
    private ByteStream stream;

    // Requests that wait for space in the output queue: fetches for an R2T, responses for data and status.
    private final Fifo<R> fetches = new Fifo<>();
    private final Fifo<R> responses = new Fifo<>();

    /** Requests whose bytes are in the output queue, and wait for the socket to take them. */
    private final Fifo<R> writing = new Fifo<>();

    private boolean watched;

    /** Whether the first byte from the host has been seen. */
    private boolean begun;

    /** Whether the socket's send buffer is full, so that the connection waits for EPOLLOUT. */
    private boolean blocked;

    /** Whether the socket's input is being ignored, because the reader waits for a request. */
    private boolean paused;

    private volatile boolean delayingHost;

    /**
     * The subclass uses the first {@code ownBytes} bytes at {@link TcpConnectionControl#memory}, and the output queue
     * gets the rest. {@code first} holds the only request that the connection has until it is {@link #open opened}.
     */
    protected TcpConnection(TcpConnectionControl control, int ownBytes, R[] first) {
        super(control.connectionContext(control.traffic()));
        this.control = control;
        requests = new RequestTable<>(control, first, new Poller.EndOfPassTask() {
            @Override
            protected void run() {
                retry();
            }
        });
        socket = control.socket();
        stream = socket;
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

    /** Starts the commands that the subclass has set aside for lack of a request. */
    protected void startDeferred() {}

    /** The connection has stopped. Releases the requests that wait for data from the host. */
    protected abstract void abandonTransfers();

    final HostWaitTracker waits() {
        return waits;
    }

    /** Records that the request has begun, or has ceased, to wait for the host. */
    protected final void setWaiting(R request, boolean waiting) {
        waits.set(request.tag(), waiting);
    }

    /**
     * Gives the queue its full depth, and further requests of its own. An I/O queue also joins its poller's shared
     * requests, and for any other queue {@code shared} is null. The conductor (control-plane) thread calls this once.
     */
    protected final void open(int depth, List<R> ordinary, List<R> urgent, @Nullable SharedRequestMemory<R> shared) {
        SharedRequests<R> toBorrow = shared == null ? null : shared.join(control, depth);
        poller.execute(() -> {
            waits.resize(depth);
            requests.open(depth, ordinary, urgent, toBorrow);
        });
    }

    @Override
    protected final @Nullable R[] requests() {
        return requests.all();
    }

    @Override
    protected void recycle(R request) {
        setWaiting(request, false);
        requests.give(request);
    }

    /**
     * Called with the host's first byte, which stays unread. Returns a task if the connection needs a handshake first.
     * The poller then leaves the socket alone, and the conductor runs the task: see {@link
     * TcpConnectionControl#lendSocket}.
     */
    protected @Nullable Runnable handshakeFor(int firstByte) {
        return null;
    }

    /** Registers the socket with the poller. {@code secured} is the stream that a handshake has set up, or null. */
    final void attach(@Nullable ByteStream secured) {
        if (secured != null) {
            stream = secured;
            begun = true;
            reader().useStream(secured);
            outputQueue.useStream(secured);
            poller.atEndOfNextPass(readBuffered);
        }
        try {
            poller.watch(socket.fd(), this::onReady, this::read);
            watched = true;
        } catch (FabricException e) {
            fail(e.getMessage());
        }
    }

    private void onReady() {
        if (!paused) {
            int _ = read();
        } else if (poller.epoll().isHungUp()) {
            onEnd(null); // the unread commands are abandoned, and must not run after the host's retries
        }
        if (blocked) {
            transmitAtEndOfPass();
        }
    }

    /** Reads and handles PDUs, and returns the number of system calls that brought data. */
    private int read() {
        if (!begun && !begin()) {
            return 0;
        }
        FrameReader reader = reader();
        long before = reader.reads();
        reader.read();
        notePause();
        int reads = (int) (reader.reads() - before);
        count(Counter.SOCKET_READS, reads);
        counters.set(Counter.BYTES_COPIED, reader.copied());
        return reads;
    }

    /** Looks at the host's first byte, and returns whether the reader may take the input. */
    private boolean begin() {
        long first = socket.peek();
        Runnable handshake = first < 0 || first == TcpSocket.NO_INPUT ? null : handshakeFor((int) first);
        if (handshake != null) {
            watched = false;
            poller.unwatch(socket.fd());
            control.registry().conductor().execute(handshake);
        }
        begun = handshake == null && first != TcpSocket.NO_INPUT;
        return begun;
    }

    /**
     * Schedules a read of buffered input, and stops or restarts watching the socket if the reader has paused
     * or resumed.
     */
    private void notePause() {
        if (reader().hasBufferedInput()) {
            poller.atEndOfNextPass(readBuffered);
        }
        if (reader().isPaused()) {

            awaitRequest();
            if (requests.isShortOfMemory()) {
                admitCommandsWithData();
            }
        }
        if (paused != reader().isPaused() && watched) {
            paused = !paused;

            updateEpoll();
        }
    }

    /**
     * Whether the host's transfers are held up by the target, which is not reading an I/O queue whose output flows. Any
     * thread may call it.
     */
    final boolean isDelayingHost() {
        return delayingHost;
    }

    private void updateEpoll() {
        delayingHost = paused && !blocked && !requests.sharesNothing();
        if (paused) {
            poller.epoll().ignoreInput(socket.fd(), blocked);
        } else {
            poller.epoll().watchOutput(socket.fd(), blocked);
        }
    }

    /** Has {@link #startDeferred} called, and a paused reader resumed, once a request may have become free. */
    protected final void awaitRequest() {
        requests.await();
        countShortage();
    }

    /** Counts a command that could not get a request, if the cause is that the target is short of memory. */
    protected final void countShortage() {
        if (requests.isShortOfMemory()) {
            poller.counters().add(Counter.BUFFER_WAITS, 1);
        }
    }

    private void retry() {
        if (!isStopped()) {
            startDeferred();
            reader().resume();
            notePause();
        }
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
            onEnd(result == TcpSocket.CLOSED ? null : stream.failureText(result));
            return;
        }
        if (blocked == outputQueue.isEmpty()) {
            blocked = !blocked;
            updateEpoll();
        }
        if (!blocked && !(fetches.isEmpty() && responses.isEmpty())) {
            transmitAtEndOfPass();
        }
    }

    private void copyOutZeroCopyReads() {
        for (R request : requests()) {
            if (request != null) {
                request.command().copyOutZeroCopy();
            }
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
        stream.finishOutput();
        reader().discard();
        releaseAll(writing);
        releaseAll(responses);
        releaseAll(fetches);
        abandonTransfers();
        whenIdle(() -> {
            requests.close();
            onDone.run();
        });
    }
}
