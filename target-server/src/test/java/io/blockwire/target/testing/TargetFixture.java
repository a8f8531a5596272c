package io.blockwire.target.testing;

import static io.blockwire.target.testing.TestSettings.reloadTo;
import static io.blockwire.target.testing.TestSettings.withTrace;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.control.Reload;
import io.blockwire.target.state.FileStateStore;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.telemetry.Trace;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;

/**
 * A folder with a configuration file, images and state, and a {@link SteppedTarget} that can be reloaded and restarted
 * on them. The test's thread owns it.
 */
public final class TargetFixture implements Resource {
    public static final String LISTEN = "listen = ['nvme+rdma://127.0.0.1:4420', 'nvme+rdma://127.0.0.2:4420']\n";
    public static final String OTHER_HOST = "nqn.2026-12.io.blockwire:other-host";

    public final Path folder;
    public final List<Trace.Event> trace = new ArrayList<>();
    public SteppedTarget target;
    /** The disk queue of the last poller, and those of all pollers. */
    public FaultyDisks disks;

    public final List<FaultyDisks> allDisks = new ArrayList<>();

    private boolean onThreads;
    private long poolBytes = 256 << 20;
    private UnaryOperator<Environment> changeEnvironment = UnaryOperator.identity();
    private TargetConfig.Polling polling = TargetConfig.Polling.UNPINNED;

    public TargetFixture(Path folder) {
        this.folder = call(folder::toRealPath);
    }

    /** Returns the TOML of an export that admits any host, with the sources as volumes 1, 2 and so on. */
    public static String export(String name, String... sources) {
        StringBuilder text = new StringBuilder("[export." + name + "]\nallow-any-host = true\n");
        for (int i = 0; i < sources.length; i++) {
            text.append("[export." + name + ".volume." + (i + 1) + "]\nsource = '" + sources[i] + "'\n");
        }
        return text.toString();
    }

    public static <T> T call(Callable<T> action) {
        try {
            return action.call();
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    public Path path(String name) {
        return folder.resolve(name);
    }

    public Path write(String name, String text) {
        call(() -> Files.createDirectories(path(name).getParent()));
        return call(() -> Files.writeString(path(name), text));
    }

    public byte[] bytesOf(String name, int offset, int length) {
        return call(() -> {
            try (InputStream image = Files.newInputStream(path(name))) {
                image.skipNBytes(offset);
                return image.readNBytes(length);
            }
        });
    }

    public void resize(String name, long bytes) {
        call(() -> {
            try (RandomAccessFile file = new RandomAccessFile(path(name).toFile(), "rw")) {
                file.setLength(bytes);
            }
            return null;
        });
    }

    /**
     * Writes and loads the configuration file. {@link #LISTEN} is prepended unless the text begins with its own
     * listeners.
     */
    public ServiceConfig configure(String text) {
        write("blockwire.toml", text.startsWith("listen") ? text : LISTEN + text);
        return service();
    }

    public ServiceConfig service() {
        return new ConfigLoader(path("blockwire.toml"), 1L << 30).service();
    }

    public TargetFixture withoutIoUring(boolean value) {
        onThreads = value;
        return this;
    }

    public TargetFixture withPool(long bytes) {
        poolBytes = bytes;
        return this;
    }

    /** Gives the target the pollers and the memory that the daemon chooses by default on such a machine. */
    public TargetFixture withDefaultsOn(UnaryOperator<ProcessLimits> machine) {
        polling = TargetConfig.Polling.PINNED;
        return withPool(0)
                .withEnvironment(
                        environment -> TestSettings.withLimits(environment, machine.apply(environment.limits())));
    }

    public TargetFixture withEnvironment(UnaryOperator<Environment> change) {
        changeEnvironment = change;
        return this;
    }

    public TargetFixture start(String text) {
        configure(text);
        return restart();
    }

    /** Starts a target whose default export has these volumes. */
    public TargetFixture serve(String... sources) {
        return start(export("default", sources));
    }

    public TargetFixture restart() {
        close();
        ServiceConfig service = service();
        StateStore state = new FileStateStore(call(() -> Files.createDirectories(path("state"))));
        target = new SteppedTarget(
                RdmaProviderFixture.soft(DeviceProfile.CONNECTX),
                config -> TestSettings.withPolling(config.withService(service).withPool(poolBytes), polling),
                environment -> changeEnvironment.apply(
                        withTrace(environment.withState(state).withDisks(this::wrapDiskQueue), trace::add)));
        target.settle();
        return this;
    }

    private DiskQueue wrapDiskQueue(DiskQueue usual) {
        if (onThreads) {
            usual.close();
        }
        disks = new FaultyDisks(onThreads ? DiskQueue.onThreads(Thread.ofPlatform()::start) : usual);
        allDisks.add(disks);
        return disks;
    }

    /** Reloads, waits until everything that the reload removed has finished its I/O, and returns the changes. */
    public List<String> reload(Reload request) {
        Reload.Result result = target.target.reload(request);
        target.until(result.drained()::isDone);
        target.settle();
        return result.changes().stream().map(Reload.Change::toString).toList();
    }

    public List<String> reload(String text) {
        return reload(reloadTo(configure(text)));
    }

    public List<String> forceReload(String text) {
        return reload(new Reload(configure(text), false, true, Set.of()));
    }

    public List<String> acceptVolumes(String... volumes) {
        return reload(new Reload(service(), false, false, Set.of(volumes)));
    }

    public ExportTable.VolumeEntry volumeEntry(String name) {
        return target.target
                .exportTable()
                .volumeEntries()
                .filter(volumeEntry -> volumeEntry.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** Advances the target's clock in steps of 100 ms until the condition holds. */
    public void passTimeUntil(BooleanSupplier condition) {
        RdmaProviderFixture.until(condition, () -> target.advance(Duration.ofMillis(100)));
        target.settle();
    }

    /** Returns the admin queue of a new controller. */
    public RawRdmaQueue admin(String export, String host, int port) {
        return RawRdmaQueue.controller(target, Export.NQN_PREFIX + export, 0, host, port);
    }

    public RawRdmaQueue admin() {
        return admin("default", Capsule.HOST, 0);
    }

    /** Returns an I/O queue of a new controller of the default export. */
    public RawRdmaQueue io() {
        return admin().ioQueue(1, 128);
    }

    /** Sends an admin Connect on a new connection, closes the connection, and returns the response. */
    public Capsule.Response connect(String export, String host, int port) {
        try (RawRdmaQueue queue = new RawRdmaQueue(target, port, RawRdmaQueue.privateData(0, 0, 32, 31), 16, 32)) {
            return queue.writing(
                    Capsule.connect(0, 31, 0), Capsule.connectData(0xFFFF, Export.NQN_PREFIX + export, host));
        }
    }

    /** Stops the target, and returns whether it reports that all data is durable. */
    public boolean stop() {
        Target stopped = target.target;
        close();
        return stopped.stop();
    }

    @Override
    public void close() {
        if (target != null) {
            allDisks.forEach(FaultyDisks::release);
            allDisks.clear();
            target.close();
            target = null;
        }
    }
}
