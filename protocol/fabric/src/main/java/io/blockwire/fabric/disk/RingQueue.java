package io.blockwire.fabric.disk;

import static java.util.Objects.requireNonNull;

import io.blockwire.bindings.libc.io_uring_sqe;
import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.wire.Le;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Disk work through io_uring. The little that it cannot do goes to threads. */
final class RingQueue implements DiskQueue {
    static final int SUBMISSIONS = 256;

    /** The size of the completion ring, which therefore never overflows. */
    static final int IN_FLIGHT = 16384;

    private static final int DEPTH_PER_FILE = 128;
    private static final long SLOW_YIELD_NS = TimeUnit.MILLISECONDS.toNanos(2);
    private static final long PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(30);
    private static final long OPCODE = io_uring_sqe.opcode$offset();
    private static final long FLAGS = io_uring_sqe.flags$offset();
    private static final long FD = io_uring_sqe.fd$offset();
    private static final long OFFSET = io_uring_sqe.off$offset();
    private static final long ADDRESS = io_uring_sqe.addr$offset();
    private static final long LENGTH = io_uring_sqe.len$offset();
    private static final long SYNC_FLAGS = io_uring_sqe.fsync_flags$offset();
    private static final long USER_DATA = io_uring_sqe.user_data$offset();

    private final Ring ring;
    private final DiskQueue threads;

    /** One list for each entry of the ring: the kernel has copied it once it has taken the entry. */
    private final MemorySegment runs = Arena.ofAuto().allocate(SUBMISSIONS * DiskOp.RUNS_SIZE, Long.BYTES);

    private final Fifo<DiskOp> waiting = new Fifo<>();
    private final @Nullable DiskOp[] bySlot = new DiskOp[IN_FLIGHT];
    private final int[] freeSlots = IntStream.range(0, IN_FLIGHT).toArray();
    private int free = IN_FLIGHT;
    private boolean handedOver;
    private long nextYieldNs = System.nanoTime();

    RingQueue(Ring ring, DiskQueue threads) {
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
            case DISCARD, DROP_PAGES, SEEK_DATA, SEEK_HOLE -> threads.submit(op);
            case READ, WRITE, SYNC, PUNCH_HOLE, ZERO_RANGE -> waiting.add(op);
        }
    }

    @Override
    public int flush() {
        int count = ring.unsubmitted();
        for (; count < SUBMISSIONS && free > 0 && !waiting.isEmpty(); count++) {
            prepare(requireNonNull(waiting.poll()));
        }
        if (count > 0) {
            ring.submit();
        } else if (handedOver) {
            handedOver = false;
            letWorkersRun();
        }
        return count + threads.flush();
    }

    /**
     * The kernel's worker may have woken on this CPU, where it would wait for our spinning to end. If something else
     * takes the CPU instead, that is dearer than the wait, and we stop offering it for a while.
     */
    @SuppressWarnings("ThreadPriorityCheck")
    private void letWorkersRun() {
        long nowNs = System.nanoTime();
        if (nowNs - nextYieldNs >= 0) {
            Thread.yield();
            long tookNs = System.nanoTime() - nowNs;
            nextYieldNs = nowNs + (tookNs > SLOW_YIELD_NS ? PAUSE_NS : 0);
        }
    }

    private void prepare(DiskOp op) {
        handedOver |= op.detached;
        long list = runs.address() + ring.nextIndex() * DiskOp.RUNS_SIZE;
        long sqe = ring.next();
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
            Memory.putLong(sqe + ADDRESS, list);
            Memory.putInt(sqe + LENGTH, op.gather(list));
        } else {
            // This operation has its length in the address field, and its mode in the length field.
            opcode = libc_h.IORING_OP_FALLOCATE();
            Memory.putLong(sqe + OFFSET, op.offset());
            Memory.putLong(sqe + ADDRESS, op.length());
            Memory.putInt(sqe + LENGTH, op.fallocateMode());
        }
        Le.put8(Memory.ALL, sqe + OPCODE, opcode);
        Le.put8(Memory.ALL, sqe + FLAGS, op.detached ? libc_h.IOSQE_ASYNC() : 0);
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
    public void wakeThrough(Epoll epoll) {
        epoll.add(ring.fd(), () -> {});
        threads.wakeThrough(epoll);
    }

    @Override
    public void close() {
        ring.close();
        threads.close();
    }
}
