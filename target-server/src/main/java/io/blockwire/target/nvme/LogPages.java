package io.blockwire.target.nvme;

import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.AnaLog;
import io.blockwire.wire.nvme.DiscoveryLog;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.LogPage;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/** The Get Log Page command. */
final class LogPages {
    private static final int SMALL_PAGE_LENGTH = 512;
    private static final int LARGE_PAGE_LENGTH = 4096;

    private static final int WARNING_RELIABILITY_DEGRADED = 1 << 2;
    private static final int SMART_TEMPERATURE = 1;

    /** The field is mandatory, and has no value for "no sensor". Tools show 0 as -273 C, so it always says 20 C. */
    private static final int NOMINAL_KELVIN = 293;

    private static final int SMART_AVAILABLE_SPARE = 3;
    private static final int SMART_UNITS_READ = 32;
    private static final int SMART_UNITS_WRITTEN = 48;
    private static final int SMART_READS = 64;
    private static final int SMART_WRITES = 80;
    private static final int SMART_POWER_ON_HOURS = 128;
    private static final int SMART_MEDIA_ERRORS = 160;
    private static final int SMART_ERROR_ENTRIES = 176;
    private static final int SMART_UNIT_BYTES = 512_000;

    private static final int FIRMWARE_SLOT_1 = 8;
    private static final int EFFECTS_IO_COMMANDS = 1024;
    private static final int EFFECT_SUPPORTED = 1;
    private static final int EFFECT_CHANGES_BLOCKS = 1 << 1;

    private final SubsystemRegistry subsystems;
    private final LongSupplier clock;
    private final long startedNs;

    LogPages(SubsystemRegistry subsystems, LongSupplier clock) {
        this.subsystems = subsystems;
        this.clock = clock;
        startedNs = clock.getAsLong();
    }

    Reply get(NvmeCommand command, Controller controller) {
        int id = LogPage.id(command.entry());
        if (controller.subsystem.isDiscovery() != (id == LogPage.DISCOVERY)) {
            return Reply.error(Status.INVALID_LOG_PAGE);
        } else if (LogPage.length(command.entry()) > command.length()) {
            return Reply.error(Status.DATA_SGL_LENGTH_INVALID); // now, because reading can clear a page
        }
        Reply reply = switch (id) {
            case LogPage.DISCOVERY -> discovery(command, controller);
            case LogPage.ERROR -> part(command, controller.errors.page());
            case LogPage.SMART -> smart(command, controller);
            case LogPage.FIRMWARE_SLOT -> part(command, firmware());
            case LogPage.CHANGED_NAMESPACES -> part(command, controller.events.changedNamespacesLog());
            case LogPage.COMMAND_EFFECTS -> part(command, effects());
            case LogPage.ANA -> part(command, ana(controller, (command.dword(10) & AnaLog.GROUPS_ONLY) != 0));
            case LogPage.RESERVATION_NOTIFICATION -> part(command, controller.events.reservationNoticeLog());
            default -> Reply.error(Status.INVALID_LOG_PAGE);
        };
        if (reply.status() == Status.SUCCESS) {
            controller.events.onRead(
                    id, (command.dword(10) & LogPage.RETAIN_EVENT) != 0, LogPage.offset(command.entry()) == 0);
        }
        return reply;
    }

    private static Reply part(NvmeCommand command, MemorySegment page) {
        return part(command, page.byteSize(), page::asSlice);
    }

    private static Reply part(NvmeCommand command, long pageLength, LongFunction<MemorySegment> from) {
        long offset = LogPage.offset(command.entry());
        if (offset < 0 || offset > pageLength || offset % Integer.BYTES != 0) {
            return Reply.error(Status.INVALID_FIELD);
        }
        // The buffer may be larger than what is asked for, and the rest of it gets zeroes.
        MemorySegment rest = from.apply(offset);
        return Reply.data(
                rest.asSlice(0, Math.min(rest.byteSize(), LogPage.length(command.entry()))), command.length());
    }

    private Reply discovery(NvmeCommand command, Controller controller) {
        List<DiscoveryLog.Entry> entries = subsystems.entriesFor(controller);
        return part(
                command,
                (1L + entries.size()) * DiscoveryLog.RECORD_LENGTH,
                offset -> DiscoveryLog.encode(
                        subsystems.generation(), entries, Limits.ADMIN_QUEUE_DEPTH, offset, command.length()));
    }

