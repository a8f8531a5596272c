package io.blockwire.tools.volume;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.target.daemon.Cli;
import io.blockwire.tools.client.ApiClient;
import io.blockwire.tools.client.ApiOptions;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The {@code blockwire job} commands. They run on the main thread. */
@Command(
        name = "job",
        description = "Follow and cancel the operations on volumes.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false,
        scope = CommandLine.ScopeType.INHERIT)
public final class JobCommand {
    @Command(name = "list", description = "List the running jobs, and then the recent ones.")
    void list(@Mixin ApiOptions api) {
        JsonNode _ = api.run(client -> client.get("jobs"), (result, out) -> VolumeText.jobs(result.path("jobs"), out));
    }

    @Command(name = "cancel", description = "Cancel a job, which then undoes its work.")
    void cancel(@Parameters(paramLabel = "ID", description = "A job's id.") String id, @Mixin ApiOptions api) {
        JsonNode _ = api.run(
                client -> client.send("POST", "jobs/" + ApiClient.encode(id) + "/cancel", null),
                (job, out) -> VolumeText.jobs(List.of(job), out));
    }
}
