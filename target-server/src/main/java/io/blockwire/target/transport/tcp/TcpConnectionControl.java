package io.blockwire.target.transport.tcp;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.net.ByteStream;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.transport.ConnectionControl;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.TrustDomainPoller;
import io.blockwire.target.transport.request.Connection;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The conductor (control-plane) thread's side of one TCP connection. It holds the socket and the connection's pool
 * memory, and frees both once the poller has finished with them. The conductor owns it.
 */
public final class TcpConnectionControl extends ConnectionControl {
    private final TcpSocket socket;
    private final CounterRow traffic;

    /** The memory that was reserved when the connection was accepted. */
    private final Extent memory;

    private final IntUnaryOperator ioQueueBytes;

    private final TcpConnection<?> connection;

    /** Frees the connection's pool memory, and its part in the poller's shared requests. */
    private final Closer reserved = new Closer();

    /** Cancels the handshake that has the socket, or null if none has it. See {@link #lendSocket}. */
    private @Nullable Consumer<Boolean> cancelHandshake;

    TcpConnectionControl(
            ConnectionRegistry registry,
            TrustDomainPoller domainPoller,
            CounterRow traffic,
            TcpSocket socket,
            Port port,
            Extent memory,
            TcpTransport.Protocol protocol,
            IntUnaryOperator ioQueueBytes) {
        super(registry, domainPoller, TcpTransport.DEVICE, port, socket.localAddress(), socket.remoteAddress());
        this.socket = socket;
        this.traffic = traffic;
        this.memory = memory;
        onRelease(() -> domainPoller.pool().release(memory));
        this.ioQueueBytes = ioQueueBytes;
        connection = protocol.newConnection(this);
    }

    public TcpSocket socket() {
        return socket;
    }

    CounterRow traffic() {
        return traffic;
    }

    /**
     * Returns the address of the {@link TcpConnection#MEMORY} bytes that were reserved when the connection was
     * accepted.
     */
    public long memory() {
        return memory.address();
    }

    /**
     * Starts the protocol. A new socket counts as an I/O queue in its poller's load until its Connect shows otherwise.
     * Linux opens all of its sockets before it sends a Connect, so counting only at the Connect would not spread them
     * over the pollers.
     */
    void start(TcpTransport.Protocol protocol) {
        setCarriesIo(true);
        protocol.start(this);
    }

    /**
     * Gives the socket to a handshake, which must end with {@link #returnSocket}. If the connection closes meanwhile,
     * {@code cancel} is told whether that is by a fault. Returns false, and lends nothing, if the connection is closing
     * already.
     */
    public boolean lendSocket(Consumer<Boolean> cancel) {
        cancelHandshake = isClosing() ? null : cancel;
        return cancelHandshake != null;
    }

    /** Passes the socket to the poller. {@code secured} is the stream that a handshake has set up on it, or null. */
    public void returnSocket(@Nullable ByteStream secured) {
        cancelHandshake = null;
        if (isClosing()) {
            abandon();
        } else {
            domainPoller().poller().execute(() -> connection.attach(secured));
        }
    }

    @Override
    protected Connection<?> connection() {
        return connection;
    }

    /**
     * Reserves more pool memory, which is held until the connection closes. Logs a refusal and returns null if the pool
     * is exhausted.
     */
    public @Nullable Extent reserve(int bytes) {
        Extent more = domainPoller().pool().reserve(bytes);
        if (more == null) {
            registry()
                    .log()
                    .warn("refused a queue: the target is out of memory for queues; "
                            + domainPoller().pool().capacityAdvice());
        } else {
            onRelease(() -> domainPoller().pool().release(more));
        }
        return more;
    }

    /** Runs {@code action} when the poller has finished with the connection. */
    public void onRelease(Runnable action) {
        reserved.defer(action::run);
    }

    /**
     * A command that has waited in the socket counts from its arrival, or a dead host's backlog would keep it alive.
     */
    @Override
    public long lastCommandNs() {
        long parsedNs = super.lastCommandNs();
        long receivedNs = registry().conductor().nowNs() - TimeUnit.MILLISECONDS.toNanos(socket.msSinceLastInput());
        return parsedNs + Math.min(0, receivedNs - parsedNs);
    }

    @Override
    protected boolean usesDescriptor() {
        return true;
    }

    /**
     * Returns how many more I/O queues fit in the fullest of the NUMA nodes' memory pools that serve this listener. A
     * socket's poller, and so its pool, is chosen at the accept, and all queues may land in that one pool.
     */
    @Override
    protected long queuesThatFit() {
        long bytes = queueBytes();
        return domainPoller().domain().pools().stream()
                .mapToLong(pool -> pool.countReservableWithHeadroom(bytes))
                .min()
                .orElseThrow();
    }

    @Override
    protected long queueBytes() {
        return (long) TcpConnection.MEMORY + ioQueueBytes.applyAsInt(registry().queueDepth());
    }

    @Override
    protected boolean isDelayingHost() {
        return connection.isDelayingHost();
    }

    @Override
    protected long transfersStarted() {
        return connection.waits().started();
    }

    @Override
    protected boolean haveTransfersEnded(long count) {
        return connection.waits().haveEnded(count);
    }

    @Override
    protected void tearDown(boolean byFault) {
        if (cancelHandshake != null) {
            cancelHandshake.accept(byFault);
        } else {
            abandon();
        }
    }

    private void abandon() {
        domainPoller()
                .poller()
                .execute(() -> connection.abandon(() -> registry().conductor().execute(this::release)));
    }

    private void release() {
        socket.close();
        registry().descriptors().release(1);
        reserved.close();
        finish();
    }
}
