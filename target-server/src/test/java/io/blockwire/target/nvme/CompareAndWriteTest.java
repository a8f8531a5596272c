package io.blockwire.target.nvme;

import static io.blockwire.target.testing.TestSettings.rbdVolume;
import static io.blockwire.target.testing.TestSettings.withCpus;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.testing.CephTestCluster;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.target.Target;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.RbdSource;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.wire.text.Address;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests that a fused Compare and Write is atomic across two poller (I/O) threads, with real threads as hosts. */
@Tag("volume-contract")
@Timeout(120)
@Isolated("its pollers need both CPUs")
class CompareAndWriteTest {
    private static final int QUEUES = 8;
    private static final int INCREMENTS = 200;

    static List<String> stores() {
        return CephTestCluster.isEnabled() ? List.of("rbd") : List.of("ram", "file");
    }

    @ParameterizedTest
    @MethodSource("stores")
    void eightQueuesOnTwoPollersLoseNoIncrement(String store, @TempDir Path folder) throws Exception {
        VolumeSpec volume = switch (store) {
            case "rbd" ->
                rbdVolume(new RbdSource(
                        "rbd",
                        "",
                        CephTestCluster.shared().createImage(1),
                        "",
                        CephTestCluster.shared().settings()));
            case "file" -> VolumeSpec.parse(folder.resolve("a.img") + ",size=1M");
            default -> VolumeSpec.ram(1 << 20);
        };
        List<Integer> cpus =
                List.of(Numa.allowedCpus().getFirst(), Numa.allowedCpus().getLast());
        assumeTrue(Numa.allowedCpus().size() > 1, "two pollers need two CPUs");
        try (Closer resources = new Closer();
                ExecutorService threads = Executors.newCachedThreadPool()) {
            Target target = resources.add(Target.start(
                    withCpus(TargetConfig.embedded(Address.parse("nvme+tcp://127.0.0.1:0"), volume), cpus), null));
            Supplier<RawTcpQueue> open = () -> resources
                    .add(new RawTcpQueue(
                            () -> {},
                            SocketAddresses.resolve(target.ports().getFirst().address()),
                            RawPdus.PLAIN))
                    .initialise();
            RawTcpQueue admin = open.get();
            int cntlid = admin.connect(Capsule.connect(0, 31, 0), 0xFFFF, Export.DEFAULT_NQN);
            admin.run(Capsule.setCc(RawRdmaQueue.ENABLE).sgl(0x5A, 0, 0));
            List<RawTcpQueue> queues = new ArrayList<>();
            for (int qid = 1; qid <= QUEUES; qid++) {
                queues.add(open.get());
                queues.getLast().connect(Capsule.connect(qid, 15, 0), cntlid, Export.DEFAULT_NQN);
            }
            for (Future<Integer> conflicts : threads.invokeAll(queues.stream()
                    .<Callable<Integer>>map(queue -> () -> increment(queue))
                    .toList())) {
                conflicts.get();
            }
            assertThat(counter(queues.getFirst())).isEqualTo(QUEUES * INCREMENTS);
            assertThat(target.counters().rows(CounterSubject.POLLER))
                    .hasSize(2)
                    .allMatch(poller -> poller.get(Counter.FAILED_COMMANDS) > 0, "both saw a compare fail");
        }
    }

    private static int counter(RawTcpQueue queue) {
        return ByteBuffer.wrap(queue.reading(Capsule.read(0, 1), 512).data()).getInt();
    }

    private static int increment(RawTcpQueue queue) {
        int attempts = 0;
        for (int done = 0; done < INCREMENTS; attempts++) {
            assertThat(attempts).as("attempts").isLessThan(INCREMENTS * QUEUES + 1);
            int seen = counter(queue);
            queue.socket.write(
                    queue.encode(Capsule.compare(0, 1)
                            .u8(1, 0x41)
                            .withInCapsuleData(
                                    ByteBuffer.allocate(512).putInt(seen).array())),
                    queue.encode(Capsule.write(0, 1)
                            .u8(1, 0x42)
                            .cid(1)
                            .withInCapsuleData(
                                    ByteBuffer.allocate(512).putInt(seen + 1).array())));
            List<Integer> statuses =
                    List.of(queue.response().status(), queue.response().status());
            assertThat(statuses).isIn(List.of(0, 0), List.of(0x285, 0x009));
            done += statuses.getFirst() == 0 ? 1 : 0;
        }
        return attempts;
    }
}
