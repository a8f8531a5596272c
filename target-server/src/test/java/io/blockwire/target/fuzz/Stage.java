package io.blockwire.target.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.fuzz.FuzzSocket;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.fabric.fuzz.ScratchFolder;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.ProviderFixture;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Snapshot;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.target.testing.TargetFixture;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * A stepped target for a harness, and the connections of one input. A start costs as much as hundreds of inputs, so one
 * target serves that many: volumes keep their data, modes and reservations meanwhile.
 */
final class Stage implements Resource {
    /** A host with a secret. Any other is admitted by its name. */
    static final String PROVING_NQN = "nqn.2026-12.io.blockwire:proving";

    static final String PROVING_IQN = "iqn.2026-12.com.example:proving";

    private static final int INPUTS_PER_TARGET = 400;
    private static final int MAX_PASSES = 100_000;
    private static final int MAX_SOLICITED = 4 << 20;

    private final ServiceConfig service;
    private final List<Line> lines = new ArrayList<>();
    private SteppedTarget target;
    private ConnectionManager manager;
    private int inputs;
    private int solicited;

    /** The host's end of a connection. */
    interface Line extends Resource {
        /** Takes what the target has sent, and returns whether there was anything. */
        boolean pump();
    }

    /** Listener 0 is on TCP, and 1 on RDMA. */
    Stage(String tcpScheme, String rdmaScheme) {
        ScratchFolder scratch = new ScratchFolder();
        scratch.write("host.key", FuzzStep.of(Secrets.HOST));
        scratch.write("target.key", FuzzStep.of(Secrets.TARGET));
        String text = "listen = ['" + tcpScheme + "://127.0.0.1:0', '" + rdmaScheme + "://127.0.0.1']\n"
                + TargetFixture.export("default", "ram:2M", "null:8T,block=4096", "ram:64K,ro")
                + "[host.h]\nnqn = '" + PROVING_NQN + "'\niqn = '" + PROVING_IQN + "'\n" + Secrets.FILES;
        service = new ConfigLoader(scratch.write("blockwire.toml", FuzzStep.of(text)), 1L << 30).service();
    }

    /** Runs one input, and fails if the target keeps anything of its connections. */
    void play(Runnable input) {
        if (inputs++ % INPUTS_PER_TARGET == 0 || target == null) {
            close();
            target = new SteppedTarget(
                    ProviderFixture.soft(DeviceProfile.CONNECTX),
                    config -> config.withLayout(service).withPool(128 << 20),
                    environment -> environment.withThreads(_ -> Runnable::run));
            manager = target.provider.openManager();
            settle();
        }
        solicited = 0;
        try {
            input.run();
            settle();
        } finally {
            List.copyOf(lines).forEach(this::remove);
        }
        advance(Duration.ofMillis(100));
        Snapshot counters = target.target.counters();
        if (!counters.rows(Subject.CONNECTION).isEmpty()) {
            target.awaitConnections(0);
            counters = target.target.counters();
        }
        assertThat(counters.total(Subject.POLLER, Counter.BUFFER_BYTES))
                .as("buffers in use")
                .isZero();
        assertThat(counters.total(Subject.DEVICE, Counter.QPS)).as("QPs").isZero();
    }

    SteppedTarget target() {
        return target;
    }

    private InetSocketAddress address(int listener) {
        return SocketAddresses.resolve(target.target.ports().get(listener).address());
    }

    FuzzSocket dialTcp() {
        return FuzzSocket.connect(address(0));
    }

    RdmaLine dialRdma(byte[] privateData) {
        return new RdmaLine(RdmaPeer.resolve(manager, address(1)), privateData);
    }

    void add(Line line) {
        lines.add(line);
        settle();
    }

    void remove(Line line) {
        if (lines.remove(line)) {
            line.close();
        }
    }

    /** Whether a host still sends data that it is asked for. The bound keeps an input quick. */
    boolean affords(int bytes) {
        solicited += Math.min(bytes, MAX_SOLICITED + 1);
        return solicited <= MAX_SOLICITED;
    }

    void step() {
        target.target.step();
    }

    void settle() {
        for (int pass = 0, idle = 0; idle < 2; pass++) {
            if (pass == MAX_PASSES) {
                throw new AssertionError("the target never comes to rest");
            }
            boolean busy = target.target.step() > 0;
            manager.dispatch();
            for (Line line : lines) {
                busy |= line.pump();
            }
            idle = busy ? 0 : idle + 1;
        }
    }

    void advance(Duration time) {
        settle();
        target.advance(time);
        settle();
    }

    @Override
    public void close() {
        if (target != null) {
            manager.close();
            target.close();
            target = null;
        }
    }
}
