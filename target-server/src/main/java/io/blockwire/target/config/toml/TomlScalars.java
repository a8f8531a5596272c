package io.blockwire.target.config.toml;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The parser of unquoted TOML values: booleans, numbers, dates and times. Stateless. */
final class TomlScalars {
    /**
     * Matches a decimal integer or float. Every quantifier is possessive and repeats one character, so a long token
     * needs no backtracking or stack.
     */
    private static final Pattern NUMBER =
            Pattern.compile("[+-]?+(?:0|[1-9][0-9_]*+)(\\.[0-9][0-9_]*+)?+([eE][+-]?+[0-9][0-9_]*+)?+");

    private static final Pattern WITH_RADIX =
            Pattern.compile("0(?:x[0-9A-Fa-f][0-9A-Fa-f_]*+|o[0-7][0-7_]*+|b[01][01_]*+)");
    private static final Pattern STRAY_UNDERSCORE = Pattern.compile("_(?![0-9])");
    private static final Pattern DATE = Pattern.compile("\\d{4}-\\d\\d-\\d\\d");
    private static final String CLOCK = "(?<clock>\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,9}+)?+)?+)";
    private static final Pattern TIME = Pattern.compile(CLOCK);
    private static final Pattern DATE_TIME =
            Pattern.compile("(?<date>" + DATE + ")[Tt ]" + CLOCK + "(?<zone>[Zz]|[+-]\\d\\d:\\d\\d)?+");

    private TomlScalars() {}

    static Object read(TomlScanner in) throws TomlException {
        int start = in.offset();
        String token = in.takeWhile(TomlScalars::isInToken);
        if (token.isEmpty()) {
            throw in.expected("a value");
        } else if (in.peek(1) >= '0' && in.peek(1) <= '9' && DATE.matcher(token).matches() && in.take(' ')) {
            token += " " + in.takeWhile(TomlScalars::isInToken);
        }
        try {
            return switch (token) {
                case "true" -> true;
                case "false" -> false;
                case "inf", "+inf" -> Double.POSITIVE_INFINITY;
                case "-inf" -> Double.NEGATIVE_INFINITY;
                case "nan", "+nan", "-nan" -> Double.NaN;
                default -> numberOrTime(token, in, start);
            };
        } catch (NumberFormatException e) {
            throw in.errorAt(start, "this number is out of range");
        } catch (DateTimeException e) {
            throw in.errorAt(start, "there is no such date or time");
        }
    }

    private static boolean isInToken(int character) {
        return TomlReader.isInBareKey(character) || character == '+' || character == '.' || character == ':';
    }

    private static Object numberOrTime(String token, TomlScanner in, int start) throws TomlException {
        Matcher number = NUMBER.matcher(token);
        Matcher time = TIME.matcher(token);
        Matcher dateTime = DATE_TIME.matcher(token);
        String digits = token.replace("_", "");
        if (number.matches() && !STRAY_UNDERSCORE.matcher(token).find()) {
            if (number.group(1) == null && number.group(2) == null) {
                return Long.valueOf(digits);
            }
            return parseDouble(digits);
        } else if (WITH_RADIX.matcher(token).matches() && !token.contains("__") && !token.endsWith("_")) {
            return Long.valueOf(digits.substring(2), token.charAt(1) == 'x' ? 16 : token.charAt(1) == 'o' ? 8 : 2);
        } else if (DATE.matcher(token).matches()) {
            return LocalDate.parse(token);
        } else if (time.matches()) {
            return LocalTime.parse(time.group("clock"));
        } else if (dateTime.matches()) {
            LocalDateTime local =
                    LocalDate.parse(dateTime.group("date")).atTime(LocalTime.parse(dateTime.group("clock")));
            String zone = dateTime.group("zone");
            return zone == null ? local : OffsetDateTime.of(local, ZoneOffset.of(zone.toUpperCase(Locale.ROOT)));
        }
        throw in.errorAt(start, "this value is not a number, true or false; put text in quotes");
    }

    /** Parses a float. Throws if it is too large for a double, or so small that it would be rounded to 0. */
    private static Double parseDouble(String digits) {
        double value = Double.parseDouble(digits);
        if (Double.isInfinite(value) || (value == 0 && digits.matches("[+-]?+[0.]*+[1-9].*"))) {
            throw new NumberFormatException();
        }
        return value;
    }
}
