package io.blockwire.target.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.AsyncEvent;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The Identify command, and the data structures that it returns (NVMe 1.4, "Identify command"). Hosts use every
 * optional feature that is advertised here, so only features that work are advertised. It runs on the conductor
 * (control-plane) thread.
 */
final class IdentifyPages {
    private static final int CMIC =
            Identify.CMIC_MULTIPLE_PORTS | Identify.CMIC_MULTIPLE_CONTROLLERS | Identify.CMIC_ANA;

    /**
     * The ANA states that controllers say they can report. ANA Change is among them because a command fails with ANA
     * Transition while the right to write its volume moves between gateways.
     */
    private static final int ANACAP = Identify.ANACAP_OPTIMIZED
            | Identify.ANACAP_NON_OPTIMIZED
            | Identify.ANACAP_INACCESSIBLE
            | Identify.ANACAP_CHANGE;

    /** The longest time that an ANA transition takes (ANATT), in seconds. */
    private static final int ANA_TRANSITION_S = 10;

    private static final int ONCS = Identify.ONCS_COMPARE
            | Identify.ONCS_DATASET_MANAGEMENT
            | Identify.ONCS_WRITE_ZEROES
            | Identify.ONCS_RESERVATIONS
            | Identify.ONCS_COPY;

    private static final int FRMW = Identify.FRMW_ONE_SLOT | Identify.FRMW_SLOT_1_READ_ONLY;
    private static final int LPA =
            Identify.LPA_SMART_PER_NAMESPACE | Identify.LPA_COMMAND_EFFECTS | Identify.LPA_EXTENDED_DATA;

    /** A volatile write cache is always reported, so that hosts send Flush. Each Flush must name one namespace. */
    private static final int VWC = Identify.VWC_PRESENT | Identify.VWC_NO_FLUSH_OF_ALL_NAMESPACES;

    private static final int RESCAP = Identify.RESCAP_PTPL | Identify.RESCAP_ALL_TYPES | Identify.RESCAP_IEKEY_1_3;

    /** The DLFEAT of a namespace whose deallocated blocks read as zeroes. */
    private static final int DLFEAT_ZEROES = Identify.DLFEAT_READS_ZEROES | Identify.DLFEAT_WRITE_ZEROES_DEAC;

    private final Capabilities capabilities;

    IdentifyPages(Capabilities capabilities) {
        this.capabilities = capabilities;
    }

    CommandReply get(NvmeCommand command, Controller controller) {
        int cns = Identify.cns(command.sqe());
        Subsystem subsystem = controller.subsystem;
        if (cns == Identify.CNS_CONTROLLER) {
            return CommandReply.data(identifyController(controller));
        }
        if (subsystem.isDiscovery()) {
            return CommandReply.error(Status.INVALID_FIELD);
        }
        int nsid = command.nsid();
        Namespace namespace = controller.namespace(nsid);
        ExportTable.VolumeAttributes attributes = namespace == null ? null : namespace.attributes();
        return switch (cns) {
            case Identify.CNS_NAMESPACE, Identify.CNS_ALLOCATED_NAMESPACE ->
                Subsystem.isValidNsid(nsid)
                        ? CommandReply.data(identifyNamespace(namespace, controller))
                        : CommandReply.error(Status.INVALID_NAMESPACE);
            case Identify.CNS_ACTIVE_NAMESPACES, Identify.CNS_ALLOCATED_NAMESPACES ->
                Integer.compareUnsigned(nsid, Sqe.ALL_NAMESPACES - 1) >= 0
                        ? CommandReply.error(Status.INVALID_NAMESPACE)
                        : CommandReply.data(namespaceList(controller, nsid, cns == Identify.CNS_ACTIVE_NAMESPACES));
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
            // Linux asks for the NVM command set's limits even from an NVMe 1.4 controller. Zeroes mean no limits.
            case Identify.CNS_COMMAND_SET_CONTROLLER ->
                Identify.csi(command.sqe()) == Identify.CSI_NVM
                        ? CommandReply.data(StructFields.zeroed(Identify.LENGTH))
                        : CommandReply.error(Status.INVALID_FIELD);
            default -> CommandReply.error(Status.INVALID_FIELD);
        };
    }

