package io.blockwire.target.volume;

import io.blockwire.target.telemetry.LatencyHistogram;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/** One poller's way to a volume, and its share of the volume's figures, which it alone writes. */
public final class VolumeChannel {
    /** So that a stalled volume leaves most of the poller's scratch memory to the others. */
    private static final int SCRATCH_SHARE = 4;

    /** What a volume counts. */
    public enum Figure {
        READS,
        WRITES,
        BYTES_READ,
        BYTES_WRITTEN,
        /** Everything that the store failed at, a full disk included. */
        ERRORS,
        MEDIA_ERRORS
    }

    private static final int FIGURES = Figure.values().length;

    public final LatencyHistogram latency = new LatencyHistogram();

    final Volume volume;
    final DiskContext diskContext;

    /** What an operation needs before it may use the store, in the order of taking. */
    final Permits[] plainPermits;

    final Permits[] scratchPermits;

    private final AtomicLongArray figures = new AtomicLongArray(FIGURES);
    private int active;
    private @Nullable CompletableFuture<Void> drained;

    VolumeChannel(Volume volume, DiskContext diskContext) {
        this.volume = volume;
        this.diskContext = diskContext;
        Permits depth = new Permits(
                volume.store() instanceof RbdStore
                        ? RbdStore.DEPTH
                        : diskContext.disks().depthPerFile());
        plainPermits = new Permits[] {depth};
        scratchPermits = new Permits[] {new Permits(SCRATCH_SHARE), diskContext.scratchPermits, depth};
    }

    public Volume volume() {
        return volume;
    }

    @SuppressWarnings("EnumOrdinal")
    public void count(Figure figure, long amount) {
        figures.setOpaque(figure.ordinal(), figures.getPlain(figure.ordinal()) + amount);
    }

    @SuppressWarnings("EnumOrdinal")
    long get(Figure figure) {
        return figures.getOpaque(figure.ordinal());
    }

    /** False once the volume is being removed. */
    boolean admit() {
        active++;
        return drained == null;
    }

    void onDone() {
        if (--active == 0 && drained != null) {
            drained.complete(null);
        }
    }

    /** Lets nothing more start. Any thread may call it; the future completes on the poller. */
    CompletableFuture<Void> drain() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        diskContext.pollerExecutor().execute(() -> {
            active++;
            drained = done;
            onDone();
        });
        return done;
    }
}
