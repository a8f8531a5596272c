package io.blockwire.initiator.core;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Reservations;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.GetLbaStatus;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.text.InputException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.SeekableByteChannel;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The thread-safe implementation of {@link BlockDevice}. It validates each call and passes the call to the
 * {@link DeviceThread}. That thread and its queue are created on first use, so a device that only opens polled queues
 * has neither.
 */
public final class NvmeBlockDevice implements BlockDevice {
    /**
     * A thread that never runs. It serves to detect confined arenas: a memory segment that this thread may not access
     * is confined to some other thread.
     */
    private static final Thread ANOTHER_THREAD = Thread.ofVirtual().unstarted(() -> {});

    private final PathSet paths;
    private final Consumer<NvmeBlockDevice> afterClose;
    private volatile @Nullable DeviceThread deviceThread;
    private volatile boolean closed;

    /**
     * A validated call that is ready to be submitted. Actions chained to its future run on the device's I/O thread, so
     * only the library's own code may be chained there.
     */
    private interface CallStarter<T> {
        CompletableFuture<T> startOn(DeviceThread thread);
    }

    NvmeBlockDevice(PathSet paths, Consumer<NvmeBlockDevice> afterClose) {
        this.paths = paths;
        this.afterClose = afterClose;
    }

    @Override
    public Namespace info() {
        return paths.namespace();
    }

    /**
     * Returns the device's I/O thread, and starts it on first use. Later calls take no lock, so they cannot be delayed
     * behind a virtual thread that is waiting for the lock.
     */
    private DeviceThread deviceThread() throws DeviceException {
        DeviceThread running = deviceThread;
        return running != null && !closed ? running : startDeviceThread();
    }

    private synchronized DeviceThread startDeviceThread() throws DeviceException {
        if (closed) {
            throw IoErrors.of(IoErrors.CLOSED, "");
        }
        DeviceThread running = deviceThread;
        if (running == null) {
            running = new DeviceThread(paths);
            deviceThread = running;
        }
        return running;
    }

    private <T> T await(CallStarter<T> call) throws DeviceException {
        return IoErrors.await(call.startOn(deviceThread()));
    }

    /**
     * Starts a call, and returns a future that the application may cancel or complete. Doing so affects neither the
     * operation nor the lifetime of its memory.
     */
    private <T> CompletableFuture<T> async(CallStarter<T> call) {
        try {
            DeviceThread thread = deviceThread();
            return thread.completionExecutor.callerFuture(call.startOn(thread));
        } catch (DeviceException e) {
            return CompletableFuture.<T>failedFuture(e).copy();
        }
    }

    CompletableFuture<Void> submitAsync(IoChunk chunk) {
        return async(callOf(chunk));
    }

    private static CallStarter<Void> callOf(IoChunk chunk) {
        return thread -> thread.submit(List.of(chunk).iterator());
    }

    private int blockSizeFor(long position, long length) {
        Objects.checkFromIndexSize(position, length, info().size());
        return info().blockSize();
    }

    /**
     * Returns a view of {@code memory} that the device's I/O thread may access, even if the memory's arena is confined
     * to the calling thread. That is safe because the calling thread is blocked in the call, and so cannot close the
     * arena.
     */
    private static MemorySegment viewForBlockingCall(MemorySegment memory) {
        if (memory.isAccessibleBy(ANOTHER_THREAD)) {
            return memory;
        } else if (!memory.isAccessibleBy(Thread.currentThread())) {
            throw new WrongThreadException("the segment is confined to another thread");
        }
        MemorySegment view = Memory.view(checkAlive(memory).address(), memory.byteSize());
        return memory.isReadOnly() ? view.asReadOnly() : view;
    }

    private static MemorySegment checkAlive(MemorySegment memory) {
        if (!memory.scope().isAlive()) {
            throw new IllegalStateException("the segment's arena is closed");
        }
        return memory;
    }

    private CallStarter<Void> readCall(long position, MemorySegment into) {
        int blockSize = blockSizeFor(position, checkAlive(into).byteSize());
        if (into.isReadOnly() || !into.isAccessibleBy(ANOTHER_THREAD)) {
            throw new IllegalArgumentException(
                    into.isReadOnly()
                            ? "the memory is read-only"
                            : "a confined segment cannot be filled in the background; use read, or a shared arena");
        }
        return thread -> {
            ZeroCopyBuffers.CallMemory callMemory = thread.zeroCopyBuffers.acquire(into);
            return thread.submit(IoSplitter.read(blockSize, position, callMemory), callMemory);
        };
    }

    private CallStarter<Void> writeCall(long position, MemorySegment from) {
        int blockSize = blockSizeFor(position, checkAlive(from).byteSize());
        return thread -> {
            ZeroCopyBuffers.CallMemory callMemory = thread.zeroCopyBuffers.acquire(from);
            return thread.submit(IoSplitter.write(blockSize, position, callMemory), callMemory);
        };
    }

    private static CallStarter<Void> flushCall() {
        return callOf(IoChunk.of(0, IoChunk.LockRange.NONE, (queue, _, tag) -> queue.flush(tag)));
    }

    private CallStarter<Void> discardCall(long position, long length) {
        int blockSize = blockSizeFor(position, length);
        return thread -> thread.submit(IoSplitter.discard(blockSize, position, length));
    }

