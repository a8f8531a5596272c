package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * Accessors for the parameter list of EXTENDED COPY (LID1) (SPC-4, "EXTENDED COPY(LID1) command"). After its header,
 * the list has descriptors that each name a copy source or copy destination (CSCD), and then segment descriptors that
 * each describe one range to copy. The accessors do not validate the list's length fields, so the caller must do that
 * first. Stateless.
 *
 * <pre>
 *  0 list id | 1 list id usage | 2 CSCD list length | 8 segment list length | 12 inline data length   (16 bytes)
 * </pre>
 */
public final class ExtendedCopyList {
    public static final int HEADER_LENGTH = 16;

    private static final int LIST_IDENTIFIER = 0;
    private static final int LIST_ID_USAGE = 1;
    private static final int CSCD_DESCRIPTOR_LIST_LENGTH = 2;
    private static final int SEGMENT_DESCRIPTOR_LIST_LENGTH = 8;
    private static final int INLINE_DATA_LENGTH = 12;

    /** LIST ID USAGE 11b, in its place in the byte: the list has no identifier. */
    private static final int NO_LIST_ID = 0x18;

    private ExtendedCopyList() {}

    public static boolean hasListIdentifier(MemorySegment list) {
        return (LittleEndian.get8(list, LIST_ID_USAGE) & NO_LIST_ID) != NO_LIST_ID;
    }

    public static int listIdentifier(MemorySegment list) {
        return LittleEndian.get8(list, LIST_IDENTIFIER);
    }

    public static int cscdListLength(MemorySegment list) {
        return BigEndian.get16(list, CSCD_DESCRIPTOR_LIST_LENGTH);
    }

    public static long segmentListLength(MemorySegment list) {
        return Integer.toUnsignedLong(BigEndian.get32(list, SEGMENT_DESCRIPTOR_LIST_LENGTH));
    }

    public static long inlineDataLength(MemorySegment list) {
        return Integer.toUnsignedLong(BigEndian.get32(list, INLINE_DATA_LENGTH));
    }

    /** Returns DESCRIPTOR TYPE CODE, which is the first byte of every CSCD descriptor and segment descriptor. */
    public static int descriptorType(MemorySegment descriptor) {
        return LittleEndian.get8(descriptor, 0);
    }

    /**
     * A view of an identification CSCD descriptor, which names a logical unit by a {@link Designator}.
     *
     * <pre>
     *  0 type code | 4 designation descriptor | 29 disk block length   (32 bytes)
     * </pre>
     */
    public record IdentificationCscd(MemorySegment bytes) {
        public static final int TYPE = 0xE4;
        public static final int LENGTH = 32;

        private static final int DESIGNATION_DESCRIPTOR = 4;
        private static final int DEVICE_TYPE_SPECIFIC_PARAMETERS = 28;
        private static final int DISK_BLOCK_LENGTH_MASK = 0xFF_FFFF;

        /** Returns the logical unit's NAA identifier, or nothing if the designator is of another kind. */
        public Optional<byte[]> naa() {
            return Designator.logicalUnitNaa(bytes, DESIGNATION_DESCRIPTOR);
        }

        /** Returns the block size that the host expects the logical unit to have, or 0 if the host gives none. */
        public int diskBlockLength() {
            return BigEndian.get32(bytes, DEVICE_TYPE_SPECIFIC_PARAMETERS) & DISK_BLOCK_LENGTH_MASK;
        }
    }

    /**
     * A view of a segment descriptor that copies from a block device to a block device.
     *
     * <pre>
     *  0 type code | 1 DC | 2 descriptor length | 4 source CSCD index | 6 destination CSCD index
     *  10 number of blocks | 12 source LBA | 20 destination LBA                       (28 bytes)
     * </pre>
     */
    public record BlockSegment(MemorySegment bytes) {
        public static final int TYPE = 0x02;
        public static final int LENGTH = 28;

        private static final int FLAGS = 1;
        private static final int DESCRIPTOR_LENGTH = 2;
        private static final int SOURCE_CSCD_DESCRIPTOR_ID = 4;
        private static final int DESTINATION_CSCD_DESCRIPTOR_ID = 6;
        private static final int NUMBER_OF_BLOCKS = 10;
        private static final int SOURCE_LBA = 12;
        private static final int DESTINATION_LBA = 20;

        private static final int DC = 0x02;

        /** Returns whether DESCRIPTOR LENGTH, which counts the bytes after that field, is right for this type. */
        public boolean hasValidLength() {
            return BigEndian.get16(bytes, DESCRIPTOR_LENGTH) == LENGTH - (DESCRIPTOR_LENGTH + Short.BYTES);
        }

        /** Returns the index of the copy source among the list's CSCD (copy source or destination) descriptors. */
        public int sourceIndex() {
            return BigEndian.get16(bytes, SOURCE_CSCD_DESCRIPTOR_ID);
        }

        /** Returns the index of the destination among the list's CSCD (copy source or destination) descriptors. */
        public int destinationIndex() {
            return BigEndian.get16(bytes, DESTINATION_CSCD_DESCRIPTOR_ID);
        }

        /**
         * Returns the destination count (DC) bit: {@link #blocks} counts the destination's blocks, not the source's.
         */
        public boolean countsDestinationBlocks() {
            return (LittleEndian.get8(bytes, FLAGS) & DC) != 0;
        }

        public int blocks() {
            return BigEndian.get16(bytes, NUMBER_OF_BLOCKS);
        }

        public long sourceLba() {
            return BigEndian.get64(bytes, SOURCE_LBA);
        }

        public long destinationLba() {
            return BigEndian.get64(bytes, DESTINATION_LBA);
        }
    }
}
