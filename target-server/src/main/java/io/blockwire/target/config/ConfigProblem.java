package io.blockwire.target.config;

import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.List;

/** A mistake in a configuration file. {@code line} is 0 if it concerns the whole file. */
public record ConfigProblem(Path file, int line, String cause) {
    /** One line for several. */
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
