package io.blockwire.target.transport.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.core.Command;
import io.blockwire.target.nvme.NvmeCommand;
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.target.transport.rdma.RdmaTransfer;
import io.blockwire.target.transport.request.Request;
import io.blockwire.wire.nvme.Cqe;
import java.util.Arrays;
import java.util.stream.Stream;

/** An NVMe command that arrived over RDMA, with its SGL and the memory for its response. One poller owns it. */
final class NvmeRdmaRequest extends Request<NvmeRdmaRequest> {
    /**
     * The request objects shared by all NVMe/RDMA connections on one RDMA completion queue. The poller that polls that
     * queue owns the pool.
     */
    static final class Pool {
        private final NvmeRdmaRequest[] all;
        private final Fifo<NvmeRdmaRequest> free = new Fifo<>();

        /** The free requests that no connection is guaranteed. */
        private int spare;

        /**
         * Creates one request for each of the {@code receives} receive buffers, and a quarter more as spares. {@code
         * responses} is the address of registered memory for that many NVMe completion queue entries.
         */
        Pool(long responses, int receives) {
            spare = receives / 4;
            all = new NvmeRdmaRequest[receives + spare];
            Arrays.setAll(all, i -> new NvmeRdmaRequest(responses + (long) i * Cqe.LENGTH));
            Stream.of(all).forEach(free::add);
        }

        NvmeRdmaRequest[] all() {
            return all;
        }

        boolean hasSpare() {
            return spare > 0;
        }

        /** Takes a request. A connection is guaranteed as many as its depth, and any further one {@code isSpare}. */
        NvmeRdmaRequest take(boolean isSpare) {
            spare -= isSpare ? 1 : 0;
            return requireNonNull(free.poll());
        }

        void give(NvmeRdmaRequest request, boolean isSpare) {
            spare += isSpare ? 1 : 0;
            free.push(request);
        }
    }

    final NvmeCommand nvme = new NvmeCommand(this);
    final RdmaTransfer transfer = new RdmaTransfer();

    /** The address of registered memory for the command's NVMe completion queue entry. */
    final long response;

    private final RdmaSgl sgl = new RdmaSgl();
    private final Segment inCapsule = new Segment();

    private NvmeRdmaRequest(long response) {
        this.response = response;
    }

    @Override
    public Command command() {
        return nvme;
    }

    @Override
    protected NvmeRdmaRequest self() {
        return this;
    }

    /**
     * Validates the command at {@code sqe}, and attaches any in-capsule data. The rest of the capsule is {@code
     * dataLength} bytes at {@code page}.
     */
    void prepare(NvmeQueue queue, long sqe, long page, int dataLength) {
        int sglStatus = sgl.parse(sqe, page, dataLength, transfer.host());
        nvme.prepare(queue, sqe, sglStatus, sgl.length());
        if (sgl.inCapsuleAddress() != 0 && nvme.length() > 0 && !nvme.failed()) {
            nvme.attach(InCapsule.align(inCapsule, page, sgl.inCapsuleAddress(), nvme.length()));
        }
    }
}
