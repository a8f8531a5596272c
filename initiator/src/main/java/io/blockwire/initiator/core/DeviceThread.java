package io.blockwire.initiator.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.loop.Spinning;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.PolledQueue;
import io.blockwire.initiator.link.Timing;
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
 * The thread behind a device's calls. It takes their pieces in turns, so that a long call does not hold up others.
 * Every call that is submitted ends, even if the thread dies.
 */
final class DeviceThread implements PolledQueue.Completion, Resource {
    static final int LENDABLE_BYTES = 16 << 20;

    private static final int STAGING_BYTES = 4 << 20;
    private static final int DEPTH = 128;

    /** Failing the calls allocates. If the thread died because the heap is full, it keeps trying for a minute. */
    private static final int FAIL_ATTEMPTS = 600;

    private static final long FAIL_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(100);

    final Loans loans;
    final Completer completer;

    private final IoQueue queue;
    private final Thread thread;
    private final long timeoutNs;
    private final Pages staging = new Pages(LENDABLE_BYTES, STAGING_BYTES);
    private final Queue<Call> submitted = new ConcurrentLinkedQueue<>();

    /** Every call that the thread has taken from {@link #submitted}, until it has ended. */
    private final Set<Call> accepted = new LinkedHashSet<>();

    /** The calls that have pieces to start. */
    private final Deque<Call> open = new ArrayDeque<>();

    private final @Nullable Running[] running = new Running[DEPTH];
    private final BitSet places = new BitSet();
    private int claimsAlone;
    private volatile boolean sleeping;
    private volatile boolean closing;

    /** The thread takes no more calls, so whoever submits one fails it. */
    private volatile boolean ended;

    private volatile @Nullable Throwable death;

    private static final class Call {
        final CompletableFuture<Void> done = new CompletableFuture<>();
        final Iterator<Piece> pieces;
        final Resource memory;
        final long submittedNs = System.nanoTime();
        boolean begun;

        @Nullable
        Piece next;

        /** Its pieces that run, and one more while it has others to start. */
        int unfinished = 1;

        @Nullable
        Exception failure;

        Call(Iterator<Piece> pieces, Resource memory) {
            this.pieces = pieces;
            this.memory = memory;
        }
    }

    private record Running(Call call, Piece piece, long at, Iterator<Piece.Step> steps) {}

    DeviceThread(Paths paths) throws DeviceException {
        timeoutNs = paths.host.options.timeoutNs();
        try (Closer undo = new Closer()) {
            queue = new IoQueue(paths, DEPTH, LENDABLE_BYTES + STAGING_BYTES, false);
            undo.defer(queue::close);
            loans = new Loans(queue.buffers().asSlice(0, LENDABLE_BYTES));
            completer = undo.add(new Completer());
            thread = Thread.ofPlatform().name("bw-device").daemon().start(this::run);
            Closer _ = undo.transfer();
        }
    }

    /** For a call that uses none of its caller's memory. */
    CompletableFuture<Void> submit(Iterator<Piece> pieces) {
        return submit(pieces, () -> {});
    }

    /**
     * Any thread may call it, and it takes no lock. {@code memory} is closed when the last piece has ended. Then the
     * future completes, on the driver's thread, so it must not be handed to a user.
     */
    CompletableFuture<Void> submit(Iterator<Piece> pieces, Resource memory) {
        Call call = new Call(pieces, memory);
        submitted.add(call);
        if (ended) {
            failSubmitted();
        } else if (sleeping) {
            queue.wake();
        }
        return call.done;
    }

    /** Throws if the thread has died. */
    void checkAlive() throws DeviceException {
        if (death != null) {
            throw failureAfterEnd(false);
        }
    }

    private void run() {
        try {
            serve();
        } catch (Throwable e) {
            death = e;
            // Before any call ends, because its memory is then its caller's again.
            queue.disconnect("the device's thread died");
            throw e;
        } finally {
            ended = true;
            failAll();
        }
    }

