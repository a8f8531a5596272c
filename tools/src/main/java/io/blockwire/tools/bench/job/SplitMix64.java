package io.blockwire.tools.bench.job;

import java.util.Arrays;
import java.util.List;

/** SplitMix64. Its sequence is part of what a seed means, so it must not change with the JDK. */
public final class SplitMix64 {
    static final long GOLDEN = 0x9E37_79B9_7F4A_7C15L;

    private long state;

    public SplitMix64(long seed) {
        state = mix(seed);
    }

    public static long mix(long value) {
        long z = value * GOLDEN + GOLDEN;
        z = (z ^ (z >>> 30)) * 0xBF58_476D_1CE4_E5B9L;
        z = (z ^ (z >>> 27)) * 0x94D0_49BB_1331_11EBL;
        return z ^ (z >>> 31);
    }

    public long next() {
        return mix(state++);
    }

    long below(long bound) {
        return Math.unsignedMultiplyHigh(next(), bound);
    }

    /** From 0, and below 1. */
    double fraction() {
        return (next() >>> 11) * 0x1p-53;
    }

    /** The index of one of the shares, each as likely as it is large. */
    int pick(double[] runningTotals) {
        double at = fraction() * runningTotals[runningTotals.length - 1];
        int index = 0;
        while (index < runningTotals.length - 1 && at >= runningTotals[index]) {
            index++;
        }
        return index;
    }

    static double[] runningTotals(List<Double> shares) {
        double[] totals = shares.stream().mapToDouble(Double::doubleValue).toArray();
        Arrays.parallelPrefix(totals, Double::sum);
        return totals;
    }

    /** Maps the numbers below {@code count} onto themselves, each once, in an order that the key decides. */
    static long permute(long index, long count, long key) {
        // Each round permutes the next power of two; repeating it until it lands in range permutes the range.
        int bits = Long.SIZE - Long.numberOfLeadingZeros(count - 1);
        long mask = (1L << bits) - 1;
        long value = index;
        do {
            for (int round = 0; round < 3; round++) {
                value = (value * GOLDEN + Long.rotateRight(key, round * Short.SIZE)) & mask;
                value ^= value >>> ((bits + 1) / 2);
            }
        } while (value >= count);
        return value;
    }
}
