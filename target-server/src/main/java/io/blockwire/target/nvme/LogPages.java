package io.blockwire.target.nvme;

import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.AnaLog;
import io.blockwire.wire.nvme.DiscoveryLog;
import io.blockwire.wire.nvme.FirmwareSlotLog;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.LogPage;
import io.blockwire.wire.nvme.SmartLog;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvme.SupportLogs;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;

/**
 * The Get Log Page command, and the log pages that it returns (NVMe 1.4, "Get Log Page command"). It runs on the
 * conductor (control-plane) thread.
 */
final class LogPages {
    /** The warning temperature (WCTEMP) that the specification recommends, 70 C. A controller must report one. */
    static final int WARNING_KELVIN = 343;

    /** The critical temperature (CCTEMP), 85 C. */
    static final int CRITICAL_KELVIN = 358;
    /**
     * The temperature that the SMART log reports, 20 C. The field is mandatory and has no value for "no sensor", and
     * tools would show 0 as -273 C.
     */
    private static final int NOMINAL_KELVIN = 293;

    /** The spare capacity that the SMART log reports, because a volume has no spare blocks to use up. */
    private static final int AVAILABLE_SPARE_PERCENT = 100;

    private final DiscoveryService discovery;
    private final LongSupplier clock;
    private final long startedNs;

    LogPages(DiscoveryService discovery, LongSupplier clock) {
        this.discovery = discovery;
        this.clock = clock;
        startedNs = clock.getAsLong();
    }

    CommandReply get(NvmeCommand command, Controller controller) {
        int id = LogPage.id(command.sqe());
        if (!isSupported(id, controller)) {
            return CommandReply.error(Status.INVALID_LOG_PAGE);
        } else if (LogPage.isOffsetAnIndex(command.sqe())
                || (needsSupportedCommandSet(id) && LogPage.csi(command.sqe()) != Identify.CSI_NVM)) {
            return CommandReply.error(Status.INVALID_FIELD);
        } else if (LogPage.length(command.sqe()) > command.length()) {
            // The length is checked before the page is read, because reading can clear a log page, and a failed command
            // must not do that.
            return CommandReply.error(Status.DATA_SGL_LENGTH_INVALID);
        }
        CommandReply reply = switch (id) {
            case LogPage.SUPPORTED_PAGES ->
                part(command, SupportLogs.identifiers(lid -> isSupported(lid, controller) ? SupportLogs.SUPPORTED : 0));
            case LogPage.FEATURE_EFFECTS ->
                part(command, SupportLogs.identifiers(fid -> Features.effectsOf(fid, controller)));
            case LogPage.MANAGEMENT_COMMAND_EFFECTS -> part(command, SupportLogs.noManagementCommands());
            case LogPage.DISCOVERY -> discovery(command, controller);
            case LogPage.ERROR -> part(command, controller.errorLog.page());
            case LogPage.SMART -> smart(command, controller);
            case LogPage.FIRMWARE_SLOT -> part(command, FirmwareSlotLog.encode(Capabilities.firmwareRevision()));
            case LogPage.CHANGED_NAMESPACES -> part(command, controller.events.changedNamespacesLog());
            case LogPage.COMMAND_EFFECTS -> part(command, commandEffects(controller, LogPage.csi(command.sqe())));
            case LogPage.ANA -> part(command, ana(controller, AnaLog.rgo(command.sqe())));
            case LogPage.RESERVATION_NOTIFICATION -> part(command, controller.events.reservationNotificationLog());
            default -> CommandReply.error(Status.INVALID_LOG_PAGE);
        };
        if (reply.status() == Status.SUCCESS) {
            controller.events.onLogPageRead(id, LogPage.rae(command.sqe()), LogPage.offset(command.sqe()) == 0);
        }
        return reply;
    }

    private static boolean isSupported(int id, Controller controller) {
        return switch (id) {
            case LogPage.SUPPORTED_PAGES,
                    LogPage.COMMAND_EFFECTS,
                    LogPage.FEATURE_EFFECTS,
                    LogPage.MANAGEMENT_COMMAND_EFFECTS -> true;
            case LogPage.DISCOVERY -> controller.subsystem.isDiscovery();
            case LogPage.ERROR,
                    LogPage.SMART,
                    LogPage.FIRMWARE_SLOT,
                    LogPage.CHANGED_NAMESPACES,
                    LogPage.ANA,
                    LogPage.RESERVATION_NOTIFICATION -> !controller.subsystem.isDiscovery();
            default -> false;
        };
    }

    /** Returns whether the log page exists only for a supported command set. */
    private static boolean needsSupportedCommandSet(int id) {
        return id == LogPage.SUPPORTED_PAGES || id == LogPage.FEATURE_EFFECTS;
    }

    private static CommandReply part(NvmeCommand command, MemorySegment page) {
        return part(command, page.byteSize(), page::asSlice);
    }

