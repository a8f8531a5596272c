package io.blockwire.target.daemon;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import picocli.CommandLine.Option;

/**
 * The {@code --accept} option of {@code serve} and {@code reload}, as a picocli mixin. It names volumes to serve
 * although their store was replaced or has lost writes. The CLI command's thread owns it.
 */
public final class AcceptOption {
    @Option(
            names = "--accept",
            paramLabel = "EXPORT/N",
            description = "Serve whatever is at this volume's path now, even if it is not the disk that"
                    + " was served before, or has lost writes. Repeatable.")
    private List<String> volumes = new ArrayList<>();

    public Set<String> volumes() {
        return volumes.stream().map(String::strip).collect(Collectors.toSet());
    }
}
