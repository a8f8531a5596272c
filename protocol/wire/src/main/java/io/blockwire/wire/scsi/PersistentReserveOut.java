package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * The CDB fields and the basic parameter list of PERSISTENT RESERVE OUT (SPC-4, "PERSISTENT RESERVE OUT command").
 * Stateless.
 *
 * <pre>
 *  0 reservation key | 8 service action reservation key | 20 SPEC_I_PT, ALL_TG_PT, APTPL   (24 bytes)
 * </pre>
 */
public final class PersistentReserveOut {
    // Service actions.
    public static final int REGISTER = 0;
    public static final int RESERVE = 1;
    public static final int RELEASE = 2;
    public static final int CLEAR = 3;
    public static final int PREEMPT = 4;
    public static final int PREEMPT_AND_ABORT = 5;
    public static final int REGISTER_AND_IGNORE_EXISTING_KEY = 6;

    // Reservation types, which PERSISTENT RESERVE IN reports too.
    public static final int WRITE_EXCLUSIVE = 1;
    public static final int EXCLUSIVE_ACCESS = 3;
    public static final int WRITE_EXCLUSIVE_REGISTRANTS_ONLY = 5;
    public static final int EXCLUSIVE_ACCESS_REGISTRANTS_ONLY = 6;
    public static final int WRITE_EXCLUSIVE_ALL_REGISTRANTS = 7;
    public static final int EXCLUSIVE_ACCESS_ALL_REGISTRANTS = 8;

    /** The index of SCOPE and TYPE in the CDB. */
    public static final int SCOPE_AND_TYPE_INDEX = 2;

    /** The length of a parameter list that has no TransportIDs, in bytes. */
    public static final int LIST_LENGTH = 24;

    /** The specify initiator ports flag: TransportIDs follow, which name more ports to register. */
    public static final int SPEC_I_PT = 0x08;

    /** The all target ports flag: the registration applies to every port of the target. */
    public static final int ALL_TG_PT = 0x04;

    /** The activate persist through power loss flag. */
    public static final int APTPL = 0x01;

    private static final int PARAMETER_LIST_LENGTH_INDEX = 5;

    private static final int RESERVATION_KEY = 0;
    private static final int SERVICE_ACTION_RESERVATION_KEY = 8;
    private static final int FLAGS = 20;

    private PersistentReserveOut() {}

    /**
     * Returns SCOPE and TYPE as one byte. The only valid SCOPE (logical unit) is 0, so a valid byte equals the
     * reservation type.
     */
    public static int scopeAndType(Cdb cdb) {
        return cdb.byteAt(SCOPE_AND_TYPE_INDEX);
    }

    /** Returns PARAMETER LIST LENGTH, which is four bytes wide here and two bytes in other 10-byte CDBs. */
    public static long parameterListLength(Cdb cdb) {
        return cdb.field(PARAMETER_LIST_LENGTH_INDEX, Integer.BYTES);
    }

    public static long reservationKey(MemorySegment list) {
        return BigEndian.get64(list, RESERVATION_KEY);
    }

    /** Returns SERVICE ACTION RESERVATION KEY: the reservation key to register, or the one to preempt. */
    public static long serviceActionKey(MemorySegment list) {
        return BigEndian.get64(list, SERVICE_ACTION_RESERVATION_KEY);
    }

    public static int flags(MemorySegment list) {
        return LittleEndian.get8(list, FLAGS);
    }
}
