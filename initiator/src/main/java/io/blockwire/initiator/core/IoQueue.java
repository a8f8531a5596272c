package io.blockwire.initiator.core;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.loop.Spinning;
import io.blockwire.fabric.rdma.Registration;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.PolledQueue;
import io.blockwire.initiator.link.Link;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.text.InputException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A {@link PolledQueue}: it checks what its caller asks for, and its {@link MultipathQueue} does the rest. */
public final class IoQueue implements PolledQueue {
    private static final int MAX_OPERATIONS = 1 << 16;

    /** The longest sleep while something is under way, so that delays and timeouts are noticed. */
    private static final long SLEEP_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private static final long SHORTEST_SLEEP_NS = TimeUnit.MILLISECONDS.toNanos(1);

    private final Paths paths;
    private final MultipathQueue courier;
    private final Spinning spinning = new Spinning(Spinning.USUAL_NS);
    private final Arena lifetime = Arena.ofShared();
    private final MemorySegment buffers;
    private final int blockMask;
    private final Fifo<Operation> free = new Fifo<>();
    private final Fifo<Operation> started = new Fifo<>();
    private int outstanding;
    private boolean closed;

    /**
     * What a queue is and has done, for the tools.
     *
     * @param depth the commands that the target takes at once; further operations wait here
     */
    public record Statistics(int depth, String link, Link.Activity activity, long retries, long reconnects) {}

    /** Unless it {@code awaitsConnection}, its first operations wait for that. */
    IoQueue(Paths paths, int operations, long bufferBytes, boolean awaitsConnection) throws DeviceException {
        InputException.checkRange("the number of operations", operations, 1, MAX_OPERATIONS);
        InputException.checkRange("the size of the buffers", bufferBytes, 0, Registration.MAX_PIECE);
        this.paths = paths;
        blockMask = paths.namespace().blockSize() - 1;
        Stream.generate(Operation::new).limit(operations).forEach(free::add);
        try (Closer undo = new Closer()) {
            courier = undo.add(new MultipathQueue(paths, operations, bufferBytes));
            if (awaitsConnection) {
                courier.connect();
            }
            Closer _ = undo.transfer();
        } catch (FabricException e) {
            throw Failures.of(e);
        }
        buffers = Memory.view(courier.buffers(), bufferBytes, lifetime);
    }

    @Override
    public MemorySegment buffers() {
        return buffers;
    }

    public Statistics statistics() {
        CommandQueue queue = courier.connection();
        return new Statistics(
                queue == null ? 0 : queue.depth(),
                queue == null ? "not connected" : queue.link.describe(),
                queue == null ? new Link.Activity(0, 0) : queue.link.activity(),
                courier.retries(),
                courier.connections() - 1);
    }

    @Override
    public void read(long position, long at, int length, long tag) {
        transfer(Opcode.READ, position, at, length, tag);
    }

    @Override
    public void write(long position, long at, int length, long tag) {
        transfer(Opcode.WRITE, position, at, length, tag);
    }

    private void transfer(int opcode, long position, long at, int length, long tag) {
        checkSegment(at, length);
        checkRange(position, length);
        setSegment(start(opcode, position, length, tag), 0, at, length);
    }

    @Override
    public void read(long position, long[] at, int[] lengths, int count, long tag) {
        transfer(Opcode.READ, position, at, lengths, count, tag);
    }

    @Override
    public void write(long position, long[] at, int[] lengths, int count, long tag) {
        transfer(Opcode.WRITE, position, at, lengths, count, tag);
    }

    private void transfer(int opcode, long position, long[] at, int[] lengths, int count, long tag) {
        InputException.checkRange("the number of segments", count, 1, MAX_SEGMENTS);
        long length = 0;
        for (int i = 0; i < count; i++) {
            checkSegment(at[i], lengths[i]);
            length += lengths[i];
        }
        checkRange(position, length);
        Operation operation = start(opcode, position, length, tag);
        for (int i = 0; i < count; i++) {
            setSegment(operation, i, at[i], lengths[i]);
        }
    }

    @Override
    public void flush(long tag) {
        start(Opcode.FLUSH, 0, 0, tag);
    }

