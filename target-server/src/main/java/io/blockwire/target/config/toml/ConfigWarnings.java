package io.blockwire.target.config.toml;

import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Optional;

/** Finds settings that are valid but probably not meant, whether a file or the command line gives them. */
public final class ConfigWarnings {
    private ConfigWarnings() {}

    /** For a host's NQN or IQN. */
    public static Optional<String> ofHostName(String name) {
        return name.contains("*") || name.contains("?")
                ? Optional.of(SafeText.quoted(name)
                        + " is not a wildcard, and matches only a host with exactly that name;" + " name each host")
                : Optional.empty();
    }

    /** It goes by the file's own mode, since a folder's mode does not follow a file that is copied or moved. */
    public static Optional<String> ofSecretFile(Path file) {
        try {
            return Files.isRegularFile(file)
                            && Files.getPosixFilePermissions(file).contains(PosixFilePermission.OTHERS_READ)
                    ? Optional.of("all users may read the secret in " + SafeText.quoted(file.toString())
                            + "; give the file to the daemon's user, and run: chmod o-r "
                            + SafeText.shellWord(file.toString()))
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.empty(); // reading the file fails too, and says why
        }
    }
}
