package io.blockwire.target.daemon;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.SighupHandler;
import io.blockwire.fabric.linux.ThreadFactories;
import io.blockwire.fabric.provider.RdmaProviderKind;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.catalog.Catalog;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.ApiConfig;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.managed.StorageInfo;
import io.blockwire.target.metrics.MetricsServer;
import io.blockwire.target.state.FileStateStore;
import io.blockwire.target.state.FolderLock;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.Telemetry;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.jar.JarFile;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The life cycle of a target that runs as a process. It locks the state folder, starts the target, handles reloads, and
 * exits on a signal or a fatal error. The main thread runs it, and the {@code bw-shutdown} thread stops it.
 */
final class Daemon {
    private static final Logger LOG = LoggerFactory.getLogger(Daemon.class);
    private static final int HEAP_RESERVE_BYTES = 1 << 20;

    private final RdmaProviderKind providerKind;
    private final StateDirectory state;
    private final PrintWriter out;
    private final CoalescingTask sighupReloads = new CoalescingTask();
    private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
    private final LogQueue log = new LogQueue(System.err);
    private @Nullable RdmaProvider provider;

    /**
     * Spare heap that is released when a thread dies, so that there is enough heap to report the cause even after an
     * OutOfMemoryError.
     */
    @SuppressWarnings("unused")
    private byte @Nullable [] heapReserve = new byte[HEAP_RESERVE_BYTES];

    /**
     * The settings with which a daemon starts.
     *
     * @param configSource reads the service configuration again for each reload
     * @param fromCommandLine whether the volumes are command-line arguments. If so, start-up fails when a new volume
     *     cannot be opened
     * @param accepted the volumes named with {@code --accept}
     * @param metrics the address of the Prometheus endpoint, or null for none
     */
    record Options(
            TargetConfig config,
            Supplier<ServiceConfig> configSource,
            boolean fromCommandLine,
            Set<String> accepted,
            @Nullable InetSocketAddress metrics,
            boolean warmsUp) {}

    Daemon(RdmaProviderKind providerKind, StateDirectory state, PrintWriter out) {
        this.providerKind = providerKind;
        this.state = state;
        this.out = out;
    }

    /**
     * Runs the daemon. Throws if the target cannot start. Otherwise it never returns: the process ends on a signal, or
     * when an essential thread dies.
     */
    int run(Options options) {
        SighupHandler.install(sighupReloads::request);
        PrintStream standardError = System.err;
        System.setErr(new PrintStream(log, false, standardError.charset()));
        try (Closer setUp = new Closer()) {
            FolderLock lock = setUp.add(state.lock());
            FileStateStore records = state.records();
            records.prepare();
            if (options.fromCommandLine) {
                Catalog.checkNewVolumes(options.config.service(), records); // before any image file is created
            }
            setUp.defer(() -> Optional.ofNullable(provider).ifPresent(RdmaProvider::close));
            Telemetry telemetry = setUp.add(new Telemetry(state.counterFile(), state.traceFile()));
            telemetry.add(
                    Trace.Kind.DAEMON,
                    "starting " + new Cli().getVersion()[0] + " as process "
                            + ProcessHandle.current().pid());
            try {
                start(options, lock, records, telemetry, setUp);
            } catch (FabricException | InputException e) {
                telemetry.add(Trace.Kind.DAEMON, "did not start: " + e.getMessage());
                throw e;
            }
            return exitOnFailure(telemetry);
        } catch (IOException e) {
            throw state.failure(e);
        } finally {
            log.drain();
            System.setErr(standardError);
        }
    }

