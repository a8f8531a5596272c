package io.blockwire.benchmarks;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.config.Limits;

/**
 * A disk queue that completes its oldest 32 operations successfully at each poll, without moving data. That is fair to
 * the benchmark, since a real disk's data moves by DMA and costs no CPU either. Only one poller (I/O) thread uses the
 * queue.
 */
final class NoOpDiskQueue implements DiskQueue {
    private final Fifo<DiskOp> submitted = new Fifo<>();

    @Override
    public String engine() {
        return "idle";
    }

    @Override
    public int depthPerFile() {
        return Limits.DEFAULT_QUEUE_DEPTH;
    }

    @Override
    public void submit(DiskOp op) {
        submitted.add(op);
    }

    @Override
    public int flush() {
        return 0;
    }

    @Override
    public int poll() {
        int count = 0;
        for (; count < NoOpCq.BATCH && !submitted.isEmpty(); count++) {
            DiskOp op = submitted.poll();
            op.onResult(op.length());
        }
        return count;
    }

    @Override
    public void registerWith(Epoll epoll) {}

    @Override
    public void close() {}
}
