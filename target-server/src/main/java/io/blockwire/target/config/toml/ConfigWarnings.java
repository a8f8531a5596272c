package io.blockwire.target.config.toml;

import io.blockwire.target.config.HostSettings;
import io.blockwire.wire.srp.SrpPortId;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Optional;

/** Checks for valid but probably unintended settings, in a file or on the command line. Stateless. */
public final class ConfigWarnings {
    private ConfigWarnings() {}

    /** Returns a warning if a host's name looks like a wildcard pattern, or is one that many hosts have. */
    public static Optional<String> forHostName(String name) {
        if (name.equals(SrpPortId.ZERO)) {
            return Optional.of(
                    "every iWARP host has the SRP port id that is all zeroes; give each host its own initiator_ext");
        }
        return name.contains("*") || name.contains("?")
                ? Optional.of(SafeText.quoted(name)
                        + " is not a wildcard, and matches only a host with exactly that name; name each host")
                : Optional.empty();
    }

    /** Returns a warning if a host has an SRP port id that can never be admitted. */
    static Optional<String> forSrpHost(String table, HostSettings host) {
        return host.security().mustAuthenticate() && host.names().stream().anyMatch(SrpPortId::isValid)
                ? Optional.of("host " + SafeText.quoted(table)
                        + " has a secret or a TLS key, so it is refused over SRP, which has no authentication")
                : Optional.empty();
    }

    /**
     * Returns a warning if all users may read a secret file. Only the file's own mode is checked, since its folder's
     * mode no longer protects the file once it is copied or moved.
     */
    public static Optional<String> forSecretFile(Path file) {
        try {
            return Files.isRegularFile(file)
                            && Files.getPosixFilePermissions(file).contains(PosixFilePermission.OTHERS_READ)
                    ? Optional.of("all users may read the secret in " + SafeText.quoted(file.toString())
                            + "; give the file to the daemon's user, and run: chmod o-r "
                            + SafeText.shellWord(file.toString()))
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.empty(); // reading the file will fail too, and report the cause
        }
    }
}
