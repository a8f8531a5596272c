package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.UUID;
import java.util.stream.LongStream;

/**
 * The formats of Reservation Register, Acquire, Release and Report, and of the Reservation Notification log page (NVMe
 * 1.4, "Reservations" and the sections of those commands). Stateless.
 *
 * <pre>
 *  dword 10: 2:0 action (RREGA, RACQA or RRELA) | 3 IEKEY | 15:8 RTYPE | 31:30 CPTPL
 *  data:     0 current key (CRKEY) | 8 new key (NRKEY), or key to preempt (PRKEY)
 * </pre>
 */
public final class Reservation {
    public static final int KEY_LENGTH = 8;

    /**
     * The length of the data of Reservation Register and Acquire, in bytes. Reservation Release has only one
     * reservation key.
     */
    public static final int TWO_KEYS_LENGTH = 2 * KEY_LENGTH;

    public static final int ACTION = 0x7;
    public static final int IGNORE_KEY = 1 << 3;
    public static final int TYPE_SHIFT = 8;
    public static final int CPTPL_SHIFT = 30;
    public static final int CPTPL_NO_CHANGE = 0;
    public static final int CPTPL_RESERVED = 1;
    public static final int CPTPL_SET = 3;

    public static final int REGISTER = 0;
    public static final int UNREGISTER = 1;
    public static final int REPLACE = 2;
    public static final int ACQUIRE = 0;

    public static final int PREEMPT_AND_ABORT = 2;

    public static final int RELEASE = 0;
    public static final int CLEAR = 1;

    /**
     * The Extended Data Structure (EDS) bit in dword 11 of Reservation Report, which selects 128-bit host identifiers.
     */
    public static final int EXTENDED = 1;

    /** The CNTLID that a report gives for a registrant that has no controller. */
    public static final int NO_CONTROLLER = 0xFFFF;

    // The Reservation Notification Log Page Type values
    public static final int REGISTRATION_PREEMPTED = 1;
    public static final int RESERVATION_RELEASED = 2;
    public static final int RESERVATION_PREEMPTED = 3;

    private static final int RTYPE_MASK = 0xFF;
    private static final int CRKEY = 0;
    private static final int NRKEY_OR_PRKEY = 8;
    private static final int RECORD_LENGTH = 64;
    private static final int GEN = 0;
    private static final int RTYPE = 4;
    private static final int REGCTL = 5;
    private static final int PTPLS = 9;
    private static final int RCSTS = 2;
    private static final int RKEY = 8;
    private static final int HOSTID = 16;
    private static final int NOTIFICATION_TYPE = 8;
    private static final int NOTIFICATIONS_REMAINING = 9;
    private static final int NOTIFICATION_NSID = 12;

    /** One registrant in a Reservation Report. {@code holds} is true if that host holds the reservation. */
    public record Registrant(int cntlid, boolean holds, long key, UUID hostId) {}

    /**
     * The fields of a Reservation Register, Acquire or Release command. Each command uses only some of them.
     *
     * @param iekey Ignore Existing Key
     * @param rtype the reservation type
     * @param cptpl Change Persist Through Power Loss State
     * @param crkey the host's current key
     * @param otherKey the new key (NRKEY) of a Register, or the key to preempt (PRKEY) of an Acquire
     */
    public record Request(int opcode, int action, boolean iekey, int rtype, int cptpl, long crkey, long otherKey) {
        /** Decodes a command. {@code data} has {@link #TWO_KEYS_LENGTH} bytes. */
        public static Request decode(MemorySegment sqe, MemorySegment data) {
            int cdw10 = Sqe.dword(sqe, 0, Sqe.CDW10);
            return new Request(
                    Sqe.opcode(sqe, 0),
                    cdw10 & ACTION,
                    (cdw10 & IGNORE_KEY) != 0,
                    cdw10 >>> TYPE_SHIFT & RTYPE_MASK,
                    cdw10 >>> CPTPL_SHIFT,
                    LittleEndian.get64(data, CRKEY),
                    LittleEndian.get64(data, NRKEY_OR_PRKEY));
        }
    }

    private Reservation() {}

    /** Returns the action of a Reservation Register, Acquire or Release command. */
    public static int action(MemorySegment memory, long sqe) {
        return Sqe.dword(memory, sqe, Sqe.CDW10) & ACTION;
    }

