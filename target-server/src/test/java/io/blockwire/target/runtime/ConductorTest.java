package io.blockwire.target.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Tests how long the conductor sleeps, and that a batch of ticks loses none. */
class ConductorTest {
    private long nowMs;
    private int ticks;
    private boolean allowsBatch;
    private final List<Integer> batches = new ArrayList<>();

    @AutoClose
    private final Conductor conductor = new Conductor(() -> TimeUnit.MILLISECONDS.toNanos(nowMs));

    ConductorTest() {
        conductor.onTick(() -> ticks++);
        conductor.afterTicks(count -> {
            batches.add(count);
            if (allowsBatch) {
                conductor.allowTickBatch();
            }
        });
    }

    private void sleepAndWork() {
        nowMs += conductor.sleepMs();
        conductor.work();
    }

    @Test
    void aBatchHasTheTicksThatWereSleptThrough() {
        allowsBatch = true;
        sleepAndWork();
        allowsBatch = false;
        sleepAndWork();
        sleepAndWork();
        assertThat(batches).containsExactly(1, 5, 1);
        assertThat(ticks).isEqualTo(7);
        assertThat(nowMs).isEqualTo(700);
    }

    @Test
    void aTaskEndsTheLongSleepAndNoTimeIsLost() {
        allowsBatch = true;
        sleepAndWork();
        nowMs += 30;
        conductor.execute(() -> {});
        conductor.work();
        assertThat(conductor.sleepMs()).isEqualTo(70);
        sleepAndWork();
        for (int i = 0; i < 10; i++) {
            nowMs += 190;
            conductor.work();
        }
        assertThat(ticks).isEqualTo(nowMs / Conductor.TICK_MS);
    }
}
