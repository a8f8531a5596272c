package io.blockwire.target.store;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.ceph.RbdQueue;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.disk.FileSizeProbe;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.loop.PollSource;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.ram.OverlayPool;
import java.util.ArrayDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntSupplier;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * What all stores share on one poller: its disk queue, its librbd queue, its scratch buffers, and its list of
 * operations to resume. SPDK calls this an I/O channel. The poller owns the context, and polls it in every iteration of
 * its loop.
 */
@Contended
public final class DiskContext implements PollSource, Resource {
    /** The size of a scratch buffer. Compare, OR and Copy process a range in chunks of this size. */
    public static final int SCRATCH_BYTES = 128 << 10;

    private static final int SCRATCH_BUFFERS = 32;

    private final Permits scratchPermits = new Permits(SCRATCH_BUFFERS);
    private final FileSizeProbe sizeProbe = new FileSizeProbe();
    private final DiskQueue disks;
    private final Executor poller;
    private final MemoryMapping scratch = MemoryMapping.plain((long) SCRATCH_BUFFERS * SCRATCH_BYTES);
    private final ArrayDeque<Segment> freeScratch = new ArrayDeque<>(SCRATCH_BUFFERS);

    /** A lock-free stack of the operations whose wait is over, newest first. Any thread may push. */
    private final AtomicReference<@Nullable Resumable> resumed = new AtomicReference<>();

    /** The queue for I/O to Ceph images. It is created on first use, because creating it loads librbd. */
    private @Nullable RbdQueue rbd;

    /** The last store that called {@link #isNewInBatch} in this iteration of the poller's loop. */
    private @Nullable Store lastInBatch;

    private int pinsLeft = OverlayPool.PINS_PER_POLLER;
    private IntSupplier beforeSubmit = () -> 0;

    /** Takes ownership of {@code disks}. {@code poller} runs tasks on the poller's thread. */
    public DiskContext(DiskQueue disks, Executor poller) {
        this.disks = disks;
        this.poller = poller;
        for (long i = 0; i < SCRATCH_BUFFERS; i++) {
            freeScratch.add(new Segment().set(scratch.address() + i * SCRATCH_BYTES, SCRATCH_BYTES, null));
        }
    }

    public DiskQueue disks() {
        return disks;
    }

    public RbdQueue rbd() {
        if (rbd == null) {
            rbd = new RbdQueue(this::wake);
        }
        return rbd;
    }

    /** Returns an executor that runs tasks on the poller. Any thread may use it. */
    public Executor poller() {
        return poller;
    }

    /** Sets work that may start more operations just before each {@link #flush}. It returns a count of what it did. */
    public void runBeforeSubmit(IntSupplier work) {
        beforeSubmit = work;
    }

    FileSizeProbe sizeProbe() {
        return sizeProbe;
    }

    /**
     * Returns whether a disk completion for {@code store} starts a new run, that is, whether it is the first in this
     * iteration of the poller's loop or follows one for another store. A file store checks its file's length only once
     * for each run.
     */
    boolean isNewInBatch(Store store) {
        boolean isNew = !store.equals(lastInBatch);
        lastInBatch = store;
        return isNew;
    }

    /** Returns how many more granules of RAM volumes this poller's reads may pin. */
    public int pinsLeft() {
        return pinsLeft;
    }

    public void countPins(int change) {
        pinsLeft -= change;
    }

    /** Returns the semaphore that counts the free scratch buffers. */
    public Permits scratchPermits() {
        return scratchPermits;
    }

    /** Takes a scratch buffer. The caller must hold one of the {@link #scratchPermits}. */
    public Segment takeScratch() {
        return freeScratch.pop();
    }

    public void giveScratch(Segment buffer) {
        freeScratch.push(buffer);
    }

    void schedule(Resumable operation) {
        Resumable newest;
        do {
            newest = resumed.get();
            operation.nextResumed = newest;
        } while (!resumed.compareAndSet(newest, operation));
        if (newest == null) {
            wake();
        }
    }

    private void wake() {
        poller.execute(() -> {});
    }

    /** Delivers disk and librbd completions, and resumes the operations whose wait is over. */
    @Override
    public int poll() {
        lastInBatch = null;
        return disks.poll() + (rbd == null ? 0 : rbd.poll()) + (resumed.get() == null ? 0 : runResumed());
    }

    /** Resumes the operations whose wait is over. It reverses their stack first, so that the oldest resumes first. */
    private int runResumed() {
        Resumable oldest = null;
        for (Resumable each = resumed.getAndSet(null), older; each != null; each = older) {
            older = each.nextResumed;
            each.nextResumed = oldest;
            oldest = each;
        }
        for (Resumable each = oldest, newer; each != null; each = newer) {
            newer = each.nextResumed;
            each.resume();
        }
        return 1;
    }

    /** True while librbd's threads or io_uring's workers need the CPU. The poller must then not spin. */
    @Override
    public boolean awaitsThreads() {
        return (rbd != null && !rbd.isIdle()) || disks.awaitsThreads();
    }

    /** Submits the disk requests that were queued in this iteration of the poller's loop. */
    @Override
    public int flush() {
        return beforeSubmit.getAsInt() + disks.flush();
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
