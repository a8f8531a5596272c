package io.blockwire.tools.volume;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.target.config.Rate;
import io.blockwire.tools.text.Table;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.srp.SrpPortId;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.PrintWriter;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The text output of the commands for volumes, snapshots, storages and jobs. All text from the daemon is escaped.
 * Stateless.
 */
final class VolumeText {
    private VolumeText() {}

    static void line(PrintWriter out, String text) {
        out.println(SafeText.printable(text));
    }

    /** Returns a field's text, or a dash if it is null. */
    private static String text(JsonNode object, String field) {
        return object.hasNonNull(field) ? object.get(field).asText() : "-";
    }

    private static String size(JsonNode object, String field) {
        return object.hasNonNull(field) ? Sizes.format(object.get(field).asLong()) : "-";
    }

    static Rate limitsOf(JsonNode volume) {
        return new Rate(
                volume.path("limits").path("iops").asLong(),
                volume.path("limits").path("bandwidth").asLong());
    }

    private static String stateOf(JsonNode volume) {
        return text(volume, "state") + (volume.hasNonNull("operation") ? ", busy: " + text(volume, "operation") : "");
    }

    /** Prints a table, or {@code none} if it has no rows, and then each item's problem. */
    private static void print(Table table, String none, String kind, Iterable<JsonNode> items, PrintWriter out) {
        if (table.isEmpty()) {
            out.println(none);
        } else {
            table.print(out);
        }
        for (JsonNode item : items) {
            if (item.hasNonNull("problem")) {
                line(out, kind + " " + text(item, "name") + ": " + text(item, "problem"));
            }
        }
    }

    static void volumes(List<JsonNode> volumes, PrintWriter out) {
        Table table = new Table("VOLUME", "STORAGE", "STATE", "SIZE", "ALLOCATED", "HOSTS");
        volumes.forEach(volume -> table.add(
                text(volume, "name"),
                text(volume, "storage"),
                stateOf(volume),
                size(volume, "size_bytes"),
                size(volume, "allocated_bytes"),
                volume.path("any_host").asBoolean()
                        ? "any"
                        : String.valueOf(volume.path("hosts").size())));
        print(table, "no volumes", "volume", volumes, out);
    }

    static void volume(JsonNode volume, PrintWriter out) {
        line(
                out,
                "volume " + text(volume, "name") + ": " + stateOf(volume)
                        + (volume.hasNonNull("problem") ? "; " + text(volume, "problem") : ""));
        JsonNode ids = volume.path("identifiers");
        field(out, "size", size(volume, "size_bytes") + ", " + text(volume, "block_size") + "-byte blocks");
        field(
                out,
                "allocated",
                size(volume, "allocated_bytes")
                        + (volume.hasNonNull("free_bytes") ? ", " + size(volume, "free_bytes") + " free" : ""));
        field(out, "storage", text(volume, "storage"));
        field(out, "source", text(volume, "source"));
        field(out, "cloned from", text(volume, "from"));
        field(out, "created", text(volume, "created"));
        field(out, "limits", limitsOf(volume).toString());
        if (volume.path("any_host").asBoolean() || volume.path("hosts").isEmpty()) {
            field(out, "hosts", volume.path("any_host").asBoolean() ? "any" : "none");
        }
        volume.path("hosts")
                .forEach(host -> field(
                        out,
                        "host",
                        text(host, "host")
                                + (host.hasNonNull("table") ? " (" + text(host, "table") + ")" : "")
                                + (host.path("read_only").asBoolean() ? ", read-only" : "")
                                + (host.path("needs_secret").asBoolean() ? ", with a secret" : "")
                                + restrictionsOf(host)
                                + (host.hasNonNull("problem") ? "; " + text(host, "problem") : "")));
        field(out, "NVMe NQN", text(ids, "nqn") + ", namespace " + text(ids, "nsid"));
        field(out, "NVMe UUID", text(ids, "uuid"));
        field(out, "NVMe NGUID", text(ids, "nguid"));
        field(out, "NVMe EUI-64", text(ids, "eui64"));
        field(out, "NVMe model", text(ids, "nvme_model"));
        field(out, "NVMe serial", text(ids, "nvme_serial"));
        field(out, "NVMe device", text(ids, "nvme_device"));
        field(out, "SCSI IQN", text(ids, "iqn") + ", LUN " + text(ids, "lun"));
        field(out, "SRP GUID", text(ids, "srp_ioc_guid"));
        field(out, "SCSI NAA", text(ids, "naa"));
        field(out, "SCSI serial", text(ids, "scsi_serial"));
        field(out, "SCSI device", text(ids, "scsi_device"));
        attach(volume, "", out);
    }

    private static String listOf(String label, JsonNode items) {
        return items.isEmpty()
                ? ""
                : label + items.valueStream().map(JsonNode::asText).collect(Collectors.joining(" and "));
    }

    private static void field(PrintWriter out, String label, String value) {
        if (!value.equals("-")) {
            line(out, String.format("  %-12s %s", label, value));
        }
    }

