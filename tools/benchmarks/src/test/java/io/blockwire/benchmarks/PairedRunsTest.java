package io.blockwire.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the arithmetic and the order of runs behind every published ratio. */
class PairedRunsTest {
    private static final List<Double> PEER = List.of(100.0, 200.0, 100.0, 400.0, 100.0);
    private static final List<Double> CONTROL = List.of(50.0, 190.0, 100.0, 440.0, 300.0);

    private static Comparison compare(double factor, boolean moreIsBetter) {
        return new PairedRuns<>(PEER.stream().map(run -> run * factor).toList(), PEER, CONTROL)
                .compare("", "", moreIsBetter, Double::doubleValue);
    }

    @Test
    void eachRunIsComparedWithThePeersRunOfTheSameRound() {
        assertThat(compare(2, true))
                .extracting(Comparison::ours, Comparison::peer, Comparison::ratio, Comparison::control)
                .containsExactly(200.0, 100.0, new Quartiles(2, 2, 2), new Quartiles(0.95, 1, 1.1));
    }

    @ParameterizedTest
    @CsvSource({
        "1.2,true,ahead",
        "1.2,false,BEHIND",
        "1.05,true,level",
        "0.92,true,level",
        "0.9,true,BEHIND",
        "0.9,false,ahead"
    })
    void onlyADifferenceBeyondTheControlsSpreadCounts(double factor, boolean moreIsBetter, String verdict) {
        assertThat(compare(factor, moreIsBetter).verdict()).isEqualTo(verdict);
    }

    @Test
    void theMeanOfRatiosIsGeometric() {
        assertThat(Comparison.geometricMean(List.of(compare(8, true), compare(0.5, true))))
                .isCloseTo(2, within(1e-9));
    }

    @Test
    void theOrderOfTheRunsRotatesEachRound() {
        AtomicInteger clock = new AtomicInteger();

        assertThat(BenchmarkContext.<Integer>interleave(3, Collections.nCopies(3, clock::getAndIncrement)))
                .containsExactly(List.of(0, 5, 7), List.of(1, 3, 8), List.of(2, 4, 6));
    }
}
