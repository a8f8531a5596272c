package io.blockwire.target.nvme;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The Identify command, and its data structures that describe namespaces (NVMe 2.1 and NVM Command Set 1.1, "Identify
 * command"). It runs on the conductor (control-plane) thread.
 */
final class IdentifyPages {
    private static final int RESCAP = Identify.RESCAP_PTPL | Identify.RESCAP_ALL_TYPES | Identify.RESCAP_IEKEY_1_3;

    /** The DLFEAT of a namespace whose deallocated blocks read as zeroes. */
    private static final int DLFEAT_ZEROES = Identify.DLFEAT_READS_ZEROES | Identify.DLFEAT_WRITE_ZEROES_DEAC;

    /** The CNS values for which the command names a command set. */
    private static final Set<Integer> BY_COMMAND_SET = Set.of(
            Identify.CNS_COMMAND_SET_NAMESPACE,
            Identify.CNS_COMMAND_SET_CONTROLLER,
            Identify.CNS_COMMAND_SET_ACTIVE_NAMESPACES,
            Identify.CNS_COMMAND_SET_ALLOCATED_NAMESPACES,
            Identify.CNS_COMMAND_SET_ALLOCATED_NAMESPACE);

    private final IdentifyControllerPages controllerPages;

    IdentifyPages(Capabilities capabilities, DiscoveryService discovery) {
        controllerPages = new IdentifyControllerPages(capabilities, discovery);
    }

    CommandReply get(NvmeCommand command, Controller controller) {
        int cns = Identify.cns(command.sqe());
        Subsystem subsystem = controller.subsystem;
        if (cns == Identify.CNS_CONTROLLER) {
            return CommandReply.data(controllerPages.identifyController(controller));
        }
        if (subsystem.isDiscovery()
                || (BY_COMMAND_SET.contains(cns) && Identify.csi(command.sqe()) != Identify.CSI_NVM)) {
            return CommandReply.error(Status.INVALID_FIELD);
        }
        int nsid = command.nsid();
        Namespace namespace = controller.namespace(nsid);
        ExportTable.VolumeAttributes attributes = namespace == null ? null : namespace.attributes();
        return switch (cns) {
            case Identify.CNS_NAMESPACE, Identify.CNS_ALLOCATED_NAMESPACE ->
                forNsid(nsid, identifyNamespace(namespace, controller));
            // All of the NVM command set's fields are for protection information, or are optional.
            case Identify.CNS_COMMAND_SET_NAMESPACE, Identify.CNS_COMMAND_SET_ALLOCATED_NAMESPACE ->
                forNsid(nsid, StructFields.zeroed(Identify.LENGTH));
            case Identify.CNS_INDEPENDENT_NAMESPACE, Identify.CNS_INDEPENDENT_ALLOCATED_NAMESPACE ->
                forNsid(nsid, independentOf(identifyNamespace(namespace, controller)));
            case Identify.CNS_ACTIVE_NAMESPACES,
                    Identify.CNS_ALLOCATED_NAMESPACES,
                    Identify.CNS_COMMAND_SET_ACTIVE_NAMESPACES,
                    Identify.CNS_COMMAND_SET_ALLOCATED_NAMESPACES ->
                Integer.compareUnsigned(nsid, Sqe.ALL_NAMESPACES - 1) >= 0
                        ? CommandReply.error(Status.INVALID_NAMESPACE)
                        : CommandReply.data(namespaceList(
                                controller,
                                nsid,
                                cns == Identify.CNS_ACTIVE_NAMESPACES
                                        || cns == Identify.CNS_COMMAND_SET_ACTIVE_NAMESPACES));
            case Identify.CNS_NAMESPACE_DESCRIPTORS ->
                attributes != null
                        ? CommandReply.data(
                                descriptorList(attributes.identifiers().forNvme(attributes.identity())))
                        : CommandReply.error(Subsystem.statusForUnknownNsid(nsid));
            // Every namespace is attached to every controller.
            case Identify.CNS_NAMESPACE_CONTROLLERS ->
                attributes != null
                        ? CommandReply.data(controllerList(subsystem, command))
                        : CommandReply.error(Subsystem.statusForUnknownNsid(nsid));
            case Identify.CNS_SUBSYSTEM_CONTROLLERS -> CommandReply.data(controllerList(subsystem, command));
            case Identify.CNS_COMMAND_SET_CONTROLLER -> CommandReply.data(IdentifyControllerPages.nvmCommandSet());
            case Identify.CNS_COMMAND_SETS ->
                Identify.cntid(command.sqe()) == Connect.DYNAMIC_CNTLID
                                || subsystem.controller(Identify.cntid(command.sqe())) != null
                        ? CommandReply.data(IdentifyControllerPages.commandSets())
                        : CommandReply.error(Status.INVALID_FIELD);
            default -> CommandReply.error(Status.INVALID_FIELD);
        };
    }

    private static CommandReply forNsid(int nsid, MemorySegment page) {
        return Subsystem.isValidNsid(nsid) ? CommandReply.data(page) : CommandReply.error(Status.INVALID_NAMESPACE);
    }

    /**
     * Builds the I/O Command Set Independent Identify Namespace data from Identify Namespace data. An active namespace
     * is always reported as ready: that its volume is offline shows in its ANA state.
     */
    private static MemorySegment independentOf(MemorySegment namespace) {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        LittleEndian.put8(page, Identify.INDEPENDENT_NMIC, LittleEndian.get8(namespace, Identify.NMIC));
        LittleEndian.put8(page, Identify.INDEPENDENT_RESCAP, LittleEndian.get8(namespace, Identify.RESCAP));
        LittleEndian.put32(page, Identify.INDEPENDENT_ANAGRPID, LittleEndian.get32(namespace, Identify.ANAGRPID));
        LittleEndian.put8(page, Identify.INDEPENDENT_NSATTR, LittleEndian.get8(namespace, Identify.NSATTR));
        LittleEndian.put8(
                page, Identify.NSTAT, LittleEndian.get64(namespace, Identify.NCAP) == 0 ? 0 : Identify.NSTAT_READY);
        return page;
    }

    /** Builds the Identify Namespace data structure, which is all zeroes for an inactive namespace. */
    private static MemorySegment identifyNamespace(@Nullable Namespace namespace, Controller controller) {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        ExportTable.VolumeAttributes attributes = namespace == null ? null : namespace.attributes();
        if (namespace == null || attributes == null) {
            return page;
        }
        int blockSize = attributes.blockSize();
        boolean accessible = namespace.anaStateOn(controller.port) != PathState.INACCESSIBLE;
        boolean zeroes = namespace.volume != null && namespace.volume.store().discardZeroes();
        LittleEndian.put64(page, Identify.NSZE, attributes.size() / blockSize);
        LittleEndian.put64(page, Identify.NCAP, attributes.size() / blockSize);
        long allocated = namespace.volume == null ? -1 : namespace.volume.allocatedBytes();
        long used = allocated < 0 ? attributes.size() : Math.min(allocated, attributes.size());
        LittleEndian.put64(page, Identify.NUSE, accessible ? Math.ceilDiv(used, blockSize) : 0);
        LittleEndian.put8(
                page,
                Identify.NSFEAT,
                Identify.NSFEAT_NAMESPACE_ATOMIC_UNITS | (allocated < 0 ? 0 : Identify.NSFEAT_THIN_PROVISIONING));
        LittleEndian.put8(page, Identify.NMIC, Identify.NMIC_SHARED);
        LittleEndian.put8(page, Identify.RESCAP, RESCAP);
        LittleEndian.put8(page, Identify.DLFEAT, zeroes ? DLFEAT_ZEROES : 0);
        LittleEndian.put16(page, Identify.NACWU, Limits.COMPARE_AND_WRITE_BYTES / blockSize - 1);
        LittleEndian.put16(page, Identify.MSSRL, Limits.COPY_BYTES / blockSize);
        LittleEndian.put32(page, Identify.MCL, Limits.COPY_BYTES / blockSize);
        LittleEndian.put8(page, Identify.MSRC, NvmCommands.MAX_COPY_RANGES - 1);
        LittleEndian.put32(page, Identify.ANAGRPID, namespace.anaGroup());
        LittleEndian.put8(
                page,
                Identify.NSATTR,
                attributes.readOnly() || controller.isReadOnly() ? Identify.NSATTR_WRITE_PROTECTED : 0);
        VolumeIdentifiers identifiers = attributes.identifiers().forNvme(attributes.identity());
        putHex(page, Identify.NGUID, identifiers.nguid());
        putHex(page, Identify.EUI64, identifiers.eui64());
        LittleEndian.put8(page, Identify.LBAF + Identify.LBAF_LBADS, Integer.numberOfTrailingZeros(blockSize));
        return page;
    }

    /** Builds the list of the subsystem's controllers, from the command's CNTID upwards. */
    private static MemorySegment controllerList(Subsystem subsystem, NvmeCommand command) {
        int first = Identify.cntid(command.sqe());
        return Identify.controllerList(subsystem.controllers().stream()
                .map(controller -> controller.cntlid)
                .filter(cntlid -> cntlid >= first)
                .limit(Identify.CONTROLLER_LIST_ENTRIES)
                .toList());
    }

    /**
     * Builds the list of the active NSIDs above {@code after}. With {@code isScan}, the host is assumed to learn from
     * the list which namespaces have been removed.
     */
    private static MemorySegment namespaceList(Controller controller, int after, boolean isScan) {
        List<Integer> nsids = controller.activeNamespaces().stream()
                .map(namespace -> namespace.nsid)
                .filter(nsid -> Integer.compareUnsigned(nsid, after) > 0)
                .limit(Identify.NAMESPACE_LIST_ENTRIES)
                .toList();
        if (isScan) {
            controller.onNamespaceListRead(
                    after, nsids.size() < Identify.NAMESPACE_LIST_ENTRIES ? Limits.VOLUMES : nsids.getLast());
        }
        return Identify.namespaceList(nsids);
    }

    /** Builds the Namespace Identification Descriptor list. */
    private static MemorySegment descriptorList(VolumeIdentifiers identifiers) {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        long at = putDescriptor(page, 0, Identify.NIDT_EUI64, identifiers.eui64());
        at = putDescriptor(page, at, Identify.NIDT_NGUID, identifiers.nguid());
        at = putDescriptor(page, at, Identify.NIDT_UUID, identifiers.uuid());
        putDescriptor(page, at, Identify.NIDT_CSI, HexFormat.of().toHexDigits((byte) Identify.CSI_NVM));
        return page;
    }

    /** Writes the descriptor of a hexadecimal identifier, unless it is empty. Returns the next descriptor's offset. */
    private static long putDescriptor(MemorySegment page, long at, int type, String digits) {
        if (digits.isEmpty()) {
            return at;
        }
        LittleEndian.put8(page, at + Identify.NIDT, type);
        LittleEndian.put8(page, at + Identify.NIDL, digits.length() / 2);
        putHex(page, at + Identify.NID_HEADER, digits);
        return at + Identify.NID_HEADER + digits.length() / 2;
    }

    private static void putHex(MemorySegment page, long at, String digits) {
        page.asSlice(at).copyFrom(MemorySegment.ofArray(HexFormat.of().parseHex(digits)));
    }
}
