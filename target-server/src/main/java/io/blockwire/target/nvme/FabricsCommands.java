package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostAccess;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Property;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;

/** Connect, Property Get and Property Set. */
final class FabricsCommands {
    /** An I/O queue that gives this one takes its controller's. */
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

    Reply connect(NvmeCommand command) {
        if (Connect.recfmt(command.entry()) != 0) {
            return Reply.error(Status.CONNECT_INCOMPATIBLE_FORMAT);
        }

        MemorySegment data = StructFields.zeroed(Connect.DATA_LENGTH);
        requireNonNull(command.data()).copyTo(data);
        Connect connect = Connect.decode(command.entry(), data);
        NvmeQueue queue = command.queue();
        Subsystem subsystem = subsystems.find(connect.subnqn());
        int maxDepth = connect.qid() == 0 ? Limits.MAX_ADMIN_QUEUE_DEPTH : capabilities.queueDepth();
        // SPDK's perf tool sends no host NQN unless it is given one, and other targets take it for "any host".
        if (!connect.hostnqn().isEmpty() && !Nqn.isValid(connect.hostnqn())) {
            return invalid(Connect.Parameter.HOSTNQN);
        } else if (subsystem == null) {
            return refuse(queue, connect, "there is no such subsystem", invalid(Connect.Parameter.SUBNQN));
        }
        Optional<HostAccess.Denial> denial = HostAccess.check(
                subsystem.export,
                connect.hostnqn(),
                queue.connection.port(),
                () -> connect.qid() == 0 && subsystem.isDown());
        if (denial.isPresent()) {
            return refuse(queue, connect, denial.get().cause(), replyTo(denial.get()));
        } else if (!queue.room.allowsQid(connect.qid())) {
            return invalid(Connect.Parameter.QID);
        } else if (connect.sqsize() == 0 || connect.sqsize() >= Math.min(maxDepth, queue.room.maxDepth())) {
            return invalid(Connect.Parameter.SQSIZE);
        }
        Optional<String> refusalCause = refusalCause(queue, subsystem, connect);
        if (refusalCause.isPresent()) {
            return refuse(queue, connect, refusalCause.get(), Reply.error(Status.CONNECT_CONTROLLER_BUSY));
        }
        return connect.qid() == 0 ? connectAdmin(queue, subsystem, connect) : connectIo(queue, subsystem, connect);
    }

    private static Reply replyTo(HostAccess.Denial denial) {
        return switch (denial) {
            case HOST_NOT_ALLOWED -> Reply.error(Status.CONNECT_INVALID_HOST);
            case WRONG_LISTENER -> invalid(Connect.Parameter.SUBNQN);
            case OFFLINE -> Reply.error(Status.CONNECT_CONTROLLER_BUSY);
        };
    }

    private Optional<String> refusalCause(NvmeQueue queue, Subsystem subsystem, Connect connect) {
        if (!subsystem.isDiscovery()) {
            Controller owner = connect.qid() == 0 ? null : subsystem.controllers.get(connect.cntlid());
            return owner != null && owner.grant.isOwed()
                    ? Optional.empty()
                    : context.hostRegistry()
                            .refusalCause(connect.hostnqn(), queue.connection, connect.qid() == 0 ? 1 : 0);
        }
        boolean modest = subsystem.controllers.size() < Limits.DISCOVERERS_IN_LAST_ROOM
                && connect.sqsize() < Limits.ADMIN_QUEUE_DEPTH;
        return !modest && queue.connection.isLowOnCapacity()
                ? Optional.of("the room that is left is kept for hosts that attach")
                : Optional.empty();
    }

    /** Linux gives up its disks on a final refusal, so none is final while a fragment that may allow it is broken. */
    private Reply refuse(NvmeQueue queue, Connect connect, String cause, Reply reply) {
        context.hostAccess().onRefused(queue.connection, connect.hostnqn(), connect.subnqn(), cause);
        return context.hostAccess().mustRefuseAsBusy() ? Reply.error(Status.CONNECT_CONTROLLER_BUSY) : reply;
    }

    private Reply connectAdmin(NvmeQueue queue, Subsystem subsystem, Connect connect) {
        if (connect.cntlid() != Connect.DYNAMIC_CNTLID) {
            return invalid(Connect.Parameter.CNTLID);
        }
        return bind(queue, new Controller(subsystem, connect, queue, context.clock()), connect);
    }

