package io.blockwire.target.transport.nvme;

import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.target.config.Limits;
import io.blockwire.target.nvme.NvmeControlPlane;
import io.blockwire.target.transport.rdma.ConnectDecision;
import io.blockwire.target.transport.rdma.RdmaConnection;
import io.blockwire.target.transport.rdma.UpperProtocol;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.RdmaConnect;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.text.EnumNames;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * NVMe/RDMA as an upper layer protocol of the RDMA transport. It checks the private data of connect requests (NVMe over
 * Fabrics 1.1, "Transport Dependent Connection Resources"). The conductor (control-plane) thread owns it.
 */
public final class NvmeRdmaProtocol implements UpperProtocol {
    /**
     * The sizes of NVMe's receive buffers, of which each RDMA completion queue has at least 2048. Each request also has
     * registered memory for its NVMe completion queue entry.
     */
    private static final ReceiveLayout RECEIVES = new ReceiveLayout(
            Sqe.LENGTH, Limits.IN_CAPSULE_DATA, 2048, 0, RdmaConnection.REQUESTS_PER_RECEIVE * Cqe.LENGTH);

    private final NvmeControlPlane service;

    public NvmeRdmaProtocol(NvmeControlPlane service) {
        this.service = service;
    }

    @Override
    public ReceiveLayout receiveLayout() {
        return RECEIVES;
    }

    @Override
    public ConnectDecision decide(ConnectParameters host) {
        RdmaConnect.RejectStatus rejection = check(host);
        if (rejection != null) {
            return new ConnectDecision.Reject(
                    rejection.encode(),
                    "the host's connect request is malformed or exceeds a limit: " + EnumNames.name(rejection));
        }
        RdmaConnect request = RdmaConnect.decode(host.privateData());
        return new ConnectDecision.Accept(request.qid(), request.hsqsize() + 1, 0);
    }

    private RdmaConnect.@Nullable RejectStatus check(ConnectParameters host) {
        if (host.privateData().byteSize() < RdmaConnect.LENGTH) {
            return RdmaConnect.RejectStatus.INVALID_LENGTH;
        }
        RdmaConnect request = RdmaConnect.decode(host.privateData());
        int maxDepth = request.qid() == 0 ? Limits.MAX_ADMIN_QUEUE_DEPTH : service.queueDepth();
        if (request.recfmt() != 0) {
            return RdmaConnect.RejectStatus.INVALID_RECFMT;
        } else if (request.qid() > service.ioQueues()) {
            return RdmaConnect.RejectStatus.INVALID_QID;
        } else if (request.hsqsize() == 0 || request.hsqsize() >= maxDepth) {
            return RdmaConnect.RejectStatus.INVALID_HSQSIZE;
        } else if (request.hrqsize() < request.hsqsize()) {
            return RdmaConnect.RejectStatus.INVALID_HRQSIZE;
        }
        return host.inboundReadDepth() == 0 ? RdmaConnect.RejectStatus.INVALID_IRD : null;
    }

    @Override
    public MemorySegment busyRejection(ConnectParameters host) {
        return RdmaConnect.RejectStatus.NO_RESOURCES.encode();
    }

    @Override
    public ConnectionFactory newCqGroup(long memory, int receives) {
        NvmeRdmaRequest.Pool requests = new NvmeRdmaRequest.Pool(memory, receives);
        return resources -> new NvmeRdmaConnection(resources, service, requests);
    }
}
