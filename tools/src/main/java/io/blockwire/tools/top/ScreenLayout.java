package io.blockwire.tools.top;

import io.blockwire.target.telemetry.LatencySnapshot;
import io.blockwire.wire.text.SafeText;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.SequencedMap;

/** Lays out one screen of {@code blockwire top} as lines of text that fit a given width and height. Stateless. */
final class ScreenLayout {
    private static final String NUMBER_COLUMNS = " %6s %6s %6s %6s %6s %4s %5s %5s %5s";
    private static final int NUMBER_COLUMNS_WIDTH = 58;
    private static final int MIN_NAME_WIDTH = 8;
    private static final String NONE = "-";

    private ScreenLayout() {}

    /**
     * Returns the headline and one table for each section; {@code sections} maps a heading to its rows. If the height
     * is too small, the longest sections are truncated first.
     */
    static List<String> draw(String headline, SequencedMap<String, List<ActivityRow>> sections, int width, int height) {
        int longestName = sections.values().stream()
                .flatMap(List::stream)
                .mapToInt(each -> SafeText.printable(each.name()).length())
                .max()
                .orElse(0);
        int nameWidth = Math.max(MIN_NAME_WIDTH, Math.min(longestName, width - NUMBER_COLUMNS_WIDTH - 1));
        int maxRows = sections.values().stream().mapToInt(List::size).max().orElse(0);
        while (maxRows > 1 && heightOf(sections, maxRows) > height) {
            maxRows = Math.min(maxRows - 1, height);
        }
        List<String> lines = new ArrayList<>(List.of(headline));
        String format = "%-" + nameWidth + "s" + NUMBER_COLUMNS;
        for (Map.Entry<String, List<ActivityRow>> section : sections.entrySet()) {
            List<ActivityRow> rows = section.getValue();
            lines.add("");
            lines.add(String.format(
                    format, section.getKey(), "IOPS", "B/s", "P50", "P99", "P99.9", "SQ", "WR/DB", "WAITS", "ERRS"));
            rows.stream()
                    .limit(rows.size() > maxRows ? Math.max(1, maxRows - 1) : maxRows)
                    .forEach(each -> lines.add(formatRow(format, nameWidth, each)));
            if (rows.size() > maxRows && maxRows > 1) {
                lines.add("and " + (rows.size() - maxRows + 1) + " more");
            }
        }
        return lines.stream()
                .limit(height)
                .map(line -> line.substring(0, Math.min(line.length(), width)))
                .toList();
    }

    /**
     * Returns the screen's height in lines. The headline takes one line. Each section takes a blank line, a heading and
     * up to {@code maxRows} rows.
     */
    private static int heightOf(Map<String, List<ActivityRow>> sections, int maxRows) {
        return 1
                + sections.values().stream()
                        .mapToInt(rows -> 2 + Math.min(rows.size(), maxRows))
                        .sum();
    }

    /** Formats one row. A long name is cut at the front, because host names differ at their ends. */
    private static String formatRow(String format, int nameWidth, ActivityRow activity) {
        String name = SafeText.printable(activity.name());
        LatencySnapshot latency = activity.latency();
        return String.format(
                format,
                name.length() > nameWidth ? ".." + name.substring(name.length() - nameWidth + 2) : name,
                formatScaled(activity.iops(), 1000, "", "k", "M"),
                formatScaled(latency.bytes() / activity.seconds(), 1024, "", "Ki", "Mi", "Gi"),
                formatLatency(latency.percentileNs(50)),
                formatLatency(latency.percentileNs(99)),
                formatLatency(latency.percentileNs(99.9)),
                activity.sendQueueFill().isEmpty()
                        ? NONE
                        : Math.round(100 * activity.sendQueueFill().getAsDouble()) + "%",
                activity.doorbells() == 0
                        ? NONE
                        : String.format(Locale.ROOT, "%.1f", (double) activity.workRequests() / activity.doorbells()),
                activity.waits().isEmpty()
                        ? NONE
                        : formatScaled((double) activity.waits().getAsLong(), 1000, "", "k", "M"),
                formatScaled((double) activity.errors(), 1000, "", "k", "M"));
    }

    private static String formatLatency(OptionalLong ns) {
        return ns.isEmpty() ? NONE : formatScaled(ns.getAsLong() / 1e3, 1000, "us", "ms", "s");
    }

    /** Formats a value in at most four characters and a unit. Each unit is {@code step} times the previous unit. */
    private static String formatScaled(double value, int step, String... units) {
        double scaled = value;
        int unit = 0;
        for (; scaled >= 999.5 && unit < units.length - 1; unit++) {
            scaled /= step;
        }
        return String.format(Locale.ROOT, unit > 0 && scaled < 99.95 ? "%.1f" : "%.0f", scaled) + units[unit];
    }
}
