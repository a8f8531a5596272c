package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.api.Api;
import io.blockwire.target.api.NetworkApi;
import io.blockwire.target.api.Reloads;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.state.FileStateStore;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TestSettings;
import io.blockwire.tools.Main;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;

/** A target in this JVM, with its own threads and its API, on a {@link TargetFolder}. The test's thread owns it. */
final class RunningTarget implements Resource {
    final Path folder;
    final Target target;
    final String url;

    /** The API, with the admin token. */
    final CheckedApi api;

    final List<Trace.Event> trace = new CopyOnWriteArrayList<>();

    private final Closer resources = new Closer();
    private final Initiator host = Initiator.builder()
            .hostNqn(TargetFolder.HOST)
            .timeout(Duration.ofSeconds(30))
            .build();

    record Outcome(int status, String out, String err) {}

    RunningTarget(Path folder) {
        this(folder, UnaryOperator.identity());
    }

    RunningTarget(Path folder, UnaryOperator<Environment> change) {
        this.folder = folder;
        ServiceConfig service = service();
        StateStore state =
                new FileStateStore(TargetFixture.call(() -> Files.createDirectories(folder.resolve("state"))));
        target = resources.add(new Target(
                TargetConfig.embedded(service.addresses().getFirst(), VolumeSpec.parse("null:1M"))
                        .withService(service)
                        .withPool(32 << 20),
                change.apply(TestSettings.withTrace(Environment.embedded(null).withState(state), trace::add)),
                Set.of()));
        target.start();
        NetworkApi network = resources.add(new NetworkApi(service.management().api(), this::routes));
        network.start();
        url = network.url();
        api = as("admin");
        resources.defer(host::close);
    }

    Api routes(Executor threads) {
        return new Api(
                target.volumes(),
                target::ports,
                new Reloads() {
                    @Override
                    public Report reload(Options options, String caller) {
                        throw new AssertionError("only the daemon reloads through the API");
                    }

                    @Override
                    public void publish() {
                        target.onConductor(() -> {});
                    }
                },
                threads);
    }

    private ServiceConfig service() {
        return new ConfigLoader(folder.resolve("blockwire.toml"), 1L << 30).service();
    }

    /** Applies the configuration file, apart from its {@code [api]} table. */
    void reload() {
        target.reload(TestSettings.reloadTo(service()));
    }

    CheckedApi as(String token) {
        return resources.add(new CheckedApi(url, token));
    }

    String uriOf(String volume) {
        return target.ports().getFirst().address() + "/" + Export.NQN_PREFIX + volume;
    }

    /** Opens a volume as {@link TargetFolder#HOST}. */
    BlockDevice open(String volume) throws DeviceException {
        return host.open(uriOf(volume));
    }

    void write(String volume, long position, byte[] data) throws DeviceException {
        try (BlockDevice disk = open(volume)) {
            disk.write(position, data);
        }
    }

    byte[] dataOf(String volume) throws DeviceException {
        try (BlockDevice disk = open(volume)) {
            byte[] data = new byte[(int) disk.info().size()];
            disk.read(0, data);
            return data;
        }
    }

    /** Runs a command of the API's client with the admin token. Its arguments are separated by spaces. */
    Outcome run(String command) {
        return runPlain(command + " --api=" + url + " --token-file=" + folder.resolve("admin.token") + " --ca-file="
                + folder.resolve("api.crt"));
    }

    static Outcome runPlain(String command) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = Main.commandLine()
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(command.split(" "));
        return new Outcome(status, out.toString(), err.toString());
    }

    /** Runs a command that must succeed, and returns its output. */
    String require(String command) {
        Outcome outcome = run(command);
        assertThat(outcome.status).as(outcome.err).isZero();
        return outcome.out;
    }

    static void waitUntil(BooleanSupplier condition) {
        RdmaProviderFixture.until(condition, () -> LockSupport.parkNanos(5_000_000));
    }

    @Override
    public void close() {
        resources.close();
    }
}
