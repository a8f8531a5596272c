package io.blockwire.initiator.core;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Readiness;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.initiator.link.Link;
import io.blockwire.initiator.link.Timing;
import io.blockwire.wire.Fields;
import io.blockwire.wire.auth.DhchapHost;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A link with its free slots and its timeout. One thread uses it at a time. */
final class CommandQueue implements Resource {
    /** Room for the data of a Connect, or of authentication. */
    static final int SETUP_BYTES = DhchapHost.MESSAGE_BYTES;

    private static final long TIMEOUT_CHECK_NS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long IDLE = Long.MIN_VALUE;
    private static final long UNTIMED = Long.MIN_VALUE + 1;

    final Link link;
    private final Resource afterClose;
    private final long timeoutNs;
    private final Timing timing;
    private final Link.Receiver receiver = this::onResponse;
    private final long[] sentNs;
    private final int[] freeSlots;
    private int free;
    private int withheld;
    private boolean overdue;
    private long checkedNs;
    private Link.Receiver listener = (_, _) -> {};
    private @Nullable FabricException failure;

    /** What a Connect settled: the controller's id, and whether the queue does without flow control. */
    record Connected(int cntlid, boolean unflowed, boolean wantsAuthentication) {}

    /** {@code afterClose} is closed after the link. */
    CommandQueue(Link link, Link.Spec spec, Resource afterClose, Timing timing) {
        this.afterClose = afterClose;
        this.timing = timing;
        checkedNs = timing.nowNs();
        this.link = link;
        timeoutNs = TimeUnit.MILLISECONDS.toNanos(spec.timeoutMs());
        sentNs = new long[spec.depth()];
        Arrays.fill(sentNs, IDLE);
        freeSlots = new int[spec.depth()];
        Arrays.setAll(freeSlots, i -> freeSlots.length - 1 - i);
        free = spec.depth();
    }

    /** Sends the queue's first command, with its data at {@code scratch}, and waits for its answer. */
    Connected connect(Connect connect, long scratch) {
        MemorySegment cqe = call(connect.sqe(), connect.data(), true, scratch);
        int status = Cqe.status(cqe, 0);
        if (Status.code(status) == Status.code(Status.CONNECT_INVALID_HOST)) {
            throw new NvmeException("the target does not admit host " + connect.hostnqn() + "; allow it there", status);
        } else if (Status.code(status) != Status.SUCCESS) {
            throw new NvmeException("connecting to " + connect.subnqn() + " failed", status);
        } else if ((Cqe.result(cqe, 0) & Connect.SECURE_CHANNEL) != 0) {
            throw new FabricException("the target demands TLS, which this initiator cannot do");
        }
        return new Connected(
                (int) Cqe.result(cqe, 0) & 0xFFFF,
                Cqe.sqhd(cqe, 0) == Cqe.NO_SQHD,
                (Cqe.result(cqe, 0) & Connect.AUTHENTICATE) != 0);
    }

    /** For the commands that follow a Connect, before the queue is put to use. */
    Authenticator.Runner runnerAt(long scratch) {
        return (what, sqe, data, toTarget) -> {
            int status = Cqe.status(call(sqe, data, toTarget, scratch), 0);
            if (Status.code(status) != Status.SUCCESS) {
                throw new NvmeException(what + " failed", status);
            }
            return Memory.view(scratch, data.byteSize());
        };
    }

    /** Returns the completion. */
    private MemorySegment call(MemorySegment sqe, MemorySegment data, boolean toTarget, long scratch) {
        MemorySegment cqe = Fields.zeroed(Cqe.LENGTH);
        listen((_, response) -> cqe.copyFrom(Memory.view(response, Cqe.LENGTH)));
        Memory.view(scratch, data.byteSize()).copyFrom(data);
        send(sqe, scratch, (int) data.byteSize(), toTarget);
        while (!isIdle()) {
            link.arm();
            poll();
            if (!isIdle()) {
                link.await(Readiness.NO_FD, timing.patience((int) TimeUnit.NANOSECONDS.toMillis(TIMEOUT_CHECK_NS)));
            }
        }
        return cqe;
    }

    boolean isIdle() {
        return free == freeSlots.length;
    }

    void listen(Link.Receiver newListener) {
        listener = newListener;
    }

    int slots() {
        return freeSlots.length;
    }

    int depth() {
        return freeSlots.length - withheld;
    }

    /** Uses only {@code depth} of the slots from now on. */
    void limitTo(int depth) {
        withheld = freeSlots.length - depth;
    }

    int freeSlots() {
        return free - withheld;
    }

    /** Takes a slot. The caller writes its command and sends it on the link. Its time counts from the next check. */
    int takeSlot() {
        int slot = freeSlots[--free];
        sentNs[slot] = UNTIMED;
        return slot;
    }

    void exemptFromTimeout(int slot) {
        sentNs[slot] = IDLE;
    }

    /** Sends a command at once, and returns its slot. It allocates. */
    int send(MemorySegment sqe, long data, int length, boolean toTarget) {
        throwIfFailed();
        int slot = takeSlot();
        Memory.view(link.sqe(slot), Sqe.LENGTH).copyFrom(sqe);
        link.send(slot, length == 0 ? null : new Segment().set(data, length, null), length, toTarget);
        link.flush();
        return slot;
    }

    private void throwIfFailed() {
        if (failure != null) {
            throw failure;
        }
    }

    void poll() {
        boolean _ = poll(timing.nowNs());
    }

    /**
     * Delivers responses and sends what waits. Returns whether that was all of them. On any failure the link is closed
     * before this throws.
     */
    boolean poll(long nowNs) {
        throwIfFailed();
        try {
            boolean drained = link.poll(receiver);
            link.flush();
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

    /** It takes two checks in a row: a caller that was away may have responses whose keys are still to invalidate. */
    private void checkTimeouts(long nowNs) {
        boolean before = overdue;
        overdue = false;
        for (int slot = 0; slot < sentNs.length; slot++) {
            sentNs[slot] = sentNs[slot] == UNTIMED ? nowNs : sentNs[slot];
            overdue |= sentNs[slot] != IDLE && nowNs - sentNs[slot] > timeoutNs;
        }
        if (overdue && before) {
            throw new FabricException(
                    "the target did not answer a command in " + TimeUnit.NANOSECONDS.toMillis(timeoutNs) + " ms");
        }
    }

    private void onResponse(int slot, long cqe) {
        sentNs[slot] = IDLE;
        freeSlots[free++] = slot;
        listener.onResponse(slot, cqe);
    }

    /** Closes the link, after which the target can reach no buffer. */
    private void fail(FabricException cause) {
        if (failure == null) {
            failure = cause;
            link.close();
        }
    }

    @Override
    public void close() {
        fail(new FabricException("the queue is closed"));
        afterClose.close();
    }
}
