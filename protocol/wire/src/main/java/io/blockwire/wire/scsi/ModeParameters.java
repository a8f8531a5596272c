package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The CDB fields of MODE SENSE and MODE SELECT, and the mode parameter list that both commands carry (SPC-4 and SBC-3,
 * "Mode parameters"). The list is a header, an optional block descriptor, and {@link ModePage}s. The length of the CDB,
 * 6 or 10 bytes, decides the form of the header. Stateless.
 *
 * <pre>
 *  header (6):       0 mode data length | 2 WP, DPOFUA | 3 block descriptor length              (4 bytes)
 *  header (10):      0 mode data length | 3 WP, DPOFUA | 4 LONGLBA | 6 block descriptor length  (8 bytes)
 *  short descriptor: 0 number of blocks | 4 block length                                        (8 bytes)
 *  long descriptor:  0 number of blocks | 12 block length                                       (16 bytes)
 * </pre>
 */
public final class ModeParameters {
    /** The index of the CDB byte that holds DBD and LLBAA in MODE SENSE, and PF in MODE SELECT. */
    public static final int FLAGS_INDEX = 1;

    /** The index of the page control (PC) and PAGE CODE fields in the CDB of MODE SENSE. */
    public static final int PAGE_CODE_INDEX = 2;

    /** The index of SUBPAGE CODE in the CDB of MODE SENSE. */
    public static final int SUBPAGE_CODE_INDEX = 3;

    public static final int ALL_PAGES = 0x3F;
    public static final int ALL_SUBPAGES = 0xFF;

    // The values of the page control field.
    public static final int CURRENT_VALUES = 0;
    public static final int CHANGEABLE_VALUES = 1;
    public static final int DEFAULT_VALUES = 2;
    public static final int SAVED_VALUES = 3;

    /** In the header's device-specific parameter: the medium is write-protected. */
    public static final int WP = 0x80;

    /** In the header's device-specific parameter: the device supports the DPO and FUA bits. */
    public static final int DPOFUA = 0x10;

    /** The disable block descriptors bit. */
    private static final int DBD = 0x08;

    /** The long LBA accepted bit, which only MODE SENSE (10) has. */
    private static final int LLBAA = 0x10;

    private static final int PF = 0x10;
    private static final int PAGE_CONTROL_SHIFT = 6;
    private static final int PAGE_CODE_MASK = 0x3F;

    private static final int MODE_DATA_LENGTH = 0;

    private static final int DEVICE_SPECIFIC_PARAMETER_6 = 2;
    private static final int BLOCK_DESCRIPTOR_LENGTH_6 = 3;
    private static final int HEADER_LENGTH_6 = 4;

    private static final int DEVICE_SPECIFIC_PARAMETER_10 = 3;
    private static final int LONGLBA_10 = 4;
    private static final int BLOCK_DESCRIPTOR_LENGTH_10 = 6;
    private static final int HEADER_LENGTH_10 = 8;

    private static final int SHORT_DESCRIPTOR_LENGTH = 8;
    private static final int LONG_DESCRIPTOR_LENGTH = 16;

    /** The number of blocks that a short descriptor gives when the real number does not fit in 32 bits. */
    private static final long SHORT_BLOCKS_OVERFLOW = 0xFFFF_FFFFL;

    private ModeParameters() {}

    /** Returns which values MODE SENSE asks for: current, changeable, default or saved. */
    public static int pageControl(Cdb cdb) {
        return cdb.byteAt(PAGE_CODE_INDEX) >>> PAGE_CONTROL_SHIFT;
    }

    public static int pageCode(Cdb cdb) {
        return cdb.byteAt(PAGE_CODE_INDEX) & PAGE_CODE_MASK;
    }

    public static int subpageCode(Cdb cdb) {
        return cdb.byteAt(SUBPAGE_CODE_INDEX);
    }

    /** Returns the page format (PF) bit of MODE SELECT. If the bit is clear, the pages are in a vendor's own format. */
    public static boolean pageFormat(Cdb cdb) {
        return cdb.has(FLAGS_INDEX, PF);
    }

    /** Encodes the reply to a MODE SENSE, with the header and the block descriptor that its CDB asks for. */
    public static MemorySegment encode(Cdb cdb, int deviceSpecific, long blocks, int blockSize, List<ModePage> pages) {
        int descriptorLength = cdb.has(FLAGS_INDEX, DBD)
                ? 0
                : cdb.has(FLAGS_INDEX, LLBAA) ? LONG_DESCRIPTOR_LENGTH : SHORT_DESCRIPTOR_LENGTH;
        int at = headerLength(cdb) + descriptorLength;
        MemorySegment list = StructFields.zeroed(
                at + pages.stream().mapToInt(ModePage::length).sum());
        putHeader(list, cdb, deviceSpecific, descriptorLength);
        if (descriptorLength > 0) {
            putBlockDescriptor(list.asSlice(headerLength(cdb), descriptorLength), blocks, blockSize);
        }
        for (ModePage page : pages) {
            page.put(list, at);
            at += page.length();
        }
        return list;
    }

    private static void putHeader(MemorySegment list, Cdb cdb, int deviceSpecific, int descriptorLength) {
        if (cdb.length() == 6) {
            LittleEndian.put8(list, MODE_DATA_LENGTH, (int) list.byteSize() - Byte.BYTES);
            LittleEndian.put8(list, DEVICE_SPECIFIC_PARAMETER_6, deviceSpecific);
            LittleEndian.put8(list, BLOCK_DESCRIPTOR_LENGTH_6, descriptorLength);
        } else {
            BigEndian.put16(list, MODE_DATA_LENGTH, (int) list.byteSize() - Short.BYTES);
            LittleEndian.put8(list, DEVICE_SPECIFIC_PARAMETER_10, deviceSpecific);
            LittleEndian.put8(list, LONGLBA_10, descriptorLength == LONG_DESCRIPTOR_LENGTH ? 1 : 0);
            BigEndian.put16(list, BLOCK_DESCRIPTOR_LENGTH_10, descriptorLength);
        }
    }

    private static void putBlockDescriptor(MemorySegment descriptor, long blocks, int blockSize) {
        if (descriptor.byteSize() == LONG_DESCRIPTOR_LENGTH) {
            BigEndian.put64(descriptor, 0, blocks);
        } else {
            BigEndian.put32(descriptor, 0, (int) Math.min(blocks, SHORT_BLOCKS_OVERFLOW));
        }
        BigEndian.put32(descriptor, descriptor.byteSize() - Integer.BYTES, blockSize);
    }

    public static int headerLength(Cdb cdb) {
        return cdb.length() == 6 ? HEADER_LENGTH_6 : HEADER_LENGTH_10;
    }

    /** Returns the length of all block descriptors in a MODE SELECT's list. The list must hold a whole header. */
    public static int blockDescriptorLength(Cdb cdb, MemorySegment list) {
        return cdb.length() == 6
                ? LittleEndian.get8(list, BLOCK_DESCRIPTOR_LENGTH_6)
                : BigEndian.get16(list, BLOCK_DESCRIPTOR_LENGTH_10);
    }

    /**
     * Returns whether {@code descriptor} is exactly one short or long block descriptor whose block length is {@code
     * blockSize}.
     */
    public static boolean hasBlockLength(MemorySegment descriptor, int blockSize) {
        long length = descriptor.byteSize();
        return (length == SHORT_DESCRIPTOR_LENGTH || length == LONG_DESCRIPTOR_LENGTH)
                && BigEndian.get32(descriptor, length - Integer.BYTES) == blockSize;
    }
}
