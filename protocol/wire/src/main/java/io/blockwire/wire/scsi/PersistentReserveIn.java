package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.List;

/**
 * Encoders for the parameter data of the four service actions of PERSISTENT RESERVE IN (SPC-4, "PERSISTENT RESERVE IN
 * command"). The reservation types are in {@link PersistentReserveOut}. Stateless.
 *
 * <pre>
 *  header:       0 PRgeneration | 4 additional length | 8 keys, a reservation, or full status descriptors
 *  reservation:  0 key | 13 scope, type                                                          (16 bytes)
 *  full status:  0 key | 12 R_HOLDER | 13 scope, type | 18 relative port id | 20 length | 24 TransportID
 *  capabilities: 0 length | 2 flags | 4 type mask                                     (8 bytes, and no header)
 * </pre>
 */
public final class PersistentReserveIn {
    // Service actions.
    public static final int READ_KEYS = 0;
    public static final int READ_RESERVATION = 1;
    public static final int REPORT_CAPABILITIES = 2;
    public static final int READ_FULL_STATUS = 3;

    // The flags of REPORT CAPABILITIES, with its bytes 2 and 3 read as one number.
    /** Compatible reservation handling: RESERVE and RELEASE follow SPC-4's rules while there are registrations. */
    public static final int CRH = 0x10_00;

    /** Reservations can persist through power loss. */
    public static final int PTPL_C = 0x01_00;

    /**
     * ALLOW COMMANDS 011b: no persistent reservation blocks TEST UNIT READY, and Write Exclusive does not block
     * commands that only report, such as MODE SENSE.
     */
    public static final int ALLOW_COMMANDS_THROUGH_WRITE_EXCLUSIVE = 0x00_30;

    /** The flag that says that persistence through power loss is activated. */
    public static final int PTPL_A = 0x00_01;

    /** The PROTOCOL IDENTIFIER "no specific protocol", as the first byte of a TransportID. */
    public static final byte NO_SPECIFIC_PROTOCOL = 0x0F;

    private static final int PRGENERATION = 0;
    private static final int ADDITIONAL_LENGTH = 4;
    private static final int HEADER_LENGTH = 8;

    // The layout of a reservation, and of a full status descriptor.
    private static final int RESERVATION_KEY = 0;
    private static final int R_HOLDER = 12;
    private static final int SCOPE_AND_TYPE = 13;
    private static final int RESERVATION_LENGTH = 16;
    private static final int RELATIVE_TARGET_PORT_IDENTIFIER = 18;
    private static final int ADDITIONAL_DESCRIPTOR_LENGTH = 20;
    private static final int TRANSPORT_ID = 24;
    private static final int MIN_TRANSPORT_ID_LENGTH = 24;

    private static final int CAPABILITIES_LENGTH = 8;
    private static final int CAPABILITY_FLAGS = 2;
    private static final int TYPE_MASK = 4;

    /** The type mask valid flag. */
    private static final int TMV = 0x00_80;

    /**
     * One registered I_T nexus, as READ FULL STATUS lists it.
     *
     * @param heldType the type of the reservation that the registrant holds, or 0 if it holds none
     * @param transportId the initiator port's TransportID, which the encoder pads to the minimum length
     */
    public record Registrant(long key, int heldType, int relativePortId, MemorySegment transportId) {
        private int paddedIdLength() {
            return Math.max(MIN_TRANSPORT_ID_LENGTH, (int) transportId.byteSize());
        }

        private int descriptorLength() {
            return TRANSPORT_ID + paddedIdLength();
        }
    }

    private PersistentReserveIn() {}

    public static MemorySegment encodeKeys(int generation, Collection<Long> keys) {
        MemorySegment data = blank(generation, keys.size() * Long.BYTES);
        long at = HEADER_LENGTH;
        for (long key : keys) {
            BigEndian.put64(data, at, key);
            at += Long.BYTES;
        }
        return data;
    }

    public static MemorySegment encodeReservation(int generation, long key, int type) {
        MemorySegment data = blank(generation, RESERVATION_LENGTH);
        BigEndian.put64(data, HEADER_LENGTH + RESERVATION_KEY, key);
        LittleEndian.put8(data, HEADER_LENGTH + SCOPE_AND_TYPE, type);
        return data;
    }

    public static MemorySegment encodeNoReservation(int generation) {
        return blank(generation, 0);
    }

    public static MemorySegment encodeCapabilities(int flags, Collection<Integer> supportedTypes) {
        MemorySegment data = StructFields.zeroed(CAPABILITIES_LENGTH);
        BigEndian.put16(data, 0, CAPABILITIES_LENGTH);
        BigEndian.put16(data, CAPABILITY_FLAGS, flags | TMV);
        // Read as a little-endian number, the mask has bit n for type n.
        int typeMask = supportedTypes.stream().reduce(0, (mask, type) -> mask | 1 << type);
        LittleEndian.put16(data, TYPE_MASK, typeMask);
        return data;
    }

    public static MemorySegment encodeFullStatus(int generation, List<Registrant> registrants) {
        MemorySegment data = blank(
                generation,
                registrants.stream().mapToInt(Registrant::descriptorLength).sum());
        long at = HEADER_LENGTH;
        for (Registrant registrant : registrants) {
            BigEndian.put64(data, at + RESERVATION_KEY, registrant.key);
            LittleEndian.put8(data, at + R_HOLDER, registrant.heldType == 0 ? 0 : 1);
            LittleEndian.put8(data, at + SCOPE_AND_TYPE, registrant.heldType);
            BigEndian.put16(data, at + RELATIVE_TARGET_PORT_IDENTIFIER, registrant.relativePortId);
            BigEndian.put32(data, at + ADDITIONAL_DESCRIPTOR_LENGTH, registrant.paddedIdLength());
            data.asSlice(at + TRANSPORT_ID).copyFrom(registrant.transportId);
            at += registrant.descriptorLength();
        }
        return data;
    }

    /** Returns a header that is followed by {@code additionalLength} zero bytes. */
    private static MemorySegment blank(int generation, int additionalLength) {
        MemorySegment data = StructFields.zeroed(HEADER_LENGTH + additionalLength);
        BigEndian.put32(data, PRGENERATION, generation);
        BigEndian.put32(data, ADDITIONAL_LENGTH, additionalLength);
        return data;
    }
}
