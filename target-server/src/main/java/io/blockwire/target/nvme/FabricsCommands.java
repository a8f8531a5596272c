package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostAccess;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.auth.TlsPsk;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Property;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Executes the Connect, Property Get and Property Set commands (NVMe-oF 1.1, "Commands"). Connect creates a controller,
 * or adds an I/O queue to an existing controller. The whole class runs on the conductor (control-plane) thread.
 */
final class FabricsCommands {
    /** The zero Host Identifier. An I/O queue that connects with it uses its controller's identifier. */
    private static final UUID NO_HOST_ID = new UUID(0, 0);

    private final SubsystemRegistry subsystems;
    private final Capabilities capabilities;
    private final CoreContext context;
    private final Consumer<Controller> onNewController;

    FabricsCommands(
            SubsystemRegistry subsystems,
            Capabilities capabilities,
            CoreContext context,
            Consumer<Controller> onNewController) {
        this.subsystems = subsystems;
        this.capabilities = capabilities;
        this.context = context;
        this.onNewController = onNewController;
    }

    CommandReply connect(NvmeCommand command) {
        if (Connect.recfmt(command.sqe()) != 0) {
            return CommandReply.error(Status.CONNECT_INCOMPATIBLE_FORMAT);
        }

        MemorySegment data = StructFields.zeroed(Connect.DATA_LENGTH);
        requireNonNull(command.data()).copyTo(data);
        Connect connect = Connect.decode(command.sqe(), data);
        NvmeQueue queue = command.queue();
        Subsystem subsystem = subsystems.find(connect.subnqn());
        int maxDepth = connect.qid() == 0 ? Limits.MAX_ADMIN_QUEUE_DEPTH : capabilities.queueDepth();
        // SPDK's perf tool sends no host NQN unless it is given one, and other targets accept an empty NQN.
        if (!connect.hostnqn().isEmpty() && !Nqn.isValid(connect.hostnqn())) {
            return invalid(Connect.Parameter.HOSTNQN);
        } else if (subsystem == null) {
            return refuse(queue, connect, "there is no such subsystem", invalid(Connect.Parameter.SUBNQN));
        }
        Optional<String> tlsRefusal = tlsRefusal(queue.connection.tls(), connect);
        if (tlsRefusal.isPresent()) {
            return refuse(queue, connect, tlsRefusal.get(), CommandReply.error(Status.CONNECT_INVALID_HOST));
        }
        Optional<HostAccess.Denial> denial = context.hostAccess()
                .check(
                        subsystem.export(),
                        connect.hostnqn(),
                        queue.connection,
                        () -> connect.qid() == 0 && subsystem.isOffline());
        if (denial.isPresent()) {
            return refuse(queue, connect, denial.get().cause(), replyTo(denial.get()));
        } else if (!queue.allocator.allowsQid(connect.qid())) {
            return invalid(Connect.Parameter.QID);
        } else if (connect.sqsize() == 0 || connect.sqsize() >= Math.min(maxDepth, queue.allocator.maxDepth())) {
            return invalid(Connect.Parameter.SQSIZE);
        }
        Optional<String> refusalCause = capacityRefusal(queue, subsystem, connect);
        if (refusalCause.isPresent()) {
            return refuse(queue, connect, refusalCause.get(), CommandReply.error(Status.CONNECT_CONTROLLER_BUSY));
        }
        return connect.qid() == 0 ? connectAdmin(queue, subsystem, connect) : connectIo(queue, subsystem, connect);
    }

    /** Returns why the connection's TLS handshake, if it had one, is no proof for this Connect. */
    private Optional<String> tlsRefusal(@Nullable TlsPsk psk, Connect connect) {
        if (psk == null) {
            return Optional.empty();
        } else if (!psk.identity().host().equals(connect.hostnqn())) {
            return Optional.of("the TLS identity is that of another host, "
                    + psk.identity().host());
        } else if (!psk.identity().subsystem().equals(connect.subnqn())) {
            return Optional.of("the TLS identity is for another subsystem, "
                    + psk.identity().subsystem());
        }
        return subsystems.tlsKeysOf(connect.hostnqn(), connect.subnqn()).contains(psk.key())
                ? Optional.empty()
                : Optional.of("the host's TLS key has been removed since its handshake");
    }

