package io.blockwire.target.config.toml;

import io.blockwire.target.config.ConfigProblem;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.Rate;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.jspecify.annotations.Nullable;

/** A table of a TOML file. A value that is wrong becomes a problem with its line, and reads as missing. */
final class TomlSection {
    private final Path file;
    private final TomlTable table;
    private final int line;
    private final List<ConfigProblem> problems;

    /** A value with the line that it stands on. */
    record At<T>(T value, int line) {}

    TomlSection(Path file, TomlTable table, int line, List<ConfigProblem> problems) {
        this.file = file;
        this.table = table;
        this.line = line;
        this.problems = problems;
    }

    int line() {
        return line;
    }

    int lineOf(String key) {
        At<?> entry = table.entry(key);
        return entry == null ? line : entry.line();
    }

    void complain(int at, @Nullable String cause) {
        problems.add(new ConfigProblem(file, at, String.valueOf(cause)));
    }

    /** The one of {@code names} that takes the fewest edits to reach. */
    static Optional<String> nearest(String name, Collection<String> names) {
        String typed =
                name.substring(0, Math.min(name.length(), Limits.NAME_LENGTH)).toLowerCase(Locale.ROOT);
        return names.stream()
                .min(Comparator.comparing(
                        each -> LevenshteinDistance.getDefaultInstance().apply(typed, each)));
    }

    /** Complains of every other key. Returns whether there was none. */
    boolean allowOnly(String... keys) {
        List<String> valid = List.of(keys);
        List<String> unknown =
                table.keys().stream().filter(key -> !valid.contains(key)).toList();
        for (String key : unknown) {
            complain(
                    lineOf(key),
                    SafeText.quoted(key) + " is not a key here; the nearest is '"
                            + nearest(key, valid).orElseThrow() + "' (of " + String.join(", ", valid) + ")");
        }
        return unknown.isEmpty();
    }

    boolean has(String key) {
        return table.get(key) != null;
    }

    /** A string, number or boolean, as {@code parser} reads its text. */
    <T> Optional<T> value(String key, Function<String, T> parser) {
        return Optional.ofNullable(table.get(key)).flatMap(value -> scalar(key, new At<>(value, lineOf(key)), parser));
    }

    int problemCount() {
        return problems.size();
    }

    Optional<Integer> count(String key, int least, int most) {
        return value(key, text -> {
            if (!text.matches("\\d{1,9}") || Integer.parseInt(text) < least || Integer.parseInt(text) > most) {
                throw new InputException(
                        SafeText.quoted(text) + " is not a whole number from " + least + " to " + most);
            }
            return Integer.valueOf(text);
        });
    }

    Rate rate() {
        return new Rate(
                count("iops", 1, Limits.MAX_IOPS).orElse(0),
                value("bandwidth", text -> {
                            long bytes = Sizes.parse(text.replaceFirst("(?i)(?<! ) */ *s$", ""));
                            if (bytes < Limits.MIN_BANDWIDTH) {
                                throw new InputException("give at least 4K: it is in bytes a second, such as \"100M\"");
                            }
                            return bytes;
                        })
                        .orElse(0L));
    }

    boolean flag(String key) {
        return value(key, text -> {
                    if (!text.matches("(?i)true|false")) {
                        throw new InputException(SafeText.quoted(text) + " is not true or false");
                    }
                    return Boolean.valueOf(text);
                })
                .orElse(false);
    }

    <T> Optional<T> scalar(String key, At<?> at, Function<String, T> parser) {
        try {
            if (at.value() instanceof TomlTable || at.value() instanceof TomlTable.Array) {
                throw new InputException("write one value in quotes");
            }
            return Optional.of(parser.apply(String.valueOf(at.value()).strip()));
        } catch (InputException e) {
            complain(at.line(), key + ": " + e.getMessage());
            return Optional.empty();
        }
    }

    /** The members of an array. A lone value counts as an array of one. */
    List<At<?>> members(String key) {
        Object value = table.get(key);
        if (value instanceof TomlTable.Array array) {
            return array.members();
        }
        return value == null ? List.of() : List.of(new At<>(value, lineOf(key)));
    }

    <T> List<At<T>> values(String key, Function<String, T> parser) {
        return members(key).stream()
                .flatMap(member -> scalar(key, member, parser).map(value -> new At<>(value, member.line())).stream())
                .toList();
    }

    TomlSection child(TomlTable inner, int at) {
        return new TomlSection(file, inner, at, problems);
    }

    Optional<TomlSection> table(String key) {
        if (table.get(key) instanceof TomlTable inner) {
            return Optional.of(child(inner, lineOf(key)));
        } else if (has(key)) {
            complain(lineOf(key), "write it as the heading [" + key + "]");
        }
        return Optional.empty();
    }

    /** The tables under a key, by name and in the file's order. {@code form} shows how one begins. */
    Map<String, TomlSection> tables(String key, String form) {
        Map<String, TomlSection> tables = new LinkedHashMap<>();
        if (table.get(key) instanceof TomlTable inner) {
            TomlSection group = child(inner, lineOf(key));
            for (String name : inner.keys().stream()
                    .sorted(Comparator.comparingInt(group::lineOf))
                    .toList()) {
                if (inner.get(name) instanceof TomlTable each) {
                    tables.put(name, child(each, group.lineOf(name)));
                } else {
                    complain(group.lineOf(name), SafeText.quoted(name) + " must stand under a heading such as " + form);
                }
            }
        } else if (has(key)) {
            complain(lineOf(key), "write each " + key + " under a heading such as " + form);
        }
        return tables;
    }
}
