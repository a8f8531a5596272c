package io.blockwire.target.daemon;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Tests that {@link CoalescingTask} merges the requests that arrive during a run into one further run. */
@Timeout(60)
class CoalescingTaskTest {
    @Test
    void aBurstOfRequestsDuringARunSharesTheNextRun() throws InterruptedException {
        CoalescingTask task = new CoalescingTask();
        BlockingQueue<Thread> runs = new LinkedBlockingQueue<>();
        Semaphore ends = new Semaphore(0);
        task.request();
        task.start("merged", () -> {
            runs.add(Thread.currentThread());
            ends.acquireUninterruptibly();
        });
        Thread thread = runs.take();

        IntStream.range(0, 100).forEach(_ -> task.request());
        ends.release(101);

        assertThat(runs.take()).isSameAs(thread);
        RdmaProviderFixture.until(() -> thread.getState() == Thread.State.WAITING, Thread::onSpinWait);
        assertThat(runs).isEmpty();
    }
}
