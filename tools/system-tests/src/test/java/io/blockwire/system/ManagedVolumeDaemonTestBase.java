package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.Initiator;
import io.blockwire.system.volumes.CheckedApi;
import io.blockwire.system.volumes.OperationCycle;
import io.blockwire.system.volumes.TargetFolder;
import io.blockwire.system.volumes.VolumeInventory;
import io.blockwire.target.config.Export;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;

/** The base class of tests that run daemons whose API is on loopback. The test's thread owns it. */
abstract class ManagedVolumeDaemonTestBase extends PackagedCommandTestBase {
    @AutoClose
    final Initiator host = Initiator.builder()
            .hostNqn(TargetFolder.HOST)
            .timeout(Duration.ofSeconds(60))
            .build();

    /** For a disk that loses its daemon or its access, since closing the disk waits until its writes have timed out. */
    @AutoClose
    final Initiator impatientHost = Initiator.builder()
            .hostNqn(TargetFolder.HOST)
            .timeout(Duration.ofSeconds(5))
            .build();

    /** A running daemon on a {@link TargetFolder}, and its API with the admin token. */
    record Gateway(Path home, RunningDaemon daemon, CheckedApi api) {
        String uriOf(String volume) {
            return daemon.addresses().getFirst() + "/" + Export.NQN_PREFIX + volume;
        }

        void kill() {
            daemon.process().destroyForcibly().onExit().join();
        }
    }

    Gateway serve(Path home) throws IOException {
        RunningDaemon daemon = awaitReady(launcher(
                        "serve",
                        "--config=" + home.resolve("blockwire.toml"),
                        "--state-dir=" + home.resolve("state"),
                        "--pool-size=32M")
                .redirectError(
                        ProcessBuilder.Redirect.appendTo(folder.resolve("log").toFile()))
                .start());
        return new Gateway(home, daemon, processes.add(new CheckedApi(daemon.apiUrl(), "admin")));
    }

    /**
     * Kills the daemon at seeded moments of {@link OperationCycle}, while a host writes, and restarts it. After each
     * kill, the operation that was running must be done or undone.
     */
    void killDuringOperations(String storages, int kills) throws Exception {
        Path home = folder.resolve("home");
        TargetFolder.configure(home, storages);
        Gateway gateway = serve(home);
        List<List<String>> states = new ArrayList<>();
        List<Long> durationsNs = new ArrayList<>();
        OperationCycle.prepare(gateway.api, openerOf(gateway));
        for (OperationCycle.Step step : OperationCycle.STEPS) {
            states.add(VolumeInventory.of(gateway.api, home));
            long startNs = System.nanoTime();
            step.run(gateway.api, openerOf(gateway));
            durationsNs.add(System.nanoTime() - startNs);
        }
        states.add(states.getFirst());
        SplittableRandom random = new SplittableRandom(1);
        AtomicLong flushed = new AtomicLong();
        int interrupted = 0;
        int next = 0;
        for (int kill = 0; kill < kills; kill++) {
            for (int skip = random.nextInt(1, 6);
                    skip > 0 || OperationCycle.STEPS.get(next).method().equals("WRITE");
                    skip--, next = (next + 1) % durationsNs.size()) {
                OperationCycle.STEPS.get(next).run(gateway.api, openerOf(gateway));
            }
            try (ExecutorService threads = Executors.newCachedThreadPool();
                    BlockDevice db = impatientHost.open(gateway.uriOf("db"))) {
                countUntilFailure(threads, db, flushed);
                boolean answered = killDuring(
                        gateway, OperationCycle.STEPS.get(next), random.nextLong(durationsNs.get(next)), threads);
                interrupted += answered ? 0 : 1;
                gateway = serve(home);
                OperationCycle.awaitOneOf(gateway.api, home, states.subList(answered ? next + 1 : next, next + 2));
            }

            assertThat(OperationCycle.countIn(gateway.api)).isGreaterThanOrEqualTo(flushed.get());
        }
        System.out.println(interrupted + " of " + kills + " kills came before the operation was answered");
        assertThat(log()).doesNotContain("ERROR");
        deleteAll(gateway.api);
    }

    static void deleteAll(CheckedApi api) {
        api.get("volumes")
                .path("volumes")
                .valueStream()
                .filter(volume -> volume.path("managed").asBoolean())
                .forEach(volume -> api.delete(volume.path("name").asText()));
    }

    private OperationCycle.Opener openerOf(Gateway gateway) {
        return volume -> host.open(gateway.uriOf(volume));
    }

    /** Starts to count in a disk's first page. {@code flushed} follows the last number that is durable. */
    static void countUntilFailure(ExecutorService threads, BlockDevice db, AtomicLong flushed) {
        Future<?> _ = threads.submit(() -> {
            while (true) { // until the disk fails or is closed
                OperationCycle.count(db, flushed.get() + 1);
                flushed.incrementAndGet();
            }
        });
    }

    /** Returns whether the step was answered before the kill. */
    private static boolean killDuring(Gateway gateway, OperationCycle.Step step, long delayNs, ExecutorService threads)
            throws InterruptedException {
        Future<CheckedApi.Response> request =
                threads.submit(() -> gateway.api.send(step.method(), step.path(), step.body()));
        LockSupport.parkNanos(delayNs);
        gateway.kill();
        try {
            assertThat(request.get().status()).isEqualTo(200);
            return true;
        } catch (ExecutionException e) {
            assertThat(e).hasCauseInstanceOf(UncheckedIOException.class);
            return false;
        }
    }
}
