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
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * A submission queue with its completion queue, which on a fabric is one connection (NVMe-oF 1.1, "Connect Command and
 * Response"). It decides which commands the queue's state allows, and keeps the SQ head pointer. The connection's
 * poller owns it, except for {@link #binding} and the two volatile flags, which the conductor (control-plane) thread
 * writes.
 */
@Contended
public final class NvmeQueue {
    private enum State {
        /** No Connect has succeeded, and none is in progress. */
        NEW,
        CONNECTING,
        /** Connect has succeeded, and the host must authenticate before it sends any other command. */
        AUTHENTICATING,
        ADMIN,
        IO
    }

    /** The result of a successful Connect: the queue's controller, its parameters and its authentication state. */
    record Binding(Controller controller, Connect connect, Authentication authentication) {
        int qid() {
            return connect.qid();
        }
    }

    final NvmeControlPlane service;
    final ConnectionHandle connection;
    final QueueAllocator allocator;
    final Executor pollerExecutor;
    final FusedCommands fusedCommands = new FusedCommands();
    private final int poller;

    /** The commands of an admin queue that are at the conductor (control-plane) thread, or waiting to go there. */
    private final ControlQueue adminCommands = new ControlQueue(Limits.ADMIN_QUEUE_DEPTH);

    /** The reservation commands of an I/O queue, which go to the conductor (control-plane) thread one at a time. */
    private final ControlQueue reservationCommands = new ControlQueue(1);

    /**
     * The result of the queue's Connect, or null. The conductor (control-plane) thread sets it while executing the
     * Connect. The poller reads it after that command has returned.
     */
    private @Nullable Binding binding;

    private volatile boolean admitted;
    private volatile boolean closing;
    private State state = State.NEW;
    private @Nullable Controller controller;

    /** The authentication command in progress, or null. No host sends two at once, so a second one is refused. */
    private @Nullable NvmeCommand authCommand;

    private int qid;

    /** The number of entries in the submission queue, or 0 until Connect has succeeded. */
    private int size;

    /** The SQ head pointer (SQHD) that completions report. */
    private int head;

    private boolean flowControl = true;

    NvmeQueue(NvmeControlPlane service, ConnectionHandle connection, QueueAllocator allocator) {
        this.service = service;
        this.connection = connection;
        this.allocator = allocator;
        pollerExecutor = connection.pollerExecutor();
        poller = connection.pollerIndex();
    }

    /** Returns the data direction that the opcode, or the Fabrics command type, of the SQE at that address implies. */
    public static Command.Direction direction(long sqe) {
        int opcode = Sqe.opcode(Memory.ALL, sqe);
        return directionOf(opcode == Opcode.FABRICS ? Sqe.fctype(Memory.ALL, sqe) : opcode);
    }

    /** Returns the direction that the low bits of an opcode, or of a Fabrics command type, encode. */
    static Command.Direction directionOf(int opcode) {
        return switch (opcode & Opcode.DIRECTION_MASK) {
            case Opcode.DIRECTION_TO_CONTROLLER -> Command.Direction.FROM_HOST;
            case Opcode.DIRECTION_TO_HOST -> Command.Direction.TO_HOST;
            default -> Command.Direction.NONE;
        };
    }

    /** Writes a completion queue entry at {@code address}, with this queue's id and SQ head pointer. */
    public void putCompletion(long address, long result, int cid, int status) {
        Cqe.put(Memory.ALL, address, result, flowControl ? head : Cqe.NO_SQHD, qid, cid, status);
    }

    boolean hasFlowControl() {
        return flowControl;
    }

    /** Whether the last command was the first of a fused pair. The next command must then be the second. */
    public boolean expectsFusedWrite() {
        return fusedCommands.expectsSecond();
    }

    /** Records that the transport has set aside a command that is not fused, which ends an incomplete fused pair. */
    public void onDeferred() {
        fusedCommands.onUnfusedCommand();
    }

    /** Advances the SQ head pointer past a new command, and validates the command. Returns the NVMe status. */
    int receive(NvmeCommand command, int sglStatus, long sglLength) {
        if (size > 0 && ++head == size) {
            head = 0;
        }
        long sqe = command.sqeAddress();
        boolean fabrics = command.opcode() == Opcode.FABRICS;
        if (fabrics && AuthCommand.matches(Memory.ALL, sqe) && controller != null) {
            int status = validateAuthCommand(command, sglStatus, sglLength);
            return state == State.IO ? fusedCommands.pair(command, status) : status;
        } else if (state == State.AUTHENTICATING) {
            return Status.AUTHENTICATION_REQUIRED;
        } else if (state == State.IO) {
            int status = fabrics && Connect.matches(Memory.ALL, sqe)
                    ? Status.COMMAND_SEQUENCE_ERROR
                    : NvmCommands.validate(command, requireNonNull(controller), poller, sglStatus, sglLength);
            return fusedCommands.pair(command, status);
        }
        return validateConnectOrAdmin(command, sglStatus, sglLength);
    }

    /**
     * Validates a command on a new queue or an admin queue: whether the queue's state allows it, and its SGL. The
     * conductor (control-plane) thread checks the command's other fields later.
     */
    private int validateConnectOrAdmin(NvmeCommand command, int sglStatus, long sglLength) {
        long sqe = command.sqeAddress();
        if (command.isFused()) {
            return Status.INVALID_FIELD;
        }
        if (Connect.matches(Memory.ALL, sqe) ? state != State.NEW : state == State.NEW || state == State.CONNECTING) {
            return Status.COMMAND_SEQUENCE_ERROR;
        }

        Command.Direction direction = direction(sqe);
        if (direction != Command.Direction.NONE) {
            if (command.opcode() != Opcode.FABRICS && sglLength > 0 && !Sqe.usesSgl(Memory.ALL, sqe)) {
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

    private int validateAuthCommand(NvmeCommand command, int sglStatus, long sglLength) {
        if (authCommand != null) {
            return Status.COMMAND_SEQUENCE_ERROR;
        } else if (sglStatus != Status.SUCCESS) {
            return sglStatus;
        } else if (command.isFused() || sglLength > Limits.AUTH_MESSAGE) {
            return Status.INVALID_FIELD;
        }
        authCommand = command;
        command.expectData(direction(command.sqeAddress()), (int) sglLength);
        return Status.SUCCESS;
    }

    /**
     * Allows the next authentication command if {@code command} was the authentication command in progress. It is
     * called when a command returns from the conductor (control-plane) thread, and when a command is aborted before it
     * gets there.
     */
    void onCommandEnded(NvmeCommand command) {
        authCommand = command.equals(authCommand) ? null : authCommand;
    }

    /** Returns the name by which reservations identify this queue's host. */
    String registrant() {
        return requireNonNull(controller).registrant;
    }

    /** Adds a failed command to the controller's error log, unless the queue has yet to connect or authenticate. */
    void logFailure(NvmeCommand command, int status) {
        if (controller != null && state != State.AUTHENTICATING) {
            int opcode = command.opcode();
            long lba = state == State.IO && NvmCommands.hasLba(opcode) ? command.slba() : 0;
            controller.errorLog.add(
                    qid, command.cid(), opcode, status, opcode == Opcode.FABRICS ? 0 : command.nsid(), lba);
        }
    }

    /**
     * Executes a Keep Alive command on the poller. Returns false if the command must go to the conductor
     * (control-plane) thread instead.
     */
    boolean tryKeepAlive(NvmeCommand command) {
        return state == State.ADMIN
                && command.opcode() == Opcode.KEEP_ALIVE
                && requireNonNull(controller).tryKeepAlive();
    }

    /**
     * Sends a command to the conductor (control-plane) thread, now or after earlier commands. An I/O queue's
     * authentication command is sent at once: there is only one at a time, and it must not wait behind a reservation
     * command.
     */
    void sendToConductor(NvmeCommand command) {
        if (qid == 0) {
            adminCommands.submit(command.controlEntry());
        } else if (command.hasChannel()) {
            reservationCommands.submit(command.controlEntry());
        } else {
            command.sendToConductor();
        }
    }

    /** Takes back a command that waits for its turn at the conductor. Returns false if it is not waiting. */
    boolean withdrawFromConductor(NvmeCommand command) {
        return (qid == 0 ? adminCommands : reservationCommands).withdraw(command.controlEntry());
    }

    /**
     * Sends the next waiting command to the conductor (control-plane) thread, and applies the result of a Connect or an
     * authentication.
     */
    void onReturnedFromConductor(NvmeCommand command) {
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

    // The remaining methods run on the conductor (control-plane) thread.

    /** Returns the result of the queue's Connect, or null if no Connect has succeeded. */
    @Nullable
    Binding binding() {
        return binding;
    }

    /** Binds the queue to a controller, as the last step of a successful Connect. */
    void bind(Controller newController, Connect connect, Authentication authentication) {
        binding = new Binding(newController, connect, authentication);
    }

    /** Returns whether the queue may be used: its host has authenticated, or does not have to. */
    boolean isAdmitted() {
        return admitted;
    }

    /**
     * Puts the queue into service: reports the host's identity to the connection, and allows commands other than
     * authentication.
     */
    void admit(Connect connect, Controller owner) {
        connection.onConnected(new ConnectionHandle.ConnectInfo(
                connect.hostnqn(), owner.subsystem.export().nqn(), owner.cntlid, connect.qid(), connect.sqsize() + 1));
        admitted = true;
    }

    /** Returns whether the connection has begun to close. Any thread may call it. */
    boolean isClosing() {
        return closing;
    }

    /**
     * Records that the connection has begun to close. The conductor (control-plane) thread executes none of this
     * queue's commands after this.
     */
    void onClosing() {
        closing = true;
        if (binding != null) {
            binding.authentication.onClosing();
        }
    }

    /** Aborts the matching commands on the poller. {@code then} is told whether any command has ended as a result. */
    void abort(Predicate<NvmeCommand> which, Consumer<Boolean> then) {
        connection.abort(selectAbortable(which).which(), then);
    }

    /**
     * Returns a filter for this queue's matching commands, with which they can be aborted. A fused command matches only
     * while it waits for the other command of its pair.
     */
    ReservationCoordinator.Selection selectAbortable(Predicate<NvmeCommand> which) {
        return new ReservationCoordinator.Selection(
                connection,
                command -> command instanceof NvmeCommand nvme
                        && (!nvme.isFused() || nvme.awaitsFusedPartner())
                        && which.test(nvme));
    }
}
