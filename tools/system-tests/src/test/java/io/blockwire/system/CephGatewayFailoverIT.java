package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.CephTestCluster;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.Initiator;
import io.blockwire.initiator.PolledQueue;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Tests failover between two gateways that serve one Ceph image, under a verified write load. The system property
 * {@code blockwire.test.kills} sets the number of kills.
 */
@Tag("ceph")
@Timeout(900)
class CephGatewayFailoverIT extends PackagedCommandTestBase {
    private static final int KILLS = Integer.getInteger("blockwire.test.kills", 20);

    private final CephTestCluster ceph = CephTestCluster.shared();
    private final String image = ceph.createImage(VerifiedWriteLoad.BYTES >> 20);
    private final VerifiedWriteLoad writes = new VerifiedWriteLoad();
    private PolledQueue queue;

    private final class Gateway {
        final Path state;
        final Path log;
        String address = "nvme+tcp://127.0.0.1:0";
        Process process;

        Gateway(String name) throws IOException {
            state = folder.resolve(name);
            log = folder.resolve(name + ".log");
            address = awaitReady(start()).addresses().getFirst();
        }

        Process start() throws IOException {
            process = launcher(
                            "serve",
                            "--state-dir=" + state,
                            "--listen=" + address,
                            "--pool-size=64M",
                            "rbd:rbd/" + image)
                    .redirectError(log.toFile())
                    .start();
            processes.defer(process::destroyForcibly);
            return process;
        }

        long count(String text) {
            try {
                return Files.readAllLines(log).stream()
                        .filter(line -> line.contains(text))
                        .count();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        void restart() throws IOException {
            start();
            writeUntil(() -> count("has connected") > 0);
        }

        void signal(String name) throws Exception {
            assertThat(new ProcessBuilder("bash", "-c", "kill -" + name + " " + process.pid())
                            .start()
                            .waitFor())
                    .isZero();
        }
    }

    private void writeUntil(BooleanSupplier condition) {
        for (long start = System.nanoTime(); !condition.getAsBoolean(); writes.step(queue)) {
            assertThat(System.nanoTime() - start).isLessThan(TimeUnit.SECONDS.toNanos(120));
        }
    }

    /**
     * Completes 600 writes, enough to have most likely rewritten each block, and verifies the volume. Then fills the
     * queue with new writes.
     */
    private void writeAndVerify() {
        int[] left = {600};
        writeUntil(() -> (left[0] -= writes.step(queue)) < 0);
        writes.drain(queue);
        writes.verify(queue);
        writes.step(queue);
    }

    @Test
    void killsAFreezeAndARollingRestartCostNoErrorAndNoBlock() throws Exception {
        Gateway active = new Gateway("a");
        Gateway standby = new Gateway("b");
        try (Initiator initiator = Initiator.builder()
                        .keepAlive(Duration.ofSeconds(2))
                        .timeout(Duration.ofSeconds(100))
                        .build();
                PolledQueue opened = initiator
                        .open(active.address, standby.address)
                        .openQueue(VerifiedWriteLoad.DEPTH, VerifiedWriteLoad.BYTES)) {
            queue = opened;
            List<Gateway> both = new ArrayList<>(List.of(active, standby));
            writeAndVerify();
            for (int i = 0; i < KILLS; i++, Collections.reverse(both)) {
                kill(both.getFirst(), both.getLast());
            }
            freeze(both.getFirst());
            for (Gateway gateway : both.reversed()) {
                gateway.signal("TERM");
                writeUntil(() -> !gateway.process.isAlive());
                assertThat(List.of((long) gateway.process.exitValue(), gateway.count("ERROR")))
                        .containsOnly(0L);
                gateway.restart();
                writeAndVerify();
            }
            writes.drain(queue);
        }
        writes.verify(MemorySegment.ofArray(ceph.export(image)));
    }

    /**
     * Kills the active gateway, and restarts it once the standby has fenced it. If restarted sooner, the killed gateway
     * would fence its own old instance, and become the image's writer again.
     */
    private void kill(Gateway active, Gateway standby) throws IOException, InterruptedException {
        long takeOvers = standby.count("to prefer this gateway");
        active.process.destroyForcibly().waitFor();
        writeUntil(() -> standby.count("to prefer this gateway") > takeOvers);
        active.restart();
        writeAndVerify();
    }

    /**
     * Stops the active gateway with SIGSTOP and resumes it later. On resuming, the gateway has old writes in its socket
     * and in librbd, for blocks that the host has since overwritten through the other gateway.
     */
    private void freeze(Gateway active) throws Exception {
        long connections = active.count("has connected");
        active.signal("STOP");
        for (int i = 0; i < 3; i++) {
            writeAndVerify();
        }
        writes.drain(queue);
        active.signal("CONT");
        RdmaProviderFixture.until(
                () -> active.count("is online") > 0 && active.count("has connected") > connections,
                () -> LockSupport.parkNanos(10_000_000));
        assertThat(active.count("another gateway has fenced this one")).isPositive();
        writes.verify(queue);
        writeAndVerify();
    }

    @Test
    void aMissingLibraryOrImageIsOneLine() throws Exception {
        expectOneLine(run("serve", "--listen=nvme+tcp://127.0.0.1:0", "rbd:rbd/missing"), 1, "has no image 'missing'");
        ProcessBuilder without = launcher("serve", "--listen=nvme+tcp://127.0.0.1:0", "rbd:rbd/" + image);
        Files.writeString(Files.createDirectory(folder.resolve("lib")).resolve("librbd.so.1"), "");
        without.environment().put("LD_LIBRARY_PATH", folder.resolve("lib").toString());
        expectOneLine(run(without), 1, "install librbd1");
    }
}
