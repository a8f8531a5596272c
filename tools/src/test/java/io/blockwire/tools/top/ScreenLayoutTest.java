package io.blockwire.tools.top;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.telemetry.LatencyHistogram;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.SequencedMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Tests how {@code blockwire top} formats its rows and fits them to the terminal. */
class ScreenLayoutTest {
    private static ActivityRow busyRow(String name) {
        LatencyHistogram histogram = new LatencyHistogram();
        IntStream.range(0, 250_000).forEach(_ -> histogram.add(LatencyHistogram.Kind.READ, 100_000, 4096));
        return new ActivityRow(name, 2, histogram.read(), OptionalDouble.of(0.25), 272, 10, OptionalLong.of(1500), 0);
    }

    private static List<String> draw(int width, int height, ActivityRow... hosts) {
        SequencedMap<String, List<ActivityRow>> sections = new LinkedHashMap<>();
        sections.put("VOLUME", List.of(busyRow("db/1")));
        sections.put("HOST", List.of(hosts));
        sections.put("POLLER", List.of(busyRow("0")));
        return ScreenLayout.draw("headline", sections, width, height);
    }

    @Test
    void aRowShowsRatesPercentilesAndTheEndOfALongName() {
        assertThat(draw(80, 24, busyRow("nqn.2026-12.com.example:web1")))
                .contains("..12.com.example:web1   125k  488Mi  120us  159us  160us  25%  27.2  1.5k     0");
    }

    @Test
    void aLongHostListIsTruncatedSoThatEverySectionFits() {
        List<String> lines =
                draw(80, 24, Collections.nCopies(100, busyRow("web")).toArray(ActivityRow[]::new));
        assertThat(lines).hasSize(24).contains("and 86 more").allMatch(line -> line.length() <= 80);
        assertThat(lines.getLast()).startsWith("0 ");
    }

    @Test
    void theViewFitsATinyTerminalAndEscapesControlCharactersInNames() {
        assertThat(draw(20, 3, busyRow("a"))).hasSize(3).allMatch(line -> line.length() <= 20);
        assertThat(String.join("", draw(200, 24, busyRow("a" + (char) 27 + "[2J"))))
                .doesNotContain("" + (char) 27);
    }
}
