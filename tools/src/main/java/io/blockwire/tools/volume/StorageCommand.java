package io.blockwire.tools.volume;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.target.daemon.Cli;
import io.blockwire.tools.client.ApiOptions;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** The {@code blockwire storage} command. It runs on the main thread. */
@Command(
        name = "storage",
        description = "Show the storages, in which volumes are made.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false,
        scope = CommandLine.ScopeType.INHERIT)
public final class StorageCommand {
    @Command(name = "list", description = "List the storages, and how full they are.")
    void list(@Mixin ApiOptions api) {
        JsonNode _ = api.run(client -> client.get("storages"), VolumeText::storages);
    }
}
