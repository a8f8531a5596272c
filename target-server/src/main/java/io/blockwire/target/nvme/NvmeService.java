package io.blockwire.target.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Attachment;
import io.blockwire.target.core.CommandCore;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.Port;
import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.wire.nvme.AuthCommand;
import io.blockwire.wire.nvme.Opcode;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** The core's control plane: the subsystems, and the way in for transports. All of it runs on one thread. */
public final class NvmeService implements CommandCore {
    final Executor conductor;
    final AuthExecutor authExecutor;
    final ReservationCoordinator reservationCoordinator;

    final HostRegistry hostRegistry;

    private final SubsystemRegistry subsystems;
    private final Capabilities capabilities;
    private final Set<Controller> controllers = new LinkedHashSet<>();
    private final Consumer<String> log;
    private final FabricsCommands fabrics;
    private final AdminCommands admin;

    /** It has only the discovery service until it is {@link #update updated}. */
    public NvmeService(int queueDepth, CoreContext context) {
        conductor = context.conductor();
        authExecutor = new AuthExecutor(context.authExecutor(), conductor);
        reservationCoordinator = context.reservationCoordinator();
        log = context.log();
        hostRegistry = context.hostRegistry();
        subsystems = new SubsystemRegistry(context.identities());
        capabilities = new Capabilities(queueDepth, Math.max(Limits.IO_QUEUES, context.pollers()));
        fabrics = new FabricsCommands(subsystems, capabilities, context, controllers::add);
        admin = new AdminCommands(capabilities, new LogPages(subsystems, context.clock()));
        reservationCoordinator.add(
                (nqn, nsid, notices) -> ReservationCommands.tell(subsystems.find(nqn), nsid, notices));
    }

    public int queueDepth() {
        return capabilities.queueDepth();
    }

    /** The I/O queues that one controller may have. */
    public int ioQueues() {
        return capabilities.ioQueues();
    }

    /** Serves this from now on. Hosts that it does not concern notice nothing. */
    @Override
    public void update(ExportTable exportTable, List<Port> ports) {
        subsystems.update(exportTable, ports);
        subsystems.end(
                controller -> !controller.authenticates && hostRegistry.credentialsOf(controller.hostNqn) != null);
    }

    /** The port's state has changed. */
    @Override
    public void onPathChange(Port port) {
        controllers.stream()
                .filter(controller -> controller.port.equals(port) && !controller.subsystem.isDiscovery())
                .forEach(controller -> controller.events.onAnaChange());
    }

    /** The state of one of the export's volumes has changed. */
    @Override
    public void onPathChange(String nqn, int number) {
        controllersOf(nqn).forEach(controller -> controller.events.onAnaChange());
    }

    @Override
    public void disconnect(String nqn, String cause) {
        controllersOf(nqn).forEach(controller -> controller.end(cause));
    }

    private List<Controller> controllersOf(String nqn) {
        Subsystem subsystem = subsystems.find(nqn);
        return subsystem == null ? List.of() : List.copyOf(subsystem.controllers.values());
    }

    @Override
    public List<Attachment> attachments() {
        return controllers.stream()
                .filter(controller -> !controller.subsystem.isDiscovery())
                .map(Controller::attachment)
                .toList();
    }

    /** A queue that awaits its Connect. */
    public NvmeQueue newQueue(ConnectionHandle connection, QueueAllocator room) {
        NvmeQueue queue = new NvmeQueue(this, connection, room);
        connection.setListener(new ConnectionHandle.Listener() {
            @Override
            public void onClosing() {
                onQueueClosing(queue);
            }

            @Override
            public void onTick(long nowNs) {
                if (queue.binding != null) {
                    queue.binding.authentication().tick();
                }
            }

            @Override
            public void onClosed() {
                if (queue.binding != null) {
                    queue.binding.controller().onIoQueueClosed(queue);
                }
            }
        });
        return queue;
    }

    void execute(NvmeCommand command) {
        NvmeQueue queue = command.queue();
        if (queue.closing) {
            command.abortSilently();
        } else if (queue.binding == null) {
            command.finish(fabrics.connect(command));
        } else if (AuthCommand.matches(Memory.ALL, command.sqe)) {
            queue.binding.authentication().execute(command);
        } else if (queue.binding.qid() != 0) {
            ReservationCommands.execute(command, queue.binding.controller());
        } else if (command.opcode() == Opcode.FABRICS) {
            command.finish(fabrics.property(command, queue.binding.controller()));
        } else {
            admin.execute(command, queue.binding.controller());
        }
    }

    private void onQueueClosing(NvmeQueue queue) {
        queue.closing = true;
        if (queue.binding == null) {
            return;
        }
        Controller controller = queue.binding.controller();
        queue.binding.authentication().onClosing();
        if (queue.binding.qid() != 0) {
            controller.onIoQueueClosing(queue.binding.qid(), queue);
            return;
        }
        controllers.remove(controller);
        queue.connection.traceController("has ended");
        controller.onAdminQueueClosing();
        if (queue.admitted && !controller.subsystem.isDiscovery()) {
            log.accept(controller + " has ended");
        }
    }

    /** Call it ten times a second. */
    @Override
    public void tick() {
        controllers.forEach(Controller::showSuccessors);
        List.copyOf(controllers).forEach(Controller::checkKeepAlive);
    }
}
