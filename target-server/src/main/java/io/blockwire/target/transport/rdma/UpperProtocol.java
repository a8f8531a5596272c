package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.ConnectParameters;
import java.lang.foreign.MemorySegment;

/**
 * An upper layer protocol (ULP) of the RDMA transport, such as NVMe/RDMA, iSER or SRP. Its methods are called on the
 * conductor (control-plane) thread. Protocols need receive buffers of different sizes, so each has its own {@link
 * CqGroup}s (a CQ with its SRQ).
 */
public interface UpperProtocol {
    /**
     * The sizes of a protocol's receive buffers. Each has a header and a data area, which {@link CqGroupLayout} aligns
     * for direct I/O.
     *
     * @param minReceives the fewest receive buffers that a {@link CqGroup} has
     * @param extraMessages the messages that a host may send in addition to a full queue of commands
     * @param sharedBytes the registered bytes that the group's {@link ConnectionFactory} needs per receive buffer
     */
    record ReceiveLayout(int headerBytes, int dataBytes, int minReceives, int extraMessages, int sharedBytes) {}

    /**
     * Creates the connections of one {@link CqGroup} (a CQ with its SRQ), and holds whatever those connections share.
     */
    interface ConnectionFactory {
        RdmaConnection<?> newConnection(QpResources resources);
    }

    ReceiveLayout receiveLayout();

    /** Decides on a host's connect request. */
    ConnectDecision decide(ConnectParameters host);

    /** Returns the private data of a rejection for lack of resources. */
    MemorySegment busyRejection(ConnectParameters host);

    /**
     * Returns the connection factory for a new {@link CqGroup} (a CQ with its SRQ) that has {@code receives} receive
     * buffers. {@code memory} is the address of one registered block for the group's connections to share. Its size is
     * {@code receives} times {@link ReceiveLayout#sharedBytes}.
     */
    ConnectionFactory newCqGroup(long memory, int receives);
}
