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

/** The Identify command. Hosts use every optional feature that is advertised here, so only what works is. */
final class IdentifyPages {

    private static final int CMIC_MANY_PORTS_AND_CONTROLLERS = 0x3;

    /** Optimized, non-optimized, inaccessible, and the change state, whose status a command gets during a move. */
    private static final int ANACAP = 0x17;

    private static final int ANA_TRANSITION_S = 10;
    /** Compare, Dataset Management, Write Zeroes, reservations and Copy. */
    private static final int ONCS = 1 | 1 << 2 | 1 << 3 | 1 << 5 | 1 << 8;

    private static final int OCFS_FORMAT_0 = 1;
    private static final int CTRATT_128_BIT_HOST_ID = 1;
    private static final int CNTRLTYPE_IO = 1;
    private static final int CNTRLTYPE_DISCOVERY = 2;
    private static final int FRMW_ONE_READ_ONLY_SLOT = 0x3;
    private static final int LPA_SMART_PER_NAMESPACE_AND_EFFECTS = 0x3;
    private static final int LPA_OFFSETS = 1 << 2;
    private static final int SQES_64 = 0x66;
    private static final int CQES_16 = 0x44;
    /** A cache is present, so that hosts send Flush; and Flush names one namespace. */
    private static final int VWC = 0x5;

    private static final int NMIC_SHARED = 1;
    /** Persistence, all six types, and Ignore Existing Key as NVMe 1.3 defines it. */
    private static final int RESCAP = 0xFF;

    private static final int DLFEAT_READS_ZEROES_AND_DEAC = 1 | 1 << 3;
    private static final int NSATTR_WRITE_PROTECTED = 1;

    private final Capabilities capabilities;

    IdentifyPages(Capabilities capabilities) {
        this.capabilities = capabilities;
    }

    Reply get(NvmeCommand command, Controller controller) {
        int cns = command.dword(10) & 0xFF;
        Subsystem subsystem = controller.subsystem;
        if (cns == Identify.CNS_CONTROLLER) {
            return Reply.data(controller(controller));
        }
        if (subsystem.isDiscovery()) {
            return Reply.error(Status.INVALID_FIELD);
        }
        int nsid = command.nsid();
        Namespace namespace = controller.namespace(nsid);
        ExportTable.VolumeAttributes attributes = namespace == null ? null : namespace.attributes;
        return switch (cns) {
            case Identify.CNS_NAMESPACE, Identify.CNS_ALLOCATED_NAMESPACE ->
                Subsystem.isValidNsid(nsid)
                        ? Reply.data(namespace(namespace, controller))
                        : Reply.error(Status.INVALID_NAMESPACE);
            case Identify.CNS_ACTIVE_NAMESPACES, Identify.CNS_ALLOCATED_NAMESPACES ->
                Integer.compareUnsigned(nsid, Sqe.ALL_NAMESPACES - 1) >= 0
                        ? Reply.error(Status.INVALID_NAMESPACE)
                        : Reply.data(active(controller, nsid, cns == Identify.CNS_ACTIVE_NAMESPACES));
            case Identify.CNS_NAMESPACE_DESCRIPTORS ->
                attributes != null
                        ? Reply.data(descriptors(attributes.identifiers().forNvme(attributes.identity())))
                        : Reply.error(Subsystem.missing(nsid));
            // Every namespace is attached to every controller.
            case Identify.CNS_NAMESPACE_CONTROLLERS ->
                attributes != null ? Reply.data(controllers(subsystem, command)) : Reply.error(Subsystem.missing(nsid));
            case Identify.CNS_SUBSYSTEM_CONTROLLERS -> Reply.data(controllers(subsystem, command));
            // Linux asks for the NVM command set's limits whatever the version. Zeroes say that there are none.
            case Identify.CNS_COMMAND_SET_CONTROLLER ->
                command.dword(11) >>> 24 == 0
                        ? Reply.data(StructFields.zeroed(Identify.LENGTH))
                        : Reply.error(Status.INVALID_FIELD);
            default -> Reply.error(Status.INVALID_FIELD);
        };
    }

