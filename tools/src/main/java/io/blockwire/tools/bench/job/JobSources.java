package io.blockwire.tools.bench.job;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.ConfigText;
import io.blockwire.target.config.Problem;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads jobs from job files and flags, as fio does: a global option affects only the jobs after it. */
public final class JobSources {
    private static final String GLOBAL = "global";
    private static final int MAX_INCLUDE_DEPTH = 8;
    private static final int MAX_SETTINGS = 1 << 16;
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{([^}]*)}");
    private static final Pattern HEADING = Pattern.compile("\\[(.*)]");
    private static final Pattern INCLUDE = Pattern.compile("(?i)include\\s+(.+)");

    private final UnaryOperator<@Nullable String> environment;
    private final List<Section> sections = new ArrayList<>();
    private final List<String> problems = new ArrayList<>();
    private final List<Setting> flagGlobals = new ArrayList<>();
    private List<Setting> globals = flagGlobals;
    private @Nullable List<Setting> current = flagGlobals;
    private boolean barrier;
    private int lines;
    private boolean nestsTooDeep;

    public JobSources(UnaryOperator<@Nullable String> environment) {
        this.environment = environment;
    }

    /** Takes what the command line has beyond the tool's own options: fio's flags, and job files. */
    public List<Section> read(List<String> arguments) {
        List<Path> files = new ArrayList<>();
        Deque<String> rest = new ArrayDeque<>(arguments);
        for (String word = rest.poll(); word != null; word = rest.poll()) {
            if (word.startsWith("-")) {
                readFlag(word.replaceFirst("^--?", "").split("=", 2), rest);
            } else {
                files.add(Path.of(word));
            }
        }
        for (Path file : files) {
            globals = new ArrayList<>(flagGlobals);
            current = null;
            barrier = !sections.isEmpty();
            int before = sections.size();
            readFile(file, 0);
            if (sections.size() == before && problems.isEmpty()) {
                problems.add(file + ": it has no job; begin one with a line such as [name]");
            }
        }
        if (!problems.isEmpty()) {
            throw new InputException(problems);
        }
        return sections.isEmpty() ? List.of(new Section("job", List.of(), flagGlobals, false)) : sections;
    }

    private void readFlag(String[] parts, Deque<String> rest) {
        String key = parts[0];
        Optional<JobOption> option = JobOption.named(key);
        String next = rest.isEmpty() ? "-" : rest.peek();
        boolean takesNext = option.map(known -> !known.standsAlone()).orElse(false)
                ? !next.startsWith("--") && !rest.isEmpty()
                : next.matches("\\d+");
        String value = parts.length > 1 ? parts[1] : takesNext ? rest.remove() : "";
        if (option.equals(Optional.of(JobOption.NAME))) {
            begin(value);
        } else {
            requireNonNull(current).add(new Setting(key, value.strip(), ""));
        }
    }

    private void begin(String name) {
        if (name.equalsIgnoreCase(GLOBAL)) {
            current = globals;
        } else {
            current = new ArrayList<>();
            sections.add(new Section(name, List.copyOf(globals), current, barrier));
            barrier = false;
        }
    }

    private void readFile(Path file, int depth) {
        List<Problem> unreadable = new ArrayList<>();
        List<String> text = ConfigText.read(file, unreadable).orElse("").lines().toList();
        unreadable.forEach(problem -> problems.add(problem.toString()));
        for (int i = 0; i < text.size() && lines <= MAX_SETTINGS && !nestsTooDeep; i++) {
            String origin = Text.printable(file + ":" + (i + 1));
            // As in fio, a comment may follow a value.
            String line = expand(text.get(i).replaceFirst("[;#].*", ""))
                    .replace('\u00a0', ' ')
                    .strip();
            if (!line.isEmpty() && ++lines > MAX_SETTINGS) {
                problems.add(origin + ": there are more than " + MAX_SETTINGS + " lines, includes counted");
            } else if (line.indexOf('\0') >= 0) { // no file's name can hold one
                problems.add(origin + ": this line has a NUL character; remove it");
            } else if (!line.isEmpty()) {
                readLine(line, origin, file, depth);
            }
        }
    }

    private String expand(String line) {
        return VARIABLE.matcher(line)
                .replaceAll(variable ->
                        Matcher.quoteReplacement(Objects.requireNonNullElse(environment.apply(variable.group(1)), "")));
    }

    private void readLine(String line, String origin, Path file, int depth) {
        Matcher heading = HEADING.matcher(line);
        Matcher include = INCLUDE.matcher(line);
        if (heading.matches() && depth == 0 && !heading.group(1).isBlank()) {
            begin(heading.group(1).strip());
        } else if (line.startsWith("[")) {
            problems.add(
                    origin + (depth > 0 ? ": an included file cannot begin a job" : ": write a heading as [name]"));
        } else if (current == null) {
            problems.add(origin + ": " + Text.quoted(line) + " stands before the first [name] or [global]");
        } else if (!include.matches()) {
            String[] parts = line.split("\\s*=\\s*", 2);
            current.add(new Setting(parts[0], parts.length > 1 ? parts[1] : "", origin));
        } else if (depth == MAX_INCLUDE_DEPTH) {
            nestsTooDeep = true;
            problems.add(origin + ": includes nest more than " + MAX_INCLUDE_DEPTH + " deep; does one include itself?");
        } else {
            Path beside = file.resolveSibling(include.group(1));
            readFile(
                    Files.exists(beside) || !Files.exists(Path.of(include.group(1)))
                            ? beside
                            : Path.of(include.group(1)),
                    depth + 1);
        }
    }
}
