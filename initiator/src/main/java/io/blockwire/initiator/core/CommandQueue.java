package io.blockwire.initiator.core;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.initiator.transport.ClockAndThreads;
import io.blockwire.initiator.transport.QueueConnection;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.auth.DhchapHost;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One NVMe submission and completion queue pair, admin or I/O, on top of its transport connection. It sends Connect,
 * allocates command slots, and enforces the command timeout (NVMe over Fabrics 1.1, "Connect Command and Response").
 * One thread uses it at a time.
 */
final class CommandQueue implements Resource {
    /** The bytes of scratch memory needed for the data of a Connect or of an authentication message. */
    static final int SETUP_BYTES = DhchapHost.MESSAGE_BYTES;

    private static final long TIMEOUT_CHECK_NS = TimeUnit.MILLISECONDS.toNanos(100);

    /** The value in {@link #sentNs} for a slot that is free, or whose command is exempt from the timeout. */
    private static final long IDLE = Long.MIN_VALUE;

    /**
     * The value in {@link #sentNs} for a command sent since the last timeout check. The next check starts its timer.
     */
    private static final long UNTIMED = Long.MIN_VALUE + 1;

    final QueueConnection connection;
    private final Resource afterClose;
    private final long timeoutNs;
    private final ClockAndThreads clock;
    private final QueueConnection.Receiver receiver = this::onResponse;

    /** For each command slot, the time from which its command's timeout counts. */
    private final long[] sentNs;

    private final int[] freeSlots;
    private int freeCount;

    /** The number of command slots that must stay empty, because MAXCMD or SQ flow control allows fewer commands. */
    private int unusableSlots;

    private boolean overdue;
    private long checkedNs;
    private QueueConnection.Receiver listener = (_, _) -> {};
    private @Nullable FabricException failure;

    /**
     * The outcome of a successful Connect.
     *
     * @param flowControlDisabled whether the target agreed to disable SQ flow control
     */
    record ConnectResult(int cntlid, boolean flowControlDisabled, boolean authenticationRequired) {}

    /** Takes ownership of the connection. {@code afterClose} is closed after the connection. */
    CommandQueue(QueueConnection connection, QueueConnection.Spec spec, Resource afterClose, ClockAndThreads clock) {
        this.afterClose = afterClose;
        this.clock = clock;
        checkedNs = clock.nowNs();
        this.connection = connection;
        timeoutNs = TimeUnit.MILLISECONDS.toNanos(spec.timeoutMs());
        sentNs = new long[spec.depth()];
        Arrays.fill(sentNs, IDLE);
        freeSlots = new int[spec.depth()];
        Arrays.setAll(freeSlots, i -> freeSlots.length - 1 - i);
        freeCount = spec.depth();
    }

    /** Sends Connect, using the memory at {@code scratch} for its data, and waits for the response. */
    ConnectResult connect(Connect connect, long scratch) {
        MemorySegment cqe = executeSetupCommand(connect.sqe(), connect.data(), true, scratch);
        int status = Cqe.status(cqe, 0);
        if (Status.code(status) == Status.code(Status.CONNECT_INVALID_HOST)) {
            throw new NvmeException(
                    "the target does not admit host " + connect.hostnqn()
                            + "; allow that host on the target, or check its address and TLS key",
                    status);
        } else if (Status.code(status) == Status.code(Status.AUTHENTICATION_REQUIRED)) {
            throw new NvmeException(
                    "the target does not admit host " + connect.hostnqn() + " in plain text; give it its TLS key",
                    status);
        } else if (Status.code(status) != Status.SUCCESS) {
            throw new NvmeException("connecting to " + connect.subnqn() + " failed", status);
        } else if ((Cqe.result(cqe, 0) & Connect.SECURE_CHANNEL) != 0) {
            throw new FabricException("the target requires TLS, which this initiator does not support");
        }
        return new ConnectResult(
                (int) Cqe.result(cqe, 0) & 0xFFFF,
                Cqe.sqhd(cqe, 0) == Cqe.NO_SQHD,
                (Cqe.result(cqe, 0) & Connect.AUTHENTICATE) != 0);
    }

    /** Returns a runner for the authentication commands that follow Connect, before the queue is in normal use. */
    Authenticator.CommandRunner runnerAt(long scratch) {
        return (what, sqe, data, toTarget) -> {
            int status = Cqe.status(executeSetupCommand(sqe, data, toTarget, scratch), 0);
            if (Status.code(status) != Status.SUCCESS) {
                throw new NvmeException(what + " failed", status);
            }
            return Memory.view(scratch, data.byteSize());
        };
    }

