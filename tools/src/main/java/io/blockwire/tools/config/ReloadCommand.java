package io.blockwire.tools.config;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.FabricException;
import io.blockwire.target.daemon.AcceptOption;
import io.blockwire.target.daemon.Cli;
import io.blockwire.tools.client.ApiOptions;
import io.blockwire.tools.text.Json;
import io.blockwire.wire.text.SafeText;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * The {@code blockwire reload} command, which asks a daemon's API for a reload and prints what has changed. It runs on
 * the main thread.
 */
@CommandLine.Command(
        name = "reload",
        description = "Make a running daemon reread its configuration, and apply all of the changes or none.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false)
public final class ReloadCommand implements Callable<Integer> {

    @Option(names = "--dry-run", description = "Only list the changes, and the hosts that they affect.")
    private boolean dryRun;

    @Option(
            names = "--force",
            description = "Allow disruptive changes, such as removing a volume that hosts are attached to.")
    private boolean force;

    @Mixin
    private AcceptOption accept;

    @Mixin
    private ApiOptions api;

    @Override
    public Integer call() {
        JsonNode report = api.run(
                client -> client.send(
                        "POST", "reload", Json.object("dry_run", dryRun, "force", force, "accept", accept.volumes())),
                this::print);
        if (!report.path("problems").isEmpty()) {
            throw new FabricException("reloaded, but "
                    + report.path("problems")
                            .valueStream()
                            .map(JsonNode::asText)
                            .collect(Collectors.joining("; ")));
        }
        return 0;
    }

    private void print(JsonNode report, PrintWriter out) {
        List<String> lines = new ArrayList<>();
        report.path("changes")
                .forEach(change -> lines.add(change.path("text").asText()
                        + (change.path("needs_force").asBoolean() && !force ? "; needs --force" : "")));
        report.path("disconnected")
                .forEach(each -> lines.add(
                        "warning: " + each.asText() + (dryRun ? " would be" : " is") + " disconnected by this reload"));
        String summary = lines.isEmpty() ? "nothing to change" : dryRun ? "dry run: nothing was changed" : "reloaded";
        report.path("offline")
                .forEach(each -> lines.add("volume " + each.path("volume").asText() + " is offline: "
                        + each.path("problem").asText()));
        report.path("offline_storages")
                .forEach(each -> lines.add("storage " + each.path("name").asText() + " is offline: "
                        + each.path("problem").asText()));
        if (report.path("problems").isEmpty()) {
            lines.add(summary);
        }
        lines.forEach(line -> out.println(SafeText.printable(line)));
    }
}
