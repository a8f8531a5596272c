package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Encoders for the vital product data (VPD) pages that INQUIRY returns for a block device (SPC-4 and SBC-3, "Vital
 * product data parameters"). Stateless.
 *
 * <pre>
 *  0 peripheral qualifier and device type | 1 page code | 2 page length | 4 the page's own fields
 * </pre>
 */
public final class VpdPage {
    // Page codes.
    public static final int SUPPORTED_VPD_PAGES = 0x00;
    public static final int UNIT_SERIAL_NUMBER = 0x80;
    public static final int DEVICE_IDENTIFICATION = 0x83;
    public static final int EXTENDED_INQUIRY_DATA = 0x86;
    public static final int BLOCK_LIMITS = 0xB0;
    public static final int BLOCK_DEVICE_CHARACTERISTICS = 0xB1;
    public static final int LOGICAL_BLOCK_PROVISIONING = 0xB2;

    // The flags of the Extended INQUIRY Data page, with its bytes 4 to 7 read as one number.
    /** The device supports the ORDERED task attribute. */
    public static final int ORDSUP = 0x00_02_00_00;

    /** The device supports the SIMPLE task attribute. */
    public static final int SIMPSUP = 0x00_01_00_00;

    /** The device has a volatile cache. */
    public static final int V_SUP = 0x00_00_01_00;

    /**
     * Once one logical unit has reported the unit attention REPORTED LUNS DATA HAS CHANGED, the other units clear it.
     */
    public static final int LUICLR = 0x00_00_00_01;

    // The values of MEDIUM ROTATION RATE in the Block Device Characteristics page.
    public static final int ROTATION_RATE_NOT_REPORTED = 0;
    public static final int NON_ROTATING_MEDIUM = 1;

    // The flags of the Logical Block Provisioning page.
    /** The device supports UNMAP. */
    public static final int LBPU = 0x80;

    /** WRITE SAME (16) can unmap blocks. */
    public static final int LBPWS = 0x40;

    /** WRITE SAME (10) can unmap blocks. */
    public static final int LBPWS10 = 0x20;

    /** Unmapped blocks read as zeroes. */
    public static final int LBPRZ = 0x04;

    /** The PROVISIONING TYPE of a thin provisioned logical unit. */
    public static final int THIN_PROVISIONED = 2;

    private static final int PAGE_CODE = 1;
    private static final int PAGE_LENGTH = 2;
    private static final int HEADER_LENGTH = 4;

    /** The PAGE LENGTH of the Extended INQUIRY Data, Block Limits and Block Device Characteristics pages. */
    private static final int FIXED_PAGE_LENGTH = 0x3C;

    private static final int EXTENDED_FLAGS = 4;
    private static final int MEDIUM_ROTATION_RATE = 4;

    private static final int PROVISIONING_PAGE_LENGTH = 4;
    private static final int PROVISIONING_FLAGS = 5;
    private static final int PROVISIONING_TYPE = 6;

    private VpdPage() {}

    public static MemorySegment supportedVpdPages(List<Integer> pageCodes) {
        MemorySegment page = blank(SUPPORTED_VPD_PAGES, pageCodes.size());
        for (int i = 0; i < pageCodes.size(); i++) {
            LittleEndian.put8(page, HEADER_LENGTH + (long) i, pageCodes.get(i));
        }
        return page;
    }

    public static MemorySegment unitSerialNumber(String asciiSerial) {
        MemorySegment page = blank(UNIT_SERIAL_NUMBER, asciiSerial.length());
        StructFields.putAscii(page, HEADER_LENGTH, asciiSerial.length(), asciiSerial);
        return page;
    }

    public static MemorySegment deviceIdentification(List<Designator> designators) {
        MemorySegment page = blank(
                DEVICE_IDENTIFICATION,
                designators.stream().mapToInt(Designator::length).sum());
        long at = HEADER_LENGTH;
        for (Designator designator : designators) {
            designator.put(page, at);
            at += designator.length();
        }
        return page;
    }

    public static MemorySegment extendedInquiryData(int flags) {
        MemorySegment page = blank(EXTENDED_INQUIRY_DATA, FIXED_PAGE_LENGTH);
        BigEndian.put32(page, EXTENDED_FLAGS, flags);
        return page;
    }

    public static MemorySegment blockDeviceCharacteristics(int mediumRotationRate) {
        MemorySegment page = blank(BLOCK_DEVICE_CHARACTERISTICS, FIXED_PAGE_LENGTH);
        BigEndian.put16(page, MEDIUM_ROTATION_RATE, mediumRotationRate);
        return page;
    }

    public static MemorySegment logicalBlockProvisioning(int flags, int provisioningType) {
        MemorySegment page = blank(LOGICAL_BLOCK_PROVISIONING, PROVISIONING_PAGE_LENGTH);
        LittleEndian.put8(page, PROVISIONING_FLAGS, flags);
        LittleEndian.put8(page, PROVISIONING_TYPE, provisioningType);
        return page;
    }

    /** Returns a page that has its header, and then {@code pageLength} zero bytes. */
    private static MemorySegment blank(int pageCode, int pageLength) {
        MemorySegment page = StructFields.zeroed(HEADER_LENGTH + pageLength);
        LittleEndian.put8(page, PAGE_CODE, pageCode);
        BigEndian.put16(page, PAGE_LENGTH, pageLength);
        return page;
    }

    /** A builder for the Block Limits page, with one method for each field. A field that is not set stays 0. */
    public static final class BlockLimits {
        private static final int MAXIMUM_COMPARE_AND_WRITE_LENGTH = 5;
        private static final int OPTIMAL_TRANSFER_LENGTH_GRANULARITY = 6;
        private static final int MAXIMUM_TRANSFER_LENGTH = 8;
        private static final int OPTIMAL_TRANSFER_LENGTH = 12;
        private static final int MAXIMUM_UNMAP_LBA_COUNT = 20;
        private static final int MAXIMUM_UNMAP_BLOCK_DESCRIPTOR_COUNT = 24;
        private static final int OPTIMAL_UNMAP_GRANULARITY = 28;
        private static final int MAXIMUM_WRITE_SAME_LENGTH = 36;

        private final MemorySegment page = blank(BLOCK_LIMITS, FIXED_PAGE_LENGTH);

        public BlockLimits maximumCompareAndWriteLength(int blocks) {
            LittleEndian.put8(page, MAXIMUM_COMPARE_AND_WRITE_LENGTH, blocks);
            return this;
        }

        public BlockLimits optimalTransferLengthGranularity(int blocks) {
            BigEndian.put16(page, OPTIMAL_TRANSFER_LENGTH_GRANULARITY, blocks);
            return this;
        }

        public BlockLimits maximumTransferLength(int blocks) {
            BigEndian.put32(page, MAXIMUM_TRANSFER_LENGTH, blocks);
            return this;
        }

        public BlockLimits optimalTransferLength(int blocks) {
            BigEndian.put32(page, OPTIMAL_TRANSFER_LENGTH, blocks);
            return this;
        }

        public BlockLimits maximumUnmapLbaCount(int blocks) {
            BigEndian.put32(page, MAXIMUM_UNMAP_LBA_COUNT, blocks);
            return this;
        }

        public BlockLimits maximumUnmapBlockDescriptorCount(int descriptors) {
            BigEndian.put32(page, MAXIMUM_UNMAP_BLOCK_DESCRIPTOR_COUNT, descriptors);
            return this;
        }

        public BlockLimits optimalUnmapGranularity(int blocks) {
            BigEndian.put32(page, OPTIMAL_UNMAP_GRANULARITY, blocks);
            return this;
        }

        public BlockLimits maximumWriteSameLength(long blocks) {
            BigEndian.put64(page, MAXIMUM_WRITE_SAME_LENGTH, blocks);
            return this;
        }

        public MemorySegment encode() {
            return page;
        }
    }
}
