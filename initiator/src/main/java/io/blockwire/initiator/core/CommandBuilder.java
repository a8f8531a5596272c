package io.blockwire.initiator.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.wire.Le;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Ranges;
import io.blockwire.wire.nvme.Reservation;
import io.blockwire.wire.nvme.Sqe;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns operations into commands on one connection, as large and with as many segments as its target takes. */
final class CommandBuilder implements Resource {
    /** For each slot: a range to discard, or a reservation's keys. */
    static final int SLOT_SCRATCH = 16;

    private static final int MAX_DISCARD_BLOCKS = 1 << 22;

    final NvmePath route;
    final Controller controller;
    final CommandQueue queue;

    private final int nsid;
    private final int blockShift;
    private final int maxTransfer;
    private final int maxSegments;
    private final long scratch;
    private final @Nullable Operation[] bySlot;
    private final Segment[][] chains;

    /** {@code onAnswered} is given each operation when the target has no more of its commands. */
    CommandBuilder(
            NvmePath route,
            Controller controller,
            CommandQueue queue,
            Namespace namespace,
            long scratch,
            Consumer<Operation> onAnswered) {
        this.route = route;
        this.controller = controller;
        this.queue = queue;
        this.scratch = scratch;
        nsid = namespace.nsid();
        blockShift = Integer.numberOfTrailingZeros(namespace.blockSize());
        maxTransfer = Math.max(controller.info.maxTransfer(), namespace.blockSize());
        maxSegments = queue.link.maxSegments();
        Operation[] slots = new Operation[queue.slots()];
        bySlot = slots;
        chains = new Segment[queue.slots()][];
        Arrays.setAll(
                chains, _ -> Stream.generate(Segment::new).limit(maxSegments).toArray(Segment[]::new));
        queue.listen((slot, cqe) -> {
            Operation operation = requireNonNull(bySlot[slot]);
            bySlot[slot] = null;
            if (operation.onCommandCompleted(Cqe.status(Memory.ALL, cqe))) {
                onAnswered.accept(operation);
            }
        });
    }

    /** Sends as much of it as there are slots for. Returns whether that was all. */
    boolean send(Operation operation) {
        if (operation.opcode == Operation.COMPARE_AND_WRITE) {
            return sendFused(operation);
        }
        do {
            if (queue.freeSlots() == 0) {
                return false;
            }
            sendPart(operation, begin(operation, operation.opcode));
        } while (operation.unsentBytes() > 0);
        return true;
    }

    private int begin(Operation operation, int opcode) {
        int slot = queue.takeSlot();
        bySlot[slot] = operation;
        operation.onCommandSent();
        Sqe.start(Memory.ALL, queue.link.sqe(slot), opcode, 0, nsid);
        return slot;
    }

    private void sendPart(Operation operation, int slot) {
        long sqe = queue.link.sqe(slot);
        long slba = (operation.position + operation.sentBytes()) >>> blockShift;
        long left = operation.unsentBytes();
        long own = scratch + (long) slot * SLOT_SCRATCH;
        switch (operation.opcode) {
            case Opcode.READ, Opcode.WRITE -> {
                int length = gather(operation, chains[slot]);
                Sqe.putRange(Memory.ALL, sqe, slba, length >>> blockShift);
                queue.link.send(slot, chains[slot][0], length, operation.opcode == Opcode.WRITE);
            }
            case Opcode.WRITE_ZEROES -> {
                int length = (int) Math.min(left, maxTransfer);
                Sqe.putRange(Memory.ALL, sqe, slba, length >>> blockShift);
                Sqe.putDword(Memory.ALL, sqe, 12, Sqe.dword(Memory.ALL, sqe, 12) | Sqe.DEALLOCATE);
                operation.advance(length);
                queue.link.send(slot, null, 0, false);
            }
            case Opcode.DATASET_MANAGEMENT -> {
                int blocks = (int) Math.min(left >>> blockShift, MAX_DISCARD_BLOCKS);
                Ranges.putDsm(Memory.ALL, own, slba, blocks);
                Sqe.putDword(Memory.ALL, sqe, 11, Ranges.DEALLOCATE);
                operation.advance((long) blocks << blockShift);
                sendOne(slot, own, Ranges.DSM_LENGTH, true);
            }
            case Opcode.FLUSH -> queue.link.send(slot, null, 0, false);
            case Opcode.RESERVATION_REPORT -> {
                Sqe.putDword(Memory.ALL, sqe, 10, operation.lengths[0] / Integer.BYTES - 1);
                Sqe.putDword(Memory.ALL, sqe, 11, Reservation.EXTENDED);
                sendOne(slot, operation.addresses[0], operation.lengths[0], false);
            }
            default -> {
                Sqe.putDword(Memory.ALL, sqe, 10, operation.dword);
                Le.put64(Memory.ALL, own, operation.key);
                Le.put64(Memory.ALL, own + Reservation.KEY_LENGTH, operation.otherKey);
                sendOne(
                        slot,
                        own,
                        (operation.opcode == Opcode.RESERVATION_RELEASE ? 1 : 2) * Reservation.KEY_LENGTH,
                        true);
            }
        }
    }

    private void sendOne(int slot, long address, int length, boolean toTarget) {
        queue.link.send(slot, chains[slot][0].set(address, length, null), length, toTarget);
    }

    /** Links the next command's segments, neighbours merged, and returns their length. */
    private int gather(Operation operation, Segment[] chain) {
        int length = 0;
        int count = 0;
        while (operation.unsentBytes() > 0 && length < maxTransfer) {
            long address = operation.nextAddress();
            int bytes = Math.min(operation.bytesLeftInSegment(), maxTransfer - length);
            Segment last = chain[Math.max(0, count - 1)];
            if (count > 0 && last.address() + last.length() == address) {
                last.set(last.address(), last.length() + bytes, null);
            } else if (count == maxSegments) {
                break;
            } else {
                last.set(last.address(), last.length(), chain[count]);
                chain[count++].set(address, bytes, null);
            }
            length += bytes;
            operation.advanceInSegment(bytes);
        }
        return length;
    }

    /** The two must be neighbours in the queue, so they wait for two slots. */
    private boolean sendFused(Operation operation) {
        if (queue.freeSlots() < 2) {
            return false;
        }
        for (int half = 0; half < 2; half++) {
            int slot = begin(operation, half == 0 ? Opcode.COMPARE : Opcode.WRITE);
            Sqe.putFuse(Memory.ALL, queue.link.sqe(slot), half == 0 ? Sqe.FUSED_FIRST : Sqe.FUSED_SECOND);
            Sqe.putRange(
                    Memory.ALL,
                    queue.link.sqe(slot),
                    operation.position >>> blockShift,
                    operation.lengths[half] >>> blockShift);
            sendOne(slot, operation.addresses[half], operation.lengths[half], true);
        }
        return true;
    }

    boolean hasOverdue(long nowNs) {
        for (Operation operation : bySlot) {
            if (operation != null && operation.isOverdue(nowNs)) {
                return true;
            }
        }
        return false;
    }

    /** The operations that the target has commands of, each once. */
    Set<Operation> unanswered() {
        Set<Operation> all = new LinkedHashSet<>();
        for (Operation operation : bySlot) {
            if (operation != null) {
                all.add(operation);
            }
        }
        return all;
    }

    @Override
    public void close() {
        queue.close();
    }
}
