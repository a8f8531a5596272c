package io.blockwire.tools.trace;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Text;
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

/** Reads the times that people type. */
final class Moments {
    private static final Pattern AGO = Pattern.compile("-?(\\d{1,6}) *([smhd])( +ago)?");

    private Moments() {}

    /** A time of day is the last one that has passed. One without a zone is in that of {@code now}. */
    static Instant parse(String written, ZonedDateTime now) {
        String text = written.strip()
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
                    Text.quoted(written) + " is not a time; write one such as 15m, 2h, 03:30 or '2026-12-24 03:30'");
        }
    }

    /** As {@link #parse}, but a time of day that would come before {@code start} is still to come. */
    static Instant parseEnd(String written, Instant start, ZonedDateTime now) {
        Instant end = parse(written, now);
        return end.isBefore(start) && written.strip().matches("\\d+:.*") ? parse(written, now.plusDays(1)) : end;
    }
}
