package io.blockwire.tools.volume;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.target.copy.ImageComparison;
import io.blockwire.target.daemon.Cli;
import io.blockwire.target.managed.SnapshotName;
import io.blockwire.tools.client.ApiClient;
import io.blockwire.tools.client.ApiOptions;
import io.blockwire.tools.text.Json;
import io.blockwire.tools.text.ProgressLine;
import io.blockwire.tools.text.Table;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code blockwire snapshot} commands. They run on the main thread. */
@Command(
        name = "snapshot",
        description = "Take, list, delete, roll back to, compare and back up snapshots.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false,
        scope = CommandLine.ScopeType.INHERIT)
public final class SnapshotCommand {
    @Command(name = "create", description = "Take a snapshot, or snapshots of several volumes at one moment.")
    void create(
            @Parameters(
                            paramLabel = "VOLUME@NAME",
                            arity = "1..*",
                            description = "A configured VOLUME is EXPORT/NUMBER.")
                    List<String> names,
            @Option(
                            names = "--storage",
                            paramLabel = "STORAGE",
                            description = "The folder storage for a configured volume's first snapshot.")
                    @Nullable
                    String storage,
            @Mixin ApiOptions api) {
        Object body = Json.object(
                "snapshots",
                names.stream()
                        .map(SnapshotName::parse)
                        .map(name -> Json.object("volume", name.volume(), "name", name.name()))
                        .toList(),
                "storage",
                storage);
        Map<String, JsonNode> _ = api.run(
                client -> {
                    JsonNode job = api.change(client, "POST", "snapshots", body);
                    return new TreeMap<>(Map.of("changed", job.path("changed"), "snapshots", job.path("snapshots")));
                },
                (result, out) -> {
                    VolumeText.snapshots(requireNonNull(result.get("snapshots")), out);
                    if (!requireNonNull(result.get("changed")).asBoolean()) {
                        out.println("no new snapshot was taken, because that name exists");
                    }
                });
    }

    @Command(name = "list", description = "List the snapshots, oldest first.")
    void list(
            @Parameters(paramLabel = "VOLUME", arity = "0..1", description = "Only this volume's.") @Nullable
                    String volume,
            @Mixin ApiOptions api) {
        String query = volume == null ? "" : "volume=" + ApiClient.encode(volume) + "&";
        Map<String, Iterable<JsonNode>> _ = api.run(
                client -> Map.of("snapshots", client.list("snapshots", query)),
                (result, out) -> VolumeText.snapshots(requireNonNull(result.get("snapshots")), out));
    }

    @Command(name = "delete", description = "Delete a snapshot. Its clones stay.")
    void delete(
            @Parameters(paramLabel = "VOLUME@NAME", description = "A snapshot.") String name, @Mixin ApiOptions api) {
        VolumeCommand.delete(api, Arguments.snapshotPath(SnapshotName.parse(name)), "snapshot " + name);
    }

    @Command(name = "rollback", description = "Replace a volume's data with a snapshot's. The volume keeps its size.")
    void rollback(
            @Parameters(paramLabel = "VOLUME@NAME", description = "A snapshot.") String name,
            @Option(names = "--force", description = "First deny all hosts that the volume admits.") boolean force,
            @Mixin ApiOptions api) {
        SnapshotName snapshot = SnapshotName.parse(name);
        JsonNode _ = api.run(
                client -> api.change(
                                client,
                                "POST",
                                Arguments.snapshotPath(snapshot) + "/rollback",
                                Json.object("force", force))
                        .path("volume"),
                (_, out) -> VolumeText.line(
                        out, "volume " + snapshot.volume() + " has the data of " + snapshot + ", and admits no host"));
    }

    @Command(name = "diff", description = "List the extents in which two snapshots of a volume differ.")
    void diff(
            @Parameters(index = "0", paramLabel = "VOLUME@OLD", description = "A snapshot.") String old,
            @Parameters(index = "1", paramLabel = "VOLUME@NEW", description = "Another of the same volume.")
                    String next,
            @Mixin ApiOptions api) {
        SnapshotName to = SnapshotName.parse(next);
        SnapshotName from = Arguments.sibling(to, old);
        Map<String, List<Extent>> _ = api.run(
                client -> Map.of(
                        "extents", changedExtents(RemoteSnapshot.find(client, to), RemoteSnapshot.find(client, from))),
                (result, out) -> {
                    Table table = new Table("OFFSET", "LENGTH");
                    List<Extent> extents = requireNonNull(result.get("extents"));
                    extents.forEach(
                            extent -> table.add(String.valueOf(extent.offset()), String.valueOf(extent.length())));
                    if (!table.isEmpty()) {
                        table.print(out);
                    }
                    out.println(Sizes.format(
                                    extents.stream().mapToLong(Extent::length).sum()) + " differ");
                });
    }

    private static List<Extent> changedExtents(RemoteSnapshot next, RemoteSnapshot old) {
        List<Extent> extents = new ArrayList<>();
        for (long at = 0; at < next.size(); ) {
            ImageComparison.Page page = next.changes(old, at);
            page.extents().forEach(change -> extents.add(change.extent()));
            at = page.end();
        }
        return Extent.union(extents.stream(), new Extent(0, next.size()));
    }

    @Command(
            name = "backup",
            description = "Copy a snapshot to a raw sparse file on this machine, or update such a file.")
    void backup(
            @Parameters(index = "0", paramLabel = "VOLUME@NEW", description = "A snapshot.") String name,
            @Parameters(
                            index = "1",
                            paramLabel = "FILE",
                            description = "FILE" + BackupRecord.SUFFIX + " beside it names what it holds.")
                    Path file,
            @Option(
                            names = "--since",
                            paramLabel = "OLD",
                            description = "Copy only the changes since this snapshot, which FILE must hold.")
                    @Nullable
                    String since,
            @Option(
                            names = "--force",
                            description = "Without --since: overwrite a FILE that is not a backup of this volume.")
                    boolean force,
            @Mixin ApiOptions api) {
        SnapshotName snapshot = SnapshotName.parse(name);
        if (file.toString().equals("-")) {
            throw new InputException("a backup cannot go to standard output; name a file");
        }
        SnapshotName base = since == null ? null : Arguments.sibling(snapshot, since);
        Backup.Result _ = api.run(
                client -> {
                    Backup backup = new Backup(
                            RemoteSnapshot.find(client, snapshot),
                            base == null ? null : RemoteSnapshot.find(client, base),
                            file);
                    try (ProgressLine _ = api.showProgress(() -> ProgressLine.bar(backup.fractionDone()))) {
                        return backup.run(force);
                    }
                },
                (result, out) -> VolumeText.line(
                        out,
                        file + " holds " + snapshot + "; copied " + Sizes.format(result.copiedBytes()) + " of data"));
    }
}
