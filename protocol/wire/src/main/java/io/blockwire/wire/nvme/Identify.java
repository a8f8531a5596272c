package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The fields of the Identify command, and the byte offsets and values of the fields that Blockwire writes or reads in
 * the Identify data structures (NVMe 2.1 and NVM Command Set 1.1, "Identify command"). Stateless.
 */
public final class Identify {
    public static final int LENGTH = 4096;

    public static final int CNS_NAMESPACE = 0x00;
    public static final int CNS_CONTROLLER = 0x01;
    public static final int CNS_ACTIVE_NAMESPACES = 0x02;
    public static final int CNS_NAMESPACE_DESCRIPTORS = 0x03;
    public static final int CNS_COMMAND_SET_NAMESPACE = 0x05;
    public static final int CNS_COMMAND_SET_CONTROLLER = 0x06;
    public static final int CNS_COMMAND_SET_ACTIVE_NAMESPACES = 0x07;
    public static final int CNS_INDEPENDENT_NAMESPACE = 0x08;
    public static final int CNS_ALLOCATED_NAMESPACES = 0x10;
    public static final int CNS_ALLOCATED_NAMESPACE = 0x11;
    public static final int CNS_NAMESPACE_CONTROLLERS = 0x12;
    public static final int CNS_SUBSYSTEM_CONTROLLERS = 0x13;
    public static final int CNS_COMMAND_SET_ALLOCATED_NAMESPACES = 0x1A;
    public static final int CNS_COMMAND_SET_ALLOCATED_NAMESPACE = 0x1B;
    public static final int CNS_COMMAND_SETS = 0x1C;
    public static final int CNS_INDEPENDENT_ALLOCATED_NAMESPACE = 0x1F;

    /** The Command Set Identifier of the NVM command set. */
    public static final int CSI_NVM = 0;

    // Identify Controller
    public static final int SN = 4;
    public static final int SN_LENGTH = 20;
    public static final int MN = 24;
    public static final int MN_LENGTH = 40;
    public static final String BLOCKWIRE_MODEL = "Blockwire";
    public static final int FR = 64;
    public static final int FR_LENGTH = 8;
    public static final int CMIC = 76;
    public static final int MDTS = 77;
    public static final int CNTLID = 78;
    public static final int VER = 80;
    public static final int OAES = 92;
    public static final int CTRATT = 96;
    public static final int BPCAP = 102;
    public static final int CNTRLTYPE = 111;
    public static final int ACL = 258;
    public static final int AERL = 259;
    public static final int FRMW = 260;
    public static final int LPA = 261;
    public static final int ELPE = 262;
    public static final int WCTEMP = 266;
    public static final int CCTEMP = 268;
    public static final int KAS = 320;
    public static final int ANATT = 342;
    public static final int ANACAP = 343;
    public static final int ANAGRPMAX = 344;
    public static final int NANAGRPID = 348;
    public static final int SQES = 512;
    public static final int CQES = 513;
    public static final int MAXCMD = 514;
    public static final int NN = 516;
    public static final int ONCS = 520;
    public static final int FUSES = 522;

    public static final int VWC = 525;
    public static final int ACWU = 532;
    public static final int OCFS = 534;
    public static final int SGLS = 536;
    public static final int MNAN = 540;
    public static final int SUBNQN = 768;
    public static final int SUBNQN_LENGTH = Nqn.FIELD_LENGTH;
    public static final int IOCCSZ = 1792;
    public static final int IORCSZ = 1796;
    public static final int ICDOFF = 1800;
    public static final int MSDBD = 1803;
    public static final int DCTYPE = 1806;

    /**
     * The offset of Blockwire's signature, in the vendor-specific area. Our initiator recognises our target by this
     * signature and not by the model number, which operators can change.
     */
    public static final int SIGNATURE = 3072;

    public static final int SIGNATURE_LENGTH = 16;
    public static final String BLOCKWIRE_SIGNATURE = "io.blockwire";

    /** The unit of IOCCSZ, IORCSZ and ICDOFF, in bytes. */
    public static final int CAPSULE_UNIT = 16;

    /** The unit of KAS, in milliseconds. */
    public static final int KAS_UNIT_MS = 100;