    private static CommandReply replyTo(HostAccess.Denial denial) {
        return switch (denial) {
            case HOST_NOT_ALLOWED, BROKEN_TABLE, WRONG_ADDRESS -> CommandReply.error(Status.CONNECT_INVALID_HOST);
            // A status of its own lets a host whose handshake fails find out whether it is still allowed.
            case HOST_NEEDS_AUTHENTICATION, HOST_NEEDS_TLS, LISTENER_NEEDS_TLS ->
                CommandReply.error(Status.AUTHENTICATION_REQUIRED);
            case WRONG_LISTENER -> invalid(Connect.Parameter.SUBNQN);
            case OFFLINE -> CommandReply.error(Status.CONNECT_CONTROLLER_BUSY);
        };
    }

    /**
     * Returns why there is no capacity for the queue, or empty if there is. An I/O queue is always accepted if capacity
     * was set aside for it when the controller was granted its queues. When capacity is low, only a few discovery
     * controllers are accepted, and only with small queues.
     */
    private Optional<String> capacityRefusal(NvmeQueue queue, Subsystem subsystem, Connect connect) {
        if (!subsystem.isDiscovery()) {
            Controller owner = connect.qid() == 0 ? null : subsystem.controller(connect.cntlid());
            return owner != null && owner.queueGrant.hasReservedQueue()
                    ? Optional.empty()
                    : context.hostRegistry()
                            .refusalCause(connect.hostnqn(), queue.connection, connect.qid() == 0 ? 1 : 0);
        }
        boolean fewAndSmall = subsystem.controllers().size() < Limits.DISCOVERY_CONTROLLERS_AT_LOW_CAPACITY
                && connect.sqsize() < Limits.ADMIN_QUEUE_DEPTH;
        return !fewAndSmall && queue.connection.isLowOnCapacity()
                ? Optional.of("the remaining connection capacity is kept for hosts that attach an export; "
                        + queue.connection.capacityAdvice())
                : Optional.empty();
    }

    /**
     * Records that the host was refused, and returns {@code reply}. Returns Controller Busy instead while an additional
     * configuration file (a fragment) that might allow the host is broken. The refusal may then be temporary, and Linux
     * removes its disks on a refusal that has Do Not Retry.
     */
    private CommandReply refuse(NvmeQueue queue, Connect connect, String cause, CommandReply reply) {
        context.hostAccess().onRefused(queue.connection, connect.hostnqn(), connect.subnqn(), cause);
        return context.hostAccess().mustRefuseAsBusy() ? CommandReply.error(Status.CONNECT_CONTROLLER_BUSY) : reply;
    }

    private CommandReply connectAdmin(NvmeQueue queue, Subsystem subsystem, Connect connect) {
        if (connect.cntlid() != Connect.DYNAMIC_CNTLID) {
            return invalid(Connect.Parameter.CNTLID);
        }
        OptionalInt cntlid = subsystem.nextCntlid();
        if (cntlid.isEmpty()) {
            String cause = "the export has no controller id left; spread its hosts over more exports";
            return refuse(queue, connect, cause, CommandReply.error(Status.CONNECT_CONTROLLER_BUSY));
        }
        return bind(queue, new Controller(subsystem, cntlid.getAsInt(), connect, queue, context.clock()), connect);
    }

    private CommandReply connectIo(NvmeQueue queue, Subsystem subsystem, Connect connect) {
        Controller controller = subsystem.controller(connect.cntlid());
        if (subsystem.isDiscovery() || connect.qid() > capabilities.ioQueues()) {
            return invalid(Connect.Parameter.QID);
        } else if (controller == null) {
            return wrongController(Connect.Parameter.CNTLID);
        } else if (!controller.hostNqn.equals(connect.hostnqn())) {
            return wrongController(Connect.Parameter.HOSTNQN);
        } else if (controller.connection().tls() != null && queue.connection.tls() == null) {
            // A plain-text queue may not join a controller that has TLS, even if its host may use plain text.
            return wrongController(Connect.Parameter.CNTLID);
        } else if (!controller.port.equals(queue.connection.port())) {
            // All queues of a controller must use one port, because the controller reports that port's ANA state.
            return wrongController(Connect.Parameter.CNTLID);
        } else if (!controller.hostId.equals(connect.hostId())
                && !connect.hostId().equals(NO_HOST_ID)) {
            return wrongController(Connect.Parameter.HOSTID);
        } else if (!acceptsQueue(controller, connect.qid())) {
            return CommandReply.error(Status.COMMAND_SEQUENCE_ERROR);
        }
        return bind(queue, controller, connect);
    }

    /**
     * Returns the refusal for an I/O queue whose Connect names a controller that does not exist or does not match. The
     * host's controller may have just ended through fencing or a restart. So Do Not Retry is left clear, because Linux
     * would drop the path if it were set.
     */
    private static CommandReply wrongController(Connect.Parameter parameter) {
        CommandReply invalid = invalid(parameter);
        return new CommandReply(Status.code(invalid.status()), invalid.result(), invalid.length(), invalid.data());
    }