    private void start(Options options, FolderLock lock, FileStateStore records, Telemetry telemetry, Closer setUp)
            throws IOException {
        ControlSocket control = setUp.add(new ControlSocket(state));
        ProcessLimits limits = ProcessLimits.current();
        ApiConfig api = options.config.service().management().api();
        Environment environment = new Environment(
                this::provider,
                telemetry.table(),
                System::nanoTime,
                records,
                disks -> disks,
                threads -> threads,
                telemetry,
                limits.withDescriptors(limits.descriptors()
                        - (options.metrics == null ? 0 : MetricsServer.MAX_CONNECTIONS)
                        - (api == null ? 0 : Limits.API_CONNECTIONS)));
        CounterRow daemonCounters = telemetry.table().add(CounterSubject.DAEMON, Map.of());
        daemonCounters.set(Counter.STARTED_MS, System.currentTimeMillis());
        Target target = setUp.add(new Target(options.config, environment, options.accepted));
        if (options.fromCommandLine) {
            failIfNewVolumeIsOffline(target.exportTable());
            failIfNewFolderIsOffline(target);
        }
        target.afterTicks(_ -> telemetry.heartbeat());
        target.afterTicks(new JvmPauseMonitor(telemetry));
        target.afterTicks(_ -> daemonCounters.setIfChanged(Counter.DROPPED_LOG_LINES, log.dropped()));
        Optional<String> metrics = Optional.ofNullable(options.metrics)
                .map(address -> setUp.add(
                                new MetricsServer(address, target::counters, options.config.awaitsAddresses()))
                        .url());
        CompletableFuture<?> _ = target.failure().thenAccept(failure::complete);
        Thread.setDefaultUncaughtExceptionHandler(this::onUncaught);
        target.start();
        Reloader reloader = new Reloader(target, options.configSource, telemetry);
        ApiListener apiListener = setUp.add(reloader.listener());
        apiListener.start(api, options.config.awaitsAddresses());
        telemetry.add(Trace.Kind.DAEMON, "serving");
        reloader.publish();
        control.start(reloader::routes);
        sighupReloads.start("bw-reload", reloader::onSignal);
        ScheduledExecutorService repairs =
                Executors.newSingleThreadScheduledExecutor(ThreadFactories.unpinned("bw-repair-"));
        for (Runnable repair : List.<Runnable>of(lock::repair, control::repair, records::repair, apiListener::retry)) {
            Future<?> _ = repairs.scheduleWithFixedDelay(repair, 1, 1, TimeUnit.SECONDS);
        }
        WarmUpThreads warmUp = new WarmUpThreads(target, options.config, environment, log);
        Closer resources = setUp.transfer();
        Runtime.getRuntime()
                .addShutdownHook(new Thread(() -> stop(target, warmUp, telemetry, resources), "bw-shutdown"));
        SystemdNotifier.notifyReady();
        // Printing has its own thread, because it blocks if nothing reads the standard output.
        Thread.ofPlatform().name("bw-greeting").daemon().start(() -> {
            metrics.ifPresent(url -> out.println("metrics at " + url));
            apiListener.url().ifPresent(url -> out.println("API at " + url));
            StartupBanner.print(target, out);
        });
        openAllJars();
        if (options.warmsUp) {
            warmUp.start();
        }
    }

    /**
     * Logs a thread's uncaught exception. An OutOfMemoryError on any thread is fatal instead, since it may have left
     * shared state inconsistent.
     */
    private void onUncaught(Thread thread, Throwable cause) {
        if (cause instanceof OutOfMemoryError || cause.getCause() instanceof OutOfMemoryError) {
            failure.complete(cause);
        } else {
            LOG.error("{} has died", thread.getName(), cause);
        }
    }

    /** Waits until an essential thread dies, and then halts the process so that its supervisor restarts it. */
    private int exitOnFailure(Telemetry telemetry) {
        Throwable cause = failure.join();
        heapReserve = null;
        try {
            String text = "exiting, because a thread has died of " + cause
                    + (cause instanceof OutOfMemoryError ? "; raise -Xmx in BLOCKWIRE_JAVA_OPTS" : "");
            LOG.error("{}", SafeText.printable(text));
            telemetry.add(Trace.Kind.DAEMON, text);
            telemetry.flush();
            log.drain();
        } finally {
            Runtime.getRuntime().halt(Cli.FAILED);
        }
        return Cli.FAILED;
    }

    /**
     * Opens all jars on the class path. The JVM would open them lazily, by which time a new build may have replaced the
     * files.
     */
    private static void openAllJars() {
        long _ = ClassLoader.getSystemClassLoader()
                .resources(JarFile.MANIFEST_NAME)
                .count();
    }

    private synchronized RdmaProvider provider() {
        if (provider == null) {
            provider = providerKind.open();
        }
        return provider;
    }

    /**
     * Throws if a volume that has never been served is offline. A volume that was served before may stay offline,
     * because its disk may only be late to appear.
     */
    private static void failIfNewVolumeIsOffline(ExportTable exportTable) {
        exportTable
                .volumeEntries()
                .filter(volumeEntry -> volumeEntry.attributes() == null)
                .findFirst()
                .ifPresent(volumeEntry -> {
                    throw new TargetException(ErrorCode.SYSTEM, volumeEntry.problem());
                });
    }

    /** Throws if a folder storage without volumes cannot be used. A Ceph pool may only be unreachable for now. */
    private static void failIfNewFolderIsOffline(Target target) {
        for (StorageInfo storage : target.volumes().directory().storages(ApiToken.OWNER)) {
            if (!storage.online() && storage.config().folder() != null && storage.provisioned() == 0) {
                throw new TargetException(ErrorCode.SYSTEM, storage.problem());
            }
        }
    }

    /**
     * Stops the target, as the shutdown hook. It then halts the JVM, because that is the only way to set the exit
     * status after a signal.
     */
    private void stop(Target target, WarmUpThreads warmUp, Telemetry telemetry, Closer resources) {
        int status = Cli.FAILED;
        try {
            telemetry.add(Trace.Kind.DAEMON, "stopping on a signal");
            warmUp.close();
            boolean flushed = target.stop();
            telemetry.add(
                    Trace.Kind.DAEMON,
                    flushed ? "stopped, with every volume flushed" : "stopped without every volume flushed");
            if (flushed) {
                resources.close();
                status = 0;
            } else {
                LOG.error("stopped without every volume flushed");
                telemetry.close();
            }
        } catch (RuntimeException bug) {
            LOG.error("shutdown has failed", bug);
        } finally {
            log.drain();
            Runtime.getRuntime().halt(status);
        }
    }
}
