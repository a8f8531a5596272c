package io.blockwire.tools.trace;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses the times of {@code --since} and {@code --until}: a relative time such as {@code 15m}, a time of day, a date,
 * or a date and time. Stateless.
 */
final class TimeParser {
    private static final Pattern AGO = Pattern.compile("-?(\\d{1,6}) *([smhd])( +ago)?");

    private TimeParser() {}

    /**
     * Parses a time. A time of day means its most recent occurrence. A time without a UTC offset is in the zone of
     * {@code now}.
     */
    static Instant parse(String input, ZonedDateTime now) {
        // Normalise to ISO 8601: a T between date and time, and a two-digit hour.
        String text = input.strip()
                .toUpperCase(Locale.ROOT)
                .replaceFirst("^(\\d{4}-\\d\\d-\\d\\d) +", "$1T")
                .replaceFirst("(^|T)(\\d:)", "$10$2");
        Matcher ago = AGO.matcher(text.toLowerCase(Locale.ROOT));
        try {
            if (ago.matches()) {
                String unit = ago.group(2);
                return now.toInstant().minus(Duration.parse((unit.equals("d") ? "P" : "PT") + ago.group(1) + unit));
            } else if (text.matches("\\d\\d:.*")) {
                ZonedDateTime today = now.with(LocalTime.parse(text));
                return (today.isAfter(now) ? today.minusDays(1) : today).toInstant();
            } else if (!text.contains("T")) {
                return LocalDate.parse(text).atStartOfDay(now.getZone()).toInstant();
            }
            return text.matches(".*T.*[Z+-].*")
                    ? OffsetDateTime.parse(text).toInstant()
                    : LocalDateTime.parse(text).atZone(now.getZone()).toInstant();
        } catch (DateTimeParseException e) {
            throw new InputException(
                    SafeText.quoted(input) + " is not a time; write one such as 15m, 2h, 03:30 or '2026-12-24 03:30'");
        }
    }

    /**
     * Parses the end of a time range ({@code --until}). If a time of day would fall before {@code start}, its next
     * occurrence is used.
     */
    static Instant parseEnd(String input, Instant start, ZonedDateTime now) {
        Instant end = parse(input, now);
        return end.isBefore(start) && input.strip().matches("\\d+:.*") ? parse(input, now.plusDays(1)) : end;
    }
}
