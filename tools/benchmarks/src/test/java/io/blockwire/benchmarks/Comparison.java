package io.blockwire.benchmarks;

import java.util.List;

/**
 * One metric of a comparison between Blockwire and a peer (a rival, such as SPDK). Immutable.
 *
 * @param ours Blockwire's median
 * @param peer the peer's median
 * @param ratio Blockwire's result divided by the peer's, over all repetitions of the runs
 * @param control the peer's second result divided by its first, which shows the noise
 */
record Comparison(
        String name, String unit, boolean moreIsBetter, double ours, double peer, Quartiles ratio, Quartiles control) {
    /**
     * Returns "ahead", "BEHIND" or "level". The verdict is "level" unless the median ratio exceeds the noise, that is,
     * lies further from 1 than both quartiles of {@code control}.
     */
    String verdict() {
        double noise = Math.max(Math.abs(Math.log(control.low())), Math.abs(Math.log(control.high())));
        double lead = Math.log(ratio.median()) * (moreIsBetter ? 1 : -1);
        return lead > noise ? "ahead" : lead < -noise ? "BEHIND" : "level";
    }

    static double geometricMean(List<Comparison> all) {
        return Math.exp(all.stream()
                .mapToDouble(each -> Math.log(each.ratio.median()))
                .average()
                .orElseThrow());
    }
}
