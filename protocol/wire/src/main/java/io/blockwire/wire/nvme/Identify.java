package io.blockwire.wire.nvme;

/**
 * The Identify command's CNS values, and the byte offsets of the fields that Blockwire writes or reads in its data
 * structures (NVMe 1.4, "Identify command"). OCFS, MSSRL, MCL and MSRC, which describe the Copy command, and CNS 06h
 * come from NVMe 2.0. Constants only.
 */
public final class Identify {
    public static final int LENGTH = 4096;

    public static final int CNS_NAMESPACE = 0x00;
    public static final int CNS_CONTROLLER = 0x01;
    public static final int CNS_ACTIVE_NAMESPACES = 0x02;
    public static final int CNS_NAMESPACE_DESCRIPTORS = 0x03;
    public static final int CNS_COMMAND_SET_CONTROLLER = 0x06;
    public static final int CNS_ALLOCATED_NAMESPACES = 0x10;
    public static final int CNS_ALLOCATED_NAMESPACE = 0x11;
    public static final int CNS_NAMESPACE_CONTROLLERS = 0x12;
    public static final int CNS_SUBSYSTEM_CONTROLLERS = 0x13;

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
    public static final int CNTRLTYPE = 111;
    public static final int ACL = 258;
    public static final int AERL = 259;
    public static final int FRMW = 260;
    public static final int LPA = 261;
    public static final int ELPE = 262;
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

    /**
     * The offset of Blockwire's signature, in the vendor-specific area. Our initiator recognises our target by this
     * signature, because operators can change the model number.
     */
    public static final int SIGNATURE = 3072;

    public static final int SIGNATURE_LENGTH = 16;
    public static final String BLOCKWIRE_SIGNATURE = "io.blockwire";

    /** The unit of IOCCSZ, IORCSZ and ICDOFF, in bytes. */
    public static final int CAPSULE_UNIT = 16;

    public static final int SGLS_SUPPORTED = 1;
    public static final int SGLS_KEYED = 1 << 2;
    public static final int SGLS_OFFSETS = 1 << 20;
    public static final int CMIC_ANA = 1 << 3;
    public static final int ONCS_WRITE_ZEROES = 1 << 3;
    public static final int FUSES_COMPARE_AND_WRITE = 1;
    /** The NSFEAT bit that says that the namespace reports its own atomic write units, such as NACWU. */
    public static final int NSFEAT_NAMESPACE_ATOMIC_UNITS = 1 << 1;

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

    public static final int LBAF_LBADS = 2;

    // A Namespace Identification Descriptor is a type (NIDT), a length, two reserved bytes and the identifier.
    public static final int NID_HEADER = 4;
    public static final int NIDT_EUI64 = 1;
    public static final int NIDT_NGUID = 2;
    public static final int NIDT_UUID = 3;

    private Identify() {}
}
