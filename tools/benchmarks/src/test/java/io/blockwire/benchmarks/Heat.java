package io.blockwire.benchmarks;

import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** The runs of one comparison, round by round. {@code control} is the peer once more. */
record Heat<T>(List<T> ours, List<T> peer, List<T> control) {
    Comparison compare(String name, String unit, boolean moreIsBetter, ToDoubleFunction<T> figure) {
        return new Comparison(
                name,
                unit,
                moreIsBetter,
                Quartiles.of(ours.stream().mapToDouble(figure)).median(),
                Quartiles.of(peer.stream().mapToDouble(figure)).median(),
                overPeer(ours, figure),
                overPeer(control, figure));
    }

    private Quartiles overPeer(List<T> runs, ToDoubleFunction<T> figure) {
        return Quartiles.of(IntStream.range(0, runs.size())
                .mapToDouble(i -> figure.applyAsDouble(runs.get(i)) / figure.applyAsDouble(peer.get(i))));
    }
}
