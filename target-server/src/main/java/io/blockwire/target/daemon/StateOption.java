package io.blockwire.target.daemon;

import io.blockwire.target.state.StateDirectory;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --state-dir} option, as a picocli mixin. The CLI command's thread owns it. */
public final class StateOption {
    @Option(
            names = "--state-dir",
            paramLabel = "DIR",
            description =
                    "The daemon's state folder. Default: $XDG_STATE_HOME/blockwire. A command that finds no daemon"
                            + " there uses the system service's folder.")
    private @Nullable Path path;

    public boolean isGiven() {
        return path != null;
    }

    /** Returns the state folder for a new daemon: the given folder, or the user's default. */
    StateDirectory directoryToServeFrom() {
        return StateDirectory.of(path);
    }

    /**
     * Returns the state folder of an existing daemon: the given folder, if there is one. Otherwise
     * {@link StateDirectory#ofDaemon} chooses between the user's folder and the system service's.
     */
    public StateDirectory directory() {
        return StateDirectory.ofDaemon(path);
    }
}
