package io.blockwire.target;

import static io.blockwire.target.testing.TestSettings.withThreads;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.wire.text.Address;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Tests that the control plane stays responsive: Keep Alive does not wait for the conductor (control-plane) thread, a
 * long discovery log is cheap to read, and worker threads are not confined to the CPU of a poller (I/O) thread.
 */
class ControlPlaneTest extends TargetTestBase {
    private static TargetConfig config() {
        return TargetConfig.embedded(Address.parse("nvme+tcp://127.0.0.1:0"), VolumeSpec.parse("null:1M"))
                .withPool(24 << 20);
    }

    @Test
    void aKeepAliveIsAnsweredWhileTheConductorIsBusy() {
        try (Target target = Target.start(config(), null);
                RawTcpQueue admin = new RawTcpQueue(
                        Thread::onSpinWait,
                        SocketAddresses.resolve(target.ports().getFirst().address()),
                        RawPdus.PLAIN)) {
            admin.initialise().connect(Capsule.connect(0, 31, 0), 0xFFFF, Export.DEFAULT_NQN);
            assertStatus(admin.run(Capsule.of(0x18, 0)), 0x0C, true);
            admin.run(Capsule.setCc(RawRdmaQueue.ENABLE));

            target.onConductor(() -> assertOk(admin.run(Capsule.of(0x18, 0))));
        }
    }

    @Test
    void readingOneEntryOfALongDiscoveryLogDoesNotBuildTheOthers() {
        String listen = IntStream.rangeClosed(1, 32)
                .mapToObj(i -> "'nvme+rdma://127.0.0.1:" + (4400 + i) + "'")
                .collect(Collectors.joining(", ", "listen = [", "]\n"));
        fixture.start(listen
                + IntStream.range(0, 256)
                        .mapToObj(i -> TargetFixture.export("e" + (1000 + i)))
                        .collect(Collectors.joining()));
        RawRdmaQueue discovery = RawRdmaQueue.controller(fixture.target, Capsule.DISCOVERY, 0);
        Capsule last = Capsule.of(0x02, 0, 255 << 16 | 0x70, 0, 32 * 256 * 1024);
        discovery.reading(last, 1024);
        long before = fixture.target.allocatedBytes();

        ByteBuffer entry = discovery.reading(last, 1024);

        assertThat(fixture.target.allocatedBytes() - before)
                .as("bytes for 8192 entries")
                .isLessThan(8192 * 8);
        assertThat(new String(entry.array(), UTF_8)).contains("4432 ", ":e1255");
    }

    @Test
    void threadsThatAPinnedThreadStartsMayUseEveryCpu() {
        List<Integer> cpus = Numa.allowedCpus();
        assumeTrue(cpus.size() > 1, "needs two CPUs");
        List<Executor> pools = new ArrayList<>();
        Environment environment = withThreads(Environment.embedded(null), pool -> {
            pools.add(pool);
            return Runnable::run;
        });
        List<CompletableFuture<List<Integer>>> masks = new CopyOnWriteArrayList<>();

        try (Target _ = new Target(config(), environment, Set.of())) {
            CompletableFuture.runAsync(
                            () -> {
                                Numa.pin(cpus.getFirst());
                                pools.forEach(
                                        pool -> masks.add(CompletableFuture.supplyAsync(Numa::allowedCpus, pool)));
                            },
                            Thread.ofPlatform()::start)
                    .join();

            assertThat(masks).hasSize(3).map(CompletableFuture::join).containsOnly(cpus);
        }
    }
}
