package io.blockwire.target.testing;

import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.Epoll;

/**
 * The base class of tests' disk queues that intercept the operations of a real one. It passes the rest of the interface
 * to the real queue. The poller's thread owns it.
 */
public abstract class WrappingDiskQueue implements DiskQueue {
    protected final DiskQueue real;

    protected WrappingDiskQueue(DiskQueue real) {
        this.real = real;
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
        real.registerWith(epoll);
    }

    @Override
    public void close() {
        real.close();
    }
}
