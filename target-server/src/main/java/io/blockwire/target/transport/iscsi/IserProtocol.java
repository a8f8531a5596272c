package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.target.config.Limits;
import io.blockwire.target.transport.rdma.ConnectDecision;
import io.blockwire.target.transport.rdma.UpperProtocol;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.iscsi.Iser;
import java.lang.foreign.MemorySegment;

/**
 * iSER (RFC 7145) as an upper layer protocol of the RDMA transport. It accepts or rejects connect requests, on the
 * conductor (control-plane) thread.
 */
public final class IserProtocol implements UpperProtocol {
    /**
     * The sizes of iSER's receive buffers. Each connection has its own memory for responses, so the connections on one
     * completion queue need no shared memory.
     */
    private static final ReceiveLayout RECEIVES =
            new ReceiveLayout(Iser.HEADERS, Limits.FIRST_BURST, 1024, Limits.IMMEDIATE_PDUS, 0);

    private final IscsiControlPlane service;

    public IserProtocol(IscsiControlPlane service) {
        this.service = service;
    }

    @Override
    public ReceiveLayout receiveLayout() {
        return RECEIVES;
    }

    /**
     * Accepts any host that allows RDMA Reads. A connect request does not say whether the session is for discovery, so
     * every session is sized for I/O.
     */
    @Override
    public ConnectDecision decide(ConnectParameters host) {
        if (host.inboundReadDepth() == 0) {
            return new ConnectDecision.Reject(
                    StructFields.zeroed(0), "the host's connect request allows no RDMA Reads");
        }
        int depth = service.scsi().queueDepth() + RECEIVES.extraMessages();
        return new ConnectDecision.Accept(1, depth, IserConnection.memoryFor(depth));
    }

    /** Returns empty private data, because an iSER rejection carries no reason. */
    @Override
    public MemorySegment busyRejection(ConnectParameters host) {
        return StructFields.zeroed(0);
    }

    @Override
    public ConnectionFactory newCqGroup(long memory, int receives) {
        return resources -> new IserConnection(resources, service);
    }
}
