package io.blockwire.target.embedded;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.fabric.loop.Fifo;
import java.util.function.Supplier;

/** Stands before a poller's disk queue, and does to reads and writes what an {@link EmbeddedTarget.Fault} says. */
final class MisbehavingDisks implements DiskQueue {
    private final DiskQueue real;
    private final Supplier<EmbeddedTarget.Fault> fault;
    private final Fifo<DiskOp> arrived = new Fifo<>();
    private final EventFd signal = new EventFd();
    private boolean closed;

    MisbehavingDisks(DiskQueue real, Supplier<EmbeddedTarget.Fault> fault) {
        this.real = real;
        this.fault = fault;
    }

    /** The fault has changed. Any thread may call it. */
    synchronized void wake() {
        if (!closed) {
            signal.signal();
        }
    }

    @Override
    public void submit(DiskOp op) {
        arrived.add(op);
    }

    @Override
    public int flush() {
        EmbeddedTarget.Fault now = fault.get();
        int count = 0;
        for (DiskOp op; now != EmbeddedTarget.Fault.STALL && (op = arrived.poll()) != null; count++) {
            boolean writes = op.kind() != DiskOp.Kind.READ && op.kind() != DiskOp.Kind.SYNC;
            if (op.kind() == DiskOp.Kind.READ
                    ? now == EmbeddedTarget.Fault.READ_ERROR
                    : writes && now == EmbeddedTarget.Fault.WRITE_ERROR) {
                op.onResult(-Errno.EIO);
            } else if (writes && now == EmbeddedTarget.Fault.DISK_FULL) {
                op.onResult(-Errno.ENOSPC);
            } else {
                real.submit(op);
            }
        }
        return count + real.flush();
    }

    @Override
    public int poll() {
        return real.poll();
    }

    @Override
    public String engine() {
        return real.engine();
    }

    @Override
    public int depthPerFile() {
        return real.depthPerFile();
    }

    @Override
    public void registerWith(Epoll epoll) {
        epoll.add(signal.fd(), signal::clear);
        real.registerWith(epoll);
    }

    @Override
    public synchronized void close() {
        closed = true;
        signal.close();
        real.close();
    }
}