    // The values and bits of Identify Controller's fields
    public static final int CMIC_MULTIPLE_PORTS = 1;
    public static final int CMIC_MULTIPLE_CONTROLLERS = 1 << 1;
    public static final int CMIC_ANA = 1 << 3;
    public static final int CTRATT_128_BIT_HOST_ID = 1;
    public static final int CTRATT_TBKAS = 1 << 6;
    public static final int BPCAP_NO_RPMB_WRITE_PROTECTION = 1;
    public static final int DCTYPE_DIRECT = 1;
    public static final int CNTRLTYPE_IO = 1;
    public static final int CNTRLTYPE_DISCOVERY = 2;
    public static final int FRMW_SLOT_1_READ_ONLY = 1;
    public static final int FRMW_ONE_SLOT = 1 << 1;
    public static final int LPA_SMART_PER_NAMESPACE = 1;
    public static final int LPA_COMMAND_EFFECTS = 1 << 1;
    public static final int LPA_EXTENDED_DATA = 1 << 2;
    public static final int LPA_SUPPORT_LOGS = 1 << 5;
    public static final int ANACAP_OPTIMIZED = 1;
    public static final int ANACAP_NON_OPTIMIZED = 1 << 1;
    public static final int ANACAP_INACCESSIBLE = 1 << 2;
    public static final int ANACAP_CHANGE = 1 << 4;
    public static final int SQES_64_BYTES = 0x66;
    public static final int CQES_16_BYTES = 0x44;
    public static final int ONCS_COMPARE = 1;
    public static final int ONCS_DATASET_MANAGEMENT = 1 << 2;
    public static final int ONCS_WRITE_ZEROES = 1 << 3;
    public static final int ONCS_RESERVATIONS = 1 << 5;
    public static final int ONCS_COPY = 1 << 8;
    /** NVMCSA: a Copy is as atomic as one Write of its destination. */
    public static final int ONCS_COPY_SINGLE_ATOMICITY = 1 << 9;

    public static final int FUSES_COMPARE_AND_WRITE = 1;
    public static final int VWC_PRESENT = 1;
    public static final int VWC_NO_FLUSH_OF_ALL_NAMESPACES = 2 << 1;
    public static final int OCFS_FORMAT_0 = 1;
    public static final int SGLS_SUPPORTED = 1;
    public static final int SGLS_KEYED = 1 << 2;
    public static final int SGLS_OFFSETS = 1 << 20;

    // The NVM command set's Identify Controller
    public static final int WZSL = 1;
    public static final int DMRL = 3;
    public static final int DMRL_MAX = 0xFF;
    public static final int DMRSL = 4;
    public static final int DMSL = 8;
    public static final int AOCS = 18;
    public static final int AOCS_RETURN_ALLOCATED_LBAS = 1;
    public static final int NVM_VER = 20;
    public static final int NVM_VER_1_1 = 0x1_0100;

    // The I/O Command Set Independent Identify Namespace. Its fields have the values of those in Identify Namespace.
    public static final int INDEPENDENT_NMIC = 1;
    public static final int INDEPENDENT_RESCAP = 2;
    public static final int INDEPENDENT_ANAGRPID = 4;
    public static final int INDEPENDENT_NSATTR = 8;
    public static final int NSTAT = 14;
    public static final int NSTAT_READY = 1;

    // Identify Namespace
    public static final int NSZE = 0;
    public static final int NCAP = 8;
    public static final int NUSE = 16;
    public static final int NSFEAT = 24;
    public static final int FLBAS = 26;
    public static final int NMIC = 30;
    public static final int RESCAP = 31;
    public static final int DLFEAT = 33;
    public static final int NACWU = 38;
    public static final int MSSRL = 74;
    public static final int MCL = 76;
    public static final int MSRC = 80;
    public static final int ANAGRPID = 92;
    public static final int NSATTR = 99;
    public static final int NGUID = 104;
    public static final int EUI64 = 120;
    /**
     * The offset of the LBA format table. Each format takes four bytes: the metadata size in the first two, and then
     * log2 of the block size (LBADS).
     */
    public static final int LBAF = 128;

    public static final int LBAF_MS = 0;
    public static final int LBAF_LBADS = 2;