    private MemorySegment identifyController(Controller controller) {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        Subsystem subsystem = controller.subsystem;
        StructFields.putAscii(page, Identify.SN, Identify.SN_LENGTH, subsystem.serial());
        StructFields.putAscii(page, Identify.MN, Identify.MN_LENGTH, subsystem.model());
        StructFields.putAscii(page, Identify.FR, Identify.FR_LENGTH, Capabilities.firmwareRevision());
        StructFields.putText(
                page,
                Identify.SUBNQN,
                Identify.SUBNQN_LENGTH,
                subsystem.export().nqn());
        LittleEndian.put8(page, Identify.MDTS, Integer.numberOfTrailingZeros(Limits.MAX_TRANSFER / Memory.PAGE));
        LittleEndian.put16(page, Identify.CNTLID, controller.cntlid);
        LittleEndian.put32(page, Identify.VER, Capabilities.VERSION);
        LittleEndian.put8(page, Identify.AERL, Limits.ASYNC_EVENT_REQUESTS - 1);
        LittleEndian.put16(page, Identify.KAS, Controller.KEEP_ALIVE_STEP_MS / Identify.KAS_UNIT_MS);
        LittleEndian.put16(page, Identify.MAXCMD, capabilities.queueDepth());
        boolean rdma = controller.port.address().needsRdma();
        LittleEndian.put32(
                page,
                Identify.SGLS,
                Identify.SGLS_SUPPORTED | Identify.SGLS_OFFSETS | (rdma ? Identify.SGLS_KEYED : 0));
        StructFields.putText(page, Identify.SIGNATURE, Identify.SIGNATURE_LENGTH, Identify.BLOCKWIRE_SIGNATURE);
        if (subsystem.isDiscovery()) {
            LittleEndian.put8(page, Identify.CNTRLTYPE, Identify.CNTRLTYPE_DISCOVERY);
            LittleEndian.put8(page, Identify.LPA, Identify.LPA_EXTENDED_DATA);
            LittleEndian.put32(page, Identify.OAES, AsyncEvent.DISCOVERY_CHANGE.bit());
            return page;
        }
        LittleEndian.put8(page, Identify.CMIC, CMIC);
        LittleEndian.put32(page, Identify.OAES, AsyncEvent.NAMESPACE_CHANGE.bit() | AsyncEvent.ANA_CHANGE.bit());
        LittleEndian.put8(page, Identify.ACL, Limits.ADMIN_QUEUE_DEPTH - 1);
        LittleEndian.put8(page, Identify.ELPE, Limits.LOG_ENTRIES - 1);
        LittleEndian.put8(page, Identify.ANATT, ANA_TRANSITION_S);
        LittleEndian.put8(page, Identify.ANACAP, ANACAP);
        LittleEndian.put32(page, Identify.ANAGRPMAX, Namespace.ANA_GROUPS);
        LittleEndian.put32(page, Identify.NANAGRPID, Namespace.ANA_GROUPS);
        LittleEndian.put16(page, Identify.ONCS, ONCS);
        LittleEndian.put16(page, Identify.FUSES, Identify.FUSES_COMPARE_AND_WRITE);
        LittleEndian.put16(page, Identify.OCFS, Identify.OCFS_FORMAT_0);
        LittleEndian.put32(page, Identify.MNAN, Limits.VOLUMES);
        LittleEndian.put32(page, Identify.CTRATT, Identify.CTRATT_128_BIT_HOST_ID);
        LittleEndian.put8(page, Identify.CNTRLTYPE, Identify.CNTRLTYPE_IO);
        LittleEndian.put8(page, Identify.FRMW, FRMW);
        LittleEndian.put8(page, Identify.LPA, LPA);
        LittleEndian.put8(page, Identify.SQES, Identify.SQES_64_BYTES);
        LittleEndian.put8(page, Identify.CQES, Identify.CQES_16_BYTES);
        LittleEndian.put32(page, Identify.NN, Limits.VOLUMES);
        LittleEndian.put8(page, Identify.VWC, VWC);
        LittleEndian.put32(page, Identify.IOCCSZ, (Sqe.LENGTH + Limits.IN_CAPSULE_DATA) / Identify.CAPSULE_UNIT);
        LittleEndian.put32(page, Identify.IORCSZ, Cqe.LENGTH / Identify.CAPSULE_UNIT);
        LittleEndian.put8(page, Identify.MSDBD, rdma ? Limits.SGL_DESCRIPTORS : 1);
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
        putDescriptor(page, at, Identify.NIDT_UUID, identifiers.uuid());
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
