package io.blockwire.target.config.toml;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A TOML table, as parsed by {@link TomlReader}. Each value is a table, an {@link Array}, a {@code String}, a
 * {@code Long}, a {@code Double}, a {@code Boolean}, or a {@code java.time} date or time. The parsing thread owns it.
 */
final class TomlTable {
    /** The syntax that created a table, which determines how later lines may extend the table. */
    enum Origin {
        /** Created as a parent in a longer heading, like {@code a} in {@code [a.b]}. Its own heading may follow. */
        IMPLIED,
        HEADING,
        DOTTED_KEY,
        /** Written in braces. Nothing may be added after the closing brace. */
        INLINE
    }

    /**
     * A TOML array. {@code ofHeadings} is true for an array of tables that {@code [[NAME]]} headings created. Only such
     * an array can be extended by a later heading.
     */
    record Array(List<LocatedValue<?>> members, boolean ofHeadings) {}

    private final Map<String, LocatedValue<?>> entries = new LinkedHashMap<>();
    private Origin origin;

    TomlTable(Origin origin) {
        this.origin = origin;
    }

    Origin origin() {
        return origin;
    }

    void setOrigin(Origin newOrigin) {
        origin = newOrigin;
    }

    /** Returns the keys in the order of their first appearance in the file. */
    Set<String> keys() {
        return entries.keySet();
    }

    /** Returns the value with the line of its key, or null if the table has no such key. */
    @Nullable
    LocatedValue<?> entry(String key) {
        return entries.get(key);
    }

    @Nullable
    Object get(String key) {
        LocatedValue<?> entry = entries.get(key);
        return entry == null ? null : entry.value();
    }

    void put(String key, Object value, int line) {
        entries.put(key, new LocatedValue<>(value, line));
    }
}
