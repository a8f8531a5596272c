package io.blockwire.wire.nvme;

import java.lang.foreign.MemorySegment;

/**
 * The feature identifiers (FID), the fields of the features' values, and accessors for the Get Features and Set
 * Features commands (NVMe 1.4, "Get Features command" and "Set Features command"). Stateless.
 */
public final class Feature {
    public static final int ARBITRATION = 0x01;
    public static final int POWER_MANAGEMENT = 0x02;
    public static final int TEMPERATURE_THRESHOLD = 0x04;
    public static final int ERROR_RECOVERY = 0x05;
    public static final int VOLATILE_WRITE_CACHE = 0x06;
    public static final int NUMBER_OF_QUEUES = 0x07;
    public static final int WRITE_ATOMICITY = 0x0A;
    public static final int ASYNC_EVENT_CONFIGURATION = 0x0B;
    public static final int KEEP_ALIVE_TIMER = 0x0F;
    public static final int IO_COMMAND_SET_PROFILE = 0x19;
    public static final int HOST_IDENTIFIER = 0x81;
    public static final int RESERVATION_NOTIFICATION_MASK = 0x82;
    public static final int RESERVATION_PERSISTENCE = 0x83;

    /** Power Management: the mask of the Power State field. */
    public static final int PS_MASK = 0x1F;

    /** Temperature Threshold: the Threshold Type Select value for the under-temperature threshold. */
    public static final int THSEL_UNDER = 1 << 20;

    /** Error Recovery: the bit that makes a read of a deallocated block an error. */
    public static final int DULBE = 1 << 16;

    /** I/O Command Set Profile: the mask of the index of the combination of command sets. */
    public static final int IOCSCI_MASK = 0x1FF;

    /** Volatile Write Cache: the Volatile Write Cache Enable bit. */
    public static final int WCE = 1;

    /**
     * Number of Queues: the highest queue count that a host may request. It is zero-based, and so means 65,535 queues.
     */
    public static final int MAX_QUEUE_COUNT = 0xFFFE;

    /** Keep Alive Timer: the longest Keep Alive Timeout, in milliseconds. */
    public static final long KATO_MAX = 0xFFFF_FFFFL;

    /** Host Identifier: the Enable Extended Host Identifier bit, which selects the 128-bit form. */
    public static final int EXHID = 1;

    /** Host Identifier: the length of the extended form, in bytes. */
    public static final int EXTENDED_HOST_ID_LENGTH = 16;

    /** Reservation Notification Mask: the REGPRE, RESREL and RESPRE bits. Bit n masks notification type n. */
    public static final int NOTIFICATION_MASK_BITS = 0b1110;

    /** Reservation Persistence: the Persist Through Power Loss bit. */
    public static final int PTPL = 1;

    /** The Select (SEL) value with which Get Features asks for a feature's current value. */
    public static final int SEL_CURRENT = 0;

    private static final int FID_MASK = 0xFF;
    private static final int SEL_SHIFT = 8;
    private static final int SEL_MASK = 0x7;
    private static final int SV = 1 << 31;
    private static final int NSQ_MASK = 0xFFFF;
    private static final int NCQ_SHIFT = 16;

    private Feature() {}

    /** Returns the Feature Identifier of a Get Features or Set Features command. */
    public static int fid(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW10) & FID_MASK;
    }

    /** Returns the Select field of a Get Features command. */
    public static int sel(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW10) >>> SEL_SHIFT & SEL_MASK;
    }

    /** Returns whether a Set Features command has the Save bit. */
    public static boolean sv(MemorySegment sqe) {
        return (Sqe.dword(sqe, 0, Sqe.CDW10) & SV) != 0;
    }

    /** Returns the feature-specific dword: the new value in Set Features, or a selector in Get Features. */
    public static int value(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW11);
    }

    /** Returns the zero-based count of submission queues (NSQR or NSQA) in a Number of Queues value. */
    public static int nsq(int value) {
        return value & NSQ_MASK;
    }

    /** Returns the zero-based count of completion queues (NCQR or NCQA) in a Number of Queues value. */
    public static int ncq(int value) {
        return value >>> NCQ_SHIFT;
    }

    /** Builds a Number of Queues value from the two zero-based counts. */
    public static int numberOfQueues(int nsq, int ncq) {
        return nsq | ncq << NCQ_SHIFT;
    }
}
