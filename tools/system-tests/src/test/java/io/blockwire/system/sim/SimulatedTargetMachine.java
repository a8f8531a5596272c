package io.blockwire.system.sim;

import static io.blockwire.target.testing.TestSettings.withCpus;
import static io.blockwire.target.testing.TestSettings.withDiskTimeout;
import static io.blockwire.target.testing.TestSettings.withQueues;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.control.Reload;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;

/**
 * The target's machine in the simulation: its configuration, state folder and images, and the target that is running on
 * it. The simulation's thread owns it.
 */
final class SimulatedTargetMachine {
    static final List<String> HOSTS = List.of("a", "b");
    static final List<String> RDMA = List.of("nvme+rdma://127.0.0.1:4420", "nvme+rdma://127.0.0.2:4420");
    static final String SECRET_FILE = "b.key";

    /**
     * The counter table that all targets share. Zeroing a new table for each target would take longer than a whole
     * simulation run.
     */
    private static final CounterTable TABLE = CounterTable.inMemory();

    /**
     * The process limits, with a disk timeout of 0. The simulation runs blocking tasks inline, so a task that is not
     * done at once has been stalled on purpose, and waiting for it is useless.
     */
    private static final ProcessLimits LIMITS = withDiskTimeout(ProcessLimits.current(), 0);

    final Map<String, SimulatedImage> images = new TreeMap<>();
    final SimulatedStateFolder state;
    SimulatedDisks disks;

    private final Path folder;
    private final RandomGenerator random;
    private final SoftTestProvider provider;
    private final LongSupplier clock;
    private final List<Runnable> stalled = new ArrayList<>();

    /** How many more blocking tasks run before one stalls, or -1 if none will stall. */
    private int tasksBeforeStall = -1;

    private ServiceConfig service;
    private Target target;

    SimulatedTargetMachine(Path folder, RandomGenerator random, SoftTestProvider provider, LongSupplier clock)
            throws IOException {
        this.folder = folder;
        this.random = random;
        this.provider = provider;
        this.clock = clock;
        for (String name : List.of("a.img", "b.img", "spare.img")) {
            Files.deleteIfExists(folder.resolve(name));
            images.put(name, new SimulatedImage(folder.resolve(name)));
        }
        state = new SimulatedStateFolder(folder.resolve("state"));
        Files.writeString(folder.resolve(SECRET_FILE), "DHHC-1:00:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:");
        service = configure(false);
    }

    static String nqnOf(String host) {
        return Export.NQN_PREFIX + "host-" + host;
    }

    /** Returns the first choice or, if {@code varied}, sometimes a random choice. */
    private String choose(boolean varied, String... choices) {
        return choices[varied && random.nextInt(3) == 0 ? random.nextInt(choices.length) : 0];
    }

