package io.blockwire.fabric.disk;

import static java.util.Objects.requireNonNull;

import io.blockwire.bindings.libc.io_uring_sqe;
import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * A {@link DiskQueue} on io_uring. The operations that it does not submit to io_uring (discard, seek, and those on
 * memory) go to a thread pool. One thread owns each queue.
 */
@Contended
final class IoUringDiskQueue implements DiskQueue {
    static final int SQ_ENTRIES = 256;

    /** The most operations in flight. The completion ring has this size, so it never overflows. */
    static final int MAX_IN_FLIGHT = 16384;

    private static final int DEPTH_PER_FILE = 128;

    /**
     * The duration above which a {@code Thread.yield} counts as slow: the CPU is then assumed to have gone to some
     * thread other than an io_uring kernel worker.
     */
    private static final long SLOW_YIELD_NS = TimeUnit.MILLISECONDS.toNanos(2);

    /** How long to make no further {@code Thread.yield} calls after one that exceeded {@link #SLOW_YIELD_NS}. */
    private static final long YIELD_BACKOFF_NS = TimeUnit.MILLISECONDS.toNanos(30);

    private static final long OPCODE = io_uring_sqe.opcode$offset();
    private static final long FLAGS = io_uring_sqe.flags$offset();
    private static final long FD = io_uring_sqe.fd$offset();
    private static final long OFFSET = io_uring_sqe.off$offset();
    private static final long ADDRESS = io_uring_sqe.addr$offset();
    private static final long LENGTH = io_uring_sqe.len$offset();
    private static final long SYNC_FLAGS = io_uring_sqe.fsync_flags$offset();
    private static final long USER_DATA = io_uring_sqe.user_data$offset();

    private final IoUring ring;
    private final DiskQueue threads;

    /**
     * One iovec array for each SQE. The kernel copies the array when it consumes the SQE, so the array is free for
     * reuse as soon as the SQE is.
     */
    private final MemorySegment iovecArrays = Arena.ofAuto().allocate(SQ_ENTRIES * DiskOp.IOVEC_ARRAY_SIZE, Long.BYTES);

    private final Fifo<DiskOp> waiting = new Fifo<>();

    /** The operations in flight, indexed by the slot number in their SQE's {@code user_data}. */
    private final @Nullable DiskOp[] bySlot = new DiskOp[MAX_IN_FLIGHT];

    private final int[] freeSlots = IntStream.range(0, MAX_IN_FLIGHT).toArray();
    private int free = MAX_IN_FLIGHT;

    /** Whether an operation was submitted with IOSQE_ASYNC since the last {@link #yieldToKernelWorkers}. */
    private boolean submittedAsync;

    /** Whether yielding is suspended, so that the owner must sleep to give the kernel workers its CPU. */
    private boolean sleepsForWorkers;

    private long nextYieldNs = System.nanoTime();

    IoUringDiskQueue(IoUring ring, DiskQueue threads) {
        this.ring = ring;
        this.threads = threads;
    }

    @Override
    public String engine() {
        return "io_uring";
    }

    @Override
    public int depthPerFile() {
        return DEPTH_PER_FILE;
    }

    @Override
    public void submit(DiskOp op) {
        switch (op.kind()) {
            case DISCARD, DROP_PAGES, ZERO_MEMORY, SEEK_DATA, SEEK_HOLE -> threads.submit(op);
            case READ, WRITE, SYNC, PUNCH_HOLE, ZERO_RANGE -> waiting.add(op);
        }
    }

    @Override
    public int flush() {
        int count = ring.unsubmitted();
        for (; count < SQ_ENTRIES && free > 0 && !waiting.isEmpty(); count++) {
            prepare(requireNonNull(waiting.poll()));
        }
        if (count > 0) {
            ring.submit();
        } else if (submittedAsync) {
            submittedAsync = false;
            yieldToKernelWorkers();
        }
        return count + threads.flush();
    }

    /**
     * Yields the CPU, because an io_uring worker may have been woken on this CPU and would otherwise wait until this
     * thread stops spinning. If an unrelated thread takes the CPU instead, the yield costs more than it saves, so
     * for {@link #YIELD_BACKOFF_NS} this thread then sleeps instead.
     */
    @SuppressWarnings("ThreadPriorityCheck")
    private void yieldToKernelWorkers() {
        long nowNs = System.nanoTime();
        sleepsForWorkers = nowNs - nextYieldNs < 0;
        if (!sleepsForWorkers) {
            Thread.yield();
            long tookNs = System.nanoTime() - nowNs;
            nextYieldNs = nowNs + (tookNs > SLOW_YIELD_NS ? YIELD_BACKOFF_NS : 0);
        }
    }

    @Override
    public boolean awaitsThreads() {
        return sleepsForWorkers && free < MAX_IN_FLIGHT;
    }

    private void prepare(DiskOp op) {
        submittedAsync |= op.forceAsync;
        sleepsForWorkers &= op.forceAsync;
        long iovecs = iovecArrays.address() + ring.nextIndex() * DiskOp.IOVEC_ARRAY_SIZE;
        long sqe = ring.nextSqe();
        int slot = freeSlots[--free];
        bySlot[slot] = op;
        Memory.putLong(sqe + USER_DATA, slot);
        Memory.putInt(sqe + FD, op.fd());
        int opcode;
        if (op.kind() == DiskOp.Kind.SYNC) {
            opcode = libc_h.IORING_OP_FSYNC();
            Memory.putInt(sqe + SYNC_FLAGS, libc_h.IORING_FSYNC_DATASYNC());
        } else if (op.kind() == DiskOp.Kind.READ || op.kind() == DiskOp.Kind.WRITE) {
            opcode = op.kind() == DiskOp.Kind.READ ? libc_h.IORING_OP_READV() : libc_h.IORING_OP_WRITEV();
            Memory.putLong(sqe + OFFSET, op.offset());
            Memory.putLong(sqe + ADDRESS, iovecs);
            Memory.putInt(sqe + LENGTH, op.writeIovecs(iovecs));
        } else {
            // IORING_OP_FALLOCATE takes the length in the SQE's addr field, and the mode in the len field.
            opcode = libc_h.IORING_OP_FALLOCATE();
            Memory.putLong(sqe + OFFSET, op.offset());
            Memory.putLong(sqe + ADDRESS, op.length());
            Memory.putInt(sqe + LENGTH, op.fallocateMode());
        }
        LittleEndian.put8(Memory.ALL, sqe + OPCODE, opcode);
        LittleEndian.put8(Memory.ALL, sqe + FLAGS, op.forceAsync ? libc_h.IOSQE_ASYNC() : 0);
    }

    @Override
    public int poll() {
        int count = ring.completed();
        for (int i = 0; i < count; i++) {
            int slot = (int) ring.userData();
            DiskOp op = requireNonNull(bySlot[slot]);
            bySlot[slot] = null;
            freeSlots[free++] = slot;
            op.onResult(ring.reap());
        }
        return count + threads.poll();
    }

    @Override
    public void registerWith(Epoll epoll) {
        epoll.add(ring.fd(), () -> {});
        threads.registerWith(epoll);
    }

    @Override
    public void close() {
        ring.close();
        threads.close();
    }
}
