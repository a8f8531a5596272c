package io.blockwire.target.volume;

import io.blockwire.target.config.PathState;
import io.blockwire.target.core.InflightLimit;
import io.blockwire.target.core.RateLimit;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.telemetry.LatencyHistogram;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A run of blocks: a store, and what binds every host that reaches it, by whichever protocol and poller. */
public final class Volume {
    final RangeLock rangeLock = new RangeLock();

    /** The latest error number of the store. */
    volatile int lastError;

    private final Store store;
    private final @Nullable WriteOwnership ownership;
    private final UUID identity;
    private final int blockSize;
    private final Reservations reservations;
    private final SyncState syncs;
    private final VolumeChannel[] channels;
    private final List<Route> routes;
    private final RateLimit rateLimit;
    private volatile long size;
    private volatile boolean readOnly;
    private CompletableFuture<Void> lastFlush = CompletableFuture.completedFuture(null);
    private @Nullable CompletableFuture<Void> nextFlush;

    /** It has no blocks until it is given a {@link #setShape shape}. */
    public Volume(
            Store store,
            UUID identity,
            int blockSize,
            Reservations reservations,
            SyncState syncs,
            List<DiskContext> diskContexts) {
        this.syncs = syncs;
        this.store = store;
        this.identity = identity;
        this.blockSize = blockSize;
        this.reservations = reservations;
        rateLimit = new RateLimit(diskContexts.size());
        channels = diskContexts.stream()
                .map(diskContext -> new VolumeChannel(this, diskContext))
                .toArray(VolumeChannel[]::new);
        routes = Stream.of(channels)
                .map(channel -> new Route(channel, new InflightLimit(), Integer.numberOfTrailingZeros(blockSize)))
                .toList();
        ownership = store.ownership();
        if (ownership != null) {
            ownership.setBarrier(this::barrier);
        }
    }

    public Store store() {
        return store;
    }

    /** Null unless other gateways may serve it too. */
    public @Nullable WriteOwnership ownership() {
        return ownership;
    }

    /** Whether this gateway has lost its place, so that the volume must be opened anew. */
    public boolean isFenced() {
        return ownership != null && ownership.lease().isLost();
    }

    /** What a command that arrives now must give to {@link VolumeIo#arrivedIn}. */
    public int epoch() {
        return ownership == null ? WriteOwnership.NOT_OWNER : ownership.epoch();
    }

    /** How good a way to it this target is. */
    public PathState pathState() {
        return ownership == null ? PathState.OPTIMIZED : ownership.shown();
    }

    /** What hosts know it by. */
    public UUID identity() {
        return identity;
    }

    public int blockSize() {
        return blockSize;
    }

    public long size() {
        return size;
    }

    public boolean isReadOnly() {
        return readOnly;
    }

    /** The store must have that many bytes. */
    public void setShape(long bytes, boolean refuseWrites) {
        store.setSize(bytes);
        size = bytes;
        readOnly = refuseWrites;
        if (ownership != null) {
            ownership.setWritable(!refuseWrites);
        }
    }

    public Reservations reservations() {
        return reservations;
    }

    public RateLimit rateLimit() {
        return rateLimit;
    }

    public Route route(int poller) {
        return routes.get(poller);
    }

    public long total(VolumeChannel.Figure figure) {
        long total = 0;
        for (VolumeChannel channel : channels) {
            total += channel.get(figure);
        }
        return total;
    }

    /** One for each poller. */
    public List<LatencyHistogram> latencies() {
        return routes.stream().map(route -> route.channel().latency).toList();
    }

    public int lastError() {
        return lastError;
    }

    public SyncState syncs() {
        return syncs;
    }

    /** Makes room for a larger {@link #setShape shape}, durably. It may block. */
    public void extendTo(long bytes) {
        if (store.extendTo(bytes) || size > 0) {
            syncs.attempt(store::syncSize);
        }
    }

    /** Flushes on nobody's behalf. Any thread may call it, and all callers share a flush that has not begun. */
    public synchronized CompletableFuture<Void> flush() {
        if (nextFlush == null) {
            CompletableFuture<Void> next = new CompletableFuture<>();
            nextFlush = next;
            CompletableFuture<?> _ =
                    lastFlush.thenRunAsync(() -> beginFlush(next), channels[0].diskContext.pollerExecutor());
            lastFlush = next;
        }
        return nextFlush;
    }

    private void beginFlush(CompletableFuture<Void> done) {
        synchronized (this) {
            nextFlush = null;
        }
        new VolumeIo(_ -> done.complete(null)).on(channels[0], null).flush();
    }

    /** Completes when every read and change that is under way has ended. Any thread may call it. */
    public CompletableFuture<Void> barrier() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        channels[0]
                .diskContext
                .pollerExecutor()
                .execute(() -> new VolumeIo(_ -> done.complete(null))
                        .on(channels[0], null)
                        .barrier());
        return done;
    }

    /** Lets nothing more start, and completes when the last operation has ended. The store can then be closed. */
    public CompletableFuture<Void> drain() {
        if (ownership != null) {
            ownership.close();
        }
        return CompletableFuture.allOf(
                Stream.concat(Stream.of(channels).map(VolumeChannel::drain), Stream.of(reservations.close()))
                        .toArray(CompletableFuture<?>[]::new));
    }
}
