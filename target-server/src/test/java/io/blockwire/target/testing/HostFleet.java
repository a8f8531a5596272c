package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Many NVMe/TCP and iSCSI hosts of one target, stepped or running. The test's thread owns them. */
public final class HostFleet implements Resource {

    private static final int DEPTH = Limits.DEFAULT_QUEUE_DEPTH;

    private final List<QueueLoad> queues = new ArrayList<>();
    private final List<RawTcpQueue> nvmeQueues = new ArrayList<>();
    private final Closer sockets = new Closer();
    private final Runnable step;
    private final Runnable beforeConnect;

    /** {@code step} lets the target work while a host waits for it. */
    public HostFleet(Runnable step, Runnable beforeConnect) {
        this.step = step;
        this.beforeConnect = beforeConnect;
    }

    /** Returns hosts that advance the target's clock as fast as it accepts connections. */
    public static HostFleet of(SteppedTarget target) {
        return new HostFleet(target.target::step, () -> target.skip(Duration.ofMillis(1)));
    }

    public List<QueueLoad> queues() {
        return queues;
    }

    /** Returns the NVMe I/O queues, for a test that sends commands of its own. */
    public List<RawTcpQueue> nvmeQueues() {
        return nvmeQueues;
    }

    private RawTcpQueue dial(InetSocketAddress address) {
        beforeConnect.run();
        return sockets.add(new RawTcpQueue(step, address, RawPdus.PLAIN)).initialise();
    }

    /** Connects a controller with every I/O queue that it is granted, and returns their number. It is 0 if refused. */
    public int attachNvme(InetSocketAddress address, String export, String host) {
        String nqn = Export.NQN_PREFIX + export;
        RawTcpQueue admin = dial(address);
        Capsule.Response connected =
                admin.run(Capsule.connect(0, 31, 0).withInCapsuleData(Capsule.connectData(0xFFFF, nqn, host)));
        if (connected.status() != 0) {
            assertThat(connected.status()).as("Controller Busy").isEqualTo(0x181);
            admin.close();
            return 0;
        }
        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE));
        int granted = (short) admin.run(Capsule.askForQueues(64)).result() + 1;
        byte[] data = Capsule.connectData((int) connected.result(), nqn, host);
        for (int qid = 1; qid <= granted; qid++) {
            RawTcpQueue io = dial(address);
            assertThat(io.run(Capsule.connect(qid, DEPTH - 1, 0).withInCapsuleData(data))
                            .status())
                    .isZero();
            queues.add(new NvmeQueueLoad(io));
            nvmeQueues.add(io);
        }
        return granted;
    }

    public IscsiQueueLoad attachIscsi(InetSocketAddress address, String export, String host) {
        beforeConnect.run();
        IscsiQueueLoad session =
                new IscsiQueueLoad(sockets.add(RawSocket.connect(address, step)), host, Export.IQN_PREFIX + export);
        queues.add(session);
        return session;
    }

    /**
     * Runs a load of {@code commands} writes on every queue at once, and reads them back. Each queue has its own part
     * of its volume, unless there are more queues than parts that fit in {@code volumeBytes}.
     */
    public void runVerified(int commands, long volumeBytes) {
        start(queues, commands, volumeBytes);
        finish(queues);
    }

    public void start(List<QueueLoad> loads, int commands, long volumeBytes) {
        long part = QueueLoad.bytesFor(commands);
        IntStream.range(0, loads.size()).forEach(i -> loads.get(i).start(i % (volumeBytes / part) * part, commands));
    }

    /** Drives the loads until all have finished. It fails if they stop making progress. */
    public void finish(List<QueueLoad> loads) {
        List<QueueLoad> running = new ArrayList<>(loads);
        while (!running.isEmpty()) {
            int before = outstandingOf(running);
            RdmaProviderFixture.until(
                    () -> running.removeIf(QueueLoad::poll) || outstandingOf(running) != before, step);
        }
    }

    private static int outstandingOf(List<QueueLoad> loads) {
        return loads.stream().mapToInt(QueueLoad::outstanding).sum();
    }

    @Override
    public void close() {
        sockets.close();
    }
}
