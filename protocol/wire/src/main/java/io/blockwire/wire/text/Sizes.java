package io.blockwire.wire.text;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A parser and formatter for byte counts. Every suffix is binary: {@code 4k}, {@code 4KB} and {@code 4KiB} all mean
 * 4096. Stateless.
 */
public final class Sizes {
    private static final Pattern SIZE = Pattern.compile("(\\d+) *(?:([kmgtp])(?:ib?|b)?|b)?", Pattern.CASE_INSENSITIVE);
    private static final String PREFIXES = "KMGTP";
    private static final int BITS_PER_PREFIX = 10;

    private Sizes() {}

    public static long parse(String text) {
        Matcher size = SIZE.matcher(text.strip());
        if (!size.matches()) {
            throw new InputException(SafeText.quoted(text) + " is not a size; write a whole number such as 4096 or 1G");
        }
        String prefix = size.group(2);
        int power = prefix == null ? 0 : PREFIXES.indexOf(prefix.toUpperCase(Locale.ROOT)) + 1;
        try {
            return Math.multiplyExact(Long.parseLong(size.group(1)), 1L << (BITS_PER_PREFIX * power));
        } catch (ArithmeticException | NumberFormatException e) {
            throw new InputException(SafeText.quoted(text) + " is too large a size");
        }
    }

    /** Formats a byte count in the largest unit that fits, such as {@code 512 B}, {@code 4 KiB} or {@code 1.5 GiB}. */
    public static String format(long bytes) {
        int power = Math.min(PREFIXES.length(), (63 - Long.numberOfLeadingZeros(bytes | 1)) / BITS_PER_PREFIX);
        if (power == 0) {
            return bytes + " B";
        }
        long unit = 1L << (BITS_PER_PREFIX * power);
        String number = bytes % unit == 0
                ? Long.toString(bytes / unit)
                : String.format(Locale.ROOT, "%.1f", (double) bytes / unit);
        return number + " " + PREFIXES.charAt(power - 1) + "iB";
    }
}
