package io.blockwire.tools.text;

import io.blockwire.wire.text.SafeText;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A text table with aligned columns: numeric columns are right-aligned, and the others left-aligned. Control characters
 * in cells are escaped, so a cell can safely hold text from a remote host or target. Not thread-safe.
 */
public final class Table {
    /** Matches a cell that counts as numeric: {@code -}, {@code 1,024}, {@code 8192 x 32} or {@code 1.5 MiB/s}. */
    private static final Pattern NUMBER = Pattern.compile("-|[\\d,.]+( x \\d+.*| \\S*B(/s)?)?");

    private final List<List<String>> rows = new ArrayList<>();

    public Table(String... headings) {
        rows.add(List.of(headings));
    }

    public void add(Object... cells) {
        rows.add(Stream.of(cells).map(Table::format).toList());
    }

    /** Returns true if the table has no row below its headings. */
    public boolean isEmpty() {
        return rows.size() == 1;
    }

    /** Formats a cell: a Double or Long with thousands separators, and anything else as escaped text. */
    public static String format(Object cell) {
        return switch (cell) {
            case Double number -> String.format(Locale.ROOT, "%,.1f", number);
            case Long count -> String.format(Locale.ROOT, "%,d", count);
            default -> SafeText.printable(cell.toString());
        };
    }

    public void print(PrintWriter out) {
        List<String> formats = IntStream.range(0, rows.getFirst().size())
                .mapToObj(this::columnFormat)
                .toList();
        String format = String.join("  ", formats);
        rows.forEach(row -> out.println(String.format(format, row.toArray()).stripTrailing()));
    }

    private String columnFormat(int column) {
        int width =
                rows.stream().mapToInt(row -> row.get(column).length()).max().orElse(1);
        boolean numeric = rows.stream()
                .skip(1)
                .allMatch(row -> NUMBER.matcher(row.get(column)).matches());
        return "%" + (numeric ? "" : "-") + Math.max(1, width) + "s";
    }
}
