package io.blockwire.wire.text;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Escaping and quoting for untrusted text, so that a string from a user or a peer cannot control a terminal, forge a
 * log line or inject a shell command. Stateless.
 */
public final class SafeText {
    public static final String BYTE_ORDER_MARK = Character.toString(0xFEFF);

    private static final Pattern SHELL_SAFE = Pattern.compile("[A-Za-z0-9_.,:/=+@%-]+");

    private SafeText() {}

    /** Returns a file's encoding: UTF-16 if the file starts with the byte order mark FF FE or FE FF, or else UTF-8. */
    public static Charset charsetOf(byte[] file) {
        return file.length >= 2 && (file[0] ^ file[1]) == 1 && (file[0] | 1) == -1
                ? StandardCharsets.UTF_16
                : StandardCharsets.UTF_8;
    }

    /**
     * Returns {@code text} as one line, with an escape sequence in place of every control character, line separator and
     * format character (such as a right-to-left override).
     */
    public static String printable(@Nullable String text) {
        StringBuilder out = new StringBuilder();
        String.valueOf(text).codePoints().forEach(c -> {
            if (isPrintable(c)) {
                out.appendCodePoint(c);
            } else {
                out.append(String.format(c <= 0xFF ? "\\x%02x" : "\\u%04x", c));
            }
        });
        return out.toString();
    }

    /** Returns the {@link #printable} form of {@code text} in single quotes, for use in a message. */
    public static String quoted(String text) {
        return "'" + printable(text) + "'";
    }

    /** Returns {@code text} as a single word of a POSIX shell command, quoted if necessary. */
    public static String shellWord(String text) {
        return SHELL_SAFE.matcher(text).matches() ? text : "'" + printable(text).replace("'", "'\\''") + "'";
    }

    private static boolean isPrintable(int codePoint) {
        return switch (Character.getType(codePoint)) {
            case Character.CONTROL,
                    Character.FORMAT,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR,
                    Character.SURROGATE -> false;
            default -> true;
        };
    }
}
