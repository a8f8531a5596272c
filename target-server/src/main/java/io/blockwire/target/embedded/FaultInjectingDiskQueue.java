package io.blockwire.target.embedded;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.fabric.loop.Fifo;
import java.util.function.Supplier;

/**
 * A wrapper around a poller's {@link DiskQueue} that fails or stalls operations as the current
 * {@link EmbeddedTarget.Fault} requires. The poller owns it.
 */
final class FaultInjectingDiskQueue implements DiskQueue {
    private final DiskQueue delegate;
    private final Supplier<EmbeddedTarget.Fault> fault;
    private final Fifo<DiskOp> pending = new Fifo<>();
    private final EventFd signal = new EventFd();
    private boolean closed;

    FaultInjectingDiskQueue(DiskQueue delegate, Supplier<EmbeddedTarget.Fault> fault) {
        this.delegate = delegate;
        this.fault = fault;
    }

    /** Wakes the poller after the fault has changed, so that stalled operations continue. Any thread may call it. */
    synchronized void wake() {
        if (!closed) {
            signal.signal();
        }
    }

    @Override
    public void submit(DiskOp op) {
        pending.add(op);
    }

    @Override
    public int flush() {
        EmbeddedTarget.Fault currentFault = fault.get();
        int count = 0;
        for (DiskOp op; currentFault != EmbeddedTarget.Fault.STALL && (op = pending.poll()) != null; count++) {
            boolean isRead = op.kind() == DiskOp.Kind.READ;
            boolean isWrite = !isRead && op.kind() != DiskOp.Kind.SYNC;
            if ((isRead && currentFault == EmbeddedTarget.Fault.READ_ERROR)
                    || (isWrite && currentFault == EmbeddedTarget.Fault.WRITE_ERROR)) {
                op.onResult(-Errno.EIO);
            } else if (isWrite && currentFault == EmbeddedTarget.Fault.DISK_FULL) {
                op.onResult(-Errno.ENOSPC);
            } else {
                delegate.submit(op);
            }
        }
        return count + delegate.flush();
    }

    @Override
    public int poll() {
        return delegate.poll();
    }

    @Override
    public String engine() {
        return delegate.engine();
    }

    @Override
    public int depthPerFile() {
        return delegate.depthPerFile();
    }

    @Override
    public void registerWith(Epoll epoll) {
        epoll.add(signal.fd(), signal::clear);
        delegate.registerWith(epoll);
    }

    @Override
    public synchronized void close() {
        closed = true;
        signal.close();
        delegate.close();
    }
}
