package io.blockwire.initiator.core;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Reservations;
import io.blockwire.wire.Fields;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.text.InputException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.SeekableByteChannel;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A {@link BlockDevice}. Its own queue and thread come with its first use, so one that only opens queues has none. */
public final class Device implements BlockDevice {
    /** Stands for any other thread, when asking who may touch a segment. */
    private static final Thread ANOTHER_THREAD = Thread.ofVirtual().unstarted(() -> {});

    private final Paths paths;
    private final Consumer<Device> afterClose;
    private volatile @Nullable DeviceThread driver;
    private volatile boolean closed;

    /** Starts a call. What is chained to its future runs on the driver's thread, so only our own code may be. */
    private interface Call<T> {
        CompletableFuture<T> startOn(DeviceThread driver);
    }

    Device(Paths paths, Consumer<Device> afterClose) {
        this.paths = paths;
        this.afterClose = afterClose;
    }

    @Override
    public Namespace info() {
        return paths.namespace();
    }

    /** Only the first call takes the lock, so no later one can be held up by a virtual thread that waits for it. */
    private DeviceThread driver() throws DeviceException {
        DeviceThread running = driver;
        return running != null && !closed ? running : startDriver();
    }

    private synchronized DeviceThread startDriver() throws DeviceException {
        if (closed) {
            throw Failures.of(Failures.CLOSED, "");
        }
        DeviceThread running = driver;
        if (running == null) {
            running = new DeviceThread(paths);
            driver = running;
        }
        return running;
    }

    private <T> T await(Call<T> call) throws DeviceException {
        return Failures.await(call.startOn(driver()));
    }

    /** The caller may cancel or complete this future. Neither the operation nor its memory depends on it. */
    private <T> CompletableFuture<T> async(Call<T> call) {
        try {
            DeviceThread to = driver();
            return to.completer.relay(call.startOn(to));
        } catch (DeviceException e) {
            return CompletableFuture.<T>failedFuture(e).copy();
        }
    }

    CompletableFuture<Void> submitAsync(Piece piece) {
        return async(callOf(piece));
    }

    private static Call<Void> callOf(Piece piece) {
        return to -> to.submit(List.of(piece).iterator());
    }

    private int blockSizeFor(long position, long length) {
        Objects.checkFromIndexSize(position, length, info().size());
        return info().blockSize();
    }

    /** A view that the driver may use while the owner of a confined arena waits, and so cannot close it. */
    private static MemorySegment whileWaiting(MemorySegment memory) {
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

    private Call<Void> readCall(long position, MemorySegment into) {
        int blockSize = blockSizeFor(position, checkAlive(into).byteSize());
        if (into.isReadOnly() || !into.isAccessibleBy(ANOTHER_THREAD)) {
            throw new IllegalArgumentException(
                    into.isReadOnly()
                            ? "the memory is read-only"
                            : "a confined segment cannot be filled in the background; use read, or a shared arena");
        }
        return to -> {
            Loans.Use use = to.loans.use(into);
            return to.submit(Pieces.read(blockSize, position, use), use);
        };
    }

    private Call<Void> writeCall(long position, MemorySegment from) {
        int blockSize = blockSizeFor(position, checkAlive(from).byteSize());
        return to -> {
            Loans.Use use = to.loans.use(from);
            return to.submit(Pieces.write(blockSize, position, use), use);
        };
    }

    private static Call<Void> flushCall() {
        return callOf(Piece.of(0, Piece.Claim.NONE, (queue, _, tag) -> queue.flush(tag)));
    }

    private Call<Void> discardCall(long position, long length) {
        int blockSize = blockSizeFor(position, length);
        return to -> to.submit(Pieces.discard(blockSize, position, length));
    }

    private Call<Void> writeZeroesCall(long position, long length) {
        int blockSize = blockSizeFor(position, length);
        // Linux's target offers the command, and then refuses it if the file system beneath cannot zero a range.
        return to -> to.submit(Pieces.zero(blockSize, position, length, info().writesZeroes()))
                .exceptionallyCompose(failure -> Failures.hasStatus(failure, Status.INVALID_OPCODE)
                        ? to.submit(Pieces.zero(blockSize, position, length, false))
                        : CompletableFuture.failedFuture(failure));
    }

    @Override
    public void read(long position, MemorySegment into) throws DeviceException {
        await(readCall(position, whileWaiting(into)));
    }

    @Override
    public CompletableFuture<Void> readAsync(long position, MemorySegment into) {
        return async(readCall(position, into));
    }

    @Override
    public void write(long position, MemorySegment from) throws DeviceException {
        await(writeCall(position, whileWaiting(from)));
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

    private Call<Boolean> compareAndWriteCall(long position, MemorySegment expected, MemorySegment update) {
        int blockSize = blockSizeFor(position, expected.byteSize());
        int limit = info().compareAndWriteLimit();
        int length = (int) Math.min(expected.byteSize(), limit);
        if (limit == 0) { // it is not sent: a target that knows no fused commands might just write
            return _ -> CompletableFuture.failedFuture(Failures.of(Status.INVALID_OPCODE, ""));
        } else if (length == 0
                || length != expected.byteSize()
                || length != update.byteSize()
                || (position | length) % blockSize != 0) {
            throw new IllegalArgumentException(
                    "both must be the same whole blocks of " + blockSize + " bytes, at most " + limit + " bytes");
        }
        MemorySegment both = Fields.zeroed(2 * length).copyFrom(expected);
        both.asSlice(length).copyFrom(update);
        Call<Void> fused = callOf(Piece.of(2 * length, Pieces.whole(position, length), (queue, at, tag) -> {
            queue.buffers().asSlice(at).copyFrom(both);
            queue.compareAndWrite(position, at, length, tag);
        }));
        return to -> fused.startOn(to)
                .thenApply(_ -> true)
                .exceptionallyCompose(failure -> Failures.hasStatus(failure, Status.COMPARE_FAILURE)
                        ? CompletableFuture.completedFuture(false)
                        : CompletableFuture.failedFuture(failure));
    }

    @Override
    public Reservations reservations() {
        return new DeviceReservations(this);
    }

    @Override
    public BlockDevice.Buffer allocate(int bytes) throws DeviceException {
        InputException.checkRange("a buffer's size", bytes, 1, DeviceThread.LENDABLE_BYTES);
        DeviceThread lender = driver();
        lender.checkAlive();
        return lender.loans.lend(bytes);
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
        DeviceThread last;
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
            last = driver;
        }
        try (Closer rest = new Closer()) {
            rest.defer(() -> afterClose.accept(this));
            rest.add(paths);
            if (last != null) {
                last.close();
            }
        }
    }
}
