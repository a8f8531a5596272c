package io.blockwire.target.config.toml;

import io.blockwire.wire.text.SafeText;
import java.util.HexFormat;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;

/**
 * The lexer of {@link TomlReader}: a forward-only cursor that reads white space, comments and strings. The text must
 * have LF line endings, as {@link ConfigText} returns it. The parsing thread owns it.
 */
final class TomlScanner {
    static final int END = -1;

    private static final int DELETE = 0x7F;
    /** The most quotes in a row at the end of a multi-line string: two of its content, and three that close it. */
    private static final int MAX_CLOSING_QUOTES = 5;

    private final String text;
    private int offset;
    private int line = 1;

    TomlScanner(String text) {
        this.text = text;
    }

    int offset() {
        return offset;
    }

    int line() {
        return line;
    }

    /** Returns the character {@code ahead} places after the cursor, or {@link #END}. */
    int peek(int ahead) {
        return offset + ahead < text.length() ? text.charAt(offset + ahead) : END;
    }

    /** Consumes the next character only if it is {@code wanted}, and returns whether it did. */
    boolean take(char wanted) {
        if (peek(0) != wanted) {
            return false;
        }
        offset++;
        line += wanted == '\n' ? 1 : 0;
        return true;
    }

    /** Consumes and returns the characters that match {@code accepted}, which must not match a line feed. */
    String takeWhile(IntPredicate accepted) {
        int start = offset;
        while (peek(0) != END && accepted.test(peek(0))) {
            offset++;
        }
        return text.substring(start, offset);
    }

    void expect(char wanted, String description) throws TomlException {
        if (!take(wanted)) {
            throw expected(description);
        }
    }

    void skipSpaces() {
        while (peek(0) == ' ' || peek(0) == '\t') {
            offset++;
        }
    }

    /** Skips spaces, and a comment up to the end of its line. */
    void skipComment() throws TomlException {
        skipSpaces();
        if (take('#')) {
            while (peek(0) != '\n' && peek(0) != END) {
                if (isControl(peek(0))) {
                    throw errorAt(offset, "a comment cannot hold " + describeNext());
                }
                offset++;
            }
        }
    }

    /** Skips spaces, comments and the ends of lines. */
    void skipBlankLines() throws TomlException {
        do {
            skipComment();
        } while (take('\n'));
    }

    boolean isAt(Pattern start) {
        return start.matcher(text).region(offset, text.length()).lookingAt();
    }

    boolean isAtString() {
        return peek(0) == '"' || peek(0) == '\'';
    }

    /**
     * Reads a basic or literal string, on one line or several. {@code mayBeMultiLine} is false for a TOML key, which
     * must be on one line.
     */
    String string(boolean mayBeMultiLine) throws TomlException {
        char quote = text.charAt(offset);
        boolean multiLine = mayBeMultiLine && peek(1) == quote && peek(2) == quote;
        offset += multiLine ? 3 : 1;
        if (multiLine) {
            boolean _ = take('\n');
        }
        StringBuilder out = new StringBuilder();
        while (!(multiLine ? takeQuotes(quote, out) : take(quote))) {
            if (quote == '"' && take('\\')) {
                escape(out, multiLine);
            } else if (multiLine && take('\n')) {
                out.append('\n');
            } else if (peek(0) == END || isControl(peek(0))) {
                throw expected("the closing " + String.valueOf(quote).repeat(multiLine ? 3 : 1));
            } else {
                out.append(text.charAt(offset++));
            }
        }
        return out.toString();
    }

    /** Consumes a run of quotes in a multi-line string. Returns whether the run closes the string. */
    private boolean takeQuotes(char quote, StringBuilder out) {
        int count = 0;
        while (count < MAX_CLOSING_QUOTES && take(quote)) {
            count++;
        }
        out.repeat(quote, count < 3 ? count : count - 3);
        return count >= 3;
    }

    /** Reads the escape sequence that follows a backslash. */
    private void escape(StringBuilder out, boolean multiLine) throws TomlException {
        int backslash = offset - 1;
        int simple = "btnfre\"\\".indexOf(peek(0));
        int digits = peek(0) == 'x' ? 2 : peek(0) == 'u' ? 4 : peek(0) == 'U' ? 8 : 0;
        if (simple >= 0) {
            offset++;
            out.append("\b\t\n\f\r\033\"\\".charAt(simple));
            return;
        } else if (digits > 0) {
            offset++;
            out.appendCodePoint(codePoint(digits, backslash));
            return;
        }
        skipSpaces();
        if (!multiLine || peek(0) != '\n') {
            throw errorAt(backslash, "this backslash starts no escape; double it, or put the text in single quotes");
        }
        while (take('\n')) {
            skipSpaces();
        }
    }

    private int codePoint(int digits, int backslash) throws TomlException {
        for (int i = 0; i < digits; i++) {
            if (!HexFormat.isHexDigit(peek(i))) {
                throw errorAt(backslash, "this escape needs " + digits + " hexadecimal digits");
            }
        }
        int code = HexFormat.fromHexDigits(text, offset, offset + digits);
        if (!Character.isValidCodePoint(code) || Character.getType(code) == Character.SURROGATE) {
            throw errorAt(backslash, "this escape is not a Unicode character");
        }
        offset += digits;
        return code;
    }

    private static boolean isControl(int character) {
        return (character < ' ' && character != '\t') || character == DELETE;
    }

    /** Returns an error at the cursor. It quotes only one character, since the rest of the line may be a secret. */
    TomlException expected(String description) {
        return errorAt(offset, "expected " + description + ", but found " + describeNext());
    }

    private String describeNext() {
        return switch (peek(0)) {
            case END -> "the end of the file";
            case '\n' -> "the end of the line";
            default -> SafeText.quoted(Character.toString(text.codePointAt(offset)));
        };
    }

    /** Returns an error at {@code errorOffset}, which must not be beyond the cursor. */
    TomlException errorAt(int errorOffset, String cause) {
        int linesBack = (int) text.substring(errorOffset, offset)
                .chars()
                .filter(c -> c == '\n')
                .count();
        int lineStart = text.lastIndexOf('\n', errorOffset - 1) + 1;
        return new TomlException(line - linesBack, text.codePointCount(lineStart, errorOffset) + 1, cause);
    }
}
