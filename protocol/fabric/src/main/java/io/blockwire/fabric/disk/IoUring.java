package io.blockwire.fabric.disk;

import io.blockwire.bindings.libc.io_cqring_offsets;
import io.blockwire.bindings.libc.io_sqring_offsets;
import io.blockwire.bindings.libc.io_uring_cqe;
import io.blockwire.bindings.libc.io_uring_params;
import io.blockwire.bindings.libc.io_uring_sqe;
import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Downcalls;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FileDescriptors;
import io.blockwire.fabric.linux.LibcCalls;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import jdk.internal.vm.annotation.Contended;

/** An io_uring(7) instance: its submission ring and completion ring, accessed without liburing. One thread owns it. */
@Contended
final class IoUring implements Resource {
    private static final MemorySegment SYSCALL = libc_h.syscall.address();
    private static final VarHandle INT = ValueLayout.JAVA_INT.varHandle();
    private static final long ENTER = libc_h.SYS_io_uring_enter();
    private static final long SQE_SIZE = io_uring_sqe.sizeof();
    private static final long CQE_SIZE = io_uring_cqe.sizeof();
    private static final long CQE_USER_DATA = io_uring_cqe.user_data$offset();
    private static final long CQE_RESULT = io_uring_cqe.res$offset();

    /**
     * The limit on io_uring's kernel worker threads. The default is four per CPU, and a few syncs of a stalled disk
     * would occupy them all.
     */
    private static final int KERNEL_WORKERS = 4096;

    private final MemorySegment callState = Downcalls.callState(Arena.ofAuto());
    private final Closer resources;
    private final int fd;
    private final int sqEntries;
    private final int cqEntries;
    private final long sqes;
    private final long sqHead;
    private final long sqTail;
    private final long cqes;
    private final long cqHead;
    private final long cqTail;

    /** The number of SQEs ever prepared, which is the submission ring's tail. */
    private int prepared;

    /** The number of CQEs ever consumed, which is the completion ring's head. */
    private int reaped;

    /**
     * Creates the rings, whose sizes must be powers of two. Throws if io_uring is forbidden, or if Linux is older than
     * 5.15.
     */
    IoUring(int sqEntries, int cqEntries) {
        this.sqEntries = sqEntries;
        this.cqEntries = cqEntries;
        try (Arena arena = Arena.ofConfined();
                Closer setUp = new Closer()) {
            MemorySegment params = io_uring_params.allocate(arena);
            io_uring_params.flags(params, libc_h.IORING_SETUP_CQSIZE());
            io_uring_params.cq_entries(params, cqEntries);
            int ringFd =
                    checked("io_uring_setup", call(libc_h.SYS_io_uring_setup(), sqEntries, params.address(), 0, 0));
            fd = ringFd;
            setUp.defer(() -> FileDescriptors.close(ringFd));
            long limits =
                    arena.allocateFrom(ValueLayout.JAVA_INT, KERNEL_WORKERS, 0).address();
            checked(
                    "io_uring_register",
                    call(libc_h.SYS_io_uring_register(), fd, libc_h.IORING_REGISTER_IOWQ_MAX_WORKERS(), limits, 2));
            checked("io_uring_enter", call(ENTER, fd, 0, 0, 0));

            MemorySegment sq = io_uring_params.sq_off(params);
            MemorySegment cq = io_uring_params.cq_off(params);
            long size = Math.max(
                    io_sqring_offsets.array(sq) + (long) sqEntries * Integer.BYTES,
                    io_cqring_offsets.cqes(cq) + cqEntries * CQE_SIZE);
            long rings = setUp.add(MemoryMapping.shared(fd, libc_h.IORING_OFF_SQ_RING(), size))
                    .address();
            sqes = setUp.add(MemoryMapping.shared(fd, libc_h.IORING_OFF_SQES(), sqEntries * SQE_SIZE))
                    .address();
            sqHead = rings + io_sqring_offsets.head(sq);
            sqTail = rings + io_sqring_offsets.tail(sq);
            cqes = rings + io_cqring_offsets.cqes(cq);
            cqHead = rings + io_cqring_offsets.head(cq);
            cqTail = rings + io_cqring_offsets.tail(cq);
            for (int i = 0; i < sqEntries; i++) {
                Memory.putInt(rings + io_sqring_offsets.array(sq) + (long) i * Integer.BYTES, i);
            }
            resources = setUp.transfer();
        }
    }

    private long call(long number, long first, long second, long third, long fourth) {
        return LibcCalls.withErrno(SYSCALL, callState, number, first, second, third, fourth);
    }

    private int checked(String name, long result) {
        if (result < 0) {
            throw Errno.failure(name, Downcalls.errno(callState));
        }
        return (int) result;
    }

    /** Returns the io_uring file descriptor, which is readable while there are completions. */
    int fd() {
        return fd;
    }

    /** Returns the number of prepared SQEs that the kernel has not yet consumed. */
    int unsubmitted() {
        return prepared - (int) INT.getAcquire(Memory.ALL, sqHead);
    }

    /** Returns the ring index of the SQE that {@link #nextSqe} will return. */
    int nextIndex() {
        return prepared & (sqEntries - 1);
    }

    /** Returns the address of the next SQE, zeroed. The submission ring must not be full. */
    long nextSqe() {
        long sqe = sqes + nextIndex() * SQE_SIZE;
        for (int at = 0; at < SQE_SIZE; at += Long.BYTES) {
            Memory.putLong(sqe + at, 0);
        }
        prepared++;
        return sqe;
    }

    /**
     * Submits the prepared SQEs. The kernel may leave some unconsumed, as when memory is short; the next call submits
     * those again.
     */
    void submit() {
        INT.setRelease(Memory.ALL, sqTail, prepared);
        long _ = call(ENTER, fd, unsubmitted(), 0, 0);
    }

    /** Returns the number of CQEs that are ready to be consumed. */
    int completed() {
        return (int) INT.getAcquire(Memory.ALL, cqTail) - reaped;
    }

    /** Returns the {@code user_data} of the oldest CQE. */
    long userData() {
        return Memory.getLong(oldestCqe() + CQE_USER_DATA);
    }

    /** Consumes the oldest CQE, and returns its result. */
    int reap() {
        int result = Memory.getInt(oldestCqe() + CQE_RESULT);
        INT.setRelease(Memory.ALL, cqHead, ++reaped);
        return result;
    }

    private long oldestCqe() {
        return cqes + (reaped & (cqEntries - 1)) * CQE_SIZE;
    }

    @Override
    public void close() {
        resources.close();
    }
}
