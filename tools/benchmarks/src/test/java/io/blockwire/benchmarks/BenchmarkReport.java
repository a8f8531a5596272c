package io.blockwire.benchmarks;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.tools.text.Json;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * The output of the benchmarks. It prints results as they come, saves each benchmark's results in NAME.result.json, and
 * plots all results saved in the output folder. The main thread owns it.
 */
final class BenchmarkReport {
    private final Path folder;
    private final PrintWriter out;
    private Results current = new Results("", new ArrayList<>(), new ArrayList<>());

    record Results(String race, List<Comparison> comparisons, List<String> notes) {}

    BenchmarkReport(Path folder, PrintWriter out) {
        this.folder = folder;
        this.out = out;
    }

    void print(String line) {
        out.println(line);
        out.flush();
    }

    void begin(String race) {
        current = new Results(race, new ArrayList<>(), new ArrayList<>());
        print("\n== " + race);
    }

    Comparison add(Comparison row) {
        current.comparisons.add(row);
        print(format(row));
        return row;
    }

    /** Reports a comparison with the release or the floor, which the plot leaves out. */
    void addYardstick(Comparison row) {
        note("%s", format(row));
    }

    void noteMean(List<Comparison> throughputs) {
        note("IOPS, geometric mean: %.2f", Comparison.geometricMean(throughputs));
    }

    private static String format(Comparison row) {
        return String.format(
                Locale.ROOT,
                "%-52s %,11.1f / %,11.1f %-5s = %s, control %s: %s",
                row.name(),
                row.ours(),
                row.peer(),
                row.unit(),
                row.ratio(),
                row.control(),
                row.verdict());
    }

    void note(String format, Object... values) {
        current.notes.add(String.format(Locale.ROOT, format, values));
        print(current.notes.getLast());
    }

    void end() throws IOException {
        Files.writeString(folder.resolve(current.race + ".result.json"), Json.format(current));
        Files.writeString(folder.resolve("ratios.svg"), RatioPlot.draw(saved()));
    }

    /** Returns the results that are saved in the folder, oldest first. */
    List<Results> saved() throws IOException {
        List<Results> all = new ArrayList<>();
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.filter(each -> each.toString().endsWith(".result.json"))
                    .sorted(Comparator.comparingLong(each -> each.toFile().lastModified()))
                    .toList()) {
                all.add(new ObjectMapper().readValue(file.toFile(), Results.class));
            }
        }
        return all;
    }
}