    @Override
    public void discard(long position, long length, long tag) {
        checkRange(position, length);
        start(Opcode.DATASET_MANAGEMENT, position, length, tag);
    }

    @Override
    public void writeZeroes(long position, long length, long tag) {
        checkRange(position, length);
        start(Opcode.WRITE_ZEROES, position, length, tag);
    }

    /** What is expected lies at {@code at}, and the update straight after it. */
    void compareAndWrite(long position, long at, int length, long tag) {
        Operation operation = start(Operation.COMPARE_AND_WRITE, position, length, tag);
        setSegment(operation, 0, at, length);
        setSegment(operation, 1, at + length, length);
    }

    void changeReservation(int opcode, int dword, long key, long otherKey, long tag) {
        Operation operation = start(opcode, 0, 0, tag);
        operation.dword = dword;
        operation.key = key;
        operation.otherKey = otherKey;
    }

    void reportReservation(long at, int length, long tag) {
        setSegment(start(Opcode.RESERVATION_REPORT, 0, 0, tag), 0, at, length);
    }

    private void checkSegment(long at, int length) {
        Objects.checkFromIndexSize(at, length, buffers.byteSize());
        checkRange(0, length);
    }

    private void checkRange(long position, long length) {
        if (length <= 0 || position < 0 || position + length < 0 || ((position | length) & blockMask) != 0) {
            throw new IllegalArgumentException(
                    "position and length must be whole blocks of " + (blockMask + 1) + " bytes");
        }
    }

    private void setSegment(Operation operation, int index, long at, int length) {
        operation.addresses[index] = buffers.address() + at;
        operation.lengths[index] = length;
    }

    private Operation start(int opcode, long position, long length, long tag) {
        checkOpen();
        Operation operation = free.poll();
        if (operation == null) {
            throw new IllegalStateException("the queue has all the operations that it was opened for");
        }
        operation.opcode = opcode;
        operation.position = position;
        operation.length = length;
        operation.tag = tag;
        started.add(operation);
        outstanding++;
        return operation;
    }

    private void checkOpen() {
        if (closed) {
            throw new IllegalStateException("the queue is closed");
        }
    }

    @Override
    public void submit() {
        checkOpen();
        if (!started.isEmpty()) {
            courier.readClock();
            for (Operation next = started.poll(); next != null; next = started.poll()) {
                courier.add(next);
            }
            courier.send();
        }
    }

    @Override
    public int poll(Completion completion) {
        submit();
        courier.step();
        int count = 0;
        for (Operation operation; !closed && (operation = courier.finished.poll()) != null; count++) {
            free.push(operation);
            outstanding--;
            completion.onDone(operation.tag, operation.status());
        }
        return count;
    }

    @Override
    public int await(Completion completion) {
        return await(completion, Long.MAX_VALUE);
    }

    @Override
    public int await(Completion completion, long timeoutNanos) {
        int count = poll(completion);
        if (count > 0 || outstanding == 0 || timeoutNanos <= 0) {
            return count;
        }
        long start = courier.nowNs();
        long spinNs = spinning.budgetNs();
        boolean slept = false;
        for (long waited = 0;
                count == 0 && outstanding > 0 && waited < timeoutNanos;
                waited = courier.nowNs() - start) {
            if (waited >= spinNs && timeoutNanos - waited >= SHORTEST_SLEEP_NS) {
                slept = true;
                courier.sleep(Math.min(timeoutNanos - waited, SLEEP_NS));
            }
            count = poll(completion);
        }
        spinning.onWaited(slept);
        return count;
    }

    /** Blocks until something may have completed, or until {@link #wake}. */
    void sleep() {
        courier.sleep(outstanding > 0 ? SLEEP_NS : Long.MAX_VALUE);
    }

    /** Any thread may call it. */
    void wake() {
        courier.wake();
    }

    /** For an owner that cannot go on. The target can no longer reach the buffers, which stay valid. */
    void disconnect(String reason) {
        courier.disconnect(reason);
    }

    @Override
    public DeviceException failure(int status) {
        return Failures.of(status, paths.trouble());
    }

    @Override
    public void close() {
        if (!closed) {
            lifetime.close();
            closed = true;
            courier.close();
        }
    }
}
