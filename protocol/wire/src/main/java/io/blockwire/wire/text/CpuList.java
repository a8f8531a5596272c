package io.blockwire.wire.text;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A parser for the Linux kernel's CPU list format, such as {@code 0-3,8}. Stateless. */
public final class CpuList {
    private static final Pattern RANGE = Pattern.compile("(\\d{1,4})(?:-(\\d{1,4}))?");

    private CpuList() {}

    /** Returns the CPU numbers in ascending order, without duplicates. */
    public static List<Integer> parse(String text) {
        Set<Integer> cpus = new TreeSet<>();
        for (String part : text.split(",", -1)) {
            Matcher range = RANGE.matcher(part.strip());
            int first = range.matches() ? Integer.parseInt(range.group(1)) : -1;
            int last = first < 0 || range.group(2) == null ? first : Integer.parseInt(range.group(2));
            if (first < 0 || last < first) {
                throw new InputException(SafeText.quoted(text) + " is not a CPU list; write one such as 2,3 or 4-7");
            }
            IntStream.rangeClosed(first, last).forEach(cpus::add);
        }
        return List.copyOf(cpus);
    }
}
