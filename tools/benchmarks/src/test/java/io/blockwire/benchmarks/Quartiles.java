package io.blockwire.benchmarks;

import java.util.Locale;
import java.util.stream.DoubleStream;

/** The lower quartile, median and upper quartile of a sample. Immutable. */
record Quartiles(double low, double median, double high) {
    static Quartiles of(DoubleStream samples) {
        double[] sorted = samples.sorted().toArray();
        return new Quartiles(at(sorted, 0.25), at(sorted, 0.5), at(sorted, 0.75));
    }

    private static double at(double[] sorted, double fraction) {
        double place = fraction * (sorted.length - 1);
        int below = (int) place;
        return sorted[below] + (place - below) * (sorted[(int) Math.ceil(place)] - sorted[below]);
    }

    @Override
    public String toString() {
        return String.format(Locale.ROOT, "%.2f (%.2f-%.2f)", median, low, high);
    }
}
