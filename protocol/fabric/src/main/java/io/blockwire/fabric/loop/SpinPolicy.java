package io.blockwire.fabric.loop;

import java.util.concurrent.TimeUnit;
import jdk.internal.vm.annotation.Contended;

/**
 * An adaptive policy for how long an idle thread spins before it sleeps. Spinning helps only if work arrives during the
 * spin, which rarely happens under a light load or when the peer runs on the same CPU. So after three spins in a row
 * that found no work, the policy skips most spins, until a spin finds work again. One thread owns each instance.
 */
@Contended
public final class SpinPolicy {
    /** The default time to spin. It covers the response time of a peer or of a fast disk at queue depth 1. */
    public static final long DEFAULT_SPIN_NS = TimeUnit.MICROSECONDS.toNanos(200);

    /**
     * How many spins in a row may find no work before later spins are skipped. This tolerates an occasional late
     * response.
     */
    private static final int TOLERATED_MISSES = 2;

    /** The most spins to skip in a row. Below this limit, the number skipped is the square of {@link #misses}. */
    private static final int MAX_SKIPPED_SPINS = 64;

    private final long spinNs;

    /** The number of consecutive spins that found no work. */
    private int misses;

    private int spinsToSkip;

    public SpinPolicy(long spinNs) {
        this.spinNs = spinNs;
    }

    /** Returns how long to spin in the wait that is about to begin, or 0 to sleep at once. */
    public long budgetNs() {
        return spinsToSkip > 0 ? 0 : spinNs;
    }

    /** Records the outcome of a wait. {@code slept} is false if work arrived within {@link #budgetNs}. */
    public void onWaitEnded(boolean slept) {
        if (!slept) {
            misses = 0;
            spinsToSkip = 0;
        } else if (spinsToSkip > 0) {
            spinsToSkip--;
        } else {
            misses = Math.min(misses + 1, MAX_SKIPPED_SPINS);
            spinsToSkip = misses > TOLERATED_MISSES ? Math.min(misses * misses, MAX_SKIPPED_SPINS) : 0;
        }
    }
}
