package io.blockwire.target.copy;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.disk.Reflinks;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.PollerContexts;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.VolumeChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A copy of a volume that hosts go on writing. {@link #run} brings the destination in step with the volume and keeps it
 * so. {@link #finish} then fixes the moment of the copy, while the caller holds the volume's I/O. One job's thread owns
 * it.
 *
 * <p>A file of few extents on a file system with reflinks is cloned in one call, in {@link #finish}. Any other volume
 * gets a {@link MirrorStore}, and is copied or cloned in steps, each under the range lock.
 */
public final class LiveCopy implements Resource {
    /** The most extents that one call clones. The kernel holds up the file's I/O for a time that grows with them. */
    static final int EXTENTS_PER_CLONE = 1024;

    /** While hosts use the volume, the copy rests this many times as long as each step took. */
    private static final int REST_FACTOR = 3;

    /** The longest rest, so that a slow step does not delay a cancellation for long. */
    private static final long MAX_REST_NS = TimeUnit.SECONDS.toNanos(1);

    private final Volume volume;
    private final Store store;
    private final ImageIo destination;
    private final ImageCopier copier;
    private final PollerContexts pollers;
    private final long size;
    private @Nullable MirrorStore mirror;
    private volatile CompletableFuture<?> mirrorIdle = CompletableFuture.completedFuture(null);
    private boolean clones;

    /** The end of the run of data that the copy is in. Data that has become a hole since is read as zeroes. */
    private long dataEnd;

    /** {@code size} is the volume's size. The destination may be larger. */
    public LiveCopy(Volume volume, long size, ImageIo destination, boolean destinationIsEmpty, PollerContexts pollers) {
        this.volume = volume;
        this.destination = destination;
        this.pollers = pollers;
        store = volume.store();
        this.size = size;
        copier = new ImageCopier(new ImageIo(store, size, pollers, "the volume"), destination, destinationIsEmpty);
    }

    public void run(CopyProgress progress) {
        clones = size >= Reflinks.ALIGNMENT && copier.tryClone(new Extent(0, Reflinks.ALIGNMENT));
        if (isOneClone()) {
            progress.onStep(size, 0);
        } else {
            copyInSteps(progress);
        }
    }

    private boolean isOneClone() {
        return clones && endOfNextClone(0) == copier.clonablePart().end();
    }

    /**
     * Starts to mirror a volume that has got too many extents for one call since {@link #run}, and returns whether it
     * has done so.
     */
    public boolean mirrorIfFragmented() {
        boolean fragmented = mirror == null && !isOneClone();
        if (fragmented) {
            copyInSteps((_, _) -> {});
        }
        return fragmented;
    }

    private void copyInSteps(CopyProgress progress) {
        MirrorStore started = new MirrorStore(store, destination.store(), pollers);
        mirror = started;
        volume.rewrapStore(started);
        destination.setTimeoutMs(Limits.MIRROR_TIMEOUT_MS);
        long commands = -1;
        for (long at = 0; at < size; ) {
            long startNs = System.nanoTime();
            long end = step(started, at);
            started.checkInStep();
            long before = commands;
            commands = volume.total(VolumeChannel.Statistic.READS) + volume.total(VolumeChannel.Statistic.WRITES);
            if (commands != before) {
                LockSupport.parkNanos(Math.min(REST_FACTOR * (System.nanoTime() - startNs), MAX_REST_NS));
            }
            progress.onStep(end - at, end <= dataEnd ? end - at : 0);
            at = end;
        }
        destination.setTimeoutMs(Limits.COPY_TIMEOUT_MS);
    }

    /** Copies, clones or skips a range that begins at {@code at}, and returns its end. */
    private long step(MirrorStore started, long at) {
        boolean cloning = clones && at < copier.clonablePart().end();
        Extent range = Extent.between(at, cloning ? endOfNextClone(at) : endOfNextRun(at));
        try (Volume.Hold _ = Waits.forHold(volume.holdWrites(range), Limits.COPY_TIMEOUT_MS)) {
            if (cloning) {
                cloneOrThrow(range);
            } else if (at < dataEnd) {
                copier.copyChunk(range);
            } else {
                // A host may have written into the hole before the range was locked.
                range = new Extent(at, holeLength(runIn(range), range));
                copier.zero(List.of(range), range);
            }
            started.setCopied(range.end());
        }
        return range.end();
    }

    /** Returns the end of the chunk of data or of the hole at {@code at}, and updates {@link #dataEnd}. */
    private long endOfNextRun(long at) {
        if (at >= dataEnd) {
            Extent window = new Extent(at, Math.min(ImageCopier.WINDOW_BYTES, size - at));
            Volume.Run run = runIn(window);
            // A short hole is read with the data around it, which takes fewer steps.
            if (holeLength(run, window) >= Math.min(ImageIo.CHUNK_BYTES, window.length())) {
                return at + holeLength(run, window);
            }
            dataEnd = Math.min(size, at + Memory.alignUp(run.length(), ImageIo.CHUNK_BYTES));
        }
        return Math.min(dataEnd, at + ImageIo.CHUNK_BYTES);
    }

    private Volume.Run runIn(Extent range) {
        return Waits.within(volume.map(range), Limits.COPY_TIMEOUT_MS, "the volume");
    }

    /** Returns the bytes at the start of a range that are a hole, in whole pages unless they reach the range's end. */
    private static long holeLength(Volume.Run run, Extent range) {
        return !run.hole() ? 0 : run.length() == range.length() ? run.length() : run.length() & -Memory.PAGE;
    }

    /** Returns the offset up to which the file has at most about {@link #EXTENTS_PER_CLONE} extents from {@code at}. */
    private long endOfNextClone(long at) {
        long end = copier.clonablePart().end();
        List<Reflinks.Mapping> extents = Reflinks.map(
                        copier.sourceFile().orElseThrow(), Extent.between(at, end), EXTENTS_PER_CLONE + 1)
                .orElse(List.of());
        return extents.size() <= EXTENTS_PER_CLONE
                ? end
                : Math.min(end, Memory.alignUp(extents.getLast().extent().offset(), Reflinks.ALIGNMENT));
    }

    private void cloneOrThrow(Extent range) {
        if (!copier.tryClone(range)) {
            throw new TargetException(ErrorCode.SYSTEM, "the file system has refused to clone a part of the image");
        }
    }

    /**
     * Makes the destination equal to the volume, and ends the mirroring. The caller must hold the volume's I/O. The
     * destination is not durable yet.
     */
    public void finish() {
        if (volume.size() != size) {
            throw new TargetException(ErrorCode.BUSY, "the volume has grown during the copy; try again");
        } else if (store.condition().truncated() || volume.syncs().hasFailed()) {
            throw new TargetException(ErrorCode.STORE_CHANGED, "the volume has lost data during the copy");
        } else if (mirror != null) {
            mirror.checkInStep();
            close();
            return;
        }
        cloneOrThrow(copier.clonablePart());
        if (copier.clonablePart().end() < size) {
            copier.copyChunk(Extent.between(copier.clonablePart().end(), size));
        }
    }

    /** Syncs the destination, with the short timeout of an operation for which hosts wait. */
    public void syncWhileHeld() {
        destination.setTimeoutMs(Limits.MIRROR_TIMEOUT_MS);
        destination.sync();
    }

    /** Completes when no host's write is in flight on the destination. Call it after {@link #close}, on any thread. */
    public CompletableFuture<?> whenIdle() {
        return mirrorIdle;
    }

    /** Ends the mirroring, if it has not ended yet. It does not block. */
    @Override
    public void close() {
        if (mirror != null) {
            volume.rewrapStore(store);
            mirrorIdle = mirror.stop();
            mirror = null;
        }
    }
}
