package io.blockwire.benchmarks;

import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * The results of comparing Blockwire with a peer (a rival, such as SPDK). The runs are repeated in rounds, and each
 * list has one entry per round. Immutable.
 *
 * @param control a second run of the peer in each round, which shows the noise
 */
record PairedRuns<T>(List<T> ours, List<T> peer, List<T> control) {
    Comparison compare(String name, String unit, boolean moreIsBetter, ToDoubleFunction<T> figure) {
        return compareWith(peer, name, unit, moreIsBetter, figure);
    }

    /** Compares Blockwire with {@code other} runs of the same rounds. The control is still the peer's. */
    Comparison compareWith(List<T> other, String name, String unit, boolean moreIsBetter, ToDoubleFunction<T> figure) {
        return new Comparison(
                name,
                unit,
                moreIsBetter,
                Quartiles.of(ours.stream().mapToDouble(figure)).median(),
                Quartiles.of(other.stream().mapToDouble(figure)).median(),
                ratios(ours, other, figure),
                ratios(control, peer, figure));
    }

    private Quartiles ratios(List<T> runs, List<T> reference, ToDoubleFunction<T> figure) {
        return Quartiles.of(IntStream.range(0, runs.size())
                .mapToDouble(i -> figure.applyAsDouble(runs.get(i)) / figure.applyAsDouble(reference.get(i))));
    }
}
