package io.blockwire.target;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.target.catalog.Catalog;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.IdentityStore;
import io.blockwire.target.catalog.ImageMonitor;
import io.blockwire.target.catalog.VolumeMonitor;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ResourceBudget;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.control.Reconfiguration;
import io.blockwire.target.control.Reload;
import io.blockwire.target.core.CommandCores;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostAccess;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.Port;
import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.runtime.MemoryPlan;
import io.blockwire.target.runtime.PeerLog;
import io.blockwire.target.runtime.Placement;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.RecentRows;
import io.blockwire.target.telemetry.Snapshot;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.Listeners;
import io.blockwire.target.transport.PollGroups;
import io.blockwire.target.transport.rdma.RdmaTransport;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A block storage target. It has no static state, so several can share a JVM. */
public final class Target implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(Target.class);
    private static final long DRAIN_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(5);
    private static final long CLOSE_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(60);
    private static final int TICKS_BETWEEN_CHECKS = 10;

    /** Images are inspected this long before the check that acts on what was found. */
    private static final int TICKS_TO_INSPECT = 2;

    private final TargetConfig config;
    private final Environment environment;
    private final Conductor conductor;
    private final int nodes;
    private final MemoryPlan memory;
    private final PollGroups pollGroups;
    private final TargetThreads targetThreads;
    private final DiskExecutors disks;
    private final Executor blocking;
    private final CommandCores cores;
    private final GatewayPathMonitor shared;
    private final ConnectionRegistry registry;

    private final Listeners listeners;
    private final VolumeMonitor board;
    private final ImageMonitor images;
    private final Catalog catalog;
    private final Reconfiguration reconfiguration;
    private final Closer resources;
    private CompletableFuture<?> reconciling = CompletableFuture.completedFuture(null);
    private long ticks;
    private @Nullable Boolean closedClean;

    /**
     * Binds the listeners and opens the volumes that can be opened, but starts no poller: {@link #start} or {@link
     * #step} it.
     *
     * @param accepted as for a {@link Reload}
     */
    public Target(TargetConfig config, Environment environment, Set<String> accepted) {
        this.config = config;
        this.environment = environment;
        CounterTable table = environment.table();
        ServiceConfig service = config.service();
        try (Closer setUp = new Closer()) {
            IdentityStore identityStore = IdentityStore.load(environment.state());
            conductor = setUp.add(new Conductor(environment.clock()));
            PeerLog log = new PeerLog(conductor, environment.trace());
            List<Placement.CpuBinding> seats =
                    place(config, RdmaTransport.nodesOfDevices(environment.rdma(), service.addresses()));
            nodes = (int)
                    seats.stream().map(Placement.CpuBinding::node).distinct().count();
            memory = MemoryPlan.of(
                    environment.limits().ramBytes(), config.poolBytes(), nodes * service.domains(), service.ramBytes());
            pollGroups = setUp.add(new PollGroups(
                    config, seats, memory.poolBytes(), environment.limits().queueHeap(), table, environment.clock()));
            ResourceBudget descriptors = environment.limits().sharedDescriptors(seats.size());
            targetThreads = new TargetThreads(conductor, pollGroups);
            disks = setUp.add(new DiskExecutors(pollGroups, environment.disks()));
            blocking = environment.threads().apply(disks::runBlocking);
            images = new ImageMonitor(blocking);
            CoreContext context = new CoreContext(
                    conductor,
                    environment.threads().apply(disks.authExecutor),
                    environment.clock(),
                    log::info,
                    identityStore::identityOf,
                    new HostAccess(log::info, new RecentRows(table, Subject.REFUSAL, Limits.LISTED)),
                    new ReservationCoordinator(conductor),
                    new HostRegistry(seats.size()),
                    seats.size());
            registry = new ConnectionRegistry(
                    conductor,
                    table,
                    context.hostRegistry(),
                    config.queueDepth(),
                    log,
                    environment.trace(),
                    descriptors);
            Protocols protocols = setUp.add(new Protocols(config, environment, context, registry, memory.queueBytes()));
            cores = protocols.cores();
            shared = new GatewayPathMonitor(cores, context, environment.trace());
            board = new VolumeMonitor(table, environment.trace(), disks.engine());

            listeners = setUp.add(new Listeners(protocols::listenersFor, pollGroups, registry, cores, table));
            catalog = createCatalog(accepted, identityStore, descriptors);
            reconfiguration = new Reconfiguration(catalog, listeners, cores, targetThreads, this::checkMemory);
            listeners.bind(service.listeners(), config.awaitsAddresses());
            listeners.commit(service.listeners());
            catalog.reconcile();
            conductor.onTick(this::tick);
            resources = setUp.transfer();
        }
    }

    /** A running target whose counters and state are in its own memory. */
    public static Target start(TargetConfig config, @Nullable RdmaProvider provider) {
        Target target = new Target(config, Environment.embedded(provider), Set.of());
        target.start();
        return target;
    }

    private static List<Placement.CpuBinding> place(TargetConfig config, Map<String, Integer> deviceNodes) {
        Placement placement = Placement.plan(config.cpus(), Numa.allowedCpus(), Numa.nodesByCpu(), deviceNodes);
        if (config.pin()) {
            placement.notes().forEach(LOG::info);
        }
        return config.pin() || !config.cpus().isEmpty()
                ? placement.bindings()
                : placement.bindings().subList(0, 1);
    }

    private Catalog createCatalog(Set<String> accepted, IdentityStore identityStore, ResourceBudget descriptors) {
        Catalog.Context context = new Catalog.Context(
                environment.state(),
                identityStore,
                disks.diskContexts,
                blocking,
                environment.threads().apply(disks.saver),
                environment.limits(),
                descriptors);
        return new Catalog(
                config.service(), accepted, context, exportTable -> conductor.execute(() -> offer(exportTable)));
    }

    private void offer(ExportTable exportTable) {
        shared.show(exportTable);
        registry.onExportTable(exportTable);
        cores.update(exportTable, listeners.ports());
        board.show(exportTable);
        images.show(exportTable);
        disks.onExportTable(exportTable);
    }

    private void tick() {
        cores.tick();
        shared.tick();
        board.publishLatencies();
        if (++ticks % TICKS_BETWEEN_CHECKS == TICKS_BETWEEN_CHECKS - TICKS_TO_INSPECT) {
            images.inspect();
        }
        if (ticks % TICKS_BETWEEN_CHECKS != 0) {
            return;
        }
        listeners.reconcile();
        pollGroups.traceSlowCommands(conductor);
        if ((board.check() || catalog.isUnsaved()) && reconciling.isDone()) {
            reconciling = CompletableFuture.runAsync(catalog::reconcile, blocking)
                    .exceptionally(bug -> {
                        targetThreads.onFailure(bug);
                        return null;
                    });
        }
    }

    /** Where it listens, in the configuration's order, with the real ports. */
    public List<Port> ports() {
        return listeners.ports();
    }

    /** Its exports and volumes. */
    public ExportTable exportTable() {
        return catalog.exportTable();
    }

    public Snapshot counters() {
        return environment.table().snapshot();
    }

    /** Has the conductor run {@code timer} ten times a second. Call it before {@link #start}. */
    public void onTick(Runnable timer) {
        conductor.onTick(timer);
    }

    /** Completes if one of its threads dies, of a bug of ours or for want of heap. */
    public CompletableFuture<Throwable> failure() {
        return targetThreads.failure;
    }

    /** Runs {@code work} on the conductor, after what is queued for it, and waits for that. */
    public void onConductor(Runnable work) {
        targetThreads.run(work);
    }

    /** Gives each poller and the conductor a thread. */
    public void start() {
        targetThreads.start(config.pin());
    }

    /** One pass of the conductor and of each poller, for a target that was not started. Returns the work done. */
    public int step() {
        return targetThreads.step();
    }

    /** Applies a new configuration, completely or not at all: see {@link Reconfiguration#apply}. It may block. */
    public Reload.Result reload(Reload request) {
        return reconfiguration.apply(request);
    }

    /** Throws unless the configuration's buffer pools and RAM volumes fit into the machine's memory. */
    private void checkMemory(ServiceConfig next) {
        MemoryPlan _ = MemoryPlan.of(
                environment.limits().ramBytes(), memory.poolBytes(), nodes * next.domains(), next.ramBytes());
    }

    /**
     * Answers the commands that have started, disconnects every host, flushes the volumes and frees everything.
     * Returns whether all data is known to be safe.
     */
    public synchronized boolean stop() {
        if (closedClean == null) {
            closedClean = !failure().isDone() && shutDown();
            targetThreads.close();
        }
        return closedClean;
    }

    /** The pollers' threads must outlive the disk I/O that they started: the kernel cancels it when they end. */
    private boolean shutDown() {
        catalog.freeze();
        CompletableFuture<?> answered = targetThreads.call(() -> {
            listeners.close();
            return registry.drain();
        });
        targetThreads.await(answered::isDone, DRAIN_TIMEOUT_NS);
        targetThreads.run(registry::shutDown);
        CompletableFuture<Boolean> safe = catalog.close();
        if (!targetThreads.await(() -> safe.isDone() && targetThreads.call(registry::shutDown), CLOSE_TIMEOUT_NS)) {
            LOG.error("leak: a disk or a connection did not finish, so nothing is freed");
            return false;
        }
        targetThreads.close();
        while (step() > 0) {
            Thread.onSpinWait(); // the last messages between conductor and pollers
        }
        resources.close();
        return safe.join();
    }

    @Override
    public void close() {
        boolean _ = stop();
    }
}