    /** Sends one command on the idle queue, waits for the response, and returns a copy of the CQE. */
    private MemorySegment executeSetupCommand(MemorySegment sqe, MemorySegment data, boolean toTarget, long scratch) {
        MemorySegment cqe = StructFields.zeroed(Cqe.LENGTH);
        listen((_, response) -> cqe.copyFrom(Memory.view(response, Cqe.LENGTH)));
        Memory.view(scratch, data.byteSize()).copyFrom(data);
        send(sqe, scratch, (int) data.byteSize(), toTarget);
        while (!isIdle()) {
            connection.arm();
            poll();
            if (!isIdle()) {
                connection.await(
                        FdWaiter.NO_FD, clock.allowedWaitMs((int) TimeUnit.NANOSECONDS.toMillis(TIMEOUT_CHECK_NS)));
            }
        }
        return cqe;
    }

    boolean isIdle() {
        return freeCount == freeSlots.length;
    }

    void listen(QueueConnection.Receiver newListener) {
        listener = newListener;
    }

    int slots() {
        return freeSlots.length;
    }

    /** Returns the maximum number of outstanding commands. */
    int depth() {
        return freeSlots.length - unusableSlots;
    }

    /** Limits the number of outstanding commands to {@code depth}. */
    void limitTo(int depth) {
        unusableSlots = freeSlots.length - depth;
    }

    int freeSlots() {
        return freeCount - unusableSlots;
    }

    /**
     * Allocates a command slot, and returns its index. The caller builds a command there, and sends the command. The
     * command's timeout counts from the next timeout check.
     */
    int takeSlot() {
        int slot = freeSlots[--freeCount];
        sentNs[slot] = UNTIMED;
        return slot;
    }

    void exemptFromTimeout(int slot) {
        sentNs[slot] = IDLE;
    }

    /** Sends a command immediately, and returns its slot. It allocates on the heap, and so is not for the data path. */
    int send(MemorySegment sqe, long data, int length, boolean toTarget) {
        throwIfFailed();
        int slot = takeSlot();
        Memory.view(connection.sqe(slot), Sqe.LENGTH).copyFrom(sqe);
        connection.send(slot, length == 0 ? null : new Segment().set(data, length, null), length, toTarget);
        connection.flush();
        return slot;
    }

    private void throwIfFailed() {
        if (failure != null) {
            throw failure;
        }
    }

    void poll() {
        boolean _ = poll(clock.nowNs());
    }

    /**
     * Delivers responses, transmits queued commands, and checks for timeouts. Returns false if more responses may be
     * waiting. On any failure it closes the connection before it throws.
     */
    boolean poll(long nowNs) {
        throwIfFailed();
        try {
            boolean drained = connection.poll(receiver);
            connection.flush();
            if (drained && nowNs - checkedNs > TIMEOUT_CHECK_NS) {
                checkedNs = nowNs;
                checkTimeouts(nowNs);
            }
            return drained;
        } catch (FabricException e) {
            fail(e);
            throw e;
        }
    }

    /**
     * Throws if two checks in a row find an overdue command. One check is not enough: if the caller has not polled for
     * a while, the response may have arrived and be held back only until the command's rkeys have been invalidated.
     */
    private void checkTimeouts(long nowNs) {
        boolean overdueAtLastCheck = overdue;
        overdue = false;
        for (int slot = 0; slot < sentNs.length; slot++) {
            sentNs[slot] = sentNs[slot] == UNTIMED ? nowNs : sentNs[slot];
            overdue |= sentNs[slot] != IDLE && nowNs - sentNs[slot] > timeoutNs;
        }
        if (overdue && overdueAtLastCheck) {
            throw new FabricException(
                    "the target did not answer a command in " + TimeUnit.NANOSECONDS.toMillis(timeoutNs) + " ms");
        }
    }

    private void onResponse(int slot, long cqe) {
        sentNs[slot] = IDLE;
        freeSlots[freeCount++] = slot;
        listener.onResponse(slot, cqe);
    }

    /** Records the first failure and closes the connection, after which the target cannot access any buffer. */
    private void fail(FabricException cause) {
        if (failure == null) {
            failure = cause;
            connection.close();
        }
    }

    @Override
    public void close() {
        fail(new FabricException("the queue is closed"));
        afterClose.close();
    }
}
