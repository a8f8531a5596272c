package io.blockwire.benchmarks;

import java.util.List;
import java.util.Locale;

/**
 * An SVG plot of each {@link Comparison}'s median ratio and quartiles. Behind them it draws the noise: the quartiles of
 * the rival compared with itself. Further right is always better for Blockwire. Stateless.
 */
final class RatioPlot {
    private static final int WIDTH = 900;
    private static final int ROW = 19;
    private static final int TOP = 56;
    private static final int PARITY = 610;
    private static final int PIXELS_PER_DOUBLING = 110;
    private static final double FURTHEST = 4;

    private RatioPlot() {}

    static String draw(List<BenchmarkReport.Results> races) {
        StringBuilder rows = new StringBuilder();
        int y = TOP;
        for (BenchmarkReport.Results race : races) {
            for (Comparison row : race.comparisons()) {
                double power = row.moreIsBetter() ? 1 : -1;
                String colour = switch (row.verdict()) {
                    case "ahead" -> "#1f6fb2";
                    case "level" -> "#5f6b76";
                    default -> "#d1541b";
                };
                double lead = Math.pow(row.ratio().median(), power);
                rows.append(format("<text x='8' y='%d'>%s: %s</text>", y + 4, race.race(), row.name()))
                        .append(bar(row.control(), power, y, "#d5d9dd", 13))
                        .append(bar(row.ratio(), power, y, colour, 3))
                        .append(format("<circle cx='%.1f' cy='%d' r='4' fill='%s'/>", x(lead), y, colour))
                        .append(format("<text x='%d' y='%d' text-anchor='end'>%.2f</text>%n", WIDTH - 8, y + 4, lead));
                y += ROW;
            }
            y += race.comparisons().isEmpty() ? 0 : ROW / 2;
        }
        StringBuilder svg = new StringBuilder(format(
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='13'>"
                        + "<rect width='100%%' height='100%%' fill='white'/><text x='8' y='17' font-weight='bold'>"
                        + "How many times better than the peer: median and quartiles."
                        + " Grey: the peer against itself.</text>%n",
                WIDTH, y));
        for (double tick : new double[] {1 / FURTHEST, 0.5, 1, 2, FURTHEST}) {
            svg.append(format(
                    "<path d='M%.1f %dV%d' stroke='%s'/><text x='%1$.1f' y='%d' text-anchor='middle'>%s</text>%n",
                    x(tick), TOP - 12, y - ROW, tick == 1 ? "#333" : "#e3e6e9", TOP - 16, tick));
        }
        return svg.append(rows).append("</svg>\n").toString();
    }

    private static String bar(Quartiles range, double power, int y, String colour, int thickness) {
        return format(
                "<path d='M%.1f %dH%.1f' stroke='%s' stroke-width='%d'/>",
                x(Math.pow(range.low(), power)), y, x(Math.pow(range.high(), power)), colour, thickness);
    }

    private static double x(double lead) {
        return PARITY + PIXELS_PER_DOUBLING * Math.log(Math.clamp(lead, 1 / FURTHEST, FURTHEST)) / Math.log(2);
    }

    private static String format(String format, Object... values) {
        return String.format(Locale.ROOT, format, values);
    }
}
