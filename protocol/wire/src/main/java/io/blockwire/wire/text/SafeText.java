package io.blockwire.wire.text;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Escaping and quoting for untrusted text, so that a string from a user or a peer cannot control a terminal, forge a
 * log line or inject a shell command. Stateless.
 */
public final class SafeText {

    private static final Pattern SHELL_SAFE = Pattern.compile("[A-Za-z0-9_.,:/=+@%-]+");

    /** A DH-HMAC-CHAP or TLS key, which a user may give where a name or an option belongs. */
    private static final Pattern KEY = Pattern.compile("(?i)((?:DHHC|NVMeTLSkey)-1:\\d\\d:)[a-z0-9+/=]+");

    private SafeText() {}

    /**
     * Returns {@code text} as one line, with an escape sequence in place of every control character, line separator and
     * format character (such as a right-to-left override), and without the secret part of any NVMe key.
     */
    public static String printable(@Nullable String text) {
        StringBuilder out = new StringBuilder();
        KEY.matcher(String.valueOf(text)).replaceAll("$1...").codePoints().forEach(c -> {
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
