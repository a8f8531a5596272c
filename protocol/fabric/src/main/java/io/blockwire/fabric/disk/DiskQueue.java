package io.blockwire.fabric.disk;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Epoll;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * An asynchronous queue for the I/O of one thread, normally a poller thread, to all files and block devices. No method
 * blocks, and {@link #submit} never delivers a result itself.
 */
public interface DiskQueue extends Resource {
    /** Returns the name of the I/O engine, for display: "io_uring" or "threads". */
    String engine();

    /**
     * Returns the most operations that one file should have in flight, so that a stalled file cannot fill the queue.
     */
    int depthPerFile();

    /** Queues an operation, which {@link #flush} starts. */
    void submit(DiskOp op);

    /** Starts the queued operations, with one system call under io_uring, and returns their number. */
    int flush();

    /** Calls {@link DiskOp#onResult} for each completed operation, and returns their number. */
    int poll();

    /**
     * Registers the queue with {@code epoll}, so that a completion wakes the thread that waits in that epoll instance.
     */
    void registerWith(Epoll epoll);

    /** Returns whether the owner should sleep and not spin, because a worker thread may be waiting for its CPU. */
    default boolean awaitsThreads() {
        return false;
    }

    /** Closes the queue. No operation may be in flight. */
    @Override
    void close();

    /**
     * Opens a queue on io_uring, or on a thread pool if this process cannot use io_uring.
     *
     * @param threads runs the blocking calls, and must start every task at once instead of queueing it
     * @param onFallback receives the reason if io_uring cannot be used
     */
    static DiskQueue open(Executor threads, Consumer<String> onFallback) {
        try {
            return new IoUringDiskQueue(
                    new IoUring(IoUringDiskQueue.SQ_ENTRIES, IoUringDiskQueue.MAX_IN_FLIGHT), onThreads(threads));
        } catch (FabricException e) {
            onFallback.accept(String.valueOf(e.getMessage()));
            return onThreads(threads);
        }
    }

    static DiskQueue onThreads(Executor threads) {
        return new ThreadPoolDiskQueue(threads);
    }
}