    /** No memory is lent after the thread has ended, so these calls need not release theirs. */
    private void failAll() {
        for (int attempt = 0; attempt < FAIL_ATTEMPTS; attempt++) {
            try {
                accepted.forEach(call -> call.done.completeExceptionally(failureAfterEnd(call.begun)));
                failSubmitted();
                return;
            } catch (OutOfMemoryError e) {
                Timing.SYSTEM.park(FAIL_PAUSE_NS);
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
        Throwable cause = death;
        return cause == null ? Failures.of(Failures.CLOSED, "") : Failures.ofDeath(cause, begun);
    }

    private void serve() {
        Spinning spinning = new Spinning(Spinning.USUAL_NS);
        long busyNs = System.nanoTime();
        boolean idle = false;
        while (!closing || !submitted.isEmpty() || !open.isEmpty() || !places.isEmpty()) {
            if (startPieces() + queue.poll(this) > 0) {
                if (idle) {
                    spinning.onWaited(false);
                }
                idle = false;
                busyNs = System.nanoTime();
            } else if (System.nanoTime() - busyNs < spinning.budgetNs()) {
                idle = true;
            } else {
                spinning.onWaited(true);
                idle = false;
                sleeping = true;
                if (submitted.isEmpty() && !(closing && places.isEmpty())) {
                    queue.sleep();
                }
                sleeping = false;
            }
        }
    }

    private int startPieces() {
        int count = 0;
        for (Call call = submitted.peek(); call != null; call = submitted.peek(), count++) {
            accepted.add(call); // first, so that an error in between loses no call
            open.add(submitted.remove());
        }
        for (Call call = open.peek(); call != null; call = open.peek(), count++) {
            if (call.failure != null || (call.next == null && !call.pieces.hasNext())) {
                onPartDone(open.remove());
            } else if (start(call)) {
                open.add(open.remove());
            } else {
                break;
            }
        }
        return count;
    }

    private boolean start(Call call) {
        Piece piece = call.next != null ? call.next : call.pieces.next();
        int place = places.nextClearBit(0);
        call.next = piece;
        long at = place == DEPTH || mustWait(piece.claim()) ? Pages.NONE : staging.take(piece.staging());
        if (at == Pages.NONE) {
            return false;
        }
        call.next = null;
        call.begun = true;
        call.unfinished++;
        claimsAlone += piece.claim().alone() ? 1 : 0;
        places.set(place);
        running[place] = new Running(call, piece, at, piece.steps().iterator());
        onDone(place, Status.SUCCESS);
        return true;
    }

    private boolean mustWait(Piece.Claim claim) {
        return (claim.alone() || claimsAlone > 0)
                && places.stream()
                        .anyMatch(place ->
                                requireNonNull(running[place]).piece.claim().conflictsWith(claim));
    }

    @Override
    public void onDone(long tag, int status) {
        Running run = requireNonNull(running[(int) tag]);
        Exception failure = status == Status.SUCCESS ? null : queue.failure(status);
        if (status == Failures.TIMED_OUT) {
            expireWaiting(queue.failure(status));
        }
        try {
            if (failure == null && run.steps.hasNext()) {
                run.steps.next().start(queue, run.at, tag);
                return;
            } else if (failure == null) {
                run.piece.onSuccess().accept(queue.buffers(), run.at);
            }
        } catch (RuntimeException e) { // the caller's memory has been freed
            failure = e;
        }
        running[(int) tag] = null;
        places.clear((int) tag);
        claimsAlone -= run.piece.claim().alone() ? 1 : 0;
        staging.give(run.at, run.piece.staging());
        run.call.failure = run.call.failure != null ? run.call.failure : failure;
        onPartDone(run.call);
    }

    private void onPartDone(Call call) {
        if (--call.unfinished == 0) {
            call.memory.close();
            boolean _ = call.failure == null ? call.done.complete(null) : call.done.completeExceptionally(call.failure);
            accepted.remove(call);
        }
    }

    /** A call's time runs while it waits for its turn, too, unless the calls before it are getting on. */
    private void expireWaiting(DeviceException failure) {
        long now = System.nanoTime();
        for (Call call : open) {
            if (call.failure == null && now - call.submittedNs > timeoutNs / 2) {
                call.failure = failure;
            }
        }
    }

    /** Waits until the calls that were submitted have ended. Then it closes the loans, and disconnects. */
    @Override
    public void close() {
        closing = true;
        queue.wake();
        Timing.SYSTEM.join(thread, Long.MAX_VALUE);
        completer.close();
        loans.close();
        queue.close();
    }
}
