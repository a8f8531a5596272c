package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/**
 * The CDB fields of RECEIVE COPY RESULTS, and encoders for two of its service actions (SPC-4, "RECEIVE COPY
 * STATUS(LID1) command" and "RECEIVE COPY OPERATING PARAMETERS command"). Stateless.
 *
 * <pre>
 *  copy status: 0 available data | 4 copy manager status | 5 segments processed | 8 transfer count   (12 bytes)
 * </pre>
 */
public final class CopyResults {
    // Service actions.
    public static final int COPY_STATUS = 0;
    public static final int OPERATING_PARAMETERS = 3;

    /** The index of LIST IDENTIFIER in the CDB. */
    public static final int LIST_IDENTIFIER_INDEX = 2;

    // The values of COPY MANAGER STATUS.
    public static final int IN_PROGRESS = 0;
    public static final int COMPLETED = 1;
    public static final int COMPLETED_WITH_ERRORS = 2;

    private static final int AVAILABLE_DATA = 0;
    private static final int COPY_MANAGER_STATUS = 4;
    private static final int SEGMENTS_PROCESSED = 5;
    private static final int TRANSFER_COUNT = 8;
    private static final int STATUS_LENGTH = 12;

    private CopyResults() {}

    public static int listIdentifier(Cdb cdb) {
        return cdb.byteAt(LIST_IDENTIFIER_INDEX);
    }

    public static MemorySegment encodeStatus(int copyManagerStatus, int segmentsProcessed, int bytesWritten) {
        MemorySegment data = blank(STATUS_LENGTH);
        LittleEndian.put8(data, COPY_MANAGER_STATUS, copyManagerStatus);
        BigEndian.put16(data, SEGMENTS_PROCESSED, segmentsProcessed);
        BigEndian.put32(data, TRANSFER_COUNT, bytesWritten);
        return data;
    }

    /** Returns a reply of {@code length} bytes that is all zeroes except for its length field, AVAILABLE DATA. */
    private static MemorySegment blank(int length) {
        MemorySegment data = StructFields.zeroed(length);
        BigEndian.put32(data, AVAILABLE_DATA, length - Integer.BYTES);
        return data;
    }

    /** A builder for the operating parameters, which are a copy manager's limits. A field that is not set stays 0. */
    public static final class OperatingParameters {
        private static final int SNLID = 4;
        private static final int MAXIMUM_CSCD_DESCRIPTOR_COUNT = 8;
        private static final int MAXIMUM_SEGMENT_DESCRIPTOR_COUNT = 10;
        private static final int MAXIMUM_DESCRIPTOR_LIST_LENGTH = 12;
        private static final int MAXIMUM_SEGMENT_LENGTH = 16;
        private static final int TOTAL_CONCURRENT_COPIES = 34;
        private static final int MAXIMUM_CONCURRENT_COPIES = 36;
        private static final int DATA_SEGMENT_GRANULARITY = 37;
        private static final int IMPLEMENTED_DESCRIPTOR_LIST_LENGTH = 43;
        private static final int IMPLEMENTED_DESCRIPTORS = 44;

        private final MemorySegment data;

        /**
         * Creates a builder from the type codes of the implemented segment and CSCD (copy source or destination)
         * descriptors, in ascending order.
         */
        public OperatingParameters(int... descriptorTypes) {
            data = blank(IMPLEMENTED_DESCRIPTORS + descriptorTypes.length);
            LittleEndian.put8(data, IMPLEMENTED_DESCRIPTOR_LIST_LENGTH, descriptorTypes.length);
            for (int i = 0; i < descriptorTypes.length; i++) {
                LittleEndian.put8(data, IMPLEMENTED_DESCRIPTORS + (long) i, descriptorTypes[i]);
            }
        }

        /** Sets SNLID, which says that a parameter list need not have a list identifier. */
        public OperatingParameters supportsNoListIdentifier() {
            LittleEndian.put8(data, SNLID, 1);
            return this;
        }

        public OperatingParameters maximumCscdDescriptorCount(int descriptors) {
            BigEndian.put16(data, MAXIMUM_CSCD_DESCRIPTOR_COUNT, descriptors);
            return this;
        }

        public OperatingParameters maximumSegmentDescriptorCount(int descriptors) {
            BigEndian.put16(data, MAXIMUM_SEGMENT_DESCRIPTOR_COUNT, descriptors);
            return this;
        }

        public OperatingParameters maximumDescriptorListLength(int bytes) {
            BigEndian.put32(data, MAXIMUM_DESCRIPTOR_LIST_LENGTH, bytes);
            return this;
        }

        public OperatingParameters maximumSegmentLength(int bytes) {
            BigEndian.put32(data, MAXIMUM_SEGMENT_LENGTH, bytes);
            return this;
        }

        /** Sets how many copies may run at once, with or without a list identifier. */
        public OperatingParameters totalConcurrentCopies(int copies) {
            BigEndian.put16(data, TOTAL_CONCURRENT_COPIES, copies);
            return this;
        }

        /** Sets how many copies that have a list identifier may run at once. */
        public OperatingParameters maximumConcurrentCopies(int copies) {
            LittleEndian.put8(data, MAXIMUM_CONCURRENT_COPIES, copies);
            return this;
        }

        /**
         * Sets the granularity of a copy: the length of each range must be a multiple of {@code bytes}, a power of two.
         */
        public OperatingParameters dataSegmentGranularity(int bytes) {
            LittleEndian.put8(data, DATA_SEGMENT_GRANULARITY, Integer.numberOfTrailingZeros(bytes));
            return this;
        }

        public MemorySegment encode() {
            return data;
        }
    }
}