    private MemorySegment controller(Controller controller) {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        Subsystem subsystem = controller.subsystem;
        StructFields.putAscii(page, Identify.SN, Identify.SN_LENGTH, subsystem.serial());
        StructFields.putAscii(page, Identify.MN, Identify.MN_LENGTH, subsystem.model());
        StructFields.putAscii(page, Identify.FR, Identify.FR_LENGTH, Capabilities.firmware());
        StructFields.putText(page, Identify.SUBNQN, Identify.SUBNQN_LENGTH, subsystem.export.nqn());
        LittleEndian.put8(page, Identify.MDTS, Integer.numberOfTrailingZeros(Limits.MAX_TRANSFER / Memory.PAGE));
        LittleEndian.put16(page, Identify.CNTLID, controller.cntlid);
        LittleEndian.put32(page, Identify.VER, Capabilities.VERSION);
        LittleEndian.put8(page, Identify.AERL, Limits.ASYNC_EVENT_REQUESTS - 1);
        LittleEndian.put16(page, Identify.KAS, 1);
        LittleEndian.put16(page, Identify.MAXCMD, capabilities.queueDepth());
        boolean rdma = controller.port.address().needsRdma();
        LittleEndian.put32(
                page,
                Identify.SGLS,
                Identify.SGLS_SUPPORTED | Identify.SGLS_OFFSETS | (rdma ? Identify.SGLS_KEYED : 0));
        StructFields.putText(page, Identify.SIGNATURE, Identify.SIGNATURE_LENGTH, Identify.BLOCKWIRE_SIGNATURE);
        if (subsystem.isDiscovery()) {
            LittleEndian.put8(page, Identify.CNTRLTYPE, CNTRLTYPE_DISCOVERY);
            LittleEndian.put8(page, Identify.LPA, LPA_OFFSETS);
            LittleEndian.put32(page, Identify.OAES, AsyncEvent.DISCOVERY_CHANGE.bit());

            return page;
        }
        LittleEndian.put8(page, Identify.CMIC, CMIC_MANY_PORTS_AND_CONTROLLERS | Identify.CMIC_ANA);
        LittleEndian.put32(page, Identify.OAES, AsyncEvent.NAMESPACE_CHANGE.bit() | AsyncEvent.ANA_CHANGE.bit());
        LittleEndian.put8(page, Identify.ACL, Limits.ADMIN_QUEUE_DEPTH - 1);
        LittleEndian.put8(page, Identify.ELPE, Limits.LOG_ENTRIES - 1);
        LittleEndian.put8(page, Identify.ANATT, ANA_TRANSITION_S);
        LittleEndian.put8(page, Identify.ANACAP, ANACAP);
        LittleEndian.put32(page, Identify.ANAGRPMAX, Namespace.GROUPS);
        LittleEndian.put32(page, Identify.NANAGRPID, Namespace.GROUPS);
        LittleEndian.put16(page, Identify.ONCS, ONCS);
        LittleEndian.put16(page, Identify.FUSES, Identify.FUSES_COMPARE_AND_WRITE);
        LittleEndian.put16(page, Identify.OCFS, OCFS_FORMAT_0);
        LittleEndian.put32(page, Identify.MNAN, Limits.VOLUMES);
        LittleEndian.put32(page, Identify.CTRATT, CTRATT_128_BIT_HOST_ID);
        LittleEndian.put8(page, Identify.CNTRLTYPE, CNTRLTYPE_IO);
        LittleEndian.put8(page, Identify.FRMW, FRMW_ONE_READ_ONLY_SLOT);
        LittleEndian.put8(page, Identify.LPA, LPA_SMART_PER_NAMESPACE_AND_EFFECTS | LPA_OFFSETS);
        LittleEndian.put8(page, Identify.SQES, SQES_64);
        LittleEndian.put8(page, Identify.CQES, CQES_16);

        LittleEndian.put32(page, Identify.NN, Limits.VOLUMES);
        LittleEndian.put8(page, Identify.VWC, VWC);
        LittleEndian.put32(page, Identify.IOCCSZ, (Sqe.LENGTH + Limits.IN_CAPSULE_DATA) / Identify.CAPSULE_UNIT);
        LittleEndian.put32(page, Identify.IORCSZ, Cqe.LENGTH / Identify.CAPSULE_UNIT);
        LittleEndian.put8(page, Identify.MSDBD, rdma ? Limits.SGL_DESCRIPTORS : 1);
        return page;
    }

