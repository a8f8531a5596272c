package io.blockwire.target.config.toml;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A table as {@link TomlReader} read it. A value is a table, an {@link Array}, a {@code String}, a {@code Long}, a
 * {@code Double}, a {@code Boolean}, or a date or time of {@code java.time}.
 */
final class TomlTable {
    /** How a table came to exist, which decides what may add to it later. */
    enum Origin {
        /** It is only a part of a longer heading, so its own heading may still follow. */
        IMPLIED,
        HEADING,
        DOTTED_KEY,
        /** Nothing may be added to it after its closing brace. */
        INLINE
    }

    /** {@code ofHeadings} is whether {@code [[NAME]]} headings made it. Only those may add members to it. */
    record Array(List<TomlSection.At<?>> members, boolean ofHeadings) {}

    private final Map<String, TomlSection.At<?>> entries = new LinkedHashMap<>();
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

    /** In the order in which the file first names them. */
    Set<String> keys() {
        return entries.keySet();
    }

    /** The value with the line of its key, or null if the table has no such key. */
    TomlSection.@Nullable At<?> entry(String key) {
        return entries.get(key);
    }

    @Nullable
    Object get(String key) {
        TomlSection.At<?> entry = entries.get(key);
        return entry == null ? null : entry.value();
    }

    void put(String key, Object value, int line) {
        entries.put(key, new TomlSection.At<>(value, line));
    }
}
