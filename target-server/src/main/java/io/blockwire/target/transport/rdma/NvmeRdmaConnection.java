package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.target.config.Limits;
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.target.nvme.NvmeService;
import io.blockwire.target.nvme.QueueAllocator;
import io.blockwire.target.transport.Request;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.RdmaConnect;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.text.Choices;
import org.jspecify.annotations.Nullable;

/** One NVMe/RDMA queue: capsules in, and completions out. Its requests are its lane's. */
final class NvmeRdmaConnection extends RdmaConnection {
    private final NvmeQueue queue;

    /** The queue's shape was settled, and its receives reserved, before the connection was accepted. */
    private record Room(int qid, int maxDepth) implements QueueAllocator {
        @Override
        public boolean allowsQid(int asked) {
            return asked == qid;
        }

        @Override
        public boolean reserve(int asked, int depth) {
            return true;
        }
    }

    private NvmeRdmaConnection(QpResources resources, int qid) {
        super(resources);
        queue = resources.control().registry().nvme().newQueue(resources.control(), new Room(qid, resources.depth()));
    }

    static ConnectDecision consider(ConnectParameters host, int queueDepth, int pollers) {
        RdmaConnect.Rejection objection = objection(host, queueDepth, pollers);
        if (objection != null) {
            return new ConnectDecision.Reject(
                    objection.encode(), "its request is malformed or asks too much: " + Choices.name(objection));
        }
        RdmaConnect request = RdmaConnect.decode(host.privateData());
        int depth = request.hsqsize() + 1;
        return new ConnectDecision.Accept(
                request.qid(),
                depth,
                0,
                RdmaConnect.reply(depth),
                resources -> new NvmeRdmaConnection(resources, request.qid()));
    }

    private static RdmaConnect.@Nullable Rejection objection(ConnectParameters host, int queueDepth, int pollers) {
        if (host.privateData().byteSize() < RdmaConnect.LENGTH) {
            return RdmaConnect.Rejection.INVALID_LENGTH;
        }
        RdmaConnect request = RdmaConnect.decode(host.privateData());
        int maxDepth = request.qid() == 0 ? Limits.MAX_ADMIN_QUEUE_DEPTH : queueDepth;
        if (request.recfmt() != 0) {
            return RdmaConnect.Rejection.INVALID_RECFMT;
        } else if (request.qid() > NvmeService.ioQueues(pollers)) {
            return RdmaConnect.Rejection.INVALID_QID;
        } else if (request.hsqsize() == 0 || request.hsqsize() >= maxDepth) {
            return RdmaConnect.Rejection.INVALID_HSQSIZE;
        } else if (request.hrqsize() < request.hsqsize()) {
            return RdmaConnect.Rejection.INVALID_HRQSIZE;
        }
        return host.readsServed() == 0 ? RdmaConnect.Rejection.INVALID_IRD : null;
    }

    @Override
    protected Request[] requests() {
        return cqGroup.requests;
    }

    @Override
    RdmaTransfer transferOf(Request request) {
        return ((NvmeRdmaRequest) request).transfer;
    }

    @Override
    boolean accepts(int length) {
        if (length < Sqe.LENGTH) {
            fail("it sent a capsule of " + length + " bytes, which is less than a command");
        }
        return length >= Sqe.LENGTH;
    }

    @Override
    boolean hasFreeRequest() {
        return active() < depth * CqGroupLayout.REQUESTS_PER_RECEIVE;
    }

    @Override
    void start(int slot, int length) {
        NvmeRdmaRequest request = cqGroup.takeRequest();
        request.prepare(queue, cqGroup.receives, slot, length);
        admit(request);
    }

    @Override
    protected void fetch(Request request) {
        NvmeRdmaRequest rdma = (NvmeRdmaRequest) request;
        rdma.transfer.prepare(rdma.nvme.data(), 0, rdma.nvme.length());
        queueFetch(request);
    }

    @Override
    protected void respond(Request request) {
        NvmeRdmaRequest rdma = (NvmeRdmaRequest) request;
        if (rdma.nvme.isSilent()) {
            releaseUnanswered(request);
        } else {
            rdma.transfer.prepare(rdma.nvme.data(), 0, rdma.nvme.returnsData() ? rdma.nvme.length() : 0);
            queueResponse(request);
        }
    }

    @Override
    void sendResponse(Request request) {
        NvmeRdmaRequest rdma = (NvmeRdmaRequest) request;
        rdma.nvme.putCompletion(rdma.response);
        send(rdma.transfer, rdma.response, Cqe.LENGTH);
    }

    @Override
    void giveBack(Request request) {
        cqGroup.giveRequest(request);
    }
}