    private static boolean acceptsQueue(Controller controller, int qid) {
        return qid == 0
                || (controller.acceptsIoQueues() && !controller.ioQueues().containsKey(qid));
    }

    /**
     * Binds the queue to its controller, and builds the successful response. Any peer can claim a host's NQN, so a
     * queue that must authenticate does not claim its queue id, its memory or a part of the host's quota until it has
     * authenticated.
     */
    private CommandReply bind(NvmeQueue queue, Controller controller, Connect connect) {
        if (!controller.requiresAuthentication && !admit(queue, controller, connect)) {
            return CommandReply.error(Status.CONNECT_CONTROLLER_BUSY);
        }
        if (connect.qid() == 0) {
            controller.subsystem.addController(controller);
        }
        queue.bind(
                controller,
                connect,
                new Authentication(queue, connect, context, () -> admitAuthenticated(queue, controller, connect)));
        return new CommandReply(
                Status.SUCCESS,
                controller.cntlid | (controller.requiresAuthentication ? Connect.AUTHENTICATE : 0),
                Connect.DATA_LENGTH,
                StructFields.zeroed(0));
    }

    /**
     * Repeats the Connect checks whose result may have changed during authentication. Puts the queue into service and
     * returns true, or else closes the queue.
     */
    private boolean admitAuthenticated(NvmeQueue queue, Controller controller, Connect connect) {
        Optional<String> refusalCause = context.hostAccess()
                .check(controller.subsystem.export(), connect.hostnqn(), queue.connection, () -> false)
                .map(HostAccess.Denial::cause)
                .or(() -> capacityRefusal(queue, controller.subsystem, connect));
        if (refusalCause.isPresent()
                || !acceptsQueue(controller, connect.qid())
                || !admit(queue, controller, connect)) {
            queue.connection.close(refusalCause.orElse(
                    "the queue authenticated, but its queue id, its controller or memory was no longer available"));
        }
        return queue.isAdmitted();
    }

    /** Reserves the queue's memory, and puts the queue into service. Returns false if there is no memory for it. */
    private boolean admit(NvmeQueue queue, Controller controller, Connect connect) {
        if (!queue.allocator.reserve(connect.qid(), connect.sqsize() + 1)) {
            return false;
        } else if (connect.qid() != 0) {
            controller.addIoQueue(connect.qid(), queue);
        } else {
            controller.keepAlive();
            onNewController.accept(controller);
            if (!controller.subsystem.isDiscovery()) {
                context.log().accept(controller + " has connected at " + queue.connection.localAddress());
            }
        }
        queue.admit(connect, controller);
        if (connect.qid() == 0) {
            controller.queueGrant.onAdmitted();
        }
        return true;
    }

    /** Returns Connect Invalid Parameters, with a result that points at the parameter. */
    private static CommandReply invalid(Connect.Parameter parameter) {
        return new CommandReply(Status.CONNECT_INVALID_PARAMETERS, parameter.result(), 0, StructFields.zeroed(0));
    }

    /** Executes any Fabrics command of an admin queue other than Connect and authentication. Only CC is writable. */
    CommandReply property(NvmeCommand command, Controller controller) {
        MemorySegment sqe = command.sqe();
        int type = Sqe.fctype(sqe, 0);
        int offset = Property.ofst(sqe);
        int size = offset == Property.CAP ? Property.SIZE_8_BYTES : Property.SIZE_4_BYTES;
        if (type != Opcode.FCTYPE_PROPERTY_GET && type != Opcode.FCTYPE_PROPERTY_SET) {
            return CommandReply.error(Status.INVALID_OPCODE);
        } else if (Property.size(sqe) != size) {
            return CommandReply.error(Status.INVALID_FIELD);
        } else if (type == Opcode.FCTYPE_PROPERTY_GET) {
            return getProperty(controller, offset);
        } else if (offset != Property.CC) {
            return CommandReply.error(Status.INVALID_FIELD);
        }
        controller.setCc(Property.value(sqe));
        return CommandReply.OK;
    }

    private CommandReply getProperty(Controller controller, int offset) {
        return switch (offset) {
            case Property.CAP -> CommandReply.value(capabilities.cap());
            case Property.VS -> CommandReply.value(Capabilities.VERSION);
            case Property.CRTO -> CommandReply.value(capabilities.crto());
            case Property.CC -> CommandReply.value(Integer.toUnsignedLong(controller.cc()));
            case Property.CSTS -> CommandReply.value(controller.csts());
            default -> CommandReply.error(Status.INVALID_FIELD);
        };
    }
}
