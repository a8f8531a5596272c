package io.blockwire.tools.volume;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.daemon.Cli;
import io.blockwire.tools.client.ApiClient;
import io.blockwire.tools.client.ApiOptions;
import io.blockwire.tools.text.Json;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code blockwire volume} commands. They run on the main thread. */
@Command(
        name = "volume",
        description = "Create, grow, limit, move and delete volumes, and allow and deny their hosts.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false,
        scope = CommandLine.ScopeType.INHERIT)
public final class VolumeCommand {
    private static final String HOST = "An NQN, an IQN, an SRP port id, or the name of a [host.NAME] table.";

    /** Runs a change, and prints the volume that it leaves. */
    private static void change(
            ApiOptions api, String method, String path, Object body, BiConsumer<JsonNode, PrintWriter> text) {
        JsonNode _ = api.run(client -> api.change(client, method, path, body).path("volume"), text);
    }

    @Command(name = "create", description = "Create a volume, empty or as a clone. It admits no host yet.")
    void create(
            @Parameters(paramLabel = "NAME", description = "Up to 64 letters, digits, '.', '-' and '_'.") String name,
            @Option(
                            names = "--size",
                            paramLabel = "SIZE",
                            description = "Such as 10G. Default for a clone: its source's.")
                    @Nullable
                    String size,
            @Option(
                            names = "--storage",
                            paramLabel = "STORAGE",
                            description = "Default: the source's, the only one, or the one named default.")
                    @Nullable
                    String storage,
            @Option(names = "--block", paramLabel = "SIZE", description = "512 (default) or 4096.") @Nullable
                    String block,
            @Option(names = "--from", paramLabel = "VOLUME[@SNAPSHOT]", description = "Clone this volume or snapshot.")
                    @Nullable
                    String from,
            @Mixin ApiOptions api) {
        if (size == null && from == null) {
            throw new InputException("give --size, or --from for a clone");
        }
        change(
                api,
                "PUT",
                Arguments.volumePath(Export.checkName(name)),
                Json.object(
                        "size_bytes",
                        size == null ? null : VolumeSpec.parseSize(size),
                        "storage",
                        storage,
                        "block_size",
                        block == null ? null : Sizes.parse(block),
                        "from",
                        from),
                VolumeText::summary);
    }

    @Command(name = "list", description = "List the volumes.")
    void list(
            @Option(names = "--storage", paramLabel = "STORAGE", description = "Only the volumes of this storage.")
                    @Nullable
                    String storage,
            @Mixin ApiOptions api) {
        Map<String, List<JsonNode>> _ = api.run(
                client -> Map.of(
                        "volumes",
                        client.list("volumes", storage == null ? "" : "storage=" + ApiClient.encode(storage) + "&")),
                (result, out) -> VolumeText.volumes(requireNonNull(result.get("volumes")), out));
    }

    @Command(
            name = "show",
            description = "Show a volume, its identifiers, and the command that a host attaches it with.")
    void show(@Parameters(paramLabel = "NAME", description = "A volume.") String name, @Mixin ApiOptions api) {
        String path = Arguments.volumePath(name);
        JsonNode _ = api.run(client -> client.get(path), VolumeText::volume);
    }

    @Command(name = "resize", description = "Grow a volume, also while hosts use it.")
    void resize(
            @Parameters(paramLabel = "NAME", description = "A volume.") String name,
            @Option(names = "--size", paramLabel = "SIZE", required = true, description = "The new size.") String size,
            @Mixin ApiOptions api) {
        change(
                api,
                "POST",
                Arguments.volumePath(name) + "/resize",
                Json.object("size_bytes", VolumeSpec.parseSize(size)),
                VolumeText::summary);
    }

