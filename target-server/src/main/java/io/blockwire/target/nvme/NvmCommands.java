package io.blockwire.target.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.target.volume.VolumeIo;
import io.blockwire.wire.nvme.LbaRanges;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Reservation;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;

/**
 * The validation and execution of the commands on an I/O queue (NVMe 1.4, "NVM Command Set"; Copy is from NVMe 2.0). It
 * is stateless, runs on the poller that received the command, and allocates nothing.
 *
 * <p>A Read passes through three methods, which appear below in this order. {@link NvmeCommand}, which holds the
 * command's SQE and status, forwards the transport's calls to them.
 *
 * <ol>
 *   <li>{@link #validate} runs when the capsule arrives. {@code Connection.admit} then answers a failed command at
 *       once, and takes any other through {@code Admission}, which gives the command its data buffers.
 *   <li>{@link #execute} starts the read. The read continues in {@link VolumeIo#read}, and from there in the store.
 *   <li>{@link #onOutcome} turns the volume's result into an NVMe status. The command then returns to {@code
 *       Connection.onExecuted}, and the transport sends the data and the completion.
 * </ol>
 *
 * <p>Reservation commands and fused commands are validated here too, but {@link ReservationCommands} and {@link
 * FusedCommands} execute them.
 */
final class NvmCommands {
    /** The most source ranges of one Copy: as many as fit in a page, so that the list is contiguous in memory. */
    static final int MAX_COPY_RANGES = Memory.PAGE / LbaRanges.COPY_LENGTH;

    private NvmCommands() {}

    /**
     * Step 1: validates a command before any data moves, and returns its error status or else success. A valid command
     * is left bound to its volume, with the direction and length of its data set.
     *
     * @param poller the number of the poller that owns the command's queue
     * @param sglStatus the status from the transport's parsing of the command's SGL
     * @param sglLength the bytes that the SGL describes
     */
    static int validate(NvmeCommand command, Controller controller, int poller, int sglStatus, long sglLength) {
        int opcode = command.opcode();
        if (!isSupported(opcode)) {
            return Status.INVALID_OPCODE;
        }

        // The NSID must name a volume that is online, and accessible through this controller's port.
        Namespace namespace = controller.namespace(command.nsid());
        if (namespace == null) {
            return Subsystem.statusForUnknownNsid(command.nsid());
        } else if (namespace.volume == null) {
            return namespace.isActive() ? Status.ANA_INACCESSIBLE : Status.NAMESPACE_NOT_READY;
        } else if (namespace.anaStateOn(controller.port) == PathState.INACCESSIBLE) {
            return Status.ANA_INACCESSIBLE;
        }
        command.bind(namespace.volume, poller);
        VolumeChannel channel = command.channel(); // this poller's own access to the volume

        // The SGL must match the command, and the blocks must lie within the volume. A command that changes anything
        // needs write access.
        int status = validateData(command, opcode, channel, sglStatus, sglLength);
        if (controller.isReadOnly()
                && (changesBlocks(opcode) || (isReservation(opcode) && !isReportOrRelease(command, opcode)))) {
            return Status.NAMESPACE_WRITE_PROTECTED;
        } else if (status != Status.SUCCESS || isReservation(opcode)) {
            return status;
        } else if (hasLba(opcode) && opcode != Opcode.COPY && !channel.contains(command.slba(), command.blocks())) {
            return Status.LBA_OUT_OF_RANGE;
        } else if (changesBlocks(opcode) && channel.volume().isReadOnly()) {
            return Status.NAMESPACE_WRITE_PROTECTED;
        }

        // Report a reservation conflict now, unless another gateway may have changed the reservations. VolumeIo makes
        // the final check, just before the operation reaches the store.
        boolean writes = opcode != Opcode.READ && opcode != Opcode.COMPARE;
        Reservations reservations = channel.volume().reservations();
        return reservations.current().allows(controller.registrant, writes) || !reservations.isFresh()
                ? Status.SUCCESS
                : Status.RESERVATION_CONFLICT;
    }

    /**
     * Checks the SGL against the data length that the command's fields imply, and returns a status. On success it sets
     * the length and direction of the command's data.
     */
    private static int validateData(
            NvmeCommand command, int opcode, VolumeChannel channel, int sglStatus, long sglLength) {
        long sqe = command.sqeAddress();
        long minLength = switch (opcode) {
            case Opcode.READ, Opcode.WRITE, Opcode.COMPARE -> (long) command.blocks() << channel.blockShift();
            case Opcode.DATASET_MANAGEMENT -> (long) command.rangeCount() * LbaRanges.DSM_LENGTH;
            case Opcode.COPY -> (long) command.rangeCount() * LbaRanges.COPY_LENGTH;
            case Opcode.RESERVATION_REGISTER, Opcode.RESERVATION_ACQUIRE, Opcode.RESERVATION_RELEASE ->
                Reservation.dataLength(opcode);
            case Opcode.RESERVATION_REPORT -> Reservation.reportLength(Memory.ALL, sqe);
            default -> 0;
        };
        long maxLength = switch (opcode) {
            // Linux's SGL describes a whole page for a range list, however short the list is.
            case Opcode.DATASET_MANAGEMENT, Opcode.COPY -> Memory.PAGE;
            // Linux up to 6.12 sends two reservation keys with every reservation command.
            case Opcode.RESERVATION_RELEASE -> Reservation.TWO_KEYS_LENGTH;
            default -> minLength;
        };
        if (minLength == 0) {
            return Status.SUCCESS;
        } else if (!Sqe.usesSgl(Memory.ALL, sqe)
                || minLength > Limits.MAX_TRANSFER
                || (opcode == Opcode.COPY && !LbaRanges.isCopyFormat0(Memory.ALL, sqe))) {
            return Status.INVALID_FIELD;
        } else if (opcode == Opcode.COPY && command.rangeCount() > MAX_COPY_RANGES) {
            return Status.SIZE_LIMIT_EXCEEDED;
        } else if (sglStatus != Status.SUCCESS) {
            return sglStatus;
        } else if (sglLength < minLength || sglLength > maxLength) {
            return Status.DATA_SGL_LENGTH_INVALID;
        }
        command.expectData(NvmeQueue.directionOf(opcode), (int) sglLength);
        return Status.SUCCESS;
    }