    private static MemorySegment ana(Controller controller, boolean groupsOnly) {

        SortedMap<Integer, AnaLog.Group> groups = new TreeMap<>();
        for (Namespace namespace : controller.activeNamespaces()) {
            int state = switch (namespace.stateOn(controller.port)) {
                case OPTIMIZED -> AnaLog.OPTIMIZED;
                case NON_OPTIMIZED -> AnaLog.NON_OPTIMIZED;
                case INACCESSIBLE -> AnaLog.INACCESSIBLE;
            };
            groups.computeIfAbsent(namespace.anaGroup(), id -> new AnaLog.Group(id, state, new ArrayList<>()))
                    .nsids()
                    .add(namespace.nsid);
        }
        return AnaLog.encode(
                controller.events.anaChanges(),
                List.copyOf(groups.values()),
                groupsOnly,
                AnaLog.maxLength(Namespace.GROUPS, Limits.VOLUMES));
    }

    private Reply smart(NvmeCommand command, Controller controller) {
        int nsid = command.nsid();
        Namespace one = controller.namespace(nsid);
        if (one == null && nsid != 0 && nsid != Sqe.ALL_NAMESPACES) {
            return Reply.error(Subsystem.missing(nsid));
        }
        List<Volume> volumes =
                one == null ? controller.subsystem.volumes() : one.volume == null ? List.of() : List.of(one.volume);
        ToLongFunction<VolumeChannel.Statistic> sum = figure ->
                volumes.stream().mapToLong(volume -> volume.total(figure)).sum();
        MemorySegment page = StructFields.zeroed(SMALL_PAGE_LENGTH);
        LittleEndian.put8(
                page,
                0,
                volumes.stream().anyMatch(volume -> volume.syncs().hasFailed()) ? WARNING_RELIABILITY_DEGRADED : 0);
        LittleEndian.put16(page, SMART_TEMPERATURE, NOMINAL_KELVIN);
        LittleEndian.put8(page, SMART_AVAILABLE_SPARE, 100);
        LittleEndian.put64(
                page,
                SMART_UNITS_READ,
                Math.ceilDiv(sum.applyAsLong(VolumeChannel.Statistic.BYTES_READ), SMART_UNIT_BYTES));
        LittleEndian.put64(
                page,
                SMART_UNITS_WRITTEN,
                Math.ceilDiv(sum.applyAsLong(VolumeChannel.Statistic.BYTES_WRITTEN), SMART_UNIT_BYTES));
        LittleEndian.put64(page, SMART_READS, sum.applyAsLong(VolumeChannel.Statistic.READS));
        LittleEndian.put64(page, SMART_WRITES, sum.applyAsLong(VolumeChannel.Statistic.WRITES));
        LittleEndian.put64(page, SMART_POWER_ON_HOURS, TimeUnit.NANOSECONDS.toHours(clock.getAsLong() - startedNs));
        LittleEndian.put64(page, SMART_MEDIA_ERRORS, sum.applyAsLong(VolumeChannel.Statistic.MEDIA_ERRORS));
        LittleEndian.put64(page, SMART_ERROR_ENTRIES, controller.errors.count());
        return part(command, page);
    }

    private static MemorySegment firmware() {
        MemorySegment page = StructFields.zeroed(SMALL_PAGE_LENGTH);
        LittleEndian.put8(page, 0, 1); // the active slot
        StructFields.putAscii(page, FIRMWARE_SLOT_1, Identify.FR_LENGTH, Capabilities.firmware());
        return page;
    }

    private static MemorySegment effects() {
        MemorySegment page = StructFields.zeroed(LARGE_PAGE_LENGTH);
        IntStream.of(
                        Opcode.GET_LOG_PAGE,
                        Opcode.IDENTIFY,
                        Opcode.ABORT,
                        Opcode.SET_FEATURES,
                        Opcode.GET_FEATURES,
                        Opcode.ASYNC_EVENT_REQUEST,
                        Opcode.KEEP_ALIVE)
                .forEach(opcode -> LittleEndian.put32(page, (long) opcode * Integer.BYTES, EFFECT_SUPPORTED));
        IntStream.range(0, EFFECTS_IO_COMMANDS / Integer.BYTES)
                .filter(NvmCommands::isSupported)
                .forEach(opcode -> {
                    int changes = NvmCommands.changesBlocks(opcode) ? EFFECT_CHANGES_BLOCKS : 0;
                    LittleEndian.put32(
                            page, EFFECTS_IO_COMMANDS + (long) opcode * Integer.BYTES, EFFECT_SUPPORTED | changes);
                });
        return page;
    }
}
