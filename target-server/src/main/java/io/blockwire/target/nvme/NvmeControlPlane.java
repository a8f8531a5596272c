package io.blockwire.target.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.catalog.ExportUpdate;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.AuthExecutor;
import io.blockwire.target.core.CommandCore;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostAccess;
import io.blockwire.target.core.HostAttachment;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.Port;
import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.wire.auth.PskIdentity;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.nvme.AuthCommand;
import io.blockwire.wire.nvme.Opcode;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * The entry point of the target's transport-independent NVMe code. It creates the queues that transports use,
 * dispatches every command that comes to the conductor (control-plane) thread, and applies configuration changes to the
 * subsystems. That thread owns it.
 */
public final class NvmeControlPlane implements CommandCore {
    final Executor conductor;
    private final AuthExecutor authExecutor;
    private final HostAccess hostAccess;
    final ReservationCoordinator reservationCoordinator;
    final HostRegistry hostRegistry;

    private final SubsystemRegistry subsystems;
    private final Capabilities capabilities;

    /** Every controller, of any subsystem, whose admin queue is in service: it has authenticated, or need not. */
    private final Set<Controller> controllers = new LinkedHashSet<>();

    private final Consumer<String> log;
    private final LongSupplier clock;
    private final FabricsCommands fabrics;
    private final AdminCommands admin;

    /** Creates a control plane that has only the discovery subsystem until the first {@link #update}. */
    public NvmeControlPlane(int queueDepth, CoreContext context) {
        conductor = context.conductor();
        authExecutor = new AuthExecutor(context.authExecutor(), conductor);
        reservationCoordinator = context.reservationCoordinator();
        log = context.log();
        clock = context.clock();
        hostRegistry = context.hostRegistry();
        hostAccess = context.hostAccess();
        subsystems = new SubsystemRegistry(context);
        context.referrals().onChange(others -> conductor.execute(() -> subsystems.discovery.setReferrals(others)));
        capabilities = new Capabilities(queueDepth, Math.max(Limits.IO_QUEUES, context.pollers()));
        fabrics = new FabricsCommands(subsystems, capabilities, context, controllers::add);
        admin = new AdminCommands(capabilities, subsystems.discovery, context.clock());
        reservationCoordinator.add(
                (nqn, nsid, notices) -> ReservationCommands.notifyHosts(subsystems.find(nqn), nsid, notices));
    }

    public int queueDepth() {
        return capabilities.queueDepth();
    }

    /** Returns the most I/O queues that one controller may have. */
    public int ioQueues() {
        return capabilities.ioQueues();
    }

    public AuthExecutor authExecutor() {
        return authExecutor;
    }

    public HostAccess hostAccess() {
        return hostAccess;
    }

    /** Returns whether any host has a TLS key. */
    public boolean hasTlsKeys() {
        return subsystems.hasTlsKeys();
    }

    /** Returns the keys that the identity's host may use for the identity's subsystem. */
    public List<TlsKey> tlsKeysOf(PskIdentity identity) {
        return subsystems.tlsKeysOf(identity.host(), identity.subsystem());
    }

    @Override
    public void update(ExportUpdate update, List<Port> ports) {
        subsystems.update(update, ports, this::isOutdated);
    }

    /**
     * Returns whether the configuration no longer allows one of the controller's queues, or now has a secret for a host
     * that connected without one. A changed secret or TLS key ends no controller.
     */
    private boolean isOutdated(Controller controller) {
        Export export = controller.subsystem.export();
        return controller
                        .connections()
                        .anyMatch(connection -> !hostAccess.allows(export, controller.hostNqn, connection))
                || (!controller.requiresAuthentication
                        && !controller.subsystem.isDiscovery()
                        && hostRegistry.credentialsOf(controller.hostNqn, export) != null);
    }

    @Override
    public void onPathChange(Port port) {
        controllers.stream()
                .filter(controller -> controller.port.equals(port) && !controller.subsystem.isDiscovery())
                .forEach(controller -> controller.events.onAnaChange());
    }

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
        return subsystem == null ? List.of() : List.copyOf(subsystem.controllers());
    }

    @Override
    public List<HostAttachment> attachments() {
        return controllers.stream()
                .filter(controller -> !controller.subsystem.isDiscovery())
                .map(Controller::attachment)
                .toList();
    }

    /** Creates the queue of a new connection. Its first command must be Connect. */
    public NvmeQueue newQueue(ConnectionHandle connection, QueueAllocator allocator) {
        NvmeQueue queue = new NvmeQueue(this, connection, allocator);
        connection.setListener(new ConnectionHandle.Listener() {
            @Override
            public void onClosing() {
                onQueueClosing(queue);
            }

            @Override
            public void onTick(long nowNs) {
                NvmeQueue.Binding binding = queue.binding();
                if (binding != null) {
                    binding.authentication().tick();
                }
            }

            @Override
            public void onClosed() {
                NvmeQueue.Binding binding = queue.binding();
                if (binding != null) {
                    binding.controller().onIoQueueClosed(queue);
                }
            }
        });
        return queue;
    }

    /**
     * Executes a Fabrics, admin or reservation command that a poller has validated and sent to the conductor
     * (control-plane) thread.
     */
    void execute(NvmeCommand command) {
        NvmeQueue queue = command.queue();
        NvmeQueue.Binding binding = queue.binding();
        if (queue.isClosing()) {
            command.finishWithoutCompletion();
        } else if (binding == null) {
            command.finish(fabrics.connect(command));
        } else if (AuthCommand.matches(Memory.ALL, command.sqeAddress())) {
            binding.authentication().execute(command);
        } else if (binding.qid() != 0) {
            ReservationCommands.execute(command, binding.controller());
        } else if (command.opcode() == Opcode.FABRICS) {
            command.finish(fabrics.property(command, binding.controller()));
        } else {
            admin.execute(command, binding.controller());
        }
    }

    private void onQueueClosing(NvmeQueue queue) {
        queue.onClosing();
        NvmeQueue.Binding binding = queue.binding();
        if (binding == null) {
            return;
        }
        Controller controller = binding.controller();
        if (binding.qid() != 0) {
            controller.onIoQueueClosing(binding.qid(), queue);
            return;
        }
        controllers.remove(controller);
        queue.connection.traceController("has ended");
        controller.onAdminQueueClosing();
        if (queue.isAdmitted() && !controller.subsystem.isDiscovery()) {
            log.accept(controller + " has ended");
        }
    }

    @Override
    public void tick() {
        long nowNs = clock.getAsLong();
        List<Controller> expired = new ArrayList<>();
        for (Controller controller : controllers) {
            controller.unhideNamespaces(nowNs);
            if (controller.hasKeepAliveExpired(nowNs)) {
                expired.add(controller);
            }
        }
        expired.forEach(Controller::onKeepAliveExpired);
    }

    /** A host relies on the keep-alive timer to know when its commands can no longer run. */
    @Override
    public boolean hasTimerDueBy(long ns) {
        return controllers.stream().anyMatch(controller -> controller.hasKeepAliveExpired(ns));
    }
}
