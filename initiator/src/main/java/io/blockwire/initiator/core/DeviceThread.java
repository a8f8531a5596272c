package io.blockwire.initiator.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.loop.SpinPolicy;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.PolledQueue;
import io.blockwire.initiator.transport.ClockAndThreads;
import io.blockwire.wire.nvme.Status;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The I/O thread of a {@link NvmeBlockDevice}, which runs the device's calls on one {@link IoQueue}. Each call is split
 * into chunks ({@link IoChunk}). The thread starts one chunk of each call in turn, so that a long call does not delay
 * the others. Any thread may submit a call, and every submitted call ends, even if the I/O thread dies.
 */
final class DeviceThread implements PolledQueue.Completion, Resource {
    /**
     * The size of the pool for {@link ZeroCopyBuffers}, which is the first part of the queue's buffer memory. The rest
     * is staging memory, through which all other data is copied.
     */
    static final int ZERO_COPY_BYTES = 16 << 20;

    private static final int STAGING_BYTES = 4 << 20;

    /** The maximum number of chunks (parts of calls) that run at once. */
    private static final int DEPTH = 128;

    /**
     * How many times a dying thread tries to fail its remaining calls. Failing a call needs heap memory, and a full
     * heap may be what killed the thread. With the pauses, the attempts last a minute.
     */
    private static final int FAIL_ATTEMPTS = 600;

    private static final long FAIL_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(100);

    final ZeroCopyBuffers zeroCopyBuffers;
    final CompletionExecutor completionExecutor;

    private final IoQueue queue;
    private final Thread thread;
    private final long timeoutNs;
    private final PageAllocator staging = new PageAllocator(ZERO_COPY_BYTES, STAGING_BYTES);
    private final Queue<Call> submitted = new ConcurrentLinkedQueue<>();

    /** The calls that the thread has taken from {@link #submitted} and that have not ended yet. */
    private final Set<Call> accepted = new LinkedHashSet<>();

    /** The calls that may have more chunks (parts) to start, in round-robin order. */
    private final Deque<Call> startable = new ArrayDeque<>();

    /** The running chunks (parts of calls), indexed by the tag of their operations. */
    private final @Nullable RunningChunk[] running = new RunningChunk[DEPTH];

    private final BitSet usedTags = new BitSet();

    /**
     * The number of running read-modify-write chunks. Only these lock their range exclusively, so while the count is 0
     * an ordinary write needs no check for conflicts.
     */
    private int exclusiveLocks;

    private volatile boolean sleeping;
    private volatile boolean closing;

    /** Whether the thread has stopped taking calls. A submitter that sees this flag fails its own call. */
    private volatile boolean ended;

    /** The exception that killed the thread, or null. */
    private volatile @Nullable Throwable fatalError;

    /** The progress of one {@link NvmeBlockDevice} call. */
    private static final class Call {
        final CompletableFuture<Void> done = new CompletableFuture<>();
        final Iterator<IoChunk> chunks;
        final Resource memory;
        final long submittedNs = System.nanoTime();
        boolean begun;

        /** The call's next chunk, if it has been taken from {@link #chunks} but could not start yet. */
        @Nullable
        IoChunk next;

        /**
         * The number of the call's running chunks, plus one while the call is in {@code startable}. The call ends at 0.
         */
        int unfinished = 1;

        @Nullable
        Exception failure;

        Call(Iterator<IoChunk> chunks, Resource memory) {
            this.chunks = chunks;
            this.memory = memory;
        }
    }

    /** A started part of a call, with its remaining steps. {@code at} is the offset of its staging buffer. */
    private record RunningChunk(Call call, IoChunk chunk, long at, Iterator<IoChunk.Step> steps) {}

    DeviceThread(PathSet paths) throws DeviceException {
        timeoutNs = paths.host.options.timeoutNs();
        try (Closer undo = new Closer()) {
            queue = new IoQueue(paths, DEPTH, ZERO_COPY_BYTES + STAGING_BYTES, false);
            undo.defer(queue::close);
            zeroCopyBuffers = new ZeroCopyBuffers(queue.buffers().asSlice(0, ZERO_COPY_BYTES));
            completionExecutor = undo.add(new CompletionExecutor());
            thread = Thread.ofPlatform().name("bw-device").daemon().start(this::run);
            Closer _ = undo.transfer();
        }
    }

    /** Submits a call that uses none of the caller's memory. */
    CompletableFuture<Void> submit(Iterator<IoChunk> chunks) {
        return submit(chunks, () -> {});
    }

    /**
     * Submits a call, from any thread and without a lock. When the last of its {@code chunks} has ended, {@code memory}
     * is closed and the future completes. The future completes on the I/O thread, where a slow chained action would
     * stall all I/O, so the future must not be given to the application.
     */
    CompletableFuture<Void> submit(Iterator<IoChunk> chunks, Resource memory) {
        Call call = new Call(chunks, memory);
        submitted.add(call);
        if (ended) {
            failSubmitted();
        } else if (sleeping) {
            queue.wake();
        }
        return call.done;
    }

    /** Throws if the I/O thread has died. */
    void checkAlive() throws DeviceException {
        if (fatalError != null) {
            throw failureAfterEnd(false);
        }
    }

    private void run() {
        try {
            runLoop();
        } catch (Throwable e) {
            fatalError = e;
            // Disconnect before failing any call, because a caller may reuse its memory as soon as its call ends.
            queue.disconnect("the device's thread died");
            throw e;
        } finally {
            ended = true;
            failAll();
        }
    }

