package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.ControlQueue;
import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.wire.nvme.AuthCommand;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A submission and completion queue pair, as its poller sees it. */
public final class NvmeQueue {
    private enum State {
        NEW,
        CONNECTING,
        AUTHENTICATING,
        ADMIN,
        IO
    }

    /** What a Connect settled. */
    record Binding(Controller controller, Connect connect, Authentication authentication) {
        int qid() {
            return connect.qid();
        }
    }

    final NvmeService service;
    final ConnectionHandle connection;
    final QueueAllocator room;
    final Executor pollerExecutor;
    final int poller;

    /** Set by the control plane while it has the Connect, and read by the poller once it has that back. */
    @Nullable
    Binding binding;

    /** Whether its host has proved itself, or need not. */
    volatile boolean admitted;

    volatile boolean closing;

    private State state = State.NEW;
    private @Nullable Controller controller;
    final FusedCommands fusedCommands = new FusedCommands();

    // The commands of an admin queue, and the reservation commands of an I/O queue, on their way to the conductor.
    private final ControlQueue adminCommands = new ControlQueue(Limits.ADMIN_QUEUE_DEPTH);
    private final ControlQueue reservationCommands = new ControlQueue(1);

    /** No host sends two commands of authentication at once. */
    private @Nullable NvmeCommand authenticating;

    private int qid;
    /** 0 until connected. */
    private int size;

    private int head;
    private boolean flowControl = true;

    NvmeQueue(NvmeService service, ConnectionHandle connection, QueueAllocator room) {
        this.service = service;
        this.connection = connection;
        this.room = room;
        pollerExecutor = connection.pollerExecutor();
        poller = connection.poller();
    }

    /** The direction that a command's opcode gives its data. */
    public static Command.Direction direction(long sqe) {
        int opcode = Sqe.opcode(Memory.ALL, sqe);
        return switch ((opcode == Opcode.FABRICS ? Sqe.fctype(Memory.ALL, sqe) : opcode) & Opcode.DIRECTION_MASK) {
            case Opcode.DIRECTION_TO_CONTROLLER -> Command.Direction.FROM_HOST;
            case Opcode.DIRECTION_TO_HOST -> Command.Direction.TO_HOST;
            default -> Command.Direction.NONE;
        };
    }

    public void putCompletion(long address, long result, int cid, int status) {
        Cqe.put(Memory.ALL, address, result, flowControl ? head : Cqe.NO_SQHD, qid, cid, status);
    }

    boolean hasFlowControl() {
        return flowControl;
    }

    /** Consumes an entry. Returns the status that the command has so far. */
    int admit(NvmeCommand command, int sglStatus, long sglLength) {
        if (size > 0 && ++head == size) {
            head = 0;
        }
        boolean fabrics = Sqe.opcode(Memory.ALL, command.sqe) == Opcode.FABRICS;
        if (AuthCommand.matches(Memory.ALL, command.sqe) && controller != null) {
            int status = admitAuthentication(command, sglStatus, sglLength);
            return state == State.IO ? fusedCommands.admit(command, status) : status;
        } else if (state == State.AUTHENTICATING) {
            return Status.AUTHENTICATION_REQUIRED;
        } else if (state == State.IO) {
            int status = isConnect(command)
                    ? Status.COMMAND_SEQUENCE_ERROR
                    : NvmCommands.prepare(command, requireNonNull(controller), poller, sglStatus, sglLength);
            return fusedCommands.admit(command, status);
        } else if (command.fuse != 0) {
            return Status.INVALID_FIELD;
        }
        if (isConnect(command) ? state != State.NEW : state == State.NEW || state == State.CONNECTING) {
            return Status.COMMAND_SEQUENCE_ERROR;
        }

        Command.Direction direction = direction(command.sqe);
        if (direction != Command.Direction.NONE) {
            if (!fabrics && sglLength > 0 && !Sqe.usesSgl(Memory.ALL, command.sqe)) {
                return Status.INVALID_FIELD;
            } else if (sglStatus != Status.SUCCESS) {
                return sglStatus;
            } else if (state == State.NEW && sglLength != Connect.DATA_LENGTH) {
                return Status.DATA_SGL_LENGTH_INVALID;
            } else if (sglLength > Limits.MAX_TRANSFER) {
                return Status.INVALID_FIELD;
            }
            command.expectData(direction, (int) sglLength);
        }
        if (state == State.NEW) {
            state = State.CONNECTING;
        }
        return Status.SUCCESS;
    }

    private int admitAuthentication(NvmeCommand command, int sglStatus, long sglLength) {
        if (authenticating != null) {
            return Status.COMMAND_SEQUENCE_ERROR;
        } else if (sglStatus != Status.SUCCESS) {
            return sglStatus;
        } else if (command.fuse != 0 || sglLength > Limits.AUTH_MESSAGE) {
            return Status.INVALID_FIELD;
        }
        authenticating = command;
        command.expectData(direction(command.sqe), (int) sglLength);
        return Status.SUCCESS;
    }

    /** It may have been aborted before it reached the control plane. */
    void onAnswered(NvmeCommand command) {
        authenticating = command.equals(authenticating) ? null : authenticating;
    }

    String registrant() {
        return requireNonNull(controller).registrant;
    }

    void logFailure(NvmeCommand command) {
        if (controller != null && state != State.AUTHENTICATING) {
            int opcode = command.opcode();
            long lba = state == State.IO && NvmCommands.hasLba(opcode) ? command.slba() : 0;
            controller.errors.add(
                    qid, command.cid(), command.status, opcode == Opcode.FABRICS ? 0 : command.nsid(), lba);
        }
    }

    /** For the control plane. */
    void abort(Predicate<NvmeCommand> which, Consumer<Boolean> then) {
        connection.abort(select(which).which(), then);
    }

    /** Of a fused pair, only a half that waits for the other can be aborted. */
    ReservationCoordinator.Selection select(Predicate<NvmeCommand> which) {
        return new ReservationCoordinator.Selection(
                connection,
                command -> command instanceof NvmeCommand nvme && (nvme.fuse == 0 || nvme.parked) && which.test(nvme));
    }

    /** Whether it was a Keep Alive, and needs nothing more. */
    boolean tryKeepAlive(NvmeCommand command) {
        return state == State.ADMIN
                && command.opcode() == Opcode.KEEP_ALIVE
                && requireNonNull(controller).tryKeepAlive();
    }

    /** An I/O queue's authentication commands come one at a time, and must not wait behind a reservation command. */
    void sendToConductor(NvmeCommand command) {
        if (qid == 0) {
            adminCommands.submit(command.controlEntry());
        } else if (command.hasChannel()) {
            reservationCommands.submit(command.controlEntry());
        } else {
            command.sendToConductor();
        }
    }

    void onControlCommandDone(NvmeCommand command) {
        command.controlEntry().finish();
        if (state == State.CONNECTING && (command.failed() || binding == null)) {
            state = State.NEW;
        } else if (state == State.CONNECTING && binding != null) {
            controller = binding.controller;
            qid = binding.qid();
            size = binding.connect.sqsize() + 1;
            flowControl = binding.connect.flowControl();
            head = 1; // past the Connect itself
            state = State.AUTHENTICATING;
        }
        if (state == State.AUTHENTICATING && admitted) {
            state = qid == 0 ? State.ADMIN : State.IO;
        }
    }

    static boolean isConnect(NvmeCommand command) {
        return Sqe.opcode(Memory.ALL, command.sqe) == Opcode.FABRICS
                && Sqe.fctype(Memory.ALL, command.sqe) == Opcode.FCTYPE_CONNECT;
    }
}
