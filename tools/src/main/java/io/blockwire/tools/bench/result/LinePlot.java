package io.blockwire.tools.bench.result;

import java.util.ArrayList;
import java.util.Collections;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.Stream;

/** A line chart, rendered as an HTML figure with inline SVG. Not thread-safe. */
final class LinePlot {
    private static final List<String> COLOURS =
            List.of("#1f6fb2", "#d1541b", "#2a8a55", "#8a4fb0", "#b58900", "#18909a", "#c23b7a", "#5f6b76");
    private static final int WIDTH = 560;
    private static final int HEIGHT = 290;
    private static final int LEFT = 62;
    private static final int RIGHT = WIDTH - 22;
    private static final int TOP = 12;
    private static final int BOTTOM = HEIGHT - 44;
    private static final int TICKS = 5;

    /**
     * The most points that a line is drawn with in full. A longer line is split into at most this many buckets, and
     * only each bucket's minimum and maximum are drawn.
     */
    private static final int MAX_POINTS = 1000;

    private final String title;
    private final String xLabel;
    private final boolean logarithmic;
    private final List<Line> lines = new ArrayList<>();

    private record Line(String label, int colour, boolean dashed, List<Map.Entry<Double, Double>> points) {}

    /** Creates an empty chart. {@code logarithmic} applies to the y axis. */
    LinePlot(String title, String xLabel, boolean logarithmic) {
        this.title = title;
        this.xLabel = xLabel;
        this.logarithmic = logarithmic;
    }

    void add(String label, int colour, boolean dashed, SortedMap<Double, Double> points) {
        if (!points.isEmpty()) {
            lines.add(new Line(
                    label,
                    colour % COLOURS.size(),
                    dashed,
                    points.entrySet().stream()
                            .gather(Gatherers.windowFixed(Math.ceilDiv(points.size(), MAX_POINTS)))
                            .flatMap(bucket -> Stream.of(
                                            Collections.min(bucket, Map.Entry.comparingByValue()),
                                            Collections.max(bucket, Map.Entry.comparingByValue()))
                                    .distinct()
                                    .sorted(Map.Entry.comparingByKey()))
                            .toList()));
        }
    }

    /** Renders the chart. If {@code xTickLabels} is empty, the x axis gets ticks at round numbers. */
    String toHtml(SortedMap<Double, String> xTickLabels) {
        StringBuilder svg = new StringBuilder("<figure><h2>" + HtmlReport.escape(title) + "</h2>");
        if (lines.isEmpty()) {
            return svg + "<p>The run was too short for this plot.</p></figure>\n";
        }
        double end =
                xTickLabels.isEmpty() ? Math.max(1, values(Map.Entry::getKey).getMax()) : xTickLabels.lastKey();
        DoubleSummaryStatistics ys = values(point -> scale(point.getValue()));
        double step = logarithmic ? 1 : roundStep(ys.getMax());
        double low = logarithmic ? Math.floor(ys.getMin()) : 0;
        double high = Math.max(low + step, Math.ceil(ys.getMax() / step) * step);
        DoubleUnaryOperator x = value -> LEFT + (RIGHT - LEFT) * value / end;
        DoubleUnaryOperator y = value -> BOTTOM - (BOTTOM - TOP) * (value - low) / (high - low);
        svg.append(format(
                "<svg viewBox='0 0 %d %d' overflow='visible' role='img' aria-label='%s'>",
                WIDTH, HEIGHT, HtmlReport.escape(title)));
        for (int i = 0; low + i * step <= high + step / 2; i++) {
            double tick = low + i * step;
            svg.append(format(
                    "<path class='grid' d='M%d %.1fH%d'/><text x='%d' y='%.1f' text-anchor='end'>%s</text>",
                    LEFT,
                    y.applyAsDouble(tick),
                    RIGHT,
                    LEFT - 6,
                    y.applyAsDouble(tick) + 4,
                    formatTick(logarithmic ? Math.pow(10, tick) : tick)));
        }
        SortedMap<Double, String> ticks = new TreeMap<>(xTickLabels);
        for (int i = 0; xTickLabels.isEmpty() && i * roundStep(end) <= end; i++) {
            ticks.put(i * roundStep(end), formatTick(i * roundStep(end)));
        }
        ticks.forEach((at, label) -> svg.append(format(
                "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>", x.applyAsDouble(at), BOTTOM + 17, label)));
        svg.append(
                format("<text x='%d' y='%d' text-anchor='middle'>%s</text>", (LEFT + RIGHT) / 2, HEIGHT - 6, xLabel));
        for (Line line : lines) {
            // The first point is repeated, so that a line with a single point shows as a dot.
            String points = Stream.concat(Stream.of(line.points.getFirst()), line.points.stream())
                    .map(point -> format(
                            "%.1f,%.1f", x.applyAsDouble(point.getKey()), y.applyAsDouble(scale(point.getValue()))))
                    .collect(Collectors.joining(" "));
            svg.append(format(
                    "<polyline points='%s' stroke='%s'%s/>",
                    points, COLOURS.get(line.colour), line.dashed ? " stroke-dasharray='2 5'" : ""));
        }
        svg.append("</svg><figcaption>");
        lines.stream()
                .filter(line -> !line.dashed)
                .forEach(line -> svg.append(format(
                        "<span><i style='background:%s'></i>%s</span> ",
                        COLOURS.get(line.colour), HtmlReport.escape(line.label))));
        return svg + "</figcaption></figure>\n";
    }

    private DoubleSummaryStatistics values(ToDoubleFunction<Map.Entry<Double, Double>> coordinate) {
        return lines.stream()
                .flatMap(line -> line.points.stream())
                .mapToDouble(coordinate)
                .summaryStatistics();
    }

    private double scale(double value) {
        return logarithmic ? Math.log10(Math.max(value, 1)) : value;
    }

    /** Returns the distance between ticks for an axis of this range: 1, 2 or 5 times a power of ten. */
    private static double roundStep(double range) {
        double rough = Math.max(range, 1) / TICKS;
        double power = Math.pow(10, Math.floor(Math.log10(rough)));
        return power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    }

    private static String formatTick(double value) {
        double unit = value >= 1e6 ? 1e6 : value >= 1e3 ? 1e3 : 1;
        return format("%.1f", value / unit).replaceFirst("\\.0$", "") + (unit == 1e6 ? "M" : unit == 1e3 ? "k" : "");
    }

    @SuppressWarnings("AnnotateFormatMethod") // the annotation is not a dependency
    private static String format(String format, Object... values) {
        return String.format(Locale.ROOT, format, values);
    }
}
