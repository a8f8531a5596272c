package io.blockwire.tools.top;

import io.blockwire.target.telemetry.LatencySnapshot;
import io.blockwire.wire.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.SequencedMap;

/** Lays out one view, within a width and a height. */
final class Screen {
    private static final String FIGURES = " %6s %6s %6s %6s %6s %4s %5s %5s %5s";
    private static final int FIGURES_WIDTH = 58;
    private static final int SHORTEST_NAME = 8;
    private static final String NONE = "-";

    private Screen() {}

    /**
     * {@code sections} are by their headings. Those that need less than their share of the height leave it to others.
     */
    static List<String> draw(String headline, SequencedMap<String, List<Activity>> sections, int width, int height) {
        int longest = sections.values().stream()
                .flatMap(List::stream)
                .mapToInt(each -> Text.printable(each.name()).length())
                .max()
                .orElse(0);
        int nameWidth = Math.max(SHORTEST_NAME, Math.min(longest, width - FIGURES_WIDTH - 1));
        int most = sections.values().stream().mapToInt(List::size).max().orElse(0);
        while (most > 1 && heightOf(sections, most) > height) {
            most = Math.min(most - 1, height);
        }
        List<String> lines = new ArrayList<>(List.of(headline));
        String format = "%-" + nameWidth + "s" + FIGURES;
        for (Map.Entry<String, List<Activity>> section : sections.entrySet()) {
            List<Activity> all = section.getValue();
            lines.add("");
            lines.add(String.format(
                    format, section.getKey(), "IOPS", "B/s", "P50", "P99", "P99.9", "SQ", "WR/DB", "WAITS", "ERRS"));
            all.stream()
                    .limit(all.size() > most ? Math.max(1, most - 1) : most)
                    .forEach(each -> lines.add(line(format, nameWidth, each)));
            if (all.size() > most && most > 1) {
                lines.add("and " + (all.size() - most + 1) + " more");
            }
        }
        return lines.stream()
                .limit(height)
                .map(line -> line.substring(0, Math.min(line.length(), width)))
                .toList();
    }

    private static int heightOf(Map<String, List<Activity>> sections, int most) {
        return 1
                + sections.values().stream()
                        .mapToInt(all -> 2 + Math.min(all.size(), most))
                        .sum();
    }

    /** Host names differ at their ends. */
    private static String line(String format, int nameWidth, Activity activity) {
        String name = Text.printable(activity.name());
        LatencySnapshot flow = activity.flow();
        return String.format(
                format,
                name.length() > nameWidth ? ".." + name.substring(name.length() - nameWidth + 2) : name,
                scaled(activity.iops(), 1000, "", "k", "M"),
                scaled(flow.bytes() / activity.seconds(), 1024, "", "Ki", "Mi", "Gi"),
                time(flow.percentileNs(50)),
                time(flow.percentileNs(99)),
                time(flow.percentileNs(99.9)),
                activity.sendQueueFill().isEmpty()
                        ? NONE
                        : Math.round(100 * activity.sendQueueFill().getAsDouble()) + "%",
                activity.doorbells() == 0
                        ? NONE
                        : String.format(Locale.ROOT, "%.1f", (double) activity.workRequests() / activity.doorbells()),
                activity.waits().isEmpty()
                        ? NONE
                        : scaled((double) activity.waits().getAsLong(), 1000, "", "k", "M"),
                scaled((double) activity.errors(), 1000, "", "k", "M"));
    }

    private static String time(OptionalLong ns) {
        return ns.isEmpty() ? NONE : scaled(ns.getAsLong() / 1e3, 1000, "us", "ms", "s");
    }

    /** In at most four characters and a unit. */
    private static String scaled(double value, int step, String... units) {
        double rest = value;
        int unit = 0;
        for (; rest >= 999.5 && unit < units.length - 1; unit++) {
            rest /= step;
        }
        return String.format(Locale.ROOT, unit > 0 && rest < 99.95 ? "%.1f" : "%.0f", rest) + units[unit];
    }
}