    /**
     * Step 2: starts the command's operation on its volume. {@code command.data()} is the command's chain of buffers,
     * which a Read fills and which holds the host's data for a Write. The {@link VolumeIo} checks the host against the
     * reservations, and calls {@link #onOutcome}, possibly before this method returns.
     */
    static void execute(NvmeCommand command, VolumeChannel channel) {
        VolumeIo io = command.io().on(channel, command.queue().registrant());
        long offset = command.slba() << channel.blockShift();
        switch (command.opcode()) {
            case Opcode.READ -> io.read(offset, command.length(), command.data(), command.fua(), command.sender());
            case Opcode.WRITE -> io.write(offset, command.length(), command.data(), command.fua(), command.receiver());
            case Opcode.COMPARE -> io.compare(offset, command.length(), command.data());
            case Opcode.FLUSH -> io.flush();
            case Opcode.WRITE_ZEROES ->
                io.zero(
                        offset,
                        (long) command.blocks() << channel.blockShift(),
                        Sqe.deac(Memory.ALL, command.sqeAddress()),
                        command.fua());
            default -> command.rangeCommands().start(); // Dataset Management and Copy
        }
    }

    /**
     * Step 3: adds the finished operation to the volume's statistics, and completes the command with its status. The
     * transport takes over from here, and sends a Read's data only if the status is success.
     */
    static void onOutcome(NvmeCommand command, VolumeChannel channel, Outcome outcome) {
        int opcode = command.opcode();
        if (opcode == Opcode.DATASET_MANAGEMENT || opcode == Opcode.COPY) {
            command.rangeCommands().onOutcome(outcome); // the outcome of one range; more ranges may follow
            return;
        }
        if (outcome == Outcome.OK || outcome == Outcome.MISCOMPARE) {
            countTransfer(command, channel);
        }
        command.complete(status(outcome));
    }

    /** Returns the NVMe status for the outcome of an operation on a volume. */
    static int status(Outcome outcome) {
        return switch (outcome) {
            case OK -> Status.SUCCESS;
            case MISCOMPARE -> Status.COMPARE_FAILURE;
            case CONFLICT -> Status.RESERVATION_CONFLICT;
            case CANCELLED -> Status.ABORT_REQUESTED;
            case REMOVED -> Status.NAMESPACE_NOT_READY; // the host's retry shows whether the volume is back or removed
            case INACCESSIBLE -> Status.ANA_INACCESSIBLE;
            case PATH_CHANGED -> Status.ANA_TRANSITION;
            case NO_SPACE -> Status.CAPACITY_EXCEEDED;
            case READ_ERROR -> Status.UNRECOVERED_READ_ERROR;
            case WRITE_ERROR -> Status.WRITE_FAULT;
            case READ_ONLY -> Status.NAMESPACE_WRITE_PROTECTED;
            case TRANSIENT_ERROR -> Status.INTERNAL_ERROR;
        };
    }

    /**
     * Adds a command to the volume's statistics, by the rules of the SMART log: a Compare counts as a read, and neither
     * zeroing nor discarding counts as a write.
     */
    static void countTransfer(NvmeCommand command, VolumeChannel channel) {
        if (command.length() > 0) {
            boolean write = command.opcode() == Opcode.WRITE;
            channel.count(write ? VolumeChannel.Statistic.WRITES : VolumeChannel.Statistic.READS, 1);
            channel.count(
                    write ? VolumeChannel.Statistic.BYTES_WRITTEN : VolumeChannel.Statistic.BYTES_READ,
                    command.length());
        }
    }

    // The remaining methods classify commands.

    static boolean isSupported(int opcode) {
        return opcode == Opcode.READ
                || opcode == Opcode.FLUSH
                || opcode == Opcode.COMPARE
                || changesBlocks(opcode)
                || isReservation(opcode);
    }

    static boolean changesBlocks(int opcode) {
        return opcode == Opcode.WRITE
                || opcode == Opcode.WRITE_ZEROES
                || opcode == Opcode.DATASET_MANAGEMENT
                || opcode == Opcode.COPY;
    }

    static boolean isReservation(int opcode) {
        return opcode == Opcode.RESERVATION_REGISTER
                || opcode == Opcode.RESERVATION_REPORT
                || opcode == Opcode.RESERVATION_ACQUIRE
                || opcode == Opcode.RESERVATION_RELEASE;
    }

    /** Returns whether the command has a starting LBA: SLBA, or the destination (SDLBA) of a Copy. */
    static boolean hasLba(int opcode) {
        return opcode == Opcode.READ
                || opcode == Opcode.COMPARE
                || (changesBlocks(opcode) && opcode != Opcode.DATASET_MANAGEMENT);
    }

    /**
     * Returns whether a reservation command is a Report or a plain Release, which a read-only host may send. These two
     * fence no other host, and a host that has been made read-only must still be able to release its reservation.
     */
    private static boolean isReportOrRelease(NvmeCommand command, int opcode) {
        return opcode == Opcode.RESERVATION_REPORT
                || (opcode == Opcode.RESERVATION_RELEASE
                        && Reservation.action(Memory.ALL, command.sqeAddress()) == Reservation.RELEASE);
    }
}
