package io.blockwire.target.daemon;

import io.blockwire.target.state.StateDirectory;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --state-dir} option. */
public final class StateOption {
    @Option(
            names = "--state-dir",
            paramLabel = "DIR",
            description = "The daemon's folder. Default: $XDG_STATE_HOME/blockwire. A command that finds no daemon"
                    + " there takes the service's.")
    private @Nullable Path path;

    /** For a daemon that starts. */
    StateDirectory own() {
        return StateDirectory.of(path);
    }

    /** Of the daemon that the user means. */
    public StateDirectory directory() {
        return StateDirectory.ofDaemon(path);
    }
}
