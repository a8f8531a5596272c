package io.blockwire.target.transport.tcp;

import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.transport.ConnectionControl;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.DomainPoller;
import io.blockwire.target.transport.request.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/** A TCP connection on the conductor: its memory, which comes from the pool, and its end. */
public final class TcpConnectionControl extends ConnectionControl {
    private final TcpSocket socket;
    private final Counters traffic;
    private final Extent memory;
    private final IntUnaryOperator ioQueueBytes;

    private final TcpConnection<?> connection;
    private final List<Extent> reserved = new ArrayList<>();

    TcpConnectionControl(
            ConnectionRegistry registry,
            DomainPoller domainPoller,
            Counters traffic,
            TcpSocket socket,
            Port port,
            Extent memory,
            TcpTransport.Protocol protocol,
            IntUnaryOperator ioQueueBytes) {
        super(registry, domainPoller, TcpTransport.DEVICE, port, socket.localAddress(), socket.remoteAddress());
        this.socket = socket;
        this.traffic = traffic;
        this.memory = memory;
        reserved.add(memory);
        this.ioQueueBytes = ioQueueBytes;
        connection = protocol.newConnection(this);
    }

    public TcpSocket socket() {
        return socket;
    }

    Counters traffic() {
        return traffic;
    }

    /** The address of the {@link TcpConnection#MEMORY} bytes that the connection has from its acceptance. */
    public long memory() {
        return memory.address();
    }

    /**
     * Linux opens all of its sockets before it sends a Connect, so one counts as an I/O queue until it says otherwise.
     */
    void start() {
        setCarriesIo(true);
        domainPoller().poller().execute(connection::attach);
    }

    @Override
    protected Connection<?> connection() {
        return connection;
    }

    /** More memory, for as long as it lives. Null if the pool has none. */
    public @Nullable Extent reserve(int bytes) {
        Extent more = domainPoller().pool().reserve(bytes);
        if (more == null) {
            registry()
                    .log()
                    .warn("refused a queue: the memory for receives is spent; "
                            + domainPoller().pool().remedy());
        } else {
            reserved.add(more);
        }
        return more;
    }

    @Override
    protected boolean usesDescriptor() {
        return true;
    }

    /** A queue gets its poller when it arrives, so all of them may come to the fullest pool. */
    @Override
    protected long queuesThatFit() {
        int depth = domainPoller().pool().fullDepth(registry().queueDepth());
        long bytes = (long) TcpConnection.MEMORY + ioQueueBytes.applyAsInt(depth);
        return domainPoller().domain().domainPollers().stream()
                .map(DomainPoller::pool)
                .distinct()
                .mapToLong(pool -> pool.fitsWithSlack(bytes))
                .min()
                .orElseThrow();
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
    protected void tearDown() {
        domainPoller()
                .poller()
                .execute(() -> connection.abandon(() -> registry().conductor().execute(this::release)));
    }

    private void release() {
        socket.close();
        registry().descriptors().give(1);
        reserved.forEach(domainPoller().pool()::release);
        finish();
    }
}
