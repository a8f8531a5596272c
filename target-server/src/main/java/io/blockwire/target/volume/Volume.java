package io.blockwire.target.volume;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.target.admission.RateLimit;
import io.blockwire.target.config.PathState;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.store.Store;
import io.blockwire.target.telemetry.VolumeActivity;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A range of blocks that hosts see as a namespace or logical unit: a {@link Store}, and the state that applies to every
 * host on every protocol and poller. That state is the range lock, the reservations, the rate limit and the record of
 * failed syncs. A volume is thread-safe. Each poller does its I/O through its own {@link VolumeChannel}.
 */
public final class Volume {
    private final RangeLock rangeLock;

    private final UUID identity;
    private final int blockSize;
    private final Reservations reservations;
    private final SyncState syncs;
    private final PollerContexts contexts;

    /** Each poller's channel, or null until it is needed: a poller may never serve most of thousands of volumes. */
    private final AtomicReferenceArray<@Nullable VolumeChannel> channels;

    private final RateLimit rateLimit;
    private final VolumeActivity activity = new VolumeActivity();
    private volatile Store store;
    private volatile WriteGuard writeGuard;
    private volatile long size;
    private volatile boolean readOnly;
    private volatile int lastError;

    /** The future of the most recently requested {@link #flush}. */
    private CompletableFuture<Void> lastFlush = CompletableFuture.completedFuture(null);

    /** The flush that is queued and has not started, if any. */
    private @Nullable CompletableFuture<Void> nextFlush;

    /** A pause of the volume's I/O, which lasts until this object is closed. See {@link Volume#hold} for details. */
    public final class Hold implements Resource {
        private final VolumeIo io;
        private final AtomicBoolean open = new AtomicBoolean(true);

        private Hold(VolumeIo io) {
            this.io = io;
        }

        /**
         * Sends all later operations to another store, under another guard. The present store is not closed. The new
         * store must already contain the volume's data, as durably as the present one, and it inherits the present
         * one's queue depth. Only a {@link Volume#hold} of the whole volume allows this.
         */
        public void replaceStore(Store next, WriteGuard nextGuard) {
            if (!open.get()) {
                throw new IllegalStateException("a store can be replaced only while I/O is held");
            }
            nextGuard.setBarrier(Volume.this::barrier);
            nextGuard.continueEpoch(epoch());
            next.setSize(size);
            store = next;
            writeGuard = nextGuard;
        }

        /**
         * Ends the pause. Waiting operations continue, and those that overlap keep their order. Any thread may call it.
         */
        @Override
        public void close() {
            if (open.getAndSet(false)) {
                io.context().poller().execute(io::endHold);
            }
        }
    }

    /** Creates a volume, whose size is 0 until {@link #setSizeAndAccess} is called. */
    public Volume(
            Store store,
            WriteGuard writeGuard,
            UUID identity,
            int blockSize,
            Reservations reservations,
            SyncState syncs,
            PollerContexts contexts) {
        this.store = store;
        this.writeGuard = writeGuard;
        this.identity = identity;
        this.blockSize = blockSize;
        this.reservations = reservations;
        this.syncs = syncs;
        this.contexts = contexts;
        rangeLock = contexts.newRangeLock();
        rateLimit = new RateLimit(contexts.pollers());
        channels = new AtomicReferenceArray<>(contexts.pollers());
        writeGuard.setBarrier(this::barrier);
    }

    public Store store() {
        return store;
    }

    /**
     * Adds or removes a store that wraps the volume's store and passes every operation on to it. No I/O is paused: an
     * operation that is in flight ends without the change.
     */
    public void rewrapStore(Store next) {
        store = next;
    }

    /** Returns the bytes that the volume takes on its disks, at most its size, or -1 if the store cannot tell. */
    public long allocatedBytes() {
        return Math.min(store.allocatedBytes(), size);
    }

    public WriteGuard writeGuard() {
        return writeGuard;
    }

    RangeLock rangeLock() {
        return rangeLock;
    }

    /** Whether this gateway has lost its lease on the Ceph image, as by fencing. The volume must then be reopened. */
    public boolean isFenced() {
        return writeGuard.fenceCause().isPresent();
    }

    /**
     * Returns the number of the current period of write ownership (see {@link WriteGuard#epoch}). A command notes it on
     * arrival, and passes it to {@link VolumeIo#arrivedInEpoch}.
     */
    public int epoch() {
        return writeGuard.epoch();
    }

    /** Returns the ANA or ALUA state of a host's path to the volume through this target. */
    public PathState pathState() {
        return writeGuard.pathState();
    }

    /** The UUID from which the identifiers that hosts see are derived. */
    public UUID identity() {
        return identity;
    }

    public int blockSize() {
        return blockSize;
    }

    /** The size in bytes. */
    public long size() {
        return size;
    }

    public boolean isReadOnly() {
        return readOnly;
    }

    /** Sets the size that hosts see, and whether their writes are refused. The store must already be that large. */
    public void setSizeAndAccess(long bytes, boolean refuseWrites) {
        store.setSize(bytes);
        size = bytes;
        readOnly = refuseWrites;
        writeGuard.setWritable(!refuseWrites);
    }

    public Reservations reservations() {
        return reservations;
    }

    public RateLimit rateLimit() {
        return rateLimit;
    }

    /** Returns a poller's channel, which the first call creates. Any thread may call it. */
    public VolumeChannel channel(int poller) {
        VolumeChannel channel = channels.get(poller);
        return channel != null ? channel : createChannel(poller);
    }

    private VolumeChannel createChannel(int poller) {
        VolumeChannel created = new VolumeChannel(this, contexts, poller);
        return Objects.requireNonNullElse(channels.compareAndExchange(poller, null, created), created);
    }

