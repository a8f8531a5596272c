package io.blockwire.target.copy;

import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.config.Limits;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Store;
import io.blockwire.target.store.StoreOp;
import io.blockwire.target.volume.PollerContexts;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Blocking I/O on a store, for a job's thread. Each operation runs on a poller, and the call waits for it for a limited
 * time. After a timeout the operation may still be in flight, so the store must stay open until {@link #whenIdle}. One
 * thread at a time may use it.
 */
public final class ImageIo {
    /** The most bytes of one read or write. */
    public static final int CHUNK_BYTES = 1 << 20;

    private final Store store;
    private final long size;
    private final DiskContext context;
    private final String name;
    private final MemorySegment buffer = MemoryMapping.sparse(CHUNK_BYTES);
    private long timeoutMs = Limits.COPY_TIMEOUT_MS;
    private volatile CompletableFuture<?> idle = CompletableFuture.completedFuture(null);

    /** {@code name} is for messages, such as "the destination". Bytes beyond {@code size} read as zeroes. */
    public ImageIo(Store store, long size, PollerContexts pollers, String name) {
        this.store = store;
        this.size = size;
        this.name = name;
        context = pollers.diskContext(pollers.pollers() - 1);
    }

    public long size() {
        return size;
    }

    Store store() {
        return store;
    }

    void setTimeoutMs(long value) {
        timeoutMs = value;
    }

    /** Returns the data of a range. It is valid until the next read. */
    public MemorySegment read(Extent range) {
        MemorySegment data = buffer.asSlice(0, range.length());
        long present = Math.clamp(size - range.offset(), 0, range.length());
        data.asSlice(present).fill((byte) 0);
        if (present > 0) {
            run(StoreOp.Action.READ, new Extent(range.offset(), present), data);
        }
        return data;
    }

    void write(long offset, MemorySegment data) {
        run(StoreOp.Action.WRITE, new Extent(offset, data.byteSize()), data);
    }

    void zero(Extent range) {
        run(StoreOp.Action.ZERO_SPARSE, range, null);
    }

    public void sync() {
        run(StoreOp.Action.SYNC, new Extent(0, 0), null);
    }

    /** Returns the parts of a range that are not holes, widened to whole pages. */
    List<Extent> allocated(Extent range) {
        List<Extent> found = new ArrayList<>();
        long end = Math.min(range.end(), size);
        for (long at = range.offset(); at < end; ) {
            StoreOp run = run(StoreOp.Action.MAP, Extent.between(at, end), null);
            if (!run.isHole()) {
                found.add(Extent.between(at & -Memory.PAGE, Memory.alignUp(at + run.bytes(), Memory.PAGE)));
            }
            at += run.bytes();
        }
        return Extent.union(found.stream(), range);
    }

    /** Completes when no operation is in flight. Any thread may call it. */
    public CompletableFuture<?> whenIdle() {
        return idle;
    }

    private StoreOp run(StoreOp.Action action, Extent range, @Nullable MemorySegment data) {
        CompletableFuture<Integer> done = new CompletableFuture<>();
        StoreOp op = new StoreOp(errno -> {
            try {
                done.complete(errno);
            } finally {
                Reference.reachabilityFence(data); // the garbage collector unmaps the buffer
            }
        });
        Segment chain = data == null ? null : new Segment().set(data.address(), (int) range.length(), null);
        idle = idle.isDone() ? done : CompletableFuture.allOf(idle, done);
        context.poller()
                .execute(() -> op.prepare(context, action, range.offset(), range.length(), chain)
                        .startOn(store));
        int errno = Waits.within(done, timeoutMs, name);
        if (errno != 0) {
            throw Errno.failure("I/O on " + name, errno);
        }
        return op;
    }
}