    // The values and bits of Identify Namespace's fields
    public static final int NMIC_SHARED = 1;
    public static final int RESCAP_PTPL = 1;
    public static final int RESCAP_ALL_TYPES = 0x3F << 1;
    public static final int DLFEAT_READS_ZEROES = 1;
    public static final int DLFEAT_WRITE_ZEROES_DEAC = 1 << 3;
    public static final int NSATTR_WRITE_PROTECTED = 1;
    public static final int NGUID_LENGTH = 16;
    public static final int EUI64_LENGTH = 8;

    /** The RESCAP bit that says that Ignore Existing Key (IEKEY) works as NVMe 1.3 and later define it. */
    public static final int RESCAP_IEKEY_1_3 = 1 << 7;

    /** The NSFEAT bit (THINP) that says that NUSE counts only the allocated blocks. */
    public static final int NSFEAT_THIN_PROVISIONING = 1;

    /** The NSFEAT bit that says that the namespace reports its own atomic write units, such as NACWU. */
    public static final int NSFEAT_NAMESPACE_ATOMIC_UNITS = 1 << 1;

    // A Namespace Identification Descriptor is a type (NIDT), a length (NIDL), two reserved bytes and the identifier.
    public static final int NIDT = 0;
    public static final int NIDL = 1;
    public static final int NID_HEADER = 4;
    public static final int NIDT_EUI64 = 1;
    public static final int NIDT_NGUID = 2;
    public static final int NIDT_UUID = 3;
    public static final int NIDT_CSI = 4;

    /** The most NSIDs in one Namespace List. */
    public static final int NAMESPACE_LIST_ENTRIES = LENGTH / Integer.BYTES;

    /** The most CNTLIDs in one Controller List, whose first two bytes are the count. */
    public static final int CONTROLLER_LIST_ENTRIES = LENGTH / Short.BYTES - 1;

    private static final int CNS_MASK = 0xFF;
    private static final int CNTID_SHIFT = 16;
    private static final int CSI_SHIFT = 24;
    private static final int LBAF_LENGTH = 4;

    /** The bits of FLBAS that hold the low four bits of the LBA format's index. */
    private static final int FLBAS_INDEX_LOW = 0x0F;

    /** The bits of FLBAS that hold the high two bits of the LBA format's index. */
    private static final int FLBAS_INDEX_HIGH = 0x60;

    private Identify() {}

    /** Returns the command's Controller or Namespace Structure field, which selects the data structure. */
    public static int cns(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW10) & CNS_MASK;
    }

    /** Returns the command's Controller Identifier (CNTID). The Controller List that is returned starts at that id. */
    public static int cntid(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW10) >>> CNTID_SHIFT;
    }

    /** Returns the command's Command Set Identifier. */
    public static int csi(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW11) >>> CSI_SHIFT;
    }

    /** Returns the offset, within Identify Namespace data, of the LBA format that FLBAS selects. */
    public static long currentLbaFormat(MemorySegment page) {
        int flbas = LittleEndian.get8(page, FLBAS);
        return LBAF + (long) ((flbas & FLBAS_INDEX_LOW) | (flbas & FLBAS_INDEX_HIGH) >> 1) * LBAF_LENGTH;
    }

    /** Builds a Namespace List of at most {@link #NAMESPACE_LIST_ENTRIES} NSIDs, given in ascending order. */
    public static MemorySegment namespaceList(List<Integer> nsids) {
        MemorySegment page = StructFields.zeroed(LENGTH);
        for (int i = 0; i < nsids.size(); i++) {
            LittleEndian.put32(page, (long) i * Integer.BYTES, nsids.get(i));
        }
        return page;
    }

    /** Builds a Controller List of at most {@link #CONTROLLER_LIST_ENTRIES} CNTLIDs, given in ascending order. */
    public static MemorySegment controllerList(List<Integer> cntlids) {
        MemorySegment page = StructFields.zeroed(LENGTH);
        LittleEndian.put16(page, 0, cntlids.size());
        for (int i = 0; i < cntlids.size(); i++) {
            LittleEndian.put16(page, (i + 1L) * Short.BYTES, cntlids.get(i));
        }
        return page;
    }
}
