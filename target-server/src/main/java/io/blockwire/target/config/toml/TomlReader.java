package io.blockwire.target.config.toml;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.toml.TomlTable.Origin;
import io.blockwire.wire.text.SafeText;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * A parser for TOML 1.1, a superset of TOML 1.0, that records the line of each key and array member. It makes one pass
 * and stops at the first error, so it takes linear time for any text. An instance lives within one {@link #read} call.
 */
final class TomlReader {
    /** The deepest nesting of arrays and inline tables. It bounds the recursion; a configuration needs 4 levels. */
    private static final int MAX_DEPTH = 128;

    /**
     * Matches the start of a table heading. Inside an array or inline table, it shows that the closing bracket is
     * missing.
     */
    private static final Pattern HEADING = Pattern.compile("\\[\\[?+(?!true|false|inf|nan)[A-Za-z]");
    /** Matches the start of an assignment. Inside an array, it shows that the closing bracket is missing. */
    private static final Pattern ASSIGNMENT = Pattern.compile("[\\w.-]++[ \\t]*+=");

    private final TomlScanner in;
    private final TomlTable root = new TomlTable(Origin.HEADING);

    /** A key, split at its dots, with the line and offset of the heading or assignment that contains it. */
    private record Key(List<String> parents, String name, int line, int offset) {}

    private TomlReader(String text) {
        in = new TomlScanner(text);
    }

    /** Parses a document and returns its root table. {@code text} must have LF line endings. */
    static TomlTable read(String text) throws TomlException {
        return new TomlReader(text).document();
    }

    private TomlTable document() throws TomlException {
        TomlTable current = root;
        for (in.skipBlankLines(); in.peek(0) != TomlScanner.END; in.skipBlankLines()) {
            if (in.peek(0) == '[') {
                current = heading();
            } else {
                assignment(current, 0);
            }
            in.skipComment();
            if (in.peek(0) != TomlScanner.END) {
                in.expect('\n', "the end of the line");
            }
        }
        return root;
    }

    static boolean isInBareKey(int character) {
        return (character >= 'a' && character <= 'z')
                || (character >= 'A' && character <= 'Z')
                || (character >= '0' && character <= '9')
                || character == '-'
                || character == '_';
    }

    private Key key(int offset) throws TomlException {
        List<String> parts = new ArrayList<>();
        do {
            in.skipSpaces();
            if (!in.isAtString() && !isInBareKey(in.peek(0))) {
                throw in.expected("a key");
            }
            parts.add(in.isAtString() ? in.string(false) : in.takeWhile(TomlReader::isInBareKey));
            in.skipSpaces();
        } while (in.take('.'));
        String name = parts.removeLast();
        return new Key(parts, name, in.line(), offset);
    }

    /** Reads {@code [NAME]} or {@code [[NAME]]}. Returns the table that the following keys belong to. */
    private TomlTable heading() throws TomlException {
        int offset = in.offset();
        in.expect('[', "'['");
        boolean ofArray = in.take('[');
        Key key = key(offset);
        in.expect(']', ofArray ? "']]'" : "']'");
        if (ofArray) {
            in.expect(']', "a second ']'");
        }
        TomlTable parent = root;
        for (String part : key.parents) {
            parent = enterByHeading(parent, part, key);
        }
        Object existing = parent.get(key.name);
        TomlTable table = new TomlTable(Origin.HEADING);
        if (ofArray && existing instanceof TomlTable.Array array && array.ofHeadings()) {
            array.members().add(new LocatedValue<>(table, key.line));
        } else if (ofArray && existing == null) {
            List<LocatedValue<?>> members = new ArrayList<>();
            members.add(new LocatedValue<>(table, key.line));
            parent.put(key.name, new TomlTable.Array(members, true), key.line);
        } else if (!ofArray && existing instanceof TomlTable implied && implied.origin() == Origin.IMPLIED) {
            implied.setOrigin(Origin.HEADING);
            parent.put(key.name, implied, key.line);
            return implied;
        } else if (existing == null) {
            parent.put(key.name, table, key.line);
        } else {
            throw alreadyDefined(parent, key.name, key);
        }
        return table;
    }

    private TomlTable enterByHeading(TomlTable parent, String name, Key key) throws TomlException {
        Object existing = parent.get(name);
        if (existing == null) {
            return add(parent, name, Origin.IMPLIED, key);
        } else if (existing instanceof TomlTable table && table.origin() != Origin.INLINE) {
            return table;
        } else if (existing instanceof TomlTable.Array array && array.ofHeadings()) {
            return (TomlTable) array.members().getLast().value();
        }
        throw alreadyDefined(parent, name, key);
    }

    private TomlTable enterByDottedKey(TomlTable parent, String name, Key key) throws TomlException {
        Object existing = parent.get(name);
        if (existing == null) {
            return add(parent, name, Origin.DOTTED_KEY, key);
        } else if (existing instanceof TomlTable table
                && (table.origin() == Origin.DOTTED_KEY || table.origin() == Origin.IMPLIED)) {
            table.setOrigin(Origin.DOTTED_KEY);
            return table;
        }
        throw alreadyDefined(parent, name, key);
    }

    private static TomlTable add(TomlTable parent, String name, Origin origin, Key key) {
        TomlTable table = new TomlTable(origin);
        parent.put(name, table, key.line);
        return table;
    }

    private TomlException alreadyDefined(TomlTable parent, String name, Key key) {
        LocatedValue<?> first = requireNonNull(parent.entry(name));
        return in.errorAt(key.offset, SafeText.quoted(name) + " is already defined at line " + first.line());
    }

    private void assignment(TomlTable table, int depth) throws TomlException {
        Key key = key(in.offset());
        in.expect('=', "'='");
        in.skipSpaces();
        Object value = value(depth);
        TomlTable parent = table;
        for (String part : key.parents) {
            parent = enterByDottedKey(parent, part, key);
        }
        if (parent.get(key.name) != null) {
            throw alreadyDefined(parent, key.name, key);
        }
        parent.put(key.name, value, key.line);
    }

    private Object value(int depth) throws TomlException {
        if (depth > MAX_DEPTH) {
            throw in.errorAt(in.offset(), "the brackets nest too deeply");
        } else if (in.take('[')) {
            return array(depth + 1);
        } else if (in.take('{')) {
            return inlineTable(depth + 1);
        }
        return in.isAtString() ? in.string(true) : TomlScalars.read(in);
    }

    private TomlTable.Array array(int depth) throws TomlException {
        List<LocatedValue<?>> members = new ArrayList<>();
        for (skipInsideBrackets(']'); !in.take(']'); skipComma(']')) {
            int line = in.line();
            members.add(new LocatedValue<>(value(depth), line));
        }
        return new TomlTable.Array(members, false);
    }

    private TomlTable inlineTable(int depth) throws TomlException {
        TomlTable table = new TomlTable(Origin.INLINE);
        for (skipInsideBrackets('}'); !in.take('}'); skipComma('}')) {
            assignment(table, depth);
        }
        return table;
    }

    /** Moves to the next member of an array or inline table, or to its closing bracket. */
    private void skipComma(char closing) throws TomlException {
        skipInsideBrackets(closing);
        if (in.take(',')) {
            skipInsideBrackets(closing);
        } else if (in.peek(0) != closing) {
            throw in.expected("',' or '" + closing + "'");
        }
    }

    /**
     * Skips blank lines inside an array or inline table. A missing closing bracket is reported where it belongs, and
     * not at the later line where parsing would fail.
     */
    private void skipInsideBrackets(char closing) throws TomlException {
        int offset = in.offset();
        int line = in.line();
        in.skipBlankLines();
        if (in.line() > line
                && (in.peek(0) == TomlScanner.END || in.isAt(HEADING) || (closing == ']' && in.isAt(ASSIGNMENT)))) {
            throw in.errorAt(offset, "the closing '" + closing + "' is missing");
        }
    }
}