    /** The sum of a statistic over all pollers. */
    public long total(VolumeChannel.Statistic statistic) {
        long total = 0;
        for (int poller = 0; poller < channels.length(); poller++) {
            VolumeChannel channel = channels.get(poller);
            total += channel == null ? 0 : channel.get(statistic);
        }
        return total;
    }

    public VolumeActivity activity() {
        return activity;
    }

    /** The errno of the store's most recent failure. */
    public int lastError() {
        return lastError;
    }

    void onStoreError(int errno) {
        lastError = errno;
        activity.onChange();
    }

    public SyncState syncs() {
        return syncs;
    }

    /** Grows the store durably, in preparation for a larger {@link #setSizeAndAccess size}. It may block. */
    public void extendTo(long bytes) {
        try {
            if (store.extendTo(bytes) || size > 0) {
                syncs.runSync(store::syncSize);
            }
        } finally {
            activity.onChange(); // the sync may have failed, or the store been found truncated
        }
    }

    /**
     * Makes the volume's completed writes durable, on the target's own behalf and so regardless of reservations. If an
     * earlier call's flush has not started yet, both calls share that flush.
     */
    public synchronized CompletableFuture<Void> flush() {
        if (nextFlush == null) {
            CompletableFuture<Void> next = new CompletableFuture<>();
            nextFlush = next;
            CompletableFuture<?> _ = lastFlush.thenRunAsync(() -> beginFlush(next), firstPoller());
            lastFlush = next;
        }
        return nextFlush;
    }

    private void beginFlush(CompletableFuture<Void> done) {
        synchronized (this) {
            nextFlush = null;
        }
        ownOperation(done).flush();
    }

    /** Completes when every read and write that is in flight now has ended. */
    public CompletableFuture<Void> barrier() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        firstPoller().execute(() -> ownOperation(done).barrier());
        return done;
    }

    /**
     * Pauses the volume's I/O. The future completes when every read, write and sync that is in flight now has ended.
     * Later operations wait in the range lock until the {@link Hold} is closed, and {@link #drain} waits too. If the
     * caller cancels the future or lets it time out, the pause ends as soon as it has begun.
     *
     * <p>Operations that take no range lock are not paused: flushes of a RAM or read-only volume, and all I/O of a
     * store that keeps no data.
     */
    public CompletableFuture<Hold> hold() {
        return hold(VolumeIo::hold);
    }

    /**
     * Pauses the writes of a range, as {@link #hold} does for all I/O. The future fails if the volume is being removed.
     */
    public CompletableFuture<Hold> holdWrites(Extent range) {
        return hold(io -> io.holdWrites(range.offset(), range.length()));
    }

    private CompletableFuture<Hold> hold(Consumer<VolumeIo> start) {
        CompletableFuture<Outcome> granted = new CompletableFuture<>();
        CompletableFuture<Hold> result = new CompletableFuture<>();
        Hold hold = new Hold(new VolumeIo(granted::complete).on(channel(0), null));
        CompletableFuture<?> _ = granted.thenAccept(outcome -> {
            if (outcome != Outcome.OK) {
                result.completeExceptionally(new TargetException(ErrorCode.UNAVAILABLE, "the volume has gone offline"));
            } else if (!result.complete(hold)) {
                hold.close();
            }
        });
        firstPoller().execute(() -> start.accept(hold.io));
        return result;
    }

    /**
     * Completes when every read and write has ended that a poller has started so far, including those that it has
     * {@linkplain VolumeIo#defer deferred} and that have not reached the range lock.
     */
    public CompletableFuture<Void> quiesce() {
        return CompletableFuture.allOf(IntStream.range(0, channels.length())
                .mapToObj(channels::get)
                .filter(Objects::nonNull)
                .map(Volume::deferredBarrier)
                .toArray(CompletableFuture<?>[]::new));
    }

    private static CompletableFuture<?> deferredBarrier(VolumeChannel channel) {
        CompletableFuture<Outcome> done = new CompletableFuture<>();
        channel.diskContext()
                .poller()
                .execute(() -> new VolumeIo(done::complete)
                        .on(channel, null)
                        .defer(true)
                        .barrier());
        return done;
    }

    /** A run of allocated bytes, or a hole. */
    public record Run(long length, boolean hole) {}

    /** Finds the run at the start of a range. If that fails, the whole range counts as allocated. */
    public CompletableFuture<Run> map(Extent range) {
        CompletableFuture<Outcome> done = new CompletableFuture<>();
        VolumeIo io = new VolumeIo(done::complete).on(channel(0), null);
        firstPoller().execute(() -> io.map(range.offset(), range.length()));
        return done.thenApply(outcome ->
                outcome == Outcome.OK ? new Run(io.runLength(), io.isHole()) : new Run(range.length(), false));
    }

    /** Creates an operation that the target itself issues, not a host. Such operations run on the first poller. */
    private VolumeIo ownOperation(CompletableFuture<Void> done) {
        return new VolumeIo(_ -> done.complete(null)).on(channel(0), null);
    }

    private Executor firstPoller() {
        return contexts.diskContext(0).poller();
    }

    /** Refuses new operations, and completes when the last one has ended. The store can then be closed. */
    public CompletableFuture<Void> drain() {
        writeGuard.close();
        return CompletableFuture.allOf(Stream.concat(
                        IntStream.range(0, channels.length())
                                .mapToObj(this::channel)
                                .map(VolumeChannel::drain),
                        Stream.of(reservations.close()))
                .toArray(CompletableFuture<?>[]::new));
    }
}
