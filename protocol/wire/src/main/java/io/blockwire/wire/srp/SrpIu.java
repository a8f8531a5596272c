package io.blockwire.wire.srp;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * The layouts of the information units (IUs) that follow a login. Stateless.
 *
 * <pre>
 *  SRP_CMD       0 type | 5 buffer formats | 6, 7 descriptor counts | 8 tag | 20 LUN | 29 task attribute
 *                31 additional CDB length | 32 CDB | 48 additional CDB, data-out buffer, data-in buffer
 *  SRP_TSK_MGMT  0 type | 8 tag | 20 LUN | 30 function | 32 tag of the task
 *  SRP_RSP       0 type | 4 credits | 8 tag | 18 flags | 19 status | 20 data-out residual | 24 data-in residual
 *                28 sense length | 32 response data length | 36 response data, sense data
 *  SRP_CRED_REQ  0 type | 4 credits | 8 tag
 * </pre>
 */
public final class SrpIu {
    // The types of IU.
    public static final int TSK_MGMT = 0x01;
    public static final int CMD = 0x02;
    public static final int I_LOGOUT = 0x03;
    public static final int CRED_RSP = 0x41;
    public static final int CRED_REQ = 0x81;
    public static final int RSP = 0xC1;

    /** The length of the part that every IU has, which is all of an SRP_CRED_REQ, SRP_CRED_RSP or SRP_I_LOGOUT. */
    public static final int COMMON_LENGTH = 16;

    /** The length of an SRP_TSK_MGMT, and of an SRP_CMD without a buffer. */
    public static final int REQUEST_LENGTH = 48;

    /** The length of an SRP_RSP without response data or sense data. */
    public static final int RESPONSE_LENGTH = 36;

    public static final int TAG = 8;
    public static final int LUN = 20;
    public static final int CDB = 32;
    public static final int FUNCTION = 30;
    public static final int TASK_TAG = 32;
    public static final int STATUS = 19;

    // The RSP_CODE of the response to a task management function.
    public static final int FUNCTION_COMPLETE = 0;
    public static final int FUNCTION_NOT_SUPPORTED = 4;
    public static final int FUNCTION_FAILED = 5;

    private static final int TASK_ATTRIBUTE = 29;
    private static final int ATTRIBUTE_MASK = 0x07;
    private static final int ORDERED = 2;

    private static final int CREDITS = 4;
    private static final int FLAGS = 18;
    private static final int DATA_OUT_RESIDUAL = 20;
    private static final int DATA_IN_RESIDUAL = 24;
    private static final int SENSE_LENGTH = 28;
    private static final int RESPONSE_DATA_LENGTH = 32;

    // The flags of an SRP_RSP.
    private static final int RSPVALID = 0x01;
    private static final int SNSVALID = 0x02;
    private static final int DOOVER = 0x04;
    private static final int DOUNDER = 0x08;
    private static final int DIOVER = 0x10;
    private static final int DIUNDER = 0x20;

    private SrpIu() {}

    /** Returns whether an SRP_CMD has the ORDERED task attribute. */
    public static boolean isOrdered(MemorySegment memory, long at) {
        return (LittleEndian.get8(memory, at + TASK_ATTRIBUTE) & ATTRIBUTE_MASK) == ORDERED;
    }

    /** Writes the part that every IU has. {@code credits} is the REQUEST LIMIT DELTA, or 0 in a host's IU. */
    public static void putCommon(MemorySegment memory, long at, int type, int credits, long tag) {
        LittleEndian.put32(memory, at, type);
        BigEndian.put32(memory, at + CREDITS, credits);
        BigEndian.put64(memory, at + TAG, tag);
    }

    /**
     * Completes a command's SRP_RSP, and returns its length. The caller has put any sense data at {@link
     * #RESPONSE_LENGTH}. {@code residual} is positive for an overflow, and negative for an underflow.
     */
    public static int putStatus(
            MemorySegment memory, long at, int status, int senseLength, long residual, boolean dataOut) {
        int overflow = dataOut ? DOOVER : DIOVER;
        int underflow = dataOut ? DOUNDER : DIUNDER;
        int residualFlag = residual > 0 ? overflow : residual < 0 ? underflow : 0;
        putFlags(memory, at, residualFlag | (senseLength > 0 ? SNSVALID : 0));
        LittleEndian.put8(memory, at + STATUS, status);
        BigEndian.put32(memory, at + (dataOut ? DATA_OUT_RESIDUAL : DATA_IN_RESIDUAL), (int) Math.abs(residual));
        BigEndian.put32(memory, at + SENSE_LENGTH, senseLength);
        return RESPONSE_LENGTH + senseLength;
    }

    /** Completes the SRP_RSP of a task management function, and returns its length. */
    public static int putResponseCode(MemorySegment memory, long at, int code) {
        putFlags(memory, at, RSPVALID);
        BigEndian.put32(memory, at + RESPONSE_DATA_LENGTH, Integer.BYTES);
        BigEndian.put32(memory, at + RESPONSE_LENGTH, code);
        return RESPONSE_LENGTH + Integer.BYTES;
    }

    /** Writes the flags of an SRP_RSP, and clears its other fields after the common part. */
    private static void putFlags(MemorySegment memory, long at, int flags) {
        for (int offset = COMMON_LENGTH; offset < RESPONSE_LENGTH; offset += Integer.BYTES) {
            LittleEndian.put32(memory, at + offset, 0);
        }
        LittleEndian.put8(memory, at + FLAGS, flags);
    }
}
