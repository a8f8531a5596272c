package io.blockwire.target.api;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.VolumeMonitor;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.ModelAndSerial;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.control.Change;
import io.blockwire.target.copy.ImageComparison;
import io.blockwire.target.core.Port;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.managed.Grant;
import io.blockwire.target.managed.Job;
import io.blockwire.target.managed.SnapshotInfo;
import io.blockwire.target.managed.SnapshotReader;
import io.blockwire.target.managed.SnapshotRecord;
import io.blockwire.target.managed.StorageInfo;
import io.blockwire.target.managed.VolumeDirectory;
import io.blockwire.target.managed.VolumeInfo;
import io.blockwire.target.managed.VolumeRecord;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.text.SafeText;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Builds the JSON objects of the API's responses. Their keys are a stable interface, which {@code openapi.yaml}
 * specifies. Thread-safe.
 *
 * @param ports returns the target's listeners
 */
record Views(Supplier<List<Port>> ports, VolumeDirectory directory) {
    /** The error code of an {@link InputException}. */
    static final String BAD_REQUEST = "bad_request";

    /** Builds an object from alternating keys and values. The keys keep their order. */
    static Map<String, @Nullable Object> object(@Nullable Object... pairs) {
        Map<String, @Nullable Object> object = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            object.put(String.valueOf(pairs[i]), pairs[i + 1]);
        }
        return object;
    }

    static String nameOf(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    private static @Nullable String orNull(String text) {
        return text.isEmpty() ? null : text;
    }

    private static @Nullable Long known(long bytes) {
        return bytes < 0 ? null : bytes;
    }

    static Object error(String code, @Nullable String message) {
        return object("code", code, "message", SafeText.printable(message));
    }

    static Object storage(StorageInfo info) {
        StorageConfig config = info.config();
        return object(
                "name",
                config.name(),
                "kind",
                config.pool() != null ? "ceph" : "folder",
                "source",
                config.source(),
                "state",
                info.online() ? "online" : "offline",
                "problem",
                orNull(info.problem()),
                "size_bytes",
                known(info.capacity().total()),
                "allocated_bytes",
                known(info.capacity().used()),
                "free_bytes",
                known(info.capacity().free()),
                "provisioned_bytes",
                info.provisioned(),
                "overcommit",
                config.overcommit() == 0 ? null : config.overcommit());
    }

    Object volume(VolumeInfo info) {
        ExportTable.VolumeEntry entry = info.entry();
        ExportTable.VolumeAttributes attributes = entry.attributes();
        VolumeRecord record = info.record();
        long size = attributes == null ? 0 : attributes.size();
        long allocated = entry.volume() == null ? -1 : entry.volume().allocatedBytes();
        return object(
                "name",
                info.name(),
                "managed",
                record != null,
                "storage",
                orNull(info.storage()),
                "state",
                entry.volume() == null ? "offline" : "online",
                "problem",
                orNull(problemOf(entry)),
                "operation",
                info.operation() == null ? null : nameOf(info.operation()),
                "size_bytes",
                size,
                "block_size",
                attributes == null ? 0 : attributes.blockSize(),
                "allocated_bytes",
                known(allocated),
                "free_bytes",
                allocated < 0 ? null : Math.max(0, size - allocated),
                "source",
                entry.spec().source(),
                "from",
                record == null ? null : orNull(record.origin().source()),
                "created",
                record == null ? null : record.origin().created().toString(),
                "limits",
                limits(info.export().rateOf(entry.number())),
                "any_host",
                info.export().anyHost(),
                "hosts",
                record == null
                        ? hosts(info.export())
                        : record.allowed().stream()
                                .map(each -> grant(each, info.export()))
                                .toList(),
                "identifiers",
                identifiers(info),
                "paths",
                ports.get().stream()
                        .filter(port -> info.export().isOn(port.configured()))
                        .map(port -> object(
                                "address",
                                port.address().toString(),
                                "command",
                                AttachCommand.of(port, info.export()),
                                "tls_command",
                                AttachCommand.forTlsHost(port, info.export()).orElse(null)))
                        .toList());
    }

    private static String problemOf(ExportTable.VolumeEntry entry) {
        if (entry.volume() == null) {
            return entry.problem();
        }
        return entry.volume().syncs().hasFailed()
                ? VolumeMonitor.lostWritesWarning(entry.name())
                : entry.deletedFileWarning();
    }

    private static Object limits(Rate rate) {
        return object("iops", rate.iops(), "bandwidth", rate.bandwidth());
    }

    private List<Object> hosts(Export export) {
        Map<String, HostSettings> settings = directory.configuration().hosts();
        return export.hosts().stream()
                .sorted()
                .map(host -> grant(
                        new Grant(
                                host,
                                "",
                                export.isReadOnlyFor(host),
                                HostSecurity.of(host, settings, null).parts(),
                                HostSecurity.NONE,
                                "",
                                false),
                        export))
                .toList();
    }

    private Object grant(Grant grant, Export export) {
        Map<String, HostSettings> settings = directory.configuration().hosts();
        HostSecurity security = HostSecurity.of(grant.host(), settings, export).orElse(grant.security());
        return object(
                "host",
                grant.host(),
                "table",
                orNull(grant.table()),
                "read_only",
                grant.readOnly(),
                "needs_secret",
                grant.configured().contains(HostSecurity.Part.SECRET) || security.credentials() != null,
                "tls_keys",
                security.tlsFingerprints(),
                "allow_plain_text",
                security.plainTextNames(),
                "addresses",
                security.networkNames(),
                "problem",
                grant.missingPart(settings)
                        .map(part -> "it is refused, because its " + part + " is not in the configuration; restore the "
                                + part + ", or as an admin allow the host again")
                        .orElse(null));
    }

    private static Object identifiers(VolumeInfo info) {
        ExportTable.VolumeAttributes attributes = info.entry().attributes();
        VolumeIdentifiers all = attributes == null
                ? VolumeIdentifiers.NONE
                : attributes.identifiers().forNvme(attributes.identity()).forScsi(attributes.identity());
        String uuid = attributes == null || all.uuid().isEmpty()
                ? ""
                : all.uuidOr(attributes.identity()).toString();
        ModelAndSerial controller = info.export().modelAndSerial();
        return object(
                "nqn",
                info.export().nqn(),
                "nsid",
                info.entry().number(),
                "uuid",
                orNull(uuid),
                "nguid",
                orNull(all.nguid()),
                "eui64",
                orNull(all.eui64()),
                "nvme_model",
                controller.model().isEmpty() ? Identify.BLOCKWIRE_MODEL : controller.model(),
                "nvme_serial",
                orNull(controller.serial()),
                "nvme_device",
                uuid.isEmpty() ? null : "/dev/disk/by-id/nvme-uuid." + uuid,
                "iqn",
                info.export().iqn(),
                "srp_ioc_guid",
                info.export().iocGuid(),
                "lun",
                info.entry().number() - 1,
                "naa",
                orNull(all.naa()),
                "scsi_serial",
                orNull(all.serial()),
                "scsi_device",
                all.naa().isEmpty() ? null : "/dev/disk/by-id/wwn-0x" + all.naa());
    }

    static Object snapshot(SnapshotInfo info) {
        SnapshotRecord snapshot = info.snapshot();
        return object(
                "volume",
                info.volume(),
                "name",
                snapshot.name(),
                "uuid",
                snapshot.uuid().toString(),
                "storage",
                info.storage(),
                "size_bytes",
                snapshot.size(),
                "block_size",
                snapshot.blockSize(),
                "created",
                snapshot.created().toString());
    }

    static Object changes(SnapshotReader.Changes changes) {
        ImageComparison.Page page = changes.page();
        return object(
                "uuid",
                changes.snapshot().uuid().toString(),
                "since_uuid",
                changes.since() == null ? null : changes.since().uuid().toString(),
                "extents",
                page.extents().stream()
                        .map(each -> object(
                                "offset",
                                each.extent().offset(),
                                "length",
                                each.extent().length(),
                                "zeroes",
                                each.zeroes()))
                        .toList(),
                "next_offset",
                page.end() < changes.snapshot().size() ? page.end() : null);
    }

    /** Builds a job. Only with {@code withResult} does it have the volume and snapshots, which a list leaves out. */
    Object job(Job job, boolean withResult) {
        Future.State state = job.result().state();
        Job.Result result = state == Future.State.SUCCESS ? job.result().resultNow() : null;
        Throwable failure = state == Future.State.FAILED ? job.result().exceptionNow() : null;
        String code = failure instanceof TargetException typed ? nameOf(typed.code()) : BAD_REQUEST;
        Map<String, @Nullable Object> view = object(
                "id",
                job.id().toString(),
                "operation",
                nameOf(job.request().kind()),
                "description",
                SafeText.printable(job.request().toString()),
                "token",
                job.caller().name(),
                "started",
                job.started().toString(),
                "state",
                result != null ? "done" : failure != null ? "failed" : "running",
                "done_bytes",
                job.doneBytes(),
                "total_bytes",
                job.totalBytes(),
                "changed",
                result != null && result.changed(),
                "error",
                failure == null ? null : error(code, failure.getMessage()),
                "volume",
                result == null || !withResult || result.volume() == null ? null : volume(result.volume()),
                "snapshots",
                result == null || !withResult
                        ? List.of()
                        : result.snapshots().stream().map(Views::snapshot).toList());
        view.values().removeIf(Objects::isNull); // OpenAPI 3.0 cannot say that a shared schema may be null
        return view;
    }

    Object export(Export export) {
        return object(
                "name",
                export.name(),
                "nqn",
                export.nqn(),
                "iqn",
                export.iqn(),
                "srp_ioc_guid",
                export.iocGuid(),
                "any_host",
                export.anyHost(),
                "hosts",
                hosts(export),
                "volumes",
                export.volumes().keySet().stream().map(export::volumeName).toList());
    }

    static Object hostTable(String name, HostSettings settings) {
        return object(
                "name",
                name,
                "names",
                settings.names().stream().sorted().toList(),
                "has_secret",
                settings.credentials() != null,
                "tls_keys",
                settings.security().tlsFingerprints(),
                "allow_plain_text",
                settings.security().plainTextNames(),
                "addresses",
                settings.security().networkNames(),
                "limits",
                limits(settings.rate()),
                "queue_depth",
                settings.queueDepth() == HostSettings.UNLIMITED ? 0 : settings.queueDepth(),
                "connections",
                settings.connections() == HostSettings.UNLIMITED ? 0 : settings.connections());
    }

    static Object reload(Reloads.Options options, Reloads.Report report) {
        return object(
                "dry_run",
                options.dryRun(),
                "changes",
                report.changes().stream()
                        .map(change -> object(
                                "kind",
                                kindOf(change.change()),
                                "text",
                                change.describe(),
                                "hosts",
                                List.copyOf(change.hosts()),
                                "needs_force",
                                change.needsForce()))
                        .toList(),
                "disconnected",
                report.disconnected(),
                "warnings",
                report.warnings(),
                "offline",
                report.offline().stream()
                        .map(entry -> object("volume", entry.name(), "problem", entry.problem()))
                        .toList(),
                "offline_storages",
                report.offlineStorages().stream().map(Views::storage).toList(),
                "problems",
                report.problems());
    }

    private static String kindOf(Change change) {
        return change instanceof Change.VolumeChanged volume
                ? "volume_" + kindOf(volume.change().getClass())
                : kindOf(change.getClass());
    }

    /**
     * Returns a change's kind, which is its class's name in snake case. The OpenAPI document lists the kinds, so a test
     * fails if such a class is renamed.
     */
    static String kindOf(Class<?> change) {
        return change.getSimpleName().replaceAll("(?<=.)(\\p{Upper})", "_$1").toLowerCase(Locale.ROOT);
    }
}