    private ServiceConfig configure(boolean varied) {
        StringBuilder text = new StringBuilder("listen = [");
        for (String address : List.of(RDMA.getFirst(), RDMA.getLast(), "nvme+tcp://127.0.0.1:0")) {
            String entry = "{ address = '" + address + "', ana = '"
                    + choose(varied, "optimized", "non-optimized", "inaccessible") + "'"
                    + choose(varied, "", "", ", domain = 'apart'") + " },";
            text.append(address.equals(RDMA.getFirst()) ? entry : choose(varied, entry, entry, ""));
        }
        text.append("]\n");
        for (String host : HOSTS) {
            text.append("[host." + host + "]\nnqn = '" + nqnOf(host) + "'\n")
                    .append(host.equals("b") ? "secret-file = '" + SECRET_FILE + "'\ndh-group = 'null'\n" : "")
                    .append(choose(varied, "", "iops = 200\n", "queue-depth = 2\n", "bandwidth = '1M'\n"));
        }
        text.append("[export.default]\nhosts = " + choose(varied, "['a', 'b']", "['a', 'b']", "['b']") + "\n");
        for (String host : HOSTS) {
            text.append(volume(HOSTS.indexOf(host) + 1, host))
                    .append(choose(varied, "", "iops = 300\n", "bandwidth = '2M'\n"));
        }
        text.append(choose(varied, "", volume(3, "spare")));
        try {
            return new ConfigLoader(Files.writeString(folder.resolve("blockwire.toml"), text), 1L << 30).service();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String volume(int number, String name) {
        return "[export.default.volume." + number + "]\nsource = '" + name + ".img,size="
                + SimulatedImage.BLOCKS * SimulatedImage.BLOCK + "'\n";
    }

    /**
     * Starts a target. {@code accepted} names the volumes that the operator accepts as they are, even after a failed
     * sync.
     */
    void start(Set<String> accepted) {
        state.targetKilled = false;
        disks = new SimulatedDisks(random, clock, images);
        TABLE.removeAll("a label that no row has", "");
        TargetConfig plain = TargetConfig.embedded(Address.parse(RDMA.getFirst()));
        target = new Target(
                withCpus(
                        withQueues(plain, plain.tuning(), 32)
                                .withService(service)
                                .withPool(128 << 20),
                        Numa.allowedCpus().stream().limit(2).toList()),
                new Environment(
                        () -> provider, TABLE, clock, state, disks::replace, _ -> this::runOrStall, Trace.NONE, LIMITS),
                accepted);
    }

    private void runOrStall(Runnable task) {
        if (tasksBeforeStall >= 0 && tasksBeforeStall-- == 0) {
            stalled.add(task);
        } else {
            task.run();
        }
    }

    /**
     * Makes one of the next blocking tasks stall until {@link #endStalls}, and reloads. Returns {@link #reload}'s
     * result.
     */
    String reloadWithStall() {

        tasksBeforeStall = random.nextInt(7);
        String changes = reload(true);
        tasksBeforeStall = -1;
        return changes;
    }

    boolean hasStall() {
        return !stalled.isEmpty();
    }

    void endStalls() {
        while (hasStall()) {
            stalled.removeFirst().run();
        }
    }

    /** Returns a volume's identity, or null while the volume is offline. */
    UUID identityOf(String volume) {
        return target.exportTable()
                .volumeEntries()
                .filter(entry -> entry.name().equals(volume) && entry.volume() != null)
                .map(entry -> entry.volume().identity())
                .findFirst()
                .orElse(null);
    }

    /**
     * Reloads, and returns the list of changes or "refused". With {@code varied} false, restores the first
     * configuration.
     */
    String reload(boolean varied) {
        ServiceConfig next = configure(varied);
        target.step(); // so that no timer starts a task of the volume catalog in the middle of the reload
        ExportTable before = target.exportTable();
        try {
            List<Reload.Change> changes =
                    target.reload(new Reload(next, false, true, Set.of())).changes();
            service = next;
            return changes.toString();
        } catch (FabricException e) {
            assertThat(target.exportTable())
                    .as("what is served after a reload that failed")
                    .isEqualTo(before);
            return "refused"; // a device is removed, a volume still drains, or a disk is full or has stalled
        }
    }

    Optional<InetSocketAddress> tcpAddress() {
        return target.ports().stream()
                .map(Port::address)
                .filter(address -> !address.needsRdma())
                .map(SocketAddresses::resolve)
                .findFirst();
    }

    int step() {
        return target.step();
    }

    CounterTableSnapshot counters() {
        return target.counters();
    }

    /**
     * Simulates a crash; the caller must have cut all connections. The target is cut off from its disks and state
     * folder, and then stopped normally, so that it can be checked for leaks.
     */
    void kill() {
        state.targetKilled = true;
        disks.onTargetKilled();
        stop();
    }

    /**
     * Stops the target and checks its buffer pool for leaks. Returns whether the target reports that all data is
     * durable.
     */
    boolean stop() {
        endStalls();
        boolean safe = target.stop();
        assertThat(counters().total(CounterSubject.POLLER, Counter.BUFFER_BYTES)
                        + counters().total(CounterSubject.POOL, Counter.QUEUE_BYTES))
                .as("bytes of the buffer pool that are still in use")
                .isZero();
        return safe;
    }
}
