package io.blockwire.target.copy;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.ForwardingStore;
import io.blockwire.target.store.Store;
import io.blockwire.target.store.StoreOp;
import io.blockwire.target.volume.PollerContexts;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A volume's store during a {@link LiveCopy}. It repeats each write and discard on the destination, as far as the copy
 * has got, and completes the operation when both stores have. Only the source's result counts: if the destination fails
 * or stalls, the mirror stops, and hosts notice no more than the delay. Thread-safe.
 */
final class MirrorStore extends ForwardingStore {
    private static final long TICK_MS = 500;

    private final Store destination;
    private final List<Lane> lanes;
    private final IdentityHashMap<DiskContext, Lane> laneOf = new IdentityHashMap<>();

    /** The offset up to which the destination has the source's data. */
    private volatile long copied;

    private volatile boolean stopped;
    private volatile @Nullable FabricException failure;

    MirrorStore(Store source, Store destination, PollerContexts pollers) {
        super(source);
        this.destination = destination;
        lanes = IntStream.range(0, pollers.pollers())
                .mapToObj(poller -> new Lane(pollers.diskContext(poller)))
                .toList();
        lanes.forEach(lane -> laneOf.put(lane.context, lane));
        scheduleTick();
    }

    /** Extends the mirrored part. The caller must have the range up to {@code offset} locked against writes. */
    void setCopied(long offset) {
        copied = offset;
    }

    /** Throws if the destination has missed a write. */
    void checkInStep() {
        FabricException cause = failure;
        if (cause != null) {
            throw cause;
        }
    }

    /** Ends the mirroring. The future completes when the destination has no operation in flight. */
    CompletableFuture<?> stop() {
        stopped = true;
        lanes.forEach(lane -> lane.context.poller().execute(lane::tick));
        return CompletableFuture.allOf(lanes.stream().map(lane -> lane.idle).toArray(CompletableFuture<?>[]::new));
    }

    private void fail(FabricException cause) {
        if (!stopped) {
            failure = cause;
            CompletableFuture<?> _ = stop();
        }
    }

    private void scheduleTick() {
        CompletableFuture.delayedExecutor(TICK_MS, TimeUnit.MILLISECONDS, Runnable::run)
                .execute(() -> {
                    if (!stopped) {
                        lanes.forEach(lane -> lane.context.poller().execute(lane::tick));
                        scheduleTick();
                    }
                });
    }

    @Override
    public void start(StoreOp op) {
        long mirrored = switch (op.action()) {
            case WRITE, DISCARD, ZERO, ZERO_SPARSE -> Math.min(op.bytes(), copied - op.position());
            case READ, SYNC, MAP, COMPARE_AND_WRITE -> 0;
        };
        if (mirrored > 0 && !stopped) {
            requireNonNull(laneOf.get(op.context())).take().start(op, mirrored);
        } else {
            op.startOn(inner);
        }
    }

    /** Returns false, so that the volume sends the write of a compare-and-write as a plain write. */
    @Override
    public boolean comparesAndWrites(long bytes) {
        return false;
    }

    /** One poller's mirrored operations. It grows to the most that are ever in flight at once. That poller owns it. */
    private final class Lane {
        final DiskContext context;
        final CompletableFuture<Void> idle = new CompletableFuture<>();
        private final List<MirroredOp> all = new ArrayList<>();
        private final ArrayDeque<MirroredOp> free = new ArrayDeque<>();
        private int atDestination;

        Lane(DiskContext context) {
            this.context = context;
        }

        MirroredOp take() {
            if (free.isEmpty()) {
                all.add(new MirroredOp(this));
                return all.getLast();
            }
            return free.pop();
        }

        void tick() {
            List.copyOf(all).forEach(MirroredOp::tick);
            countAtDestination(0);
        }

        void countAtDestination(int change) {
            atDestination += change;
            if (atDestination == 0 && stopped) {
                idle.complete(null);
            }
        }
    }

    /**
     * One host's operation on both stores. The destination's may outlive the host's, and then reads a buffer that has
     * been reused. That is harmless, because a destination that has stalled is discarded.
     */
    private final class MirroredOp {
        private final Lane lane;
        private final StoreOp onSource = new StoreOp(this::onSourceDone);
        private final StoreOp onDestination = new StoreOp(this::onDestinationDone);
        private @Nullable StoreOp original;
        private boolean atSource;
        private boolean atDestination;
        private int errno;
        private int ticksWaited;

        MirroredOp(Lane lane) {
            this.lane = lane;
        }

        void start(StoreOp op, long mirrored) {
            original = op;
            atSource = true;
            atDestination = true;
            ticksWaited = 0;
            lane.countAtDestination(1);
            StoreOp.Action action = op.action() == StoreOp.Action.WRITE ? op.action() : StoreOp.Action.ZERO_SPARSE;
            onDestination
                    .prepare(lane.context, action, op.position(), mirrored, op.chain())
                    .startOn(destination);
            onSource.prepare(lane.context, op.action(), op.position(), op.bytes(), op.chain())
                    .startOn(inner);
        }

        private void onSourceDone(int result) {
            errno = result;
            atSource = false;
            finishIfDue();
        }

        private void onDestinationDone(int result) {
            atDestination = false;
            if (result != 0) {
                fail(Errno.failure("I/O on the destination", result));
            }
            lane.countAtDestination(-1);
            finishIfDue();
        }

        void tick() {
            if (original != null && !atSource && ++ticksWaited > Limits.MIRROR_TIMEOUT_MS / TICK_MS) {
                fail(new TargetException(ErrorCode.UNAVAILABLE, "the destination does not answer"));
            }
            finishIfDue();
        }

        private void finishIfDue() {
            StoreOp op = original;
            if (op != null && !atSource && (!atDestination || stopped)) {
                original = null;
                if (!atDestination) {
                    lane.free.push(this);
                }
                op.finish(errno);
            }
        }
    }
}
