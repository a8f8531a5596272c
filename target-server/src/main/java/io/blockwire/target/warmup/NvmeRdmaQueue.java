package io.blockwire.target.warmup;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;

/** A warm-up host's NVMe/RDMA queue, which owns its link. The warm-up's thread owns the queue. */
record NvmeRdmaQueue(QpLink link, boolean invalidates) implements NvmeWarmUpHost.Queue {
    @Override
    public void submit(long sqe, boolean toTarget, long data, int bytes) {
        long capsule = link.message();
        Memory.copy(sqe, capsule, Sqe.LENGTH);
        if (toTarget && bytes <= Limits.IN_CAPSULE_DATA) {
            Sgl.put(Memory.ALL, capsule + Sqe.SGL, Sgl.IN_CAPSULE, 0, bytes);
            Memory.copy(data, capsule + Sqe.LENGTH, data == 0 ? 0 : bytes);
            link.send(Sqe.LENGTH + bytes);
        } else {
            boolean oneTime = invalidates && bytes > 0;
            Sgl.putKeyed(
                    Memory.ALL,
                    capsule + Sqe.SGL,
                    oneTime ? Sgl.KEYED_INVALIDATE : Sgl.KEYED,
                    link.dataAddress(),
                    bytes,
                    oneTime ? link.oneTimeDataKey() : link.dataKey());
            link.send(Sqe.LENGTH);
        }
    }

    @Override
    public long awaitCompletion() {
        return link.receive();
    }

    @Override
    public void close() {
        link.close();
    }
}
