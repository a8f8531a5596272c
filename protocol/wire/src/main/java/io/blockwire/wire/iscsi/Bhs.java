package io.blockwire.wire.iscsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * Accessors for the Basic Header Segment (BHS), the 48 bytes with which every iSCSI PDU starts (RFC 7143, 11.2.1; the
 * rest of section 11 has each opcode's fields). Stateless.
 *
 * <pre>
 *   0 I, opcode | 1 flags | 2 response | 3 status | 4 AHS length | 5 data length | 8 LUN | 16 task tag
 *  20 transfer tag | 24 CmdSN or StatSN | 28 ExpStatSN or ExpCmdSN | 32 MaxCmdSN | 36 DataSN | 40 offset | 44 count
 * </pre>
 */
public final class Bhs {
    public static final int LENGTH = 48;
    /**
     * The maximum total length of Additional Header Segments (AHS), in bytes: TotalAHSLength is one byte, and counts
     * 4-byte words.
     */
    public static final int MAX_AHS = 255 * Integer.BYTES;

    public static final int NOP_OUT = 0x00;
    public static final int SCSI_COMMAND = 0x01;
    public static final int TASK_MANAGEMENT = 0x02;
    public static final int LOGIN = 0x03;
    public static final int TEXT = 0x04;
    public static final int DATA_OUT = 0x05;
    public static final int LOGOUT = 0x06;
    /** The value to add to a request's opcode to get the opcode of its response. */
    public static final int RESPONSE = 0x20;

    public static final int DATA_IN = 0x25;
    public static final int R2T = 0x31;
    public static final int REJECT = 0x3F;

    public static final int FLAGS = 1;
    public static final int RESPONSE_CODE = 2;
    public static final int STATUS = 3;
    public static final int LUN = 8;
    public static final int TASK_TAG = 16;
    public static final int TRANSFER_TAG = 20;
    public static final int CMD_SN = 24;
    public static final int STAT_SN = 24;
    public static final int EXP_CMD_SN = 28;
    public static final int MAX_CMD_SN = 32;
    public static final int DATA_SN = 36;
    public static final int BUFFER_OFFSET = 40;
    /** The offset of Desired Data Transfer Length in an R2T, and of Residual Count in a SCSI Response or Data-In. */
    public static final int COUNT = 44;

    // Field offsets in a SCSI Command.
    public static final int EXPECTED_LENGTH = 20;
    public static final int CDB = 32;
    // Field offsets in a Task Management Function Request.
    public static final int REFERENCED_TAG = 20;
    public static final int REF_CMD_SN = 32;
    // Field offsets in a Login Request or Response, where the ISID and the TSIH take the place of the LUN.
    public static final int VERSION_MIN = 3;
    public static final int TSIH = 14;
    public static final int CID = 20;
    public static final int LOGIN_STATUS = 36;

    /** The F (Final) flag. In a login PDU the same bit is T (Transit). */
    public static final int FINAL = 0x80;

    public static final int CONTINUE = 0x40;
    public static final int READS = 0x40;
    public static final int WRITES = 0x20;
    public static final int ATTRIBUTE = 0x07;
    public static final int ORDERED = 2;
    public static final int OVERFLOW = 0x04;
    public static final int UNDERFLOW = 0x02;
    public static final int HAS_STATUS = 0x01;

    /** The reserved value 0xFFFFFFFF of a task tag or transfer tag, which means that there is no tag. */
    public static final int NO_TAG = -1;

    public static final int REJECT_DATA_DIGEST = 0x02;
    public static final int REJECT_PROTOCOL_ERROR = 0x04;
    public static final int REJECT_NOT_SUPPORTED = 0x05;
    public static final int REJECT_INVALID_FIELD = 0x09;

    private static final int IMMEDIATE = 0x40;
    private static final int OPCODE = 0x3F;
    private static final int LENGTHS = 4;
    private static final int DATA_LENGTH = 0xFF_FFFF;

    private Bhs() {}

    public static int opcode(MemorySegment memory, long at) {
        return LittleEndian.get8(memory, at) & OPCODE;
    }

    public static boolean isImmediate(MemorySegment memory, long at) {
        return (LittleEndian.get8(memory, at) & IMMEDIATE) != 0;
    }

    public static int flags(MemorySegment memory, long at) {
        return LittleEndian.get8(memory, at + FLAGS);
    }

    /** Returns the total length of the Additional Header Segments, in bytes. */
    public static int ahsLength(MemorySegment memory, long at) {
        return LittleEndian.get8(memory, at + LENGTHS) * Integer.BYTES;
    }

    public static int dataLength(MemorySegment memory, long at) {
        return BigEndian.get32(memory, at + LENGTHS) & DATA_LENGTH;
    }

    /** Returns the number of bytes that pad a data segment to a multiple of 4. */
    public static int padding(int dataLength) {
        return -dataLength & (Integer.BYTES - 1);
    }

    /** Clears a header, and then writes its opcode, flags, data segment length and Initiator Task Tag. */
    public static void start(MemorySegment memory, long at, int opcode, int flags, int dataLength, int taskTag) {
        for (int i = 0; i < LENGTH; i += Long.BYTES) {
            LittleEndian.put64(memory, at + i, 0);
        }
        LittleEndian.put8(memory, at, opcode);
        LittleEndian.put8(memory, at + FLAGS, flags);
        BigEndian.put32(memory, at + LENGTHS, dataLength);
        BigEndian.put32(memory, at + TASK_TAG, taskTag);
    }
}
