package io.blockwire.target.transport.nvme;

import io.blockwire.target.nvme.NvmeCommand;
import io.blockwire.target.nvme.NvmeControlPlane;
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.target.nvme.QueueAllocator;
import io.blockwire.target.transport.rdma.QpResources;
import io.blockwire.target.transport.rdma.RdmaConnection;
import io.blockwire.target.transport.rdma.RdmaTransfer;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.RdmaConnect;
import io.blockwire.wire.nvme.Sqe;

/**
 * One NVMe/RDMA queue, on its own RDMA QP: it turns command capsules into requests, and sends their data and response
 * capsules (NVMe over Fabrics 1.1, "Transport Definition: RDMA"). The poller that polls its RDMA completion queue owns
 * it.
 */
final class NvmeRdmaConnection extends RdmaConnection<NvmeRdmaRequest> {
    private final NvmeQueue queue;
    private final NvmeRdmaRequest.Pool requests;

    /**
     * An allocator with nothing left to allocate: the RDMA connect request has fixed the queue's id and depth, and the
     * queue's receive buffers are already reserved.
     */
    private record PreallocatedQueue(int qid, int maxDepth) implements QueueAllocator {
        @Override
        public boolean allowsQid(int asked) {
            return asked == qid;
        }

        @Override
        public boolean reserve(int asked, int depth) {
            return true;
        }
    }

    NvmeRdmaConnection(QpResources resources, NvmeControlPlane service, NvmeRdmaRequest.Pool requests) {
        super(resources);
        this.requests = requests;
        int qid = RdmaConnect.decode(resources.host().privateData()).qid();
        queue = service.newQueue(resources.control(), new PreallocatedQueue(qid, resources.depth()));
    }

    @Override
    protected void answerConnect(ConnectAnswer answer) {
        answer.accept(RdmaConnect.reply(depth()));
    }

    @Override
    protected boolean accepts(int length) {
        if (length < Sqe.LENGTH) {
            fail("the host sent a capsule of " + length + " bytes, which is shorter than a command");
        }
        return length >= Sqe.LENGTH;
    }

    @Override
    protected boolean hasFreeRequest() {
        return active() < depth() || (active() < depth() * REQUESTS_PER_RECEIVE && requests.hasSpare());
    }

    /** Parses the capsule's SGL, has the NVMe command layer validate the command, and starts the request. */
    @Override
    protected void start(int slot, int length) {
        onCommandArrived();
        NvmeRdmaRequest request = requests.take(active() >= depth());
        request.transfer.holdReceive(slot);
        request.prepare(queue, receiveHeader(slot), receivePage(slot), length - Sqe.LENGTH);
        admit(request);
    }

    @Override
    protected void fetch(NvmeRdmaRequest request) {
        request.transfer.prepare(request.nvme.data(), 0, request.nvme.length());
        queueFetch(request);
    }

    @Override
    protected void respond(NvmeRdmaRequest request) {
        NvmeCommand command = request.nvme;
        if (command.isCompletionSuppressed()) {
            releaseUnanswered(request);
        } else {
            request.transfer.prepare(command.data(), 0, command.returnsData() ? command.length() : 0);
            queueResponse(request);
        }
    }

    @Override
    protected void sendResponse(NvmeRdmaRequest request) {
        request.nvme.putCompletion(request.response);
        send(request.transfer, request.response, Cqe.LENGTH);
    }

    @Override
    protected void giveBack(NvmeRdmaRequest request) {
        requests.give(request, active() >= depth());
    }

    @Override
    protected NvmeRdmaRequest[] requests() {
        return requests.all();
    }

    @Override
    protected RdmaTransfer transferOf(NvmeRdmaRequest request) {
        return request.transfer;
    }
}
