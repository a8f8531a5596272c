package io.blockwire.target.fuzz;

import static io.blockwire.target.testing.TestSettings.withThreads;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.fuzz.FuzzSocket;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.fabric.fuzz.ScratchFolder;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.target.testing.TargetFixture;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * The {@link SteppedTarget} of a fuzz harness, and the connections of the current input. Starting a target takes as
 * long as running hundreds of inputs, so one target serves 400 inputs. Its volumes keep their data, mode pages and
 * reservations from one input to the next. Only the harness's thread uses this class.
 */
final class FuzzedTarget implements Resource {
    /** The name of the one host that must authenticate. Any other host is admitted without a secret. */
    static final String NQN_WITH_SECRET = "nqn.2026-12.io.blockwire:proving";

    static final String IQN_WITH_SECRET = "iqn.2026-12.com.example:proving";

    private static final int INPUTS_PER_TARGET = 400;
    private static final int MAX_PASSES = 100_000;
    private static final int MAX_SOLICITED = 4 << 20;

    private final ServiceConfig service;
    private final List<HostConnection> connections = new ArrayList<>();
    private SteppedTarget target;
    private ConnectionManager manager;
    private int inputs;
    private int solicited;

    /** The host's end of a connection. */
    interface HostConnection extends Resource {
        /** Reads what the target has sent, and returns whether there was anything. */
        boolean poll();
    }

    /** Prepares a target whose listener 0 is on TCP, and whose listener 1 is on RDMA. */
    FuzzedTarget(String tcpScheme, String rdmaScheme) {
        ScratchFolder scratch = new ScratchFolder();
        scratch.write("host.key", FuzzStep.of(Secrets.HOST));
        scratch.write("target.key", FuzzStep.of(Secrets.TARGET));
        String text = "listen = ['" + tcpScheme + "://127.0.0.1:0', '" + rdmaScheme + "://127.0.0.1']\n"
                + TargetFixture.export("default", "ram:2M", "null:8T,block=4096", "ram:64K,ro")
                + "[host.h]\nnqn = '" + NQN_WITH_SECRET + "'\niqn = '" + IQN_WITH_SECRET + "'\n"
                + Secrets.SECRET_FILE_KEYS;
        service = new ConfigLoader(scratch.write("blockwire.toml", FuzzStep.of(text)), 1L << 30).service();
    }

    /** Runs one input, and fails if the target then leaks a connection, a buffer or a QP. */
    void runInput(Runnable input) {
        if (inputs++ % INPUTS_PER_TARGET == 0 || target == null) {
            close();
            target = new SteppedTarget(
                    RdmaProviderFixture.soft(DeviceProfile.CONNECTX),
                    config -> config.withService(service).withPool(128 << 20),
                    environment -> withThreads(environment, _ -> Runnable::run));
            manager = target.provider.openManager();
            settle();
        }
        solicited = 0;
        try {
            input.run();
            settle();
        } finally {
            List.copyOf(connections).forEach(this::remove);
        }
        advance(Duration.ofMillis(100));
        CounterTableSnapshot counters = target.target.counters();
        if (!counters.rows(CounterSubject.CONNECTION).isEmpty()) {
            target.awaitConnections(0);
            counters = target.target.counters();
        }
        assertThat(counters.total(CounterSubject.POLLER, Counter.BUFFER_BYTES))
                .as("buffers in use")
                .isZero();
        assertThat(counters.total(CounterSubject.DEVICE, Counter.QPS)).as("QPs").isZero();
    }

    SteppedTarget target() {
        return target;
    }

    private InetSocketAddress address(int listener) {
        return SocketAddresses.resolve(target.target.ports().get(listener).address());
    }

    FuzzSocket connectTcp() {
        return FuzzSocket.connect(address(0));
    }

    FuzzHostRdmaConnection connectRdma(byte[] privateData) {
        return new FuzzHostRdmaConnection(RdmaPeer.resolve(manager, address(1)), privateData);
    }

    void add(HostConnection connection) {
        connections.add(connection);
        settle();
    }

    void remove(HostConnection connection) {
        if (connections.remove(connection)) {
            connection.close();
        }
    }

    /**
     * Counts write data that the target has asked for, and returns whether the total is still within the limit, so that
     * the data should be sent. The limit keeps each fuzz input quick.
     */
    boolean chargeSolicited(int bytes) {
        solicited += Math.min(bytes, MAX_SOLICITED + 1);
        return solicited <= MAX_SOLICITED;
    }

    void step() {
        target.target.step();
    }

    void settle() {
        for (int pass = 0, idle = 0; idle < 2; pass++) {
            if (pass == MAX_PASSES) {
                throw new AssertionError("the target never becomes idle");
            }
            boolean busy = target.target.step() > 0;
            manager.dispatch();
            for (HostConnection connection : connections) {
                busy |= connection.poll();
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
