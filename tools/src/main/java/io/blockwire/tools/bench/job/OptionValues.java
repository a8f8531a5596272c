package io.blockwire.tools.bench.job;

import static java.util.Objects.requireNonNull;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Typed access to one job's options, parsed as in "PARAMETER TYPES" in fio(1). An invalid value is added to the list of
 * problems, with its file and line, and is then treated as not set. Not thread-safe.
 */
final class OptionValues {
    private static final Pattern SIZE = Pattern.compile("(\\d{1,18}) *(?:([kmgtp])(i?)b?|b)?");
    private static final Pattern TIME = Pattern.compile("(\\d{1,9}) *(us|usec|ms|msec|s|sec|m|h|d)?");
    private static final Pattern PATTERN_PART =
            Pattern.compile("\\G(?:0[xX]((?:(?!0[xX])\\p{XDigit})+)|\"([^\"]+)\"|(-?\\d{1,10}))");
    private static final String PREFIXES = "kmgtp";

    /** The last setting of each option, in the order in which those settings were written. */
    private final SequencedMap<JobOption, OptionAssignment> settings = new LinkedHashMap<>();

    private final Set<String> problems;
    private final boolean kbBase1024;

    OptionValues(JobSection section, Set<String> problems, Set<String> ignored) {
        this.problems = problems;
        section.settings().forEach(setting -> {
            Optional<JobOption> option = JobOption.named(setting.key());
            if (option.isPresent()) {
                settings.putLast(option.get(), setting);
            } else if (JobOption.isIgnored(setting.key())) {
                ignored.add(setting.key());
            } else {
                problems.add(setting.location() + ": this option is not supported");
            }
        });
        kbBase1024 = get(JobOption.KB_BASE, text -> {
                    if (!text.matches("1000|1024")) {
                        throw new InputException("the value must be 1000 or 1024");
                    }
                    return text.equals("1024");
                })
                .orElse(true);
    }

    boolean has(JobOption option) {
        return settings.containsKey(option);
    }

    /** Of several options that override each other, returns the option that was set last. */
    Optional<JobOption> lastOf(JobOption... options) {
        return settings.sequencedKeySet().reversed().stream()
                .filter(List.of(options)::contains)
                .findFirst();
    }

    /** Records an error in an option's value. The job must have set that option. */
    void addProblem(JobOption option, @Nullable String cause) {
        problems.add(requireNonNull(settings.get(option)).location() + ": " + cause);
    }

    /** Parses an option's value. Returns empty if the option is not set, or if {@code parser} rejects the value. */
    <T> Optional<T> get(JobOption option, Function<String, T> parser) {
        try {
            return Optional.ofNullable(settings.get(option)).map(setting -> parser.apply(setting.value()));
        } catch (InputException e) {
            addProblem(option, e.getMessage());
            return Optional.empty();
        }
    }

    Optional<String> text(JobOption option) {
        return get(option, text -> text);
    }

    boolean flag(JobOption option, boolean defaultValue) {
        return get(option, text -> text.isEmpty() || number(text, 0, 1) == 1).orElse(defaultValue);
    }

    int integer(JobOption option, int min, int max, int defaultValue) {
        return get(option, text -> (int) number(text, min, max)).orElse(defaultValue);
    }

    long timeNs(JobOption option) {
        return get(option, OptionValues::nanoseconds).orElse(0L);
    }

    /**
     * Parses an option of the form {@code READ,WRITE,TRIM} into one value for each I/O direction. If there are fewer
     * than three values, the last one is repeated. An empty value means {@code defaultValue}.
     */
    <T> List<T> perDirection(JobOption option, Function<String, T> parser, T defaultValue) {
        return get(option, text -> {
                    String[] parts = text.split(",", -1);
                    if (parts.length > IoDirection.ALL.size() || text.isEmpty()) {
                        throw new InputException("give one to three values: for reads, writes and trims");
                    }
                    return IoDirection.ALL.stream()
                            .map(direction -> parts[Math.min(direction.index(), parts.length - 1)].strip())
                            .map(part -> part.isEmpty() ? defaultValue : parser.apply(part))
                            .toList();
                })
                .orElse(Collections.nCopies(IoDirection.ALL.size(), defaultValue));
    }

    long number(String text, long min, long max) {
        long value = size(text);
        InputException.checkRange("the value", value, min, max);
        return value;
    }