    /** Prints the commands for the protocols of a host's names, or for all protocols if {@code host} is empty. */
    static void attach(JsonNode volume, String host, PrintWriter out) {
        List<JsonNode> grants = volume.path("hosts")
                .valueStream()
                .filter(each -> host.isEmpty()
                        || text(each, "host").equalsIgnoreCase(host)
                        || text(each, "table").equals(host))
                .toList();
        List<String> commands = volume.path("paths")
                .valueStream()
                .flatMap(path -> grants.isEmpty()
                        ? Stream.of(text(path, "command"))
                        : grants.stream().flatMap(grant -> commandFor(grant, path).stream()))
                .distinct()
                .toList();
        grants.stream()
                .filter(grant -> !host.isEmpty() && !restrictionsOf(grant).isEmpty())
                .forEach(grant -> line(out, "on this volume: " + text(grant, "host") + restrictionsOf(grant)));
        if (!commands.isEmpty()) {
            out.println("a Linux host attaches it with");
            commands.forEach(command -> line(out, "  " + command));
        } else if (!grants.isEmpty()) {
            out.println("the daemon has no listener that the host can use");
        }
        if (grants.stream().anyMatch(each -> each.path("needs_secret").asBoolean())) {
            out.println("the host needs its secret: --dhchap-secret KEY for NVMe, or CHAP for iSCSI");
        }
        if (grants.stream()
                .anyMatch(each -> SrpPortId.isValid(text(each, "host"))
                        && (each.path("needs_secret").asBoolean()
                                || !each.path("tls_keys").isEmpty()))) {
            out.println("the host is refused over SRP, which cannot check a secret or a TLS key");
        }
    }

    /** Prints a volume's name, size and storage, after a change. */
    static void summary(JsonNode volume, PrintWriter out) {
        line(
                out,
                "volume " + text(volume, "name") + " has " + size(volume, "size_bytes") + " in storage "
                        + text(volume, "storage")
                        + (volume.hasNonNull("problem")
                                ? ", and is " + text(volume, "state") + ": " + text(volume, "problem")
                                : ""));
    }

    static void snapshots(Iterable<JsonNode> snapshots, PrintWriter out) {
        Table table = new Table("SNAPSHOT", "STORAGE", "SIZE", "CREATED", "UUID");
        snapshots.forEach(each -> table.add(
                text(each, "volume") + "@" + text(each, "name"),
                text(each, "storage"),
                size(each, "size_bytes"),
                text(each, "created"),
                text(each, "uuid")));
        print(table, "no snapshots", "snapshot", snapshots, out);
    }

    static void storages(JsonNode response, PrintWriter out) {
        Table table = new Table("STORAGE", "STATE", "SIZE", "ALLOCATED", "FREE", "PROVISIONED", "OVERCOMMIT", "SOURCE");
        response.path("storages")
                .forEach(each -> table.add(
                        text(each, "name"),
                        text(each, "state"),
                        size(each, "size_bytes"),
                        size(each, "allocated_bytes"),
                        size(each, "free_bytes"),
                        size(each, "provisioned_bytes"),
                        text(each, "overcommit"),
                        text(each, "source")));
        print(
                table,
                "no storages; start the daemon with --storage DIR, or add a [storage.NAME] table",
                "storage",
                response.path("storages"),
                out);
    }

    static void jobs(Iterable<JsonNode> jobs, PrintWriter out) {
        Table table = new Table("JOB", "STATE", "DONE", "TOTAL", "TOKEN", "STARTED", "REQUEST");
        jobs.forEach(job -> table.add(
                text(job, "id"),
                text(job, "state"),
                size(job, "done_bytes"),
                size(job, "total_bytes"),
                text(job, "token"),
                text(job, "started"),
                text(job, "description") + (job.hasNonNull("error") ? ": " + text(job.get("error"), "message") : "")));
        print(table, "no jobs", "job", jobs, out);
    }

    private static String restrictionsOf(JsonNode grant) {
        return listOf(", TLS keys ", grant.path("tls_keys"))
                + listOf(", plain text on ", grant.path("allow_plain_text"))
                + listOf(", only from ", grant.path("addresses"));
    }

    /** Returns the command with which a grant's host attaches by a path, or empty if it cannot use that path. */
    private static Optional<String> commandFor(JsonNode grant, JsonNode path) {
        String scheme = text(path, "address").replaceFirst(":.*", "");
        boolean hasKey = !grant.path("tls_keys").isEmpty();
        String host = text(grant, "host");
        boolean srp = scheme.equals(Address.Scheme.SRP.toString());
        if (Nqn.isValid(host) != scheme.startsWith("nvme")
                || SrpPortId.isValid(host) != srp
                || (srp && grant.path("needs_secret").asBoolean())) {
            return Optional.empty();
        } else if (hasKey && path.hasNonNull("tls_command")) {
            return Optional.of(text(path, "tls_command"));
        }
        boolean plain = !hasKey
                || grant.path("allow_plain_text")
                        .valueStream()
                        .map(JsonNode::asText)
                        .anyMatch(scheme::equals);
        return Optional.of(text(path, "command"))
                .filter(command -> plain && !command.equals(text(path, "tls_command")));
    }
}
