package io.blockwire.target.daemon;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Hangups;
import io.blockwire.fabric.provider.ProviderKind;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.catalog.Catalog;
import io.blockwire.target.catalog.Lineup;
import io.blockwire.target.command.Port;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Layout;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.metrics.MetricsServer;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.target.telemetry.CounterFile;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.telemetry.TraceFile;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.jar.JarFile;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A target as a process: its state folder, its greeting, its orders, and its end on a signal. */
final class Daemon {
    private static final Logger LOG = LoggerFactory.getLogger(Daemon.class);

    private final ProviderKind providerKind;
    private final StateDirectory state;
    private final PrintWriter out;
    private final CompletableFuture<Reloader> reloader = new CompletableFuture<>();
    private @Nullable RdmaProvider provider;
    private Trace trace = Trace.NONE;

    /**
     * What to serve.
     *
     * @param source gives the layout anew for each reload
     * @param typed whether the volumes come from the command line, where a mistake should end the command
     */
    record Brief(
            TargetConfig config,
            Supplier<Layout> source,
            boolean typed,
            Set<String> accepted,
            @Nullable InetSocketAddress metrics) {}

    Daemon(ProviderKind providerKind, StateDirectory state, PrintWriter out) {
        this.providerKind = providerKind;
        this.state = state;
        this.out = out;
    }

    /** Returns only if the target fails. A signal ends the process from its shutdown hook. */
    int run(Brief brief) {
        openAllJars();
        Hangups.handle(() -> reloader.join().reload(new Control.Order(false, false, Set.of())));
        Target target;
        CounterFile counters;

        Closer resources;
        try (Closer setUp = new Closer()) {
            setUp.add(state.lock());
            if (brief.typed) {
                Catalog.examineNew(brief.config.layout(), state.records()); // before any file is made
            }
            setUp.defer(() -> Optional.ofNullable(provider).ifPresent(RdmaProvider::close));
            counters = setUp.add(CounterFile.create(state.counterFile()));
            setUp.defer(counters::markStopped);
            trace = setUp.add(TraceFile.resume(state.traceFile()));
            trace.add(
                    Trace.Kind.DAEMON,
                    "starting " + new Cli().getVersion()[0] + " as process "
                            + ProcessHandle.current().pid());
            try {
                target = start(brief, counters, setUp);
            } catch (FabricException | InputException e) {
                trace.add(Trace.Kind.DAEMON, "did not start: " + e.getMessage());
                throw e;
            }
            resources = setUp.transfer();
        } catch (IOException e) {
            throw state.failure(e);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(target, counters, resources), "bw-shutdown"));

        greet(target);
        Systemd.notifyReady();
        trace.add(Trace.Kind.DAEMON, "a thread has died of " + target.failure().join());
        return Cli.FAILED;
    }

    private Target start(Brief brief, CounterFile counters, Closer setUp) throws IOException {
        Control control = setUp.add(new Control(state));
        Environment environment = new Environment(
                this::provider,
                counters.table(),
                System::nanoTime,
                state.records(),
                disks -> disks,
                threads -> threads,
                trace);
        Target target = setUp.add(new Target(brief.config, environment, brief.accepted));
        if (brief.typed) {
            refuseWhatWasNeverServed(target.lineup());
        }
        target.onTick(counters::beat);
        target.onTick(new Pauses(trace));
        if (brief.metrics != null) {
            out.println("metrics at "
                    + setUp.add(new MetricsServer(brief.metrics, target::counters, brief.config.awaitsAddresses()))
                            .url());
        }
        target.start();
        trace.add(Trace.Kind.DAEMON, "serving");
        reloader.complete(new Reloader(target, brief.source, trace));
        control.start(reloader.join()::reload);
        return target;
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
    private static void refuseWhatWasNeverServed(Lineup lineup) {
        lineup.units().filter(unit -> unit.shape() == null).findFirst().ifPresent(unit -> {
            throw new FabricException(unit.problem());
        });
    }

    /** Halting is the only way to give a process that a signal ends a status of our choice. */
    private void stop(Target target, CounterFile counters, Closer resources) {
        if (target.failure().isDone()) {
            return;
        }
        trace.add(Trace.Kind.DAEMON, "stopping on a signal");
        boolean safe = target.stop();
        trace.add(
                Trace.Kind.DAEMON,
                safe ? "stopped, with every volume flushed" : "stopped without every volume flushed");
        if (safe) {
            resources.close();
        } else {
            LOG.error("stopped without every volume flushed");
            counters.markStopped();
        }
        Runtime.getRuntime().halt(safe ? 0 : Cli.FAILED);
    }

    private void greet(Target target) {
        Lineup lineup = target.lineup();
        lineup.problems().forEach(problem -> LOG.warn("the exports of this fragment are down: {}", problem));
        lineup.units()
                .filter(unit -> unit.volume() == null)
                .forEach(unit -> LOG.warn("volume {} is {}", unit.name(), unit.describe()));
        List<Address> addresses = target.ports().stream().map(Port::configured).toList();
        for (Lineup.Offer offer : lineup.offers()) {
            Export export = offer.export();
            for (Lineup.Unit unit : offer.units()) {
                out.println("namespace " + unit.number() + " of " + export.nqn()
                        + (export.isOnScsi(addresses) ? ", LUN " + (unit.number() - 1) + " of " + export.iqn() : "")
                        + ": " + unit.describe());
            }
        }
        for (Port port : target.ports()) {
            List<Export> exports = lineup.offers().stream()
                    .map(Lineup.Offer::export)
                    .filter(export -> export.isOn(port.configured()))
                    .toList();
            out.println("listening on " + port.address() + (exports.isEmpty() ? "" : "; a Linux host connects with"));
            exports.forEach(export -> out.println("  " + connectCommand(port, export)));
        }
        out.println("ready");
        out.flush();
    }

    private static String connectCommand(Port port, Export export) {
        Address address = port.address();
        if (address.isScsi()) {
            String portal =
                    port.wildcard() ? "THIS_MACHINES_ADDRESS:" + address.port() : Text.shellWord(address.authority());
            String options = " -p " + portal + (address.needsRdma() ? " -I iser" : "");
            return "iscsiadm -m discovery -t st" + options + " && iscsiadm -m node -T " + Text.shellWord(export.iqn())
                    + options + " --login";
        }
        String host = port.wildcard() ? "THIS_MACHINES_ADDRESS" : Text.shellWord(address.host());
        return "nvme connect -t " + (address.needsRdma() ? "rdma" : "tcp") + " -a " + host + " -s " + address.port()
                + " -n " + Text.shellWord(export.nqn());
    }
}