    /**
     * Parses a number with an optional unit. With the default {@code kb_base}, 4k is 4096 and 4KiB is 4000, as in fio.
     */
    long size(String text) {
        String normalized = text.strip().toLowerCase(Locale.ROOT);
        Matcher size = SIZE.matcher(normalized);
        if (normalized.matches("0x\\p{XDigit}{1,15}")) {
            return Long.decode(normalized);
        } else if (!size.matches()) {
            throw new InputException(SafeText.quoted(text) + " is not a whole number or a size, such as 16 or 4k");
        }
        try {
            long unit = size.group(2) == null
                    ? 1
                    : Math.powExact(
                            size.group(3).isEmpty() == kbBase1024 ? 1024L : 1000L, PREFIXES.indexOf(size.group(2)) + 1);
            return Math.multiplyExact(Long.parseLong(size.group(1)), unit);
        } catch (ArithmeticException e) {
            throw new InputException(SafeText.quoted(text) + " is too large");
        }
    }

    SizeOrPercent sizeOrPercent(String text) {
        return text.endsWith("%")
                ? new SizeOrPercent(0, number(text.substring(0, text.length() - 1), 0, Integer.MAX_VALUE))
                : new SizeOrPercent(size(text), 0);
    }

    /** Parses a decimal number that must be greater than {@code above} and at most {@code upTo}. */
    static double decimal(String text, double above, double upTo) {
        double value = text.strip().matches("\\d+(\\.\\d*)?|\\.\\d+") ? Double.parseDouble(text) : Double.NaN;
        if (!(value > above && value <= upTo)) {
            throw new InputException(SafeText.quoted(text) + " is not a number above " + above + " and up to " + upTo);
        }
        return value;
    }

    private static long nanoseconds(String text) {
        Matcher time = TIME.matcher(text.toLowerCase(Locale.ROOT));
        if (!time.matches()) {
            throw new InputException(SafeText.quoted(text) + " is not a time; write one such as 30, 500ms or 2m");
        }
        TimeUnit unit = switch (Objects.requireNonNullElse(time.group(2), "s")) {
            case "us", "usec" -> TimeUnit.MICROSECONDS;
            case "ms", "msec" -> TimeUnit.MILLISECONDS;
            case "m" -> TimeUnit.MINUTES;
            case "h" -> TimeUnit.HOURS;
            case "d" -> TimeUnit.DAYS;
            default -> TimeUnit.SECONDS;
        };
        return Math.min(unit.toNanos(Long.parseLong(time.group(1))), Long.MAX_VALUE / 4);
    }

    /**
     * Parses a buffer pattern, which is a sequence of hexadecimal numbers, decimal numbers and quoted strings.
     * Hexadecimal digits give bytes in the order written, and a decimal number is little-endian.
     */
    static ByteBuffer pattern(String text) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        Matcher part = PATTERN_PART.matcher(text);
        int end = 0;
        for (; part.find(); end = part.end()) {
            if (part.group(1) != null) {
                bytes.writeBytes(HexFormat.of()
                        .parseHex("0".repeat(part.group(1).length() % 2) + part.group(1)));
            } else if (part.group(2) != null) {
                bytes.writeBytes(part.group(2).getBytes(StandardCharsets.UTF_8));
            } else {
                int value = (int) Long.parseLong(part.group(3));
                do {
                    bytes.write(value);
                    value >>>= Byte.SIZE;
                } while (value != 0);
            }
        }
        if (text.isEmpty() || end < text.length()) {
            throw new InputException(
                    SafeText.quoted(text) + " is not a pattern; write 0xHEX, a number or a \"string\"");
        }
        return ByteBuffer.wrap(bytes.toByteArray());
    }

    /** Splits {@code A/B:A/B} into pairs. If a pair has no {@code /B}, its second element is empty. */
    static List<List<String>> pairs(String text) {
        return Stream.of(text.split(":", -1))
                .map(part -> List.of((part + (part.contains("/") ? "" : "/")).split("/", 2)))
                .toList();
    }

    /** Parses a list of percentages. Blank entries share the remainder of 100 equally. */
    static List<Double> percentages(List<String> texts) {
        double given = texts.stream()
                .filter(text -> !text.isBlank())
                .mapToDouble(text -> decimal(text, -1, 100))
                .sum();
        long blanks = texts.stream().filter(String::isBlank).count();
        if (given > 100 || (given == 0 && blanks == 0)) {
            throw new InputException("the percentages add up to " + given + ", not 100");
        }
        return texts.stream()
                .map(text -> text.isBlank() ? (100 - given) / blanks : Double.parseDouble(text))
                .toList();
    }
}
