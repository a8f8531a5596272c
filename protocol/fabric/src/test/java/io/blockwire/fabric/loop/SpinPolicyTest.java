package io.blockwire.fabric.loop;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Tests when {@link SpinPolicy} backs off from spinning, and how soon it resumes. */
class SpinPolicyTest {
    private final SpinPolicy policy = new SpinPolicy(100);

    /** Simulates waits in which work arrives after {@code gapNs}, and returns how many of the waits spun. */
    private long countSpins(int waits, long gapNs) {
        return IntStream.range(0, waits)
                .filter(_ -> {
                    long budgetNs = policy.budgetNs();
                    policy.onWaitEnded(gapNs > budgetNs);
                    return budgetNs > 0;
                })
                .count();
    }

    @Test
    void twoMissesInARowCauseNoBackOff() {
        assertThat(countSpins(2, 1000) + countSpins(10, 50) + countSpins(2, 1000) + countSpins(10, 50))
                .isEqualTo(24);
    }

    @Test
    void underALightLoadMostSpinsAreSkipped() {
        countSpins(1000, 1000);

        assertThat(countSpins(6500, 1000)).isEqualTo(100);
    }

    @Test
    void spinningResumesWithin64WaitsOnceWorkArrivesQuickly() {
        countSpins(1000, 1000);
        countSpins(64, 50);

        assertThat(countSpins(100, 50)).isEqualTo(100);
    }
}
