package io.blockwire.target.state;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * One line of a state file: a word that gives its kind, and named fields. It is not modified once it is built. Reading
 * a missing field or a malformed number throws an {@link IllegalArgumentException}.
 */
public record StateRow(String kind, Map<String, String> fields) {
    /** Builds a row from alternating keys and values. */
    public static StateRow of(String kind, Object... pairs) {
        Map<String, String> fields = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            fields.put(pairs[i].toString(), pairs[i + 1].toString());
        }
        return new StateRow(kind, fields);
    }

    /** Returns a copy that also has this field. */
    public StateRow with(String key, Object value) {
        Map<String, String> more = new LinkedHashMap<>(fields);
        more.put(key, value.toString());
        return new StateRow(kind, more);
    }

    public static Stream<StateRow> all(String kind, List<StateRow> rows) {
        return rows.stream().filter(row -> row.kind.equals(kind));
    }

    /** Returns the first row of this kind, or a row without fields if there is none. */
    public static StateRow first(String kind, List<StateRow> rows) {
        return all(kind, rows).findFirst().orElse(of(kind));
    }

    public String text(String key) {
        String value = fields.get(key);
        if (value == null) {
            throw new IllegalArgumentException("its " + kind + " line has no field " + key);
        }
        return value;
    }

    /** Returns a field as an unsigned 64-bit number. */
    public long number(String key) {
        return Long.parseUnsignedLong(text(key));
    }

    public boolean flag(String key) {
        return text(key).equals("true");
    }
}
