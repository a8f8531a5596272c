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

class ScreenTest {
    private static Activity busy(String name) {
        LatencyHistogram flow = new LatencyHistogram();
        IntStream.range(0, 250_000).forEach(_ -> flow.add(LatencyHistogram.Kind.READ, 100_000, 4096));
        return new Activity(name, 2, flow.read(), OptionalDouble.of(0.25), 272, 10, OptionalLong.of(1500), 0);
    }

    private static List<String> draw(int width, int height, Activity... hosts) {
        SequencedMap<String, List<Activity>> sections = new LinkedHashMap<>();
        sections.put("VOLUME", List.of(busy("db/1")));
        sections.put("HOST", List.of(hosts));
        sections.put("POLLER", List.of(busy("0")));
        return Screen.draw("headline", sections, width, height);
    }

    @Test
    void aLineHasRatesAndPercentilesAndTheEndOfALongName() {
        assertThat(draw(80, 24, busy("nqn.2026-12.com.example:web1")))
                .contains("..12.com.example:web1   125k  488Mi  120us  159us  160us  25%  27.2  1.5k     0");
    }

    @Test
    void manyHostsLeaveRoomForTheOtherSections() {
        List<String> lines = draw(80, 24, Collections.nCopies(100, busy("web")).toArray(Activity[]::new));
        assertThat(lines).hasSize(24).contains("and 86 more").allMatch(line -> line.length() <= 80);
        assertThat(lines.getLast()).startsWith("0 ");
    }

    @Test
    void aTinyTerminalAndAHostsEscapesDoNoHarm() {
        assertThat(draw(20, 3, busy("a"))).hasSize(3).allMatch(line -> line.length() <= 20);
        assertThat(String.join("", draw(200, 24, busy("a" + (char) 27 + "[2J"))))
                .doesNotContain("" + (char) 27);
    }
}
