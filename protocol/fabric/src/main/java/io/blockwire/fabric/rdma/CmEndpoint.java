package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.function.Consumer;

/**
 * One end of an RDMA connection, from the connection request to the disconnect, like an {@code rdma_cm_id}. The
 * endpoint belongs to the thread that uses its {@link ConnectionManager}. Close the QP before the endpoint.
 */
public interface CmEndpoint extends Resource {
    /** A change of the connection's state. */
    sealed interface Event {}

    /** The address and route are resolved, so the device is known. The owner can create the QP and connect. */
    record Resolved() implements Event {}

    record Established(ConnectParameters peer) implements Event {}

    /** The connection failed, was rejected or has ended. {@code privateData} is empty except after a rejection. */
    record Closed(String reason, MemorySegment privateData) implements Event {
        /** The reason that is given for an orderly disconnect. */
        public static final String DISCONNECTED = "the peer disconnected";
    }

    void onEvent(Consumer<Event> listener);

    RdmaDevice device();

    InetSocketAddress localAddress();

    InetSocketAddress remoteAddress();

    /**
     * Creates the connection's QP. Throws with errno ENODEV or EIO if the device is gone, and ECANCELED if the peer has
     * given up. Any other errno can mean that the device refuses the dimensions in {@code shape}, because some drivers
     * refuse without setting errno.
     */
    QueuePair createQueuePair(QueuePairSpec spec, SendQueueShape shape);

    void connect(ConnectParameters parameters);

    void accept(ConnectParameters parameters);

    void reject(MemorySegment privateData);

    /**
     * Sets the receiver-not-ready (RNR) timer: how long the peer waits before it retries a Send that found no receive
     * WR posted. {@code code} is an InfiniBand timer code. iWARP has no such timer.
     */
    void setRnrTimer(int code);

    /** Moves the QP to the error state, which flushes its WRs, and notifies the peer. Repeated calls are harmless. */
    void disconnect();
}
