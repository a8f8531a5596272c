package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.ConnectParameters;
import java.lang.foreign.MemorySegment;

/**
 * An upper layer protocol (ULP) of the RDMA engine, such as NVMe/RDMA or iSER. The engine calls it on the conductor.
 * Protocols need receives of different sizes, so each has CQ groups of its own.
 */
public interface UpperProtocol {
    /**
     * The size of a protocol's receives. A receive scatters into a header and separate pages, so that data which
     * arrives with its command is aligned for direct I/O.
     *
     * @param minReceives the fewest receives that a CQ group has
     * @param extraMessages the messages that a host may send in addition to a full queue of commands
     * @param sharedBytes for each receive, the registered memory that the group's {@link ConnectionFactory} needs
     */
    record ReceiveLayout(int headerBytes, int dataBytes, int minReceives, int extraMessages, int sharedBytes) {}

    /** Creates the connections of one CQ group, and holds whatever those connections share. */
    interface ConnectionFactory {
        RdmaConnection<?> newConnection(QpResources resources);
    }

    ReceiveLayout receiveLayout();

    /** Decides on a host's connect request. */
    ConnectDecision decide(ConnectParameters host);

    /** Returns the private data of a rejection for lack of resources. */
    MemorySegment busyRejection();

    /**
     * Returns the connection factory for a new CQ group. {@code memory} is the address of
     * {@link ReceiveLayout#sharedBytes} for each of the group's {@code receives}.
     */
    ConnectionFactory newCqGroup(long memory, int receives);
}
