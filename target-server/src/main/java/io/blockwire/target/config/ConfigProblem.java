package io.blockwire.target.config;

import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.List;

/**
 * An error or warning about a configuration file or job file. Immutable.
 *
 * @param line counted from 1, or 0 if the problem concerns the whole file
 */
public record ConfigProblem(Path file, int line, String cause) {
    /** Returns one line with the first problem and the number of further problems. The list must not be empty. */
    public static String summary(List<ConfigProblem> problems) {
        int more = problems.size() - 1;
        return problems.getFirst()
                + (more == 0 ? "" : " (and " + more + " more, which `blockwire check-config` lists)");
    }

    @Override
    public String toString() {
        return SafeText.printable(file + (line == 0 ? "" : ":" + line) + ": " + cause);
    }
}
