package io.blockwire.target.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.AsyncEvent;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.Sqe;
import java.lang.foreign.MemorySegment;

/**
 * The Identify data structures that describe a controller (NVMe 2.1 and NVM Command Set 1.1, "Identify command"). Hosts
 * use every optional feature that is advertised here, so only features that work are advertised. It runs on the
 * conductor (control-plane) thread.
 */
final class IdentifyControllerPages {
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
            | Identify.ONCS_COPY
            | Identify.ONCS_COPY_SINGLE_ATOMICITY; // which holds, because the atomic write unit is one block

    private static final int FRMW = Identify.FRMW_ONE_SLOT | Identify.FRMW_SLOT_1_READ_ONLY;
    private static final int LPA =
            Identify.LPA_COMMAND_EFFECTS | Identify.LPA_EXTENDED_DATA | Identify.LPA_SUPPORT_LOGS;

    /** A volatile write cache is always reported, so that hosts send Flush. Each Flush must name one namespace. */
    private static final int VWC = Identify.VWC_PRESENT | Identify.VWC_NO_FLUSH_OF_ALL_NAMESPACES;

    private final Capabilities capabilities;
    private final DiscoveryService discovery;

    IdentifyControllerPages(Capabilities capabilities, DiscoveryService discovery) {
        this.capabilities = capabilities;
        this.discovery = discovery;
    }

    MemorySegment identifyController(Controller controller) {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        Subsystem subsystem = controller.subsystem;
        StructFields.putAscii(page, Identify.SN, Identify.SN_LENGTH, subsystem.serial());
        StructFields.putAscii(page, Identify.MN, Identify.MN_LENGTH, subsystem.model());
        StructFields.putAscii(page, Identify.FR, Identify.FR_LENGTH, Capabilities.firmwareRevision());
        StructFields.putText(
                page,
                Identify.SUBNQN,
                Identify.SUBNQN_LENGTH,
                subsystem.isDiscovery()
                        ? discovery.reportedNqn(controller)
                        : subsystem.export().nqn());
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
        LittleEndian.put32(page, Identify.CTRATT, Identify.CTRATT_128_BIT_HOST_ID | Identify.CTRATT_TBKAS);
        if (subsystem.isDiscovery()) {
            LittleEndian.put8(page, Identify.CNTRLTYPE, Identify.CNTRLTYPE_DISCOVERY);
            LittleEndian.put8(page, Identify.LPA, LPA);
            LittleEndian.put8(page, Identify.DCTYPE, Identify.DCTYPE_DIRECT);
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

        LittleEndian.put8(page, Identify.CNTRLTYPE, Identify.CNTRLTYPE_IO);
        LittleEndian.put8(page, Identify.FRMW, FRMW);
        LittleEndian.put8(page, Identify.LPA, LPA | Identify.LPA_SMART_PER_NAMESPACE);
        LittleEndian.put8(page, Identify.BPCAP, Identify.BPCAP_NO_RPMB_WRITE_PROTECTION);
        LittleEndian.put16(page, Identify.WCTEMP, LogPages.WARNING_KELVIN);
        LittleEndian.put16(page, Identify.CCTEMP, LogPages.CRITICAL_KELVIN);
        LittleEndian.put8(page, Identify.SQES, Identify.SQES_64_BYTES);
        LittleEndian.put8(page, Identify.CQES, Identify.CQES_16_BYTES);
        LittleEndian.put32(page, Identify.NN, Limits.VOLUMES);
        LittleEndian.put8(page, Identify.VWC, VWC);
        LittleEndian.put32(page, Identify.IOCCSZ, (Sqe.LENGTH + Limits.IN_CAPSULE_DATA) / Identify.CAPSULE_UNIT);
        LittleEndian.put32(page, Identify.IORCSZ, Cqe.LENGTH / Identify.CAPSULE_UNIT);
        LittleEndian.put8(page, Identify.MSDBD, rdma ? Limits.SGL_DESCRIPTORS : 1);
        return page;
    }

    /**
     * Builds the NVM command set's Identify Controller data. ONCS announces Write Zeroes and Dataset Management, so the
     * limits are recommendations, and a larger command still works. They are the limits of WRITE SAME and UNMAP, which
     * keep one command from occupying a disk for longer than a host waits.
     */
    static MemorySegment nvmCommandSet() {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        LittleEndian.put8(page, Identify.WZSL, Integer.numberOfTrailingZeros(Limits.WRITE_SAME_BYTES / Memory.PAGE));
        LittleEndian.put8(page, Identify.DMRL, Math.min(Limits.UNMAP_RANGES, Identify.DMRL_MAX));
        LittleEndian.put32(page, Identify.DMRSL, Limits.UNMAP_BLOCKS);
        LittleEndian.put64(page, Identify.DMSL, Limits.UNMAP_BLOCKS);
        LittleEndian.put16(page, Identify.AOCS, Identify.AOCS_RETURN_ALLOCATED_LBAS);
        LittleEndian.put32(page, Identify.NVM_VER, Identify.NVM_VER_1_1);
        return page;
    }

    /** Builds the I/O Command Set data, whose only combination is the NVM command set alone. */
    static MemorySegment commandSets() {
        MemorySegment page = StructFields.zeroed(Identify.LENGTH);
        LittleEndian.put64(page, 0, 1L << Identify.CSI_NVM);
        return page;
    }
}
