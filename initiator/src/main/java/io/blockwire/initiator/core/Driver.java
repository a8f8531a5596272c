package io.blockwire.initiator.core;

import static java.util.Objects.requireNonNull;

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
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** The thread behind a device's calls. It takes their pieces in turns, so that a long call does not hold up others. */
final class Driver implements PolledQueue.Completion, Resource {
    static final int LENDABLE_BYTES = 16 << 20;

    private static final int STAGING_BYTES = 4 << 20;
    private static final int DEPTH = 128;

    final IoQueue queue;

    private final Thread thread;
    private final long timeoutNs;
    private final Pages staging = new Pages(LENDABLE_BYTES, STAGING_BYTES);
    private final Queue<Call> submitted = new ConcurrentLinkedQueue<>();
    private final Deque<Call> open = new ArrayDeque<>();
    private final @Nullable Running[] running = new Running[DEPTH];
    private final BitSet places = new BitSet();
    private int claimsAlone;
    private volatile boolean sleeping;
    private volatile boolean closing;

    private static final class Call {
        final CompletableFuture<Void> done = new CompletableFuture<>();
        final Iterator<Piece> pieces;
        final long submittedNs = System.nanoTime();

        @Nullable
        Piece next;

        /** Its pieces that run, and one more while it has others to start. */
        int unfinished = 1;

        @Nullable
        Exception failure;

        Call(Iterator<Piece> pieces) {
            this.pieces = pieces;
        }

        void onPartDone() {
            if (--unfinished == 0) {
                boolean _ = failure == null ? done.complete(null) : done.completeExceptionally(failure);
            }
        }
    }

    private record Running(Call call, Piece piece, long at, Iterator<Piece.Step> steps) {}

    Driver(Paths paths) throws DeviceException {
        queue = new IoQueue(paths, DEPTH, LENDABLE_BYTES + STAGING_BYTES, false);
        timeoutNs = paths.host.options.timeoutNs();
        thread = Thread.ofPlatform().name("bw-device").daemon().start(this::run);
    }

    /** Any thread may call it, until {@link #close}. The future completes on the driver's thread. */
    CompletableFuture<Void> submit(Iterator<Piece> pieces) {
        Call call = new Call(pieces);
        submitted.add(call);
        if (sleeping) {
            queue.wake();
        }
        return call.done;
    }

    private void run() {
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
        for (Call call = submitted.poll(); call != null; call = submitted.poll(), count++) {
            open.add(call);
        }
        for (Call call = open.peek(); call != null; call = open.peek(), count++) {
            if (call.failure != null || (call.next == null && !call.pieces.hasNext())) {
                open.remove().onPartDone();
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
        run.call.onPartDone();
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

    /** Waits until the calls that were submitted have ended. The queue stays open. */
    @Override
    public void close() {
        closing = true;
        queue.wake();
        Timing.SYSTEM.join(thread, Long.MAX_VALUE);
    }
}
