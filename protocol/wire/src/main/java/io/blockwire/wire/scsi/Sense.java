package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * SCSI sense codes, and an encoder for sense data in the fixed and descriptor formats (SPC-4, "Sense data"). A code is
 * three bytes: the sense key, the additional sense code (ASC) and its qualifier (ASCQ). Stateless.
 */
public final class Sense {
    public static final int NONE = 0;
    public static final int BECOMING_READY = 0x02_0401;
    public static final int PORT_IN_STANDBY = 0x02_040B;
    public static final int WRITE_ERROR = 0x03_0C00;
    public static final int UNRECOVERED_READ_ERROR = 0x03_1100;
    public static final int OPERATION_IN_PROGRESS = 0x05_0016;
    public static final int INVALID_FIELD_IN_INFORMATION_UNIT = 0x05_0E03;
    public static final int PARAMETER_LIST_LENGTH_ERROR = 0x05_1A00;
    public static final int INVALID_OPCODE = 0x05_2000;
    public static final int LBA_OUT_OF_RANGE = 0x05_2100;
    public static final int INVALID_FIELD_IN_CDB = 0x05_2400;
    public static final int LOGICAL_UNIT_NOT_SUPPORTED = 0x05_2500;
    public static final int INVALID_FIELD_IN_PARAMETER_LIST = 0x05_2600;
    public static final int INVALID_RELEASE = 0x05_2604;
    public static final int TOO_MANY_TARGET_DESCRIPTORS = 0x05_2606;
    public static final int UNSUPPORTED_TARGET_DESCRIPTOR = 0x05_2607;
    public static final int TOO_MANY_SEGMENT_DESCRIPTORS = 0x05_2608;
    public static final int UNSUPPORTED_SEGMENT_DESCRIPTOR = 0x05_2609;
    public static final int INLINE_DATA_LENGTH_EXCEEDED = 0x05_260B;
    public static final int SAVING_NOT_SUPPORTED = 0x05_3900;
    public static final int INSUFFICIENT_REGISTRATION_RESOURCES = 0x05_5504;
    public static final int INTERNAL_TARGET_FAILURE = 0x04_4400;
    public static final int POWER_ON_OR_RESET = 0x06_2900;
    public static final int LOGICAL_UNIT_RESET = 0x06_2903;
    public static final int MODE_PARAMETERS_CHANGED = 0x06_2A01;
    public static final int RESERVATIONS_PREEMPTED = 0x06_2A03;
    public static final int RESERVATIONS_RELEASED = 0x06_2A04;
    public static final int REGISTRATIONS_PREEMPTED = 0x06_2A05;
    public static final int ACCESS_STATE_CHANGED = 0x06_2A06;
    public static final int CAPACITY_CHANGED = 0x06_2A09;
    public static final int REPORTED_LUNS_CHANGED = 0x06_3F0E;
    public static final int WRITE_PROTECTED = 0x07_2700;
    public static final int SOFTWARE_WRITE_PROTECTED = 0x07_2702;
    public static final int SPACE_ALLOCATION_FAILED = 0x07_2707;
    public static final int COPY_ABORTED = 0x0A_0000;
    public static final int UNREACHABLE_COPY_TARGET = 0x0A_0804;
    public static final int COPY_TARGET_FAILED = 0x0A_0D01;
    public static final int COPY_TARGET_NOT_REACHABLE = 0x0A_0D02;
    public static final int INEXACT_SEGMENT = 0x0A_260A;
    public static final int PROTOCOL_SERVICE_CRC_ERROR = 0x0B_4705;
    public static final int MISCOMPARE = 0x0E_1D00;

    /** The {@code detail} argument of {@link #put} when there is no field pointer or miscompare offset to report. */
    public static final int NO_DETAIL = -1;
    /** The most bytes that {@link #put} writes, in either format. */
    public static final int MAX_LENGTH = 24;

    private static final int FIXED = 0x70;
    private static final int FIXED_LENGTH = 18;
    private static final int DESCRIPTORS = 0x72;
    private static final int HEADER_LENGTH = 8;
    private static final int INFORMATION_DESCRIPTOR = 0x000A;
    private static final int KEY_SPECIFIC_DESCRIPTOR = 0x0206;
    private static final int VALID = 0x80;
    /** The SKSV and C/D bits of the sense key specific field: the field pointer is valid, and points into the CDB. */
    private static final int POINTS_INTO_CDB = 0xC0;

    private static final int DESC_INDEX = 1;
    private static final int DESC = 0x01;

    private Sense() {}

    /** Returns the DESC bit of a REQUEST SENSE, which asks for the descriptor format. */
    public static boolean wantsDescriptorFormat(Cdb requestSense) {
        return requestSense.has(DESC_INDEX, DESC);
    }

    /**
     * Returns whether SPC-4 requires the fixed format for this code. That is so for the unit attentions that report a
     * reset or changed mode parameters. Either event may have changed the sense format (D_SENSE) without the host's
     * knowledge.
     */
    public static boolean requiresFixedFormat(int code) {
        return code >>> Byte.SIZE == POWER_ON_OR_RESET >>> Byte.SIZE || code == MODE_PARAMETERS_CHANGED;
    }

    /**
     * Writes sense data, and returns its length in bytes.
     *
     * @param detail the index of the invalid CDB byte, the offset of a miscompare, or {@link #NO_DETAIL}
     * @param descriptors true for the descriptor format, and false for the fixed format
     */
    public static int put(MemorySegment out, long at, int code, int detail, boolean descriptors) {
        for (int i = 0; i < MAX_LENGTH; i += Long.BYTES) {
            BigEndian.put64(out, at + i, 0);
        }
        boolean pointer = detail != NO_DETAIL && code == INVALID_FIELD_IN_CDB;
        boolean information = detail != NO_DETAIL && !pointer;
        int length;
        if (descriptors) {
            BigEndian.put32(out, at, DESCRIPTORS << 24 | code);
            length = HEADER_LENGTH + putDescriptor(out, at + HEADER_LENGTH, pointer, information, detail);
        } else {
            LittleEndian.put8(out, at, information ? FIXED | VALID : FIXED);
            LittleEndian.put8(out, at + 2, code >>> Short.SIZE);
            BigEndian.put32(out, at + 3, information ? detail : 0);
            BigEndian.put16(out, at + 12, code);
            BigEndian.put32(out, at + 14, pointer ? POINTS_INTO_CDB << Short.SIZE | detail : 0);
            length = FIXED_LENGTH;
        }
        LittleEndian.put8(out, at + 7, length - HEADER_LENGTH);
        return length;
    }

    private static int putDescriptor(MemorySegment out, long at, boolean pointer, boolean information, int detail) {
        if (pointer) {
            BigEndian.put16(out, at, KEY_SPECIFIC_DESCRIPTOR);
            LittleEndian.put8(out, at + 4, POINTS_INTO_CDB);
            BigEndian.put16(out, at + 5, detail);
        } else if (information) {
            BigEndian.put16(out, at, INFORMATION_DESCRIPTOR);
            LittleEndian.put8(out, at + 2, VALID);
            BigEndian.put64(out, at + 4, detail);
        }
        return pointer || information ? 2 + LittleEndian.get8(out, at + 1) : 0;
    }
}