    /** Builds dword 10 of a Reservation Acquire or Release command. */
    public static int cdw10(int action, int rtype) {
        return action | rtype << TYPE_SHIFT;
    }

    /** Returns the length in bytes of the data of a Reservation Register, Acquire or Release command. */
    public static int dataLength(int opcode) {
        return opcode == Opcode.RESERVATION_RELEASE ? KEY_LENGTH : TWO_KEYS_LENGTH;
    }

    /** Writes a command's data: the current key (CRKEY), and then the new key (NRKEY) or the key to preempt (PRKEY). */
    public static void putKeys(MemorySegment memory, long at, long crkey, long otherKey) {
        LittleEndian.put64(memory, at + CRKEY, crkey);
        LittleEndian.put64(memory, at + NRKEY_OR_PRKEY, otherKey);
    }

    /**
     * Returns the number of bytes that a Reservation Report command asks for. Its NUMD field is a zero-based dword
     * count.
     */
    public static long reportLength(MemorySegment memory, long sqe) {
        long numd = Integer.toUnsignedLong(Sqe.dword(memory, sqe, Sqe.CDW10));
        return (numd + 1) * Integer.BYTES;
    }

    /** Returns whether a Reservation Report command has the Extended Data Structure (EDS) bit. */
    public static boolean eds(MemorySegment sqe) {
        return (Sqe.dword(sqe, 0, Sqe.CDW11) & EXTENDED) != 0;
    }

    /** Sets NUMD and EDS of a Reservation Report command, to ask for {@code length} bytes in the extended format. */
    public static void putReportRequest(MemorySegment memory, long sqe, int length) {
        Sqe.putDword(memory, sqe, Sqe.CDW10, length / Integer.BYTES - 1);
        Sqe.putDword(memory, sqe, Sqe.CDW11, EXTENDED);
    }

    /** Builds the data of a Reservation Report, in the extended format. */
    public static MemorySegment report(int generation, int type, boolean persistent, List<Registrant> registrants) {
        MemorySegment page = StructFields.zeroed((1 + registrants.size()) * RECORD_LENGTH);
        LittleEndian.put32(page, GEN, generation);
        LittleEndian.put8(page, RTYPE, type);
        LittleEndian.put16(page, REGCTL, registrants.size());
        LittleEndian.put8(page, PTPLS, persistent ? 1 : 0);
        long at = RECORD_LENGTH;
        for (Registrant registrant : registrants) {
            LittleEndian.put16(page, at, registrant.cntlid);
            LittleEndian.put8(page, at + RCSTS, registrant.holds ? 1 : 0);
            LittleEndian.put64(page, at + RKEY, registrant.key);
            StructFields.putUuid(page, at + HOSTID, registrant.hostId);
            at += RECORD_LENGTH;
        }
        return page;
    }

    /** Returns a report's generation counter (GEN). */
    public static int generation(MemorySegment report) {
        return LittleEndian.get32(report, GEN);
    }

    /** Returns the reservation type in a report, or 0 if no reservation is held. */
    public static int type(MemorySegment report) {
        return LittleEndian.get8(report, RTYPE);
    }

    /** Returns the registrants in an extended report. Entries beyond the end of {@code report} are left out. */
    public static List<Registrant> registrants(MemorySegment report) {
        return LongStream.rangeClosed(
                        1, Math.min(LittleEndian.get16(report, REGCTL), report.byteSize() / RECORD_LENGTH - 1))
                .map(index -> index * RECORD_LENGTH)
                .mapToObj(at -> new Registrant(
                        LittleEndian.get16(report, at),
                        (LittleEndian.get8(report, at + RCSTS) & 1) != 0,
                        LittleEndian.get64(report, at + RKEY),
                        StructFields.uuid(report, at + HOSTID)))
                .toList();
    }

    /**
     * Builds the Reservation Notification log page. {@code remaining} is the number of further notifications that are
     * queued. The page is all zeroes when there is no notification.
     */
    public static MemorySegment notificationLog(long count, int type, int remaining, int nsid) {
        MemorySegment page = StructFields.zeroed(RECORD_LENGTH);
        LittleEndian.put64(page, 0, count);
        LittleEndian.put8(page, NOTIFICATION_TYPE, type);
        LittleEndian.put8(page, NOTIFICATIONS_REMAINING, remaining);
        LittleEndian.put32(page, NOTIFICATION_NSID, nsid);
        return page;
    }
}
