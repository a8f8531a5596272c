package io.blockwire.fabric.disk;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.fabric.loop.Fifo;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import jdk.internal.vm.annotation.Contended;

/**
 * A {@link DiskQueue} that runs each operation as a blocking system call on a pool thread. Unlike the io_uring queue,
 * it allocates and takes locks. One thread submits and polls; the pool threads only run the calls and queue the
 * results.
 */
@Contended
final class ThreadPoolDiskQueue implements DiskQueue {
    private static final int MAX_THREADS = 1024;

    /** It takes 32 stalled files to occupy all threads. */
    private static final int DEPTH_PER_FILE = 32;

    private final Executor threads;
    private final EventFd signal = new EventFd();
    private final Fifo<DiskOp> waiting = new Fifo<>();
    private final Queue<DiskOp> finished = new ConcurrentLinkedQueue<>();
    private int running;
    private boolean closed;

    ThreadPoolDiskQueue(Executor threads) {
        this.threads = threads;
    }

    @Override
    public String engine() {
        return "threads";
    }

    @Override
    public int depthPerFile() {
        return DEPTH_PER_FILE;
    }

    @Override
    public void submit(DiskOp op) {
        waiting.add(op);
    }

    @Override
    public int flush() {
        int count = 0;
        for (; running < MAX_THREADS && !waiting.isEmpty(); running++, count++) {
            DiskOp op = requireNonNull(waiting.poll());
            try {
                threads.execute(() -> finish(op, DiskSyscalls.perform(op)));
            } catch (OutOfMemoryError e) { // thrown when a container's limit on threads is reached
                finish(op, -Errno.ENOMEM);
            }
        }
        return count;
    }

    private synchronized void finish(DiskOp op, long result) {
        op.result = result;
        finished.add(op);
        if (!closed) {
            signal.signal();
        }
    }

    @Override
    public int poll() {
        int count = 0;
        for (DiskOp op; running > 0 && (op = finished.poll()) != null; count++) {
            running--;
            op.onResult(op.result);
        }
        return count;
    }

    @Override
    public void registerWith(Epoll epoll) {
        epoll.add(signal.fd(), signal::clear);
    }

    @Override
    public synchronized void close() {
        closed = true;
        signal.close();
    }
}