    /** An inactive namespace reads as zeroes. */
    private static MemorySegment namespace(@Nullable Namespace namespace, Controller controller) {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        ExportTable.VolumeAttributes attributes = namespace == null ? null : namespace.attributes;
        if (namespace == null || attributes == null) {
            return page;
        }
        int block = attributes.blockSize();
        boolean accessible = namespace.stateOn(controller.port) != PathState.INACCESSIBLE;
        boolean zeroes = namespace.volume != null && namespace.volume.store().discardZeroes();
        LittleEndian.put64(page, Identify.NSZE, attributes.size() / block);
        LittleEndian.put64(page, Identify.NCAP, attributes.size() / block);
        LittleEndian.put64(page, Identify.NUSE, accessible ? attributes.size() / block : 0);
        LittleEndian.put8(page, Identify.NSFEAT, Identify.NSFEAT_NAMESPACE_ATOMIC_UNITS);
        LittleEndian.put8(page, Identify.NMIC, NMIC_SHARED);
        LittleEndian.put8(page, Identify.RESCAP, RESCAP);
        LittleEndian.put8(page, Identify.DLFEAT, zeroes ? DLFEAT_READS_ZEROES_AND_DEAC : 0);
        LittleEndian.put16(page, Identify.NACWU, Limits.COMPARE_AND_WRITE_BYTES / block - 1);
        LittleEndian.put16(page, Identify.MSSRL, Limits.COPY_BYTES / block);
        LittleEndian.put32(page, Identify.MCL, Limits.COPY_BYTES / block);
        LittleEndian.put8(page, Identify.MSRC, NvmCommands.MAX_COPY_RANGES - 1);
        LittleEndian.put32(page, Identify.ANAGRPID, namespace.anaGroup());
        LittleEndian.put8(
                page, Identify.NSATTR, attributes.readOnly() || controller.readOnly ? NSATTR_WRITE_PROTECTED : 0);
        VolumeIdentifiers identifiers = attributes.identifiers().forNvme(attributes.identity());
        putHex(page, Identify.NGUID, identifiers.nguid());
        putHex(page, Identify.EUI64, identifiers.eui64());
        LittleEndian.put8(page, Identify.LBAF + Identify.LBAF_LBADS, Integer.numberOfTrailingZeros(block));
        return page;
    }

    /** A count, and the ids from the command's CNTID on. */
    private static MemorySegment controllers(Subsystem subsystem, NvmeCommand command) {
        int first = command.dword(10) >>> Short.SIZE;
        List<Integer> ids = subsystem.controllers.keySet().stream()
                .filter(id -> id >= first)
                .limit(Identify.LENGTH / Short.BYTES - 1)
                .toList();
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        LittleEndian.put16(page, 0, ids.size());
        for (int i = 0; i < ids.size(); i++) {
            LittleEndian.put16(page, (i + 1L) * Short.BYTES, ids.get(i));
        }
        return page;
    }

    /** With {@code scans}, the host is taken to learn from it which namespaces have gone. */
    private static MemorySegment active(Controller controller, int after, boolean scans) {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        long at = 0;
        for (Namespace namespace : controller.activeNamespaces()) {
            if (Integer.compareUnsigned(namespace.nsid, after) > 0 && at < Identify.LENGTH) {
                LittleEndian.put32(page, at, namespace.nsid);
                at += Integer.BYTES;
            }
        }
        if (scans) {
            controller.onListed(
                    after, at < Identify.LENGTH ? Limits.VOLUMES : LittleEndian.get32(page, at - Integer.BYTES));
        }
        return page;
    }

    private static MemorySegment descriptors(VolumeIdentifiers identifiers) {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        long at = describe(page, 0, Identify.NIDT_EUI64, identifiers.eui64());
        at = describe(page, at, Identify.NIDT_NGUID, identifiers.nguid());
        describe(page, at, Identify.NIDT_UUID, identifiers.uuid());
        return page;
    }

    /** Returns where the next one goes. */
    private static long describe(MemorySegment page, long at, int type, String digits) {
        if (digits.isEmpty()) {
            return at;
        }
        LittleEndian.put8(page, at, type);
        LittleEndian.put8(page, at + 1, digits.length() / 2);
        putHex(page, at + Identify.NID_HEADER, digits);
        return at + Identify.NID_HEADER + digits.length() / 2;
    }

    private static void putHex(MemorySegment page, long at, String digits) {
        page.asSlice(at).copyFrom(MemorySegment.ofArray(HexFormat.of().parseHex(digits)));
    }
}
