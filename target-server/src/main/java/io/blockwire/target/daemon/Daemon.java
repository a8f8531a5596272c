package io.blockwire.target.daemon;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.SighupHandler;
import io.blockwire.fabric.linux.ThreadFactories;
import io.blockwire.fabric.provider.ProviderKind;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.catalog.Catalog;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.metrics.MetricsServer;
import io.blockwire.target.state.FolderLock;
import io.blockwire.target.state.RecordFiles;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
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

/** A target as a process: its state folder, its greeting, its orders, and its end on a signal. */
final class Daemon {
    private static final Logger LOG = LoggerFactory.getLogger(Daemon.class);
    private static final int HEAP_FOR_FAILURE = 1 << 20;

    private final ProviderKind providerKind;
    private final StateDirectory state;
    private final PrintWriter out;
    private final CoalescingTask hangups = new CoalescingTask();
    private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
    private final LogQueue log = new LogQueue(System.err);
    private @Nullable RdmaProvider provider;

    /** Let go of when a thread dies, so that there is heap for saying why. */
    @SuppressWarnings("unused")
    private byte @Nullable [] heapForFailure = new byte[HEAP_FOR_FAILURE];

    /**
     * What to serve.
     *
     * @param source gives the layout anew for each reload
     * @param typed whether the volumes come from the command line, where a mistake should end the command
     */
    record Brief(
            TargetConfig config,
            Supplier<ServiceConfig> source,
            boolean typed,
            Set<String> accepted,
            @Nullable InetSocketAddress metrics) {}

    Daemon(ProviderKind providerKind, StateDirectory state, PrintWriter out) {
        this.providerKind = providerKind;
        this.state = state;
        this.out = out;
    }

    /** Returns only if the target does not start. A signal or the death of a thread ends the process. */
    int run(Brief brief) {
        openAllJars();
        SighupHandler.install(hangups::request);
        PrintStream standardError = System.err;
        System.setErr(new PrintStream(log, false, standardError.charset()));
        try (Closer setUp = new Closer()) {
            FolderLock lock = setUp.add(state.lock());
            RecordFiles records = state.records();
            records.prepare();
            if (brief.typed) {
                Catalog.examineNew(brief.config.service(), records); // before any image is made
            }
            setUp.defer(() -> Optional.ofNullable(provider).ifPresent(RdmaProvider::close));
            Telemetry telemetry = setUp.add(new Telemetry(state.counterFile(), state.traceFile()));
            telemetry.add(
                    Trace.Kind.DAEMON,
                    "starting " + new Cli().getVersion()[0] + " as process "
                            + ProcessHandle.current().pid());
            try {
                start(brief, lock, records, telemetry, setUp);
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

    private void start(Brief brief, FolderLock lock, RecordFiles records, Telemetry telemetry, Closer setUp)
            throws IOException {
        ControlSocket control = setUp.add(new ControlSocket(state));
        ProcessLimits limits = ProcessLimits.current();
        Environment environment = new Environment(
                this::provider,
                telemetry.table(),
                System::nanoTime,
                records,
                disks -> disks,
                threads -> threads,
                telemetry,
                brief.metrics == null
                        ? limits
                        : limits.withDescriptors(limits.descriptors() - MetricsServer.MAX_CONNECTIONS));
        Counters own = telemetry.table().add(Subject.DAEMON, Map.of());
        own.set(Counter.STARTED_MS, System.currentTimeMillis());
        Target target = setUp.add(new Target(brief.config, environment, brief.accepted));
        if (brief.typed) {
            refuseWhatWasNeverServed(target.exportTable());
        }
        target.onTick(telemetry::beat);
        target.onTick(new JvmPauseMonitor(telemetry));
        target.onTick(() -> own.set(Counter.DROPPED_LOG_LINES, log.dropped()));
        Optional<String> metrics = Optional.ofNullable(brief.metrics)
                .map(address -> setUp.add(new MetricsServer(address, target::counters, brief.config.awaitsAddresses()))
                        .url());
        CompletableFuture<?> _ = target.failure().thenAccept(failure::complete);
        Thread.setDefaultUncaughtExceptionHandler(this::onUncaught);
        target.start();
        telemetry.add(Trace.Kind.DAEMON, "serving");
        Reloader reloader = new Reloader(target, brief.source, telemetry);
        reloader.publish();
        control.start(reloader::reload);
        hangups.start("bw-reload", reloader::onSignal);
        ScheduledExecutorService repairs =
                Executors.newSingleThreadScheduledExecutor(ThreadFactories.unpinned("bw-repair-"));
        for (Runnable repair : List.<Runnable>of(lock::repair, control::repair, records::repair)) {
            Future<?> _ = repairs.scheduleWithFixedDelay(repair, 1, 1, TimeUnit.SECONDS);
        }
        Closer resources = setUp.transfer();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(target, telemetry, resources), "bw-shutdown"));
        Systemd.notifyReady();
        // Nobody may be reading the standard output.
        Thread.ofPlatform().name("bw-greeting").daemon().start(() -> {
            metrics.ifPresent(url -> out.println("metrics at " + url));
            StartupBanner.print(target, out);
        });
    }

    /** An exhausted heap may have hit any thread, and left anything half done. */
    private void onUncaught(Thread thread, Throwable cause) {
        if (cause instanceof OutOfMemoryError || cause.getCause() instanceof OutOfMemoryError) {
            failure.complete(cause);
        } else {
            LOG.error("{} has died", thread.getName(), cause);
        }
    }

    /**
     * Waits for the death of a thread that the daemon needs, and then ends the process, so that it is started again.
     */
    private int exitOnFailure(Telemetry telemetry) {
        Throwable cause = failure.join();
        heapForFailure = null;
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

    /** The JVM opens a jar when it first needs it. By then a new build may have taken its place. */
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

    /** A disk that hosts know may only be late, and is waited for. */
    private static void refuseWhatWasNeverServed(ExportTable exportTable) {
        exportTable
                .volumeEntries()
                .filter(volumeEntry -> volumeEntry.attributes() == null)
                .findFirst()
                .ifPresent(volumeEntry -> {
                    throw new TargetException(ErrorCode.SYSTEM, volumeEntry.problem());
                });
    }

    /** Halting is the only way to give a process that a signal ends a status of our choice. */
    private void stop(Target target, Telemetry telemetry, Closer resources) {
        int status = Cli.FAILED;
        try {
            telemetry.add(Trace.Kind.DAEMON, "stopping on a signal");
            boolean safe = target.stop();
            telemetry.add(
                    Trace.Kind.DAEMON,
                    safe ? "stopped, with every volume flushed" : "stopped without every volume flushed");
            if (safe) {
                resources.close();
                status = 0;
            } else {
                LOG.error("stopped without every volume flushed");
                telemetry.close();
            }
        } catch (RuntimeException bug) {
            LOG.error("the stop has failed", bug);
        } finally {
            log.drain();
            Runtime.getRuntime().halt(status);
        }
    }
}