    @Command(name = "limit", description = "Set a volume's rate limits. One that is not given stays.")
    void limit(
            @Parameters(paramLabel = "NAME", description = "A volume.") String name,
            @Option(names = "--iops", paramLabel = "N", description = "Commands per second, or none.") @Nullable
                    String iops,
            @Option(names = "--bandwidth", paramLabel = "SIZE", description = "Bytes per second, or none.") @Nullable
                    String bandwidth,
            @Mixin ApiOptions api) {
        if (iops == null && bandwidth == null) {
            throw new InputException("give --iops, --bandwidth or both");
        }
        change(
                api,
                "POST",
                Arguments.volumePath(name) + "/limit",
                Json.object(
                        "iops",
                        iops == null ? null : Arguments.iops(iops),
                        "bandwidth",
                        bandwidth == null ? null : Arguments.bandwidth(bandwidth)),
                (volume, out) -> VolumeText.line(out, "volume " + name + ": " + VolumeText.limitsOf(volume)));
    }

    @Command(name = "allow", description = "Admit a host to a volume.")
    void allow(
            @Parameters(index = "0", paramLabel = "NAME", description = "A volume.") String name,
            @Parameters(index = "1", paramLabel = "HOST", description = HOST) String host,
            @Option(names = "--read-only", description = "Let the host only read.") boolean readOnly,
            @Mixin SecurityOptions security,
            @Mixin ApiOptions api) {
        change(api, "POST", Arguments.volumePath(name) + "/allow", security.body(host, readOnly), (volume, out) -> {
            VolumeText.line(out, "volume " + name + " admits " + host + (readOnly ? ", read-only" : ""));
            VolumeText.attach(volume, host, out);
        });
    }

    @Command(
            name = "deny",
            description = "Stop admitting a host, and wait until its writes have ended on every gateway.")
    void deny(
            @Parameters(index = "0", paramLabel = "NAME", description = "A volume.") String name,
            @Parameters(index = "1", paramLabel = "HOST", description = HOST) String host,
            @Mixin ApiOptions api) {
        AtomicBoolean changed = new AtomicBoolean();
        JsonNode _ = api.run(
                client -> {
                    JsonNode job =
                            api.change(client, "POST", Arguments.volumePath(name) + "/deny", Json.object("host", host));
                    changed.set(job.path("changed").asBoolean());
                    return job.path("volume");
                },
                (volume, out) -> {
                    VolumeText.line(
                            out,
                            "volume " + name
                                    + (changed.get()
                                            ? " no longer admits " + host + ", and has no write of that host in flight"
                                            : " did not admit " + host + ", so nothing was changed"));
                    volume.path("hosts")
                            .forEach(other -> VolumeText.line(
                                    out, "it still admits " + other.path("host").asText()));
                });
    }

    @Command(name = "move", description = "Move a volume and its snapshots to another storage, while hosts use it.")
    void move(
            @Parameters(paramLabel = "NAME", description = "A volume.") String name,
            @Option(names = "--to", paramLabel = "STORAGE", required = true, description = "The destination.")
                    String to,
            @Option(
                            names = "--bandwidth",
                            paramLabel = "SIZE",
                            description = "Copy at most this many bytes per second.")
                    @Nullable
                    String bandwidth,
            @Mixin ApiOptions api) {
        change(
                api,
                "POST",
                Arguments.volumePath(name) + "/move",
                Json.object("to", to, "bandwidth", bandwidth == null ? null : Arguments.bandwidth(bandwidth)),
                VolumeText::summary);
    }

    @Command(name = "delete", description = "Delete a volume and its snapshots for good.")
    void delete(
            @Parameters(paramLabel = "NAME", description = "A volume.") String name,
            @Option(
                            names = "--force",
                            description = "Delete it even if it admits hosts, or delete the snapshots that were kept.")
                    boolean force,
            @Option(names = "--keep-snapshots", description = "Keep its snapshots, which can still be cloned.")
                    boolean keepSnapshots,
            @Mixin ApiOptions api) {
        delete(
                api,
                Arguments.volumePath(name) + "?force=" + force + "&keep_snapshots=" + keepSnapshots,
                "volume " + name);
    }

    /** Deletes a volume or snapshot. It is no error if there is none, so that the command can be repeated. */
    static void delete(ApiOptions api, String path, String what) {
        Map<String, Boolean> _ = api.run(
                client -> Map.of(
                        "deleted",
                        api.change(client, "DELETE", path, null).path("changed").asBoolean()),
                (result, out) -> VolumeText.line(
                        out,
                        result.containsValue(true)
                                ? "deleted " + what
                                : "there is no " + what + ", so nothing was deleted"));
    }
}
