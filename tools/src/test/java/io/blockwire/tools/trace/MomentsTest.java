package io.blockwire.tools.trace;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.time.ZonedDateTime;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MomentsTest {
    private static final ZonedDateTime NOW = ZonedDateTime.parse("2026-12-25T09:00+01:00");

    @ParameterizedTest
    @CsvSource({
        "15m,2026-12-25T07:45:00Z",
        "' 2H ago',2026-12-25T06:00:00Z",
        "1d,2026-12-24T08:00:00Z",
        "3:30,2026-12-25T02:30:00Z",
        "23:00:05,2026-12-24T22:00:05Z",
        "2026-12-24,2026-12-23T23:00:00Z",
        "2026-12-24 03:30,2026-12-24T02:30:00Z",
        "2026-12-24T03:30:01.250-05:00,2026-12-24T08:30:01.250Z"
    })
    void aTimeIsReadAsPeopleMeanIt(String text, Instant meant) {
        assertThat(Moments.parse(text, NOW)).isEqualTo(meant);
    }

    @ParameterizedTest
    @CsvSource({"yesterday", "25:00", "15", "''"})
    void anythingElseIsRefused(String text) {
        assertThatThrownBy(() -> Moments.parse(text, NOW)).hasMessageContaining("is not a time");
    }

    @Test
    void aRangeThatHasNotEndedYetEndsToday() {
        assertThat(Moments.parseEnd("10:00", Moments.parse("08:00", NOW), NOW)).isEqualTo("2026-12-25T09:00:00Z");
    }
}
