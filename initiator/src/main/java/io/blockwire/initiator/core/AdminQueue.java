package io.blockwire.initiator.core;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.initiator.transport.Association;
import io.blockwire.initiator.transport.ClockAndThreads;
import io.blockwire.initiator.transport.QueueConnection;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A controller's admin queue. One thread at a time executes a blocking command, while the host's keep-alive thread
 * sends Keep Alive and Asynchronous Event Request commands alongside (NVMe 1.4, "Keep Alive" and "Asynchronous Event
 * Request command"). The object's lock guards the underlying queue.
 */
final class AdminQueue implements Resource {
    static final int DEPTH = 32;

    /** The maximum data length of one admin command, in bytes. */
    static final int BUFFER_BYTES = 32 << 10;

    /**
     * The longest that a caller sleeps while it waits for a response. It is short, because another thread may mark the
     * queue failed without waking the caller.
     */
    private static final int WAIT_MS = 5;

    private static final int NONE = -1;

    /** The number of Keep Alive commands sent in each keep-alive timeout, so that one late command does no harm. */
    private static final int KEEP_ALIVES_PER_TIMEOUT = 3;

    private final MemoryMapping buffer;
    private final CommandQueue queue;
    private final long keepAliveNs;
    private final ClockAndThreads clock;
    private final MemorySegment response = StructFields.zeroed(Cqe.LENGTH);
    private final AtomicReference<@Nullable Failure> failure = new AtomicReference<>();
    private volatile Runnable listener = () -> {};
    private int callerSlot = NONE;
    private boolean callerWaits;
    private int keepAliveSlot = NONE;
    private long keepAliveSentNs;
    private int eventSlot = NONE;
    private boolean wantsEvents;
    private boolean backgroundStopped;

    /** The command-specific result from a successful command's CQE, and a copy of the command's data. */
    record CommandResult(long result, MemorySegment data) {}

    /** The reason that the controller failed, and whether the target ended the connection. */
    record Failure(FabricException cause, boolean byPeer) {}

    AdminQueue(Association association, int keepAliveMs, int timeoutMs, ClockAndThreads clock) {
        this.clock = clock;
        keepAliveSentNs = clock.nowNs();
        keepAliveNs = TimeUnit.MILLISECONDS.toNanos(keepAliveMs);
        try (Closer undo = new Closer()) {
            buffer = undo.add(MemoryMapping.plain(BUFFER_BYTES));
            QueueConnection.Spec spec =
                    new QueueConnection.Spec(0, DEPTH, 0, new Extent(buffer.address(), buffer.size()), 0, 1, timeoutMs);
            queue = new CommandQueue(association.open(spec), spec, buffer, clock);
            Closer _ = undo.transfer();
        }
    }

    /** Sends Connect, authenticates if the target requires it, and returns the controller id. */
    int connect(Connect connect, Authenticator authenticator) {
        CommandQueue.ConnectResult connected = queue.connect(connect, buffer.address());
        authenticator.onConnected(connected, true, queue.runnerAt(buffer.address()));
        queue.listen(this::onResponse);
        return connected.cntlid();
    }

    /** Executes a command that returns {@code length} bytes. {@code what} names the command in error messages. */
    CommandResult execute(String what, MemorySegment sqe, int length) {
        return execute(what, sqe, StructFields.zeroed(length), false);
    }

    CommandResult execute(String what, MemorySegment sqe, MemorySegment data, boolean toTarget) {
        int length = (int) data.byteSize();
        synchronized (this) {
            throwIfFailed();
            Memory.view(buffer.address(), length).copyFrom(data);
            callerSlot = queue.send(sqe, buffer.address(), length, toTarget);
            callerWaits = true;
        }
        try {
            while (isPending()) {
                queue.connection.await(FdWaiter.NO_FD, clock.allowedWaitMs(WAIT_MS));
            }
        } finally {
            synchronized (this) {
                callerWaits = false;
            }
        }
        if (Status.code(Cqe.status(response, 0)) != Status.SUCCESS) {
            throw new NvmeException(what + " failed", Cqe.status(response, 0));
        }
        return new CommandResult(
                Cqe.result(response, 0), StructFields.zeroed(length).copyFrom(Memory.view(buffer.address(), length)));
    }

    /** Polls the queue, and returns whether the caller's command is still unanswered. */
    private synchronized boolean isPending() {
        throwIfFailed();
        queue.connection.arm();
        poll();
        return callerSlot != NONE;
    }

    private void poll() {
        try {
            queue.poll();
        } catch (FabricException e) {
            fail(e, queue.connection.wasEndedByPeer());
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

    /**
     * Stops sending Keep Alive and Asynchronous Event Request commands. Call it before a shutdown, after which the
     * controller accepts only Property Get and Set.
     */
    synchronized void stopBackgroundCommands() {
        backgroundStopped = true;
    }

    /** Sends a Keep Alive if one is due, and keeps an Asynchronous Event Request outstanding. It never blocks. */
    synchronized void tick() {
        if (backgroundStopped) {
            return;
        }
        try {
            throwIfFailed();
            // If a caller is waiting, let it poll: a failed poll here would close the connection under that caller.
            if (!callerWaits) {
                poll();
            }
            long sinceKeepAliveNs = clock.nowNs() - keepAliveSentNs;
            if (keepAliveSlot != NONE && sinceKeepAliveNs > keepAliveNs) {
                throw new FabricException("the target did not answer a keep-alive in "
                        + TimeUnit.NANOSECONDS.toMillis(keepAliveNs) + " ms");
            } else if (keepAliveNs > 0
                    && keepAliveSlot == NONE
                    && sinceKeepAliveNs >= keepAliveNs / KEEP_ALIVES_PER_TIMEOUT) {
                keepAliveSentNs += sinceKeepAliveNs;
                keepAliveSlot = queue.send(command(Opcode.KEEP_ALIVE, 0), 0, 0, false);
            }
            if (wantsEvents && eventSlot == NONE) {
                eventSlot = queue.send(command(Opcode.ASYNC_EVENT_REQUEST, 0), 0, 0, false);
                queue.exemptFromTimeout(eventSlot);
            }
        } catch (FabricException e) {
            fail(e, false);
        }
    }

    /** Records the controller's first failure, and notifies the listener. Any thread may call it. */
    void fail(FabricException cause, boolean byPeer) {
        if (failure.compareAndSet(null, new Failure(cause, byPeer))) {
            listener.run();
        }
    }

    /** Returns the controller's failure, or null while the controller works. */
    @Nullable
    Failure failure() {
        return failure.get();
    }

    private void throwIfFailed() {
        Failure known = failure.get();
        if (known != null) {
            throw known.cause;
        }
    }

    /** Builds an SQE. {@code dwords} are the values of command dword 10 and the following dwords. */
    static MemorySegment command(int opcode, int nsidOrFctype, int... dwords) {
        MemorySegment sqe = StructFields.zeroed(Sqe.LENGTH);
        Sqe.start(sqe, 0, opcode, 0, nsidOrFctype);
        for (int i = 0; i < dwords.length; i++) {
            Sqe.putDword(sqe, 0, Sqe.CDW10 + i, dwords[i]);
        }
        return sqe;
    }

    @Override
    public synchronized void close() {
        fail(new FabricException("the controller is closed"), false);
        queue.close();
    }
}
