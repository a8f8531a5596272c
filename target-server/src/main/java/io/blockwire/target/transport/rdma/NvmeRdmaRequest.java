package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.core.Command;
import io.blockwire.target.nvme.NvmeCommand;
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.target.transport.InCapsule;
import io.blockwire.target.transport.Request;
import io.blockwire.wire.nvme.Sqe;

/** An NVMe command that came over RDMA. */
final class NvmeRdmaRequest extends Request {
    final NvmeCommand nvme = new NvmeCommand(this);
    final RdmaTransfer transfer = new RdmaTransfer();
    /** Its 16 bytes of registered memory. */
    final long response;

    private final Segment inCapsule = new Segment();

    NvmeRdmaRequest(long response) {
        this.response = response;
    }

    @Override
    public Command command() {
        return nvme;
    }

    void prepare(NvmeQueue queue, ReceiveSlots receives, int slot, int capsuleLength) {
        RemoteBuffer host = transfer.host;
        transfer.slot = slot;
        long sqe = receives.header(slot);
        int sglStatus = host.parse(sqe, receives.page(slot), capsuleLength - Sqe.LENGTH);
        nvme.prepare(queue, sqe, sglStatus, host.length);
        if (host.inCapsule != 0 && nvme.length() > 0 && !nvme.failed()) {
            nvme.attach(InCapsule.align(inCapsule, receives.page(slot), host.inCapsule, nvme.length()));
        }
    }
}
