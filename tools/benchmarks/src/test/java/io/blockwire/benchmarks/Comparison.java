package io.blockwire.benchmarks;

import java.util.List;

/** One figure of a heat: the two medians, ours over the peer's, and the peer's over its own. */
record Comparison(
        String name, String unit, boolean moreIsBetter, double ours, double peer, Quartiles ratio, Quartiles control) {
    /** A difference counts only if it is more than the control's quartiles stray from 1. */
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