    private Reply connectIo(NvmeQueue queue, Subsystem subsystem, Connect connect) {
        Controller controller = subsystem.controllers.get(connect.cntlid());
        if (subsystem.isDiscovery() || connect.qid() > capabilities.ioQueues()) {
            return invalid(Connect.Parameter.QID);
        } else if (controller == null) {
            return notItsController(Connect.Parameter.CNTLID);
        } else if (!controller.hostNqn.equals(connect.hostnqn())) {
            return notItsController(Connect.Parameter.HOSTNQN);
        } else if (!controller.port.equals(queue.connection.port())) {
            return notItsController(Connect.Parameter.CNTLID); // a controller is on one port, and has its ANA state
        } else if (!controller.hostId.equals(connect.hostId())
                && !connect.hostId().equals(NO_HOST_ID)) {
            return notItsController(Connect.Parameter.HOSTID);
        } else if (!hasPlaceFor(controller, connect.qid())) {
            return Reply.error(Status.COMMAND_SEQUENCE_ERROR);
        }
        return bind(queue, controller, connect);
    }

    /** Its own may have ended a moment ago, with a fence or a restart. On a final refusal Linux would drop the path. */
    private static Reply notItsController(Connect.Parameter parameter) {
        Reply invalid = invalid(parameter);
        return new Reply(Status.code(invalid.status()), invalid.result(), invalid.length(), invalid.data());
    }

    private static boolean hasPlaceFor(Controller controller, int qid) {
        return qid == 0 || (controller.takesIoQueues() && !controller.ioQueues().containsKey(qid));
    }

    /** Anyone can claim a name. So a queue that must prove itself takes no place, memory or quota before it has. */
    private Reply bind(NvmeQueue queue, Controller controller, Connect connect) {
        if (!controller.authenticates && !admit(queue, controller, connect)) {
            return Reply.error(Status.CONNECT_CONTROLLER_BUSY);
        }
        if (connect.qid() == 0) {
            controller.subsystem.controllers.put(controller.cntlid, controller);
        }
        queue.binding = new NvmeQueue.Binding(
                controller,
                connect,
                new Authentication(queue, connect, context, () -> admitProved(queue, controller, connect)));
        return new Reply(
                Status.SUCCESS,
                controller.cntlid | (controller.authenticates ? Connect.AUTHENTICATE : 0),
                Connect.DATA_LENGTH,
                StructFields.zeroed(0));
    }

    private boolean admitProved(NvmeQueue queue, Controller controller, Connect connect) {
        Optional<String> refusalCause = refusalCause(queue, controller.subsystem, connect);
        if (refusalCause.isPresent() || !hasPlaceFor(controller, connect.qid()) || !admit(queue, controller, connect)) {
            queue.connection.close(refusalCause.orElse("its place was gone by the time that it had authenticated"));
        }
        return queue.admitted;
    }

    private boolean admit(NvmeQueue queue, Controller controller, Connect connect) {
        if (!queue.room.reserve(connect.qid(), connect.sqsize() + 1)) {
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
        queue.connection.onConnected(new ConnectionHandle.Identity(
                connect.hostnqn(), connect.subnqn(), controller.cntlid, connect.qid(), connect.sqsize() + 1));
        queue.admitted = true;
        if (connect.qid() == 0) {
            controller.grant.onAdmitted();
        }
        return true;
    }

    private static Reply invalid(Connect.Parameter parameter) {
        return new Reply(Status.CONNECT_INVALID_PARAMETERS, parameter.result(), 0, StructFields.zeroed(0));
    }

    Reply property(NvmeCommand command, Controller controller) {
        int type = Sqe.fctype(Memory.ALL, command.sqe);
        int offset = command.dword(11);
        int size = offset == Property.CAP ? Property.SIZE_8_BYTES : Property.SIZE_4_BYTES;
        if (type != Opcode.FCTYPE_PROPERTY_GET && type != Opcode.FCTYPE_PROPERTY_SET) {
            return Reply.error(Status.INVALID_OPCODE);
        } else if ((command.dword(10) & Property.SIZE_MASK) != size) {
            return Reply.error(Status.INVALID_FIELD);
        } else if (type == Opcode.FCTYPE_PROPERTY_GET) {
            return get(controller, offset);
        } else if (offset != Property.CC) {
            return Reply.error(Status.INVALID_FIELD);
        }
        controller.setCc(command.dword(12));
        return Reply.OK;
    }

    private Reply get(Controller controller, int offset) {
        return switch (offset) {
            case Property.CAP -> Reply.value(capabilities.cap());
            case Property.VS -> Reply.value(Capabilities.VERSION);
            case Property.CC -> Reply.value(Integer.toUnsignedLong(controller.cc()));
            case Property.CSTS -> Reply.value(controller.csts());
            default -> Reply.error(Status.INVALID_FIELD);
        };
    }
}
