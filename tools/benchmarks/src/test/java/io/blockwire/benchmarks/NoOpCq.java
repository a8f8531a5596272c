package io.blockwire.benchmarks;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.RecvWr;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SendWr;
import io.blockwire.fabric.rdma.Sge;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import java.util.ArrayList;
import java.util.List;
import jdk.internal.vm.annotation.Contended;

/**
 * A CQ and its SRQ that do no work, with the simulated host of their QPs. The host's capsules are written directly into
 * posted receive buffers, and send WRs complete without moving data. The thread that polls the CQ owns it, except that
 * any thread may call {@link #setLoad} and {@link #answered}.
 */
@Contended
final class NoOpCq implements CompletionQueue, SharedReceiveQueue {
    /** The host sends its commands in runs of this many on one queue, or of the queue's depth if that is less. */
    static final int BATCH = 32;

    private static final int RING = 1 << 12;

    /** The most commands that the host sends in one poll. They and the send completions fit the target's array. */
    private static final int MAX_PER_POLL = 3 * BATCH;

    /** Random 4 KiB I/O on the first {@code queues} I/O queues, with {@code depth} commands in flight on each. */
    record Load(int queues, int depth, int writePercent) {
        static final Load NONE = new Load(0, 0, 0);
    }

    final List<Qp> ioQueues = new ArrayList<>();

    private final EventFd events = new EventFd();
    private final long[] receiveIds = new long[RING];
    private final long[] commands = new long[RING];
    private final long[] pages = new long[RING];
    private final long[] completedIds = new long[RING];
    private final int[] completedLengths = new int[RING];
    private final int[] completedQps = new int[RING];
    private final int blocks;
    private volatile Load load = Load.NONE;
    private int posted;
    private int taken;
    private int completions;
    private long lastResponse;
    private volatile long answered;

    /** The state of a linear congruential generator. A generator object could share a cache line with another CQ's. */
    private long random;

    /** {@code blocks} is the number of 4 KiB blocks in the volume. */
    NoOpCq(int blocks, long seed) {
        this.blocks = blocks;
        random = seed;
    }

    /** Makes the host keep up a load by itself, whenever the CQ is polled. */
    void setLoad(Load next) {
        load = next;
        events.signal();
    }

    /** Returns the number of commands that the target has answered. */
    long answered() {
        return answered;
    }

    private int nextRandom(int bound) {
        random = random * 6364136223846793005L + 1442695040888963407L; // Knuth's MMIX constants
        return (int) ((random >>> Integer.SIZE) * bound >>> Integer.SIZE);
    }

    long lastResponse() {
        return lastResponse;
    }

    /** Returns the address of the data page of the receive buffer that the next capsule will take. */
    long nextPage() {
        return pages[taken & (RING - 1)];
    }

    /** A QP of this CQ. */
    @Contended
    final class Qp implements QueuePair {
        private final int number;
        private int outstanding;

        Qp(int number) {
            this.number = number;
        }

        /** Delivers a capsule, and returns the address at which to write its command. */
        long capsule(int inCapsuleBytes) {
            int slot = taken++ & (RING - 1);
            outstanding++;
            complete(receiveIds[slot], Sqe.LENGTH + inCapsuleBytes);
            return commands[slot];
        }

        /** Delivers a random, aligned Read of a power of two of blocks, with the SGL type that Linux uses. */
        void read(int pages) {
            long sgl = transfer(Opcode.READ, nextRandom(blocks) & -pages, pages, 0) + Sqe.SGL;
            Sgl.putKeyed(Memory.ALL, sgl, Sgl.KEYED_INVALIDATE, Memory.PAGE, pages * Memory.PAGE, outstanding);
        }

        void write(long block) {
            Sgl.put(
                    Memory.ALL,
                    transfer(Opcode.WRITE, block, 1, Memory.PAGE) + Sqe.SGL,
                    Sgl.IN_CAPSULE,
                    0,
                    Memory.PAGE);
        }

        private long transfer(int opcode, long block, int pages, int inCapsuleBytes) {
            long sqe = capsule(inCapsuleBytes);
            Sqe.start(Memory.ALL, sqe, opcode, 0, 1);
            Sqe.putRange(Memory.ALL, sqe, block * 8, pages * 8);
            return sqe;
        }

        private void complete(long id, int length) {
            completedIds[completions] = id;
            completedQps[completions] = number;
            completedLengths[completions++] = length;
        }

        @Override
        public int postSend(long first) {
            int responses = 0;
            for (long wr = first; wr != 0; wr = SendWr.next(wr)) {
                responses += SendWr.opcode(wr) == SendWr.WRITE ? 0 : 1;
                if ((SendWr.flags(wr) & SendWr.SIGNALED) != 0) {
                    complete(SendWr.id(wr), 0);
                    lastResponse = Sge.address(SendWr.sges(wr));
                }
            }
            outstanding -= responses;
            answered += responses;
            return 0;
        }

        @Override
        public long refusedSend() {
            return 0;
        }

        @Override
        public int postReceive(long first) {
            return Errno.EINVAL;
        }

        @Override
        public int number() {
            return number;
        }

        @Override
        public SendQueueShape granted() {
            return new SendQueueShape(8192, 32, 0);
        }

        @Override
        public void close() {}
    }

    /** Sends a run of commands on each queue that has room for one. */
    private void keepUp(Load current) {
        int run = Math.min(BATCH, current.depth);
        for (int i = 0, sent = 0; i < current.queues && sent < MAX_PER_POLL; i++) {
            Qp qp = ioQueues.get(i);
            if (qp.outstanding + run <= current.depth) {
                for (int end = sent + run; sent < end; sent++) {
                    if (nextRandom(100) < current.writePercent) {
                        qp.write(nextRandom(blocks));
                    } else {
                        qp.read(1);
                    }
                }
            }
        }
    }

    @Override
    public int poll(long to, int max) {
        keepUp(load);
        int count = completions;
        if (count > max) {
            throw new IllegalStateException(count + " completions do not fit one poll");
        }
        for (int i = 0; i < count; i++) {
            WorkCompletion.put(
                    to + i * WorkCompletion.SIZE,
                    completedIds[i],
                    WorkCompletion.SUCCESS,
                    completedQps[i],
                    completedLengths[i]);
        }
        completions = 0;
        return count;
    }

    @Override
    public int postReceive(long first) {
        for (long wr = first; wr != 0; wr = RecvWr.next(wr)) {
            int slot = posted++ & (RING - 1);
            receiveIds[slot] = RecvWr.id(wr);
            commands[slot] = Sge.address(RecvWr.sges(wr));
            pages[slot] = Sge.address(RecvWr.sges(wr) + Sge.SIZE);
        }
        return 0;
    }

    @Override
    public int fd() {
        return events.fd();
    }

    @Override
    public void arm() {}

    @Override
    public void acknowledge() {
        events.clear();
    }

    @Override
    public void close() {}
}
