package io.blockwire.wire.nvme;

import java.lang.foreign.MemorySegment;

/**
 * The offsets and bits of controller properties, which take the place of PCIe registers on a fabric (NVMe-oF 1.1,
 * "Property Definitions"; the bits are in NVMe 1.4, "Controller Registers"). It also has accessors for the Property Get
 * and Property Set commands. Stateless.
 */
public final class Property {
    public static final int CAP = 0x00;
    public static final int VS = 0x08;
    public static final int CC = 0x14;
    public static final int CSTS = 0x1C;
    public static final int CRTO = 0x68;

    /** The value of the VS property, and of Identify Controller's VER field, for NVMe 2.1.0. */
    public static final int VS_2_1 = 0x2_0100;

    public static final int SIZE_MASK = 0x7;
    public static final int SIZE_4_BYTES = 0;
    public static final int SIZE_8_BYTES = 1;

    public static final int CC_EN = 1;
    public static final int CC_SHN = 0x3 << 14;
    public static final int CC_SHN_NORMAL = 0x1 << 14;
    /** The CC bits that select 64-byte submission queue entries and 16-byte completion queue entries. */
    public static final int CC_IOSQES_IOCQES = 6 << 16 | 4 << 20;

    public static final int CC_IOSQES_IOCQES_MASK = 0xFF << 16;

    public static final int CSTS_RDY = 1;
    public static final int CSTS_CFS = 1 << 1;
    public static final int CSTS_SHST = 0x3 << 2;
    public static final int CSTS_SHST_OCCURRING = 0x1 << 2;
    public static final int CSTS_SHST_COMPLETE = 0x2 << 2;

    /** CC's memory page size and arbitration fields. All zeroes select 4 KiB pages and round robin. */
    private static final int CC_MPS_AMS = 0x3F80;

    /** CC's Command Set Selected field. All zeroes select the NVM command set. */
    private static final int CC_CSS = 0x7 << 4;

    private static final int CC_CSS_ALL_SUPPORTED = 0x6 << 4;

    private static final long CAP_CQR = 1L << 16;
    private static final long CAP_CSS_NVM = 1L << 37;

    /** The controller has the I/O Command Set data structure of Identify. */
    private static final long CAP_CSS_IO_SETS = 1L << 43;

    /** The controller is ready only once its media are (Controller Ready With Media Support). */
    private static final long CAP_CRWMS = 1L << 59;

    private static final int CAP_TO_SHIFT = 24;
    private static final int CAP_TO_UNIT_MS = 500;
    private static final int CAP_MPSMIN_SHIFT = 48;
    private static final int MIN_PAGE_BYTES = 4096;

    private Property() {}

    /** Returns the property size in a command's ATTRIB field, such as {@link #SIZE_4_BYTES}. */
    public static int size(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW10) & SIZE_MASK;
    }

    /** Returns the offset (OFST) of the property that a command addresses, such as {@link #CC}. */
    public static int ofst(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW11);
    }

    /** Returns the VALUE of a Property Set command for a 4-byte property. */
    public static int value(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW12);
    }

    /** Builds the Controller Capabilities (CAP) property of a controller with the NVM command set. */
    public static long cap(int maxQueueEntries, int timeoutMs) {
        return (maxQueueEntries - 1)
                | CAP_CQR
                | (long) (timeoutMs / CAP_TO_UNIT_MS) << CAP_TO_SHIFT
                | CAP_CSS_NVM
                | CAP_CSS_IO_SETS
                | CAP_CRWMS;
    }

    /** Builds the Controller Ready Timeouts (CRTO) property, which must agree with CAP.TO. */
    public static int crto(int timeoutMs) {
        return timeoutMs / CAP_TO_UNIT_MS;
    }

    /** Returns whether CC selects a command set, page size and arbitration that {@link #cap} announces. */
    public static boolean hasSupportedSettings(int cc) {
        return (cc & CC_MPS_AMS) == 0 && ((cc & CC_CSS) == 0 || (cc & CC_CSS) == CC_CSS_ALL_SUPPORTED);
    }

    public static int maxQueueEntries(long cap) {
        return (int) (cap & 0xFFFF) + 1;
    }

    public static int timeoutMs(long cap) {
        return (int) (cap >>> CAP_TO_SHIFT & 0xFF) * CAP_TO_UNIT_MS;
    }

    /** Returns the minimum memory page size (CAP.MPSMIN) in bytes, which is the unit of MDTS. */
    public static int minPageSize(long cap) {
        return MIN_PAGE_BYTES << (cap >>> CAP_MPSMIN_SHIFT & 0xF);
    }
}