    private CallStarter<Void> writeZeroesCall(long position, long length) {
        int blockSize = blockSizeFor(position, length);
        // Fall back to ordinary writes if Write Zeroes is rejected. Linux's target advertises the command, but rejects
        // it if the backing file system cannot zero a range.
        return thread -> thread.submit(IoSplitter.zero(blockSize, position, length, info().writesZeroes()))
                .exceptionallyCompose(failure -> IoErrors.hasStatus(failure, Status.INVALID_OPCODE)
                        ? thread.submit(IoSplitter.zero(blockSize, position, length, false))
                        : CompletableFuture.failedFuture(failure));
    }

    @Override
    public void read(long position, MemorySegment into) throws DeviceException {
        await(readCall(position, viewForBlockingCall(into)));
    }

    @Override
    public CompletableFuture<Void> readAsync(long position, MemorySegment into) {
        return async(readCall(position, into));
    }

    @Override
    public void write(long position, MemorySegment from) throws DeviceException {
        await(writeCall(position, viewForBlockingCall(from)));
    }

    @Override
    public CompletableFuture<Void> writeAsync(long position, MemorySegment from) {
        return async(writeCall(
                position,
                from.isAccessibleBy(ANOTHER_THREAD)
                        ? from
                        : Arena.ofAuto().allocate(from.byteSize()).copyFrom(from)));
    }

    @Override
    public void flush() throws DeviceException {
        await(flushCall());
    }

    @Override
    public CompletableFuture<Void> flushAsync() {
        return async(flushCall());
    }

    @Override
    public void discard(long position, long length) throws DeviceException {
        await(discardCall(position, length));
    }

    @Override
    public CompletableFuture<Void> discardAsync(long position, long length) {
        return async(discardCall(position, length));
    }

    @Override
    public void writeZeroes(long position, long length) throws DeviceException {
        await(writeZeroesCall(position, length));
    }

    @Override
    public CompletableFuture<Void> writeZeroesAsync(long position, long length) {
        return async(writeZeroesCall(position, length));
    }

    @Override
    public boolean compareAndWrite(long position, MemorySegment expected, MemorySegment update) throws DeviceException {
        return await(compareAndWriteCall(position, expected, update));
    }

    @Override
    public CompletableFuture<Boolean> compareAndWriteAsync(
            long position, MemorySegment expected, MemorySegment update) {
        return async(compareAndWriteCall(position, expected, update));
    }

    private CallStarter<Boolean> compareAndWriteCall(long position, MemorySegment expected, MemorySegment update) {
        int blockSize = blockSizeFor(position, expected.byteSize());
        int limit = info().compareAndWriteLimit();
        int length = (int) Math.min(expected.byteSize(), limit);
        if (limit == 0) {
            // Fail locally: a target without fused commands might execute the Write unconditionally.
            return _ -> CompletableFuture.failedFuture(IoErrors.of(Status.INVALID_OPCODE, ""));
        } else if (length == 0
                || length != expected.byteSize()
                || length != update.byteSize()
                || (position | length) % blockSize != 0) {
            throw new IllegalArgumentException("expected and update must be equally long, cover whole blocks of "
                    + blockSize + " bytes, and have at most " + limit + " bytes");
        }
        MemorySegment both = StructFields.zeroed(2 * length).copyFrom(expected);
        both.asSlice(length).copyFrom(update);
        CallStarter<Void> fused =
                callOf(IoChunk.of(2 * length, IoSplitter.sharedLock(position, length), (queue, at, tag) -> {
                    queue.buffers().asSlice(at).copyFrom(both);
                    queue.compareAndWrite(position, at, length, tag);
                }));
        return thread -> fused.startOn(thread)
                .thenApply(_ -> true)
                .exceptionallyCompose(failure -> IoErrors.hasStatus(failure, Status.COMPARE_FAILURE)
                        ? CompletableFuture.completedFuture(false)
                        : CompletableFuture.failedFuture(failure));
    }

    /**
     * Asks the target which blocks are allocated, from {@code lba} on. The result is empty if it cannot tell. Blocks.
     */
    Optional<GetLbaStatus.Reply> allocatedBlocks(long lba) {
        NvmePath.Snapshot best = paths.best(null);
        Controller controller = best == null ? null : best.controller();
        // Only a Blockwire target is known to order writes, and so to read unallocated blocks as zeroes.
        if (best == null || controller == null || !controller.info.ordersWrites()) {
            return Optional.empty();
        }
        return best.path()
                .submit(() -> Optional.of(new AdminQueries(controller).allocatedBlocks(info().nsid(), lba)))
                .exceptionally(_ -> Optional.empty())
                .join();
    }

    @Override
    public Reservations reservations() {
        return new DeviceReservations(this);
    }

    @Override
    public BlockDevice.Buffer allocate(int bytes) throws DeviceException {
        InputException.checkRange("a buffer's size", bytes, 1, DeviceThread.ZERO_COPY_BYTES);
        DeviceThread thread = deviceThread();
        thread.checkAlive();
        return thread.zeroCopyBuffers.allocate(bytes);
    }

    @Override
    public SeekableByteChannel channel() {
        return new DeviceChannel(this);
    }

    @Override
    public IoQueue openQueue(int operations, long bufferBytes) throws DeviceException {
        return new IoQueue(paths, operations, bufferBytes, true);
    }

    @Override
    public void close() {
        DeviceThread thread;
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
            thread = deviceThread;
        }
        try (Closer rest = new Closer()) {
            rest.defer(() -> afterClose.accept(this));
            rest.add(paths);
            if (thread != null) {
                thread.close();
            }
        }
    }
}
