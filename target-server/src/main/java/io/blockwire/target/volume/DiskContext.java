package io.blockwire.target.volume;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.ceph.RbdQueue;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.disk.LengthProbe;
import io.blockwire.fabric.linux.Mapping;
import io.blockwire.fabric.pool.Segment;
import java.util.ArrayDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** What all volumes share on one poller: its disk queue, its scratch memory, and the way back to it. */
public final class DiskContext implements Resource {
    /** Compare and Copy go through this much memory at a time. */
    static final int SCRATCH_BYTES = 128 << 10;

    private static final int SCRATCH_PIECES = 32;

    final Permits scratchPermits = new Permits(SCRATCH_PIECES);
    final LengthProbe lengths = new LengthProbe();

    private final DiskQueue disks;
    private final Executor pollerExecutor;
    private final Mapping scratch = Mapping.plain((long) SCRATCH_PIECES * SCRATCH_BYTES);
    private final ArrayDeque<Segment> freeScratch = new ArrayDeque<>(SCRATCH_PIECES);

    /** Operations whose wait is over, the newest first. */
    private final AtomicReference<@Nullable VolumeIo> resumed = new AtomicReference<>();

    /** Made when it is first used, since it loads librbd. */
    private @Nullable RbdQueue rbd;

    /** The last store that asked {@link #isNewInBatch}. */
    private @Nullable Store lastInBatch;

    /** Takes over the queue. {@code home} runs work on the poller. */
    public DiskContext(DiskQueue disks, Executor pollerExecutor) {
        this.disks = disks;
        this.pollerExecutor = pollerExecutor;
        for (long i = 0; i < SCRATCH_PIECES; i++) {
            freeScratch.add(new Segment().set(scratch.address() + i * SCRATCH_BYTES, SCRATCH_BYTES, null));
        }
    }

    public DiskQueue disks() {
        return disks;
    }

    RbdQueue rbd() {
        if (rbd == null) {
            rbd = new RbdQueue(this::wake);
        }
        return rbd;
    }

    public boolean awaitsCeph() {
        return rbd != null && !rbd.isIdle();
    }

    /**
     * False if that store was the last to ask in this batch of completions, so that one length check serves them all.
     */
    boolean isNewInBatch(Store store) {
        boolean isNew = !store.equals(lastInBatch);
        lastInBatch = store;
        return isNew;
    }

    Executor pollerExecutor() {
        return pollerExecutor;
    }

    /** For the holder of one of the {@link #scratchPermits}. */
    Segment takeScratch() {
        return freeScratch.pop();
    }

    void giveScratch(Segment piece) {
        freeScratch.push(piece);
    }

    /** Has the poller go on with an operation in its next pass. Any thread may call it. */
    void resume(VolumeIo io) {
        VolumeIo newest;
        do {
            newest = resumed.get();
            io.nextResumed = newest;
        } while (!resumed.compareAndSet(newest, io));
        if (newest == null) {
            wake();
        }
    }

    private void wake() {
        pollerExecutor.execute(() -> {});
    }

    /** Goes on with the operations whose disk work or wait is over, and returns a count of work. */
    public int poll() {
        lastInBatch = null;
        return disks.poll() + (rbd == null ? 0 : rbd.poll()) + (resumed.get() == null ? 0 : runResumed());
    }

    private int runResumed() {
        VolumeIo oldest = null;
        for (VolumeIo io = resumed.getAndSet(null), older; io != null; io = older) {
            older = io.nextResumed;
            io.nextResumed = oldest;
            oldest = io;
        }
        for (VolumeIo io = oldest, newer; io != null; io = newer) {
            newer = io.nextResumed;
            io.advance();
        }
        return 1;
    }

    @Override
    public void close() {
        disks.close();
        scratch.close();
        if (rbd != null) {
            rbd.close();
        }
    }
}
