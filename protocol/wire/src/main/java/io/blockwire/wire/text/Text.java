package io.blockwire.wire.text;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Keeps text from users and peers from acting on a terminal, a log or a shell. */
public final class Text {
    public static final String BYTE_ORDER_MARK = Character.toString(0xFEFF);

    private static final Pattern SHELL_SAFE = Pattern.compile("[A-Za-z0-9_.,:/=+@%-]+");

    private Text() {}

    /** What a file was saved as: UTF-16 if it begins with FF FE or FE FF, and else UTF-8. */
    public static Charset charsetOf(byte[] file) {
        return file.length >= 2 && (file[0] ^ file[1]) == 1 && (file[0] | 1) == -1
                ? StandardCharsets.UTF_16
                : StandardCharsets.UTF_8;
    }

    /** One line with every control, separator and direction-changing character spelled as an escape. */
    public static String printable(@Nullable String text) {
        StringBuilder out = new StringBuilder();
        String.valueOf(text).codePoints().forEach(c -> {
            if (isInert(c)) {
                out.appendCodePoint(c);
            } else {
                out.append(String.format(c <= 0xFF ? "\\x%02x" : "\\u%04x", c));
            }
        });
        return out.toString();
    }

    /** {@link #printable} text in quotes, for messages. */
    public static String quoted(String text) {
        return "'" + printable(text) + "'";
    }

    /** One word of a POSIX shell command. */
    public static String shellWord(String text) {
        return SHELL_SAFE.matcher(text).matches() ? text : "'" + printable(text).replace("'", "'\\''") + "'";
    }

    private static boolean isInert(int codePoint) {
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