    /**
     * Fails all remaining calls. Their buffers are not returned to {@link ZeroCopyBuffers}, because nothing can be
     * allocated from that pool once the thread has ended.
     */
    private void failAll() {
        for (int attempt = 0; attempt < FAIL_ATTEMPTS; attempt++) {
            try {
                accepted.forEach(call -> call.done.completeExceptionally(failureAfterEnd(call.begun)));
                failSubmitted();
                return;
            } catch (OutOfMemoryError e) {
                ClockAndThreads.SYSTEM.park(FAIL_PAUSE_NS);
            }
        }
    }

    private void failSubmitted() {
        for (Call call = submitted.peek(); call != null; call = submitted.peek()) {
            call.done.completeExceptionally(failureAfterEnd(false));
            submitted.remove(call);
        }
    }

    private DeviceException failureAfterEnd(boolean begun) {
        Throwable cause = fatalError;
        return cause == null ? IoErrors.of(IoErrors.CLOSED, "") : IoErrors.ofThreadFailure(cause, begun);
    }

    private void runLoop() {
        SpinPolicy spinning = new SpinPolicy(SpinPolicy.DEFAULT_SPIN_NS);
        long busyNs = System.nanoTime();
        boolean idle = false;
        while (!closing || !submitted.isEmpty() || !startable.isEmpty() || !usedTags.isEmpty()) {
            if (startChunks() + queue.poll(this) > 0) {
                if (idle) {
                    spinning.onWaitEnded(false);
                }
                idle = false;
                busyNs = System.nanoTime();
            } else if (System.nanoTime() - busyNs < spinning.budgetNs()) {
                idle = true;
            } else {
                spinning.onWaitEnded(true);
                idle = false;
                sleeping = true;
                if (submitted.isEmpty() && !(closing && usedTags.isEmpty())) {
                    queue.sleep();
                }
                sleeping = false;
            }
        }
    }

    /**
     * Accepts new calls, and starts their chunks (parts) until a chunk has to wait. Returns 0 if there was nothing to
     * do.
     */
    private int startChunks() {
        int count = 0;
        for (Call call = submitted.peek(); call != null; call = submitted.peek(), count++) {
            accepted.add(call); // before the removal, so that an OutOfMemoryError here cannot lose the call
            startable.add(submitted.remove());
        }
        for (Call call = startable.peek(); call != null; call = startable.peek(), count++) {
            if (call.failure != null || (call.next == null && !call.chunks.hasNext())) {
                onPartDone(startable.remove());
            } else if (start(call)) {
                startable.add(startable.remove());
            } else {
                break;
            }
        }
        return count;
    }

    /**
     * Starts a call's next chunk. Returns false if the chunk must wait: for room in the queue, for an overlapping write
     * to end, or for a staging buffer to copy its data through.
     */
    private boolean start(Call call) {
        IoChunk chunk = call.next != null ? call.next : call.chunks.next();
        int tag = usedTags.nextClearBit(0);
        call.next = chunk;
        long at = tag == DEPTH || conflictsWithRunning(chunk.lockRange())
                ? PageAllocator.NONE
                : staging.allocate(chunk.stagingBytes());
        if (at == PageAllocator.NONE) {
            return false;
        }
        call.next = null;
        call.begun = true;
        call.unfinished++;
        exclusiveLocks += chunk.lockRange().exclusive() ? 1 : 0;
        usedTags.set(tag);
        running[tag] = new RunningChunk(call, chunk, at, chunk.steps().iterator());
        onDone(tag, Status.SUCCESS);
        return true;
    }

    private boolean conflictsWithRunning(IoChunk.LockRange lockRange) {
        return (lockRange.exclusive() || exclusiveLocks > 0)
                && usedTags.stream()
                        .anyMatch(tag ->
                                requireNonNull(running[tag]).chunk.lockRange().conflictsWith(lockRange));
    }

    /** Starts the next step of the {@link IoChunk} with this tag. After the last step or a failure, ends the chunk. */
    @Override
    public void onDone(long tag, int status) {
        RunningChunk entry = requireNonNull(running[(int) tag]);
        Exception failure = status == Status.SUCCESS ? null : queue.failure(status);
        if (status == IoErrors.TIMED_OUT) {
            expireWaiting(queue.failure(status));
        }
        try {
            if (failure == null && entry.steps.hasNext()) {
                entry.steps.next().start(queue, entry.at, tag);
                return;
            } else if (failure == null) {
                entry.chunk.onSuccess().accept(queue.buffers(), entry.at);
            }
        } catch (RuntimeException e) { // the application has freed the memory that the call uses
            failure = e;
        }
        running[(int) tag] = null;
        usedTags.clear((int) tag);
        exclusiveLocks -= entry.chunk.lockRange().exclusive() ? 1 : 0;
        staging.free(entry.at, entry.chunk.stagingBytes());
        entry.call.failure = entry.call.failure != null ? entry.call.failure : failure;
        onPartDone(entry.call);
    }

    private void onPartDone(Call call) {
        if (--call.unfinished == 0) {
            call.memory.close();
            boolean _ = call.failure == null ? call.done.complete(null) : call.done.completeExceptionally(call.failure);
            accepted.remove(call);
        }
    }

    /**
     * Fails every call that still has chunks to start and is older than half the timeout. It runs only after an
     * operation has timed out, so a call that merely waits behind a busy but working queue does not fail.
     */
    private void expireWaiting(DeviceException failure) {
        long now = System.nanoTime();
        for (Call call : startable) {
            if (call.failure == null && now - call.submittedNs > timeoutNs / 2) {
                call.failure = failure;
            }
        }
    }

    /** Waits until all submitted calls have ended, and then closes the zero-copy buffers and disconnects. */
    @Override
    public void close() {
        closing = true;
        queue.wake();
        ClockAndThreads.SYSTEM.join(thread, Long.MAX_VALUE);
        completionExecutor.close();
        zeroCopyBuffers.close();
        queue.close();
    }
}
