package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.Initiator;
import io.blockwire.initiator.PolledQueue;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Tests that no acknowledged write is lost when the daemon gets SIGKILL under load. The system property {@code
 * blockwire.test.kills} sets the number of kills.
 */
@Tag("system")
class DaemonKillIT extends PackagedCommandTestBase {
    private static final int ROUNDS = Integer.getInteger("blockwire.test.kills", 5);

    private final SplittableRandom random = new SplittableRandom(9);
    private final VerifiedWriteLoad writes = new VerifiedWriteLoad();

    @Test
    @Timeout(900)
    void noAcknowledgedWriteIsLost() throws Exception {
        for (int round = 0; round <= ROUNDS; round++) {
            RunningDaemon daemon = awaitReady(withLogFile(launcher(
                            "serve",
                            "--listen=nvme+tcp://127.0.0.1:0",
                            "--pool-size=64M",
                            "a.img,size=" + VerifiedWriteLoad.BYTES))
                    .start());
            // The kernel keeps the image locked until the killed daemon's last writes have completed.
            RdmaProviderFixture.until(
                    () -> !log().contains("is offline") || log().contains("is online"),
                    () -> LockSupport.parkNanos(10_000_000));
            try (Initiator initiator = Initiator.builder().build();
                    PolledQueue queue = initiator
                            .open(daemon.addresses().getFirst())
                            .openQueue(VerifiedWriteLoad.DEPTH, VerifiedWriteLoad.BYTES)) {
                writes.verify(queue);
                writeUntilKilled(queue, daemon.process());
            }
            assertThat(daemon.process().waitFor()).isEqualTo(128 + 9);
        }
    }

    private void writeUntilKilled(PolledQueue queue, Process daemon) {
        for (long left = random.nextInt(300, 3000); left > 0; ) {
            left -= writes.step(queue);
        }
        daemon.destroyForcibly();
        while (daemon.isAlive()) {
            writes.step(queue);
        }
    }
}