    /**
     * Returns the part of a page that the command asks for. {@code fromOffset} builds the log page from a byte offset
     * on.
     */
    private static CommandReply part(NvmeCommand command, long pageLength, LongFunction<MemorySegment> fromOffset) {
        long offset = LogPage.offset(command.sqe());
        if (offset < 0 || offset > pageLength || offset % Integer.BYTES != 0) {
            return CommandReply.error(Status.INVALID_FIELD);
        }
        // The host's buffer may be longer than the requested length. The rest of the buffer is filled with zeroes.
        MemorySegment rest = fromOffset.apply(offset);
        return CommandReply.data(
                rest.asSlice(0, Math.min(rest.byteSize(), LogPage.length(command.sqe()))), command.length());
    }

    private CommandReply discovery(NvmeCommand command, Controller controller) {
        List<DiscoveryLog.Entry> entries = discovery.logOf(controller);
        return part(
                command,
                (1L + entries.size()) * DiscoveryLog.RECORD_LENGTH,
                offset -> DiscoveryLog.encode(
                        discovery.generation(), entries, Limits.ADMIN_QUEUE_DEPTH, offset, command.length()));
    }

    private static MemorySegment ana(Controller controller, boolean groupsOnly) {
        SortedMap<Integer, AnaLog.Group> groups = new TreeMap<>();
        for (Namespace namespace : controller.activeNamespaces()) {
            int state = switch (namespace.anaStateOn(controller.port)) {
                case OPTIMIZED -> AnaLog.OPTIMIZED;
                case NON_OPTIMIZED -> AnaLog.NON_OPTIMIZED;
                case INACCESSIBLE -> AnaLog.INACCESSIBLE;
            };
            groups.computeIfAbsent(namespace.anaGroup(), id -> new AnaLog.Group(id, state, new ArrayList<>()))
                    .nsids()
                    .add(namespace.nsid);
        }
        return AnaLog.encode(
                controller.events.anaChangeCount(),
                List.copyOf(groups.values()),
                groupsOnly,
                AnaLog.maxLength(Namespace.ANA_GROUPS, Limits.VOLUMES));
    }

    /** Returns the SMART log of one namespace, or of the whole subsystem if the NSID is 0 or FFFFFFFFh. */
    private CommandReply smart(NvmeCommand command, Controller controller) {
        int nsid = command.nsid();
        Namespace namespace = controller.namespace(nsid);
        if (namespace == null && nsid != 0 && nsid != Sqe.ALL_NAMESPACES) {
            return CommandReply.error(Subsystem.statusForUnknownNsid(nsid));
        }
        List<Volume> volumes = namespace == null
                ? controller.subsystem.volumes()
                : namespace.volume == null ? List.of() : List.of(namespace.volume);
        ToLongFunction<VolumeChannel.Statistic> sum = statistic ->
                volumes.stream().mapToLong(volume -> volume.total(statistic)).sum();
        MemorySegment page = StructFields.zeroed(SmartLog.LENGTH);
        LittleEndian.put8(
                page,
                SmartLog.CRITICAL_WARNING,
                volumes.stream().anyMatch(volume -> volume.syncs().hasFailed())
                        ? SmartLog.WARNING_RELIABILITY_DEGRADED
                        : 0);
        LittleEndian.put16(page, SmartLog.COMPOSITE_TEMPERATURE, NOMINAL_KELVIN);
        LittleEndian.put8(page, SmartLog.AVAILABLE_SPARE, AVAILABLE_SPARE_PERCENT);
        LittleEndian.put64(
                page,
                SmartLog.DATA_UNITS_READ,
                Math.ceilDiv(sum.applyAsLong(VolumeChannel.Statistic.BYTES_READ), SmartLog.DATA_UNIT_BYTES));
        LittleEndian.put64(
                page,
                SmartLog.DATA_UNITS_WRITTEN,
                Math.ceilDiv(sum.applyAsLong(VolumeChannel.Statistic.BYTES_WRITTEN), SmartLog.DATA_UNIT_BYTES));
        LittleEndian.put64(page, SmartLog.HOST_READ_COMMANDS, sum.applyAsLong(VolumeChannel.Statistic.READS));
        LittleEndian.put64(page, SmartLog.HOST_WRITE_COMMANDS, sum.applyAsLong(VolumeChannel.Statistic.WRITES));
        LittleEndian.put64(page, SmartLog.POWER_ON_HOURS, TimeUnit.NANOSECONDS.toHours(clock.getAsLong() - startedNs));
        LittleEndian.put64(page, SmartLog.MEDIA_ERRORS, sum.applyAsLong(VolumeChannel.Statistic.MEDIA_ERRORS));
        LittleEndian.put64(page, SmartLog.ERROR_LOG_ENTRIES, controller.errorLog.count());
        return part(command, page);
    }

    /**
     * Builds the log of supported commands, which for another command set has no I/O command. It is no error, because
     * {@code nvme effects-log} asks for the zoned command set too, and prints nothing if that fails.
     */
    private static MemorySegment commandEffects(Controller controller, int csi) {
        boolean hasIoCommands = csi == Identify.CSI_NVM && !controller.subsystem.isDiscovery();
        return SupportLogs.commands(
                opcode -> AdminCommands.effectsOf(opcode, controller),
                opcode -> !hasIoCommands || !NvmCommands.isSupported(opcode)
                        ? 0
                        : SupportLogs.SUPPORTED
                                | SupportLogs.NAMESPACE_SCOPE
                                | (NvmCommands.changesBlocks(opcode) ? SupportLogs.LBCC : 0));
    }
}
