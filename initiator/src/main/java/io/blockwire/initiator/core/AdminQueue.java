package io.blockwire.initiator.core;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Mapping;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Readiness;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.initiator.link.Association;
import io.blockwire.initiator.link.Link;
import io.blockwire.initiator.link.Timing;
import io.blockwire.wire.Fields;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A controller's admin queue: one command at a time for a caller, who waits, and keep-alives and notices beside it. */
final class AdminQueue implements Resource {
    static final int DEPTH = 32;
    static final int BUFFER_BYTES = 32 << 10;

    /** Another thread may doom the queue while a caller waits, so the caller looks again soon. */
    private static final int WAIT_MS = 5;

    private static final int NONE = -1;

    /** Keep-alives in one timeout, so that one may be late. */
    private static final int KEEP_ALIVES_PER_TIMEOUT = 3;

    private final Mapping buffer;
    private final CommandQueue queue;
    private final long keepAliveNs;
    private final Timing timing;
    private final MemorySegment response = Fields.zeroed(Cqe.LENGTH);
    private final AtomicReference<@Nullable Doom> doom = new AtomicReference<>();
    private volatile Runnable listener = () -> {};
    private int callerSlot = NONE;
    private boolean callerWaits;
    private int keepAliveSlot = NONE;
    private long keepAliveSentNs;
    private int eventSlot = NONE;
    private boolean wantsEvents;
    private boolean silent;

    /** A successful command's result and data. */
    record Answer(long result, MemorySegment data) {}

    /** Why it failed, and whether it was the target that ended it. */
    record Doom(FabricException cause, boolean byPeer) {}

    AdminQueue(Association association, int keepAliveMs, int timeoutMs, Timing timing) {
        this.timing = timing;
        keepAliveSentNs = timing.nowNs();
        keepAliveNs = TimeUnit.MILLISECONDS.toNanos(keepAliveMs);
        try (Closer undo = new Closer()) {
            buffer = undo.add(Mapping.plain(BUFFER_BYTES));
            Link.Spec spec = new Link.Spec(0, DEPTH, 0, new Extent(buffer.address(), buffer.size()), 0, 1, timeoutMs);
            queue = new CommandQueue(association.open(spec), spec, buffer, timing);
            Closer _ = undo.transfer();
        }
    }

    /** Returns the controller's id. */
    int connect(Connect connect, Authenticator authenticator) {
        CommandQueue.Connected connected = queue.connect(connect, buffer.address());
        authenticator.onConnected(connected, true, queue.runnerAt(buffer.address()));
        queue.listen(this::onResponse);
        return connected.cntlid();
    }

    /** Runs a command that returns {@code length} bytes. {@code what} names it in an error. */
    Answer execute(String what, MemorySegment sqe, int length) {
        return execute(what, sqe, Fields.zeroed(length), false);
    }

    Answer execute(String what, MemorySegment sqe, MemorySegment data, boolean toTarget) {
        int length = (int) data.byteSize();
        synchronized (this) {
            throwIfDoomed();
            Memory.view(buffer.address(), length).copyFrom(data);
            callerSlot = queue.send(sqe, buffer.address(), length, toTarget);
            callerWaits = true;
        }
        try {
            while (isPending()) {
                queue.link.await(Readiness.NO_FD, timing.patience(WAIT_MS));
            }
        } finally {
            synchronized (this) {
                callerWaits = false;
            }
        }
        if (Status.code(Cqe.status(response, 0)) != Status.SUCCESS) {
            throw new NvmeException(what + " failed", Cqe.status(response, 0));
        }
        return new Answer(
                Cqe.result(response, 0), Fields.zeroed(length).copyFrom(Memory.view(buffer.address(), length)));
    }

    private synchronized boolean isPending() {
        throwIfDoomed();
        queue.link.arm();
        poll();
        return callerSlot != NONE;
    }

    private void poll() {
        try {
            queue.poll();
        } catch (FabricException e) {
            doom(e, queue.link.wasEndedByPeer());
            throw e;
        }
    }

    private void onResponse(int slot, long cqe) {
        boolean success = Status.code(Cqe.status(Memory.ALL, cqe)) == Status.SUCCESS;
        if (slot == callerSlot) {
            response.copyFrom(Memory.view(cqe, Cqe.LENGTH));
            callerSlot = NONE;
        } else if (slot == eventSlot) {
            eventSlot = NONE;
            wantsEvents = success;
            listener.run();
        } else if (success) {
            keepAliveSlot = NONE;
        } else {
            throw new FabricException("Keep Alive failed: " + Status.describe(Cqe.status(Memory.ALL, cqe)));
        }
    }

    synchronized void watch(Runnable newListener, boolean events) {
        listener = newListener;
        wantsEvents = events;
    }

    /** From now on it sends nothing unasked: a controller that has been shut down takes only its properties. */
    synchronized void fallSilent() {
        silent = true;
    }

    /** Sends a keep-alive if one is due, and asks for the next notice. It never blocks. */
    synchronized void tick() {
        if (silent) {
            return;
        }
        try {
            throwIfDoomed();
            // A waiting caller does the polling: a failure here would close the link beneath it.
            if (!callerWaits) {
                poll();
            }
            long silentNs = timing.nowNs() - keepAliveSentNs;
            if (keepAliveSlot != NONE && silentNs > keepAliveNs) {
                throw new FabricException("the target did not answer a keep-alive in "
                        + TimeUnit.NANOSECONDS.toMillis(keepAliveNs) + " ms");
            } else if (keepAliveNs > 0 && keepAliveSlot == NONE && silentNs >= keepAliveNs / KEEP_ALIVES_PER_TIMEOUT) {
                keepAliveSentNs += silentNs;
                keepAliveSlot = queue.send(command(Opcode.KEEP_ALIVE, 0), 0, 0, false);
            }
            if (wantsEvents && eventSlot == NONE) {
                eventSlot = queue.send(command(Opcode.ASYNC_EVENT_REQUEST, 0), 0, 0, false);
                queue.exemptFromTimeout(eventSlot);
            }
        } catch (FabricException e) {
            doom(e, false);
        }
    }

    void doom(FabricException cause, boolean byPeer) {
        if (doom.compareAndSet(null, new Doom(cause, byPeer))) {
            listener.run();
        }
    }

    /** Null while it works. */
    @Nullable
    Doom doom() {
        return doom.get();
    }

    private void throwIfDoomed() {
        Doom known = doom.get();
        if (known != null) {
            throw known.cause;
        }
    }

    /** A command with dwords from 10 on. */
    static MemorySegment command(int opcode, int nsidOrFctype, int... dwords) {
        MemorySegment sqe = Fields.zeroed(Sqe.LENGTH);
        Sqe.start(sqe, 0, opcode, 0, nsidOrFctype);
        for (int i = 0; i < dwords.length; i++) {
            Sqe.putDword(sqe, 0, 10 + i, dwords[i]);
        }
        return sqe;
    }

    @Override
    public synchronized void close() {
        doom(new FabricException("the controller is closed"), false);
        queue.close();
    }
}
