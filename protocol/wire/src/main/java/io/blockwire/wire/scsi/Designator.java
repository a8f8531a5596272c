package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.Optional;

/**
 * A designation descriptor: one identifier of a logical unit, a target port or a target device (SPC-4, "Device
 * Identification VPD page"). EXTENDED COPY names logical units in the same format. Immutable.
 *
 * <pre>
 *  0 protocol identifier, code set | 1 PIV, association, designator type | 3 designator length | 4 designator
 * </pre>
 */
public final class Designator {
    private static final int PROTOCOL_AND_CODE_SET = 0;
    private static final int ASSOCIATION_AND_TYPE = 1;
    private static final int DESIGNATOR_LENGTH = 3;
    private static final int HEADER_LENGTH = 4;

    private static final int PROTOCOL_IDENTIFIER_SHIFT = 4;
    private static final int CODE_SET_MASK = 0x0F;

    /** The protocol identifier valid bit. */
    private static final int PIV = 0x80;

    private static final int ASSOCIATION_AND_TYPE_MASK = 0x3F;

    // Code sets.
    private static final int BINARY = 1;
    private static final int ASCII = 2;
    private static final int UTF_8 = 3;

    // Associations, shifted to their place in the byte.
    private static final int LOGICAL_UNIT = 0x00;
    private static final int TARGET_PORT = 0x10;
    private static final int TARGET_DEVICE = 0x20;

    // Designator types.
    private static final int T10_VENDOR_ID = 1;
    private static final int NAA = 3;
    private static final int RELATIVE_TARGET_PORT = 4;
    private static final int TARGET_PORT_GROUP = 5;
    private static final int SCSI_NAME_STRING = 8;

    /** The length of the longest NAA format, IEEE Registered Extended, in bytes. */
    private static final int MAX_NAA_LENGTH = 16;

    private final int protocolAndCodeSet;
    private final int associationAndType;
    private final byte[] value;

    private Designator(int protocolAndCodeSet, int associationAndType, byte[] value) {
        this.protocolAndCodeSet = protocolAndCodeSet;
        this.associationAndType = associationAndType;
        this.value = value;
    }

    /** Identifies a logical unit by its Network Address Authority (NAA) identifier. */
    public static Designator naa(byte[] naa) {
        return new Designator(BINARY, LOGICAL_UNIT | NAA, naa.clone());
    }

    /** Identifies a logical unit by an 8-character vendor name and an identifier that the vendor chooses. */
    public static Designator t10VendorId(String vendor, String vendorSpecific) {
        return new Designator(
                ASCII, LOGICAL_UNIT | T10_VENDOR_ID, (vendor + vendorSpecific).getBytes(StandardCharsets.US_ASCII));
    }

    public static Designator relativeTargetPort(int protocol, int portId) {
        return withProtocol(protocol, BINARY, TARGET_PORT | RELATIVE_TARGET_PORT, fourBytes(portId));
    }

    public static Designator targetPortGroup(int protocol, int groupId) {
        return withProtocol(protocol, BINARY, TARGET_PORT | TARGET_PORT_GROUP, fourBytes(groupId));
    }

    public static Designator targetPortName(int protocol, String name) {
        return withProtocol(protocol, UTF_8, TARGET_PORT | SCSI_NAME_STRING, ScsiNameString.encode(name));
    }

    public static Designator targetDeviceName(int protocol, String name) {
        return withProtocol(protocol, UTF_8, TARGET_DEVICE | SCSI_NAME_STRING, ScsiNameString.encode(name));
    }

    private static Designator withProtocol(int protocol, int codeSet, int associationAndType, byte[] value) {
        return new Designator(protocol << PROTOCOL_IDENTIFIER_SHIFT | codeSet, PIV | associationAndType, value);
    }

    private static byte[] fourBytes(int number) {
        byte[] bytes = new byte[Integer.BYTES];
        BigEndian.put32(MemorySegment.ofArray(bytes), 0, number);
        return bytes;
    }

    /**
     * Returns the NAA identifier in the descriptor at {@code at}, or empty if the descriptor is not a logical unit's
     * NAA.
     */
    static Optional<byte[]> logicalUnitNaa(MemorySegment memory, long at) {
        int length = LittleEndian.get8(memory, at + DESIGNATOR_LENGTH);
        int codeSet = LittleEndian.get8(memory, at + PROTOCOL_AND_CODE_SET) & CODE_SET_MASK;
        int associationAndType = LittleEndian.get8(memory, at + ASSOCIATION_AND_TYPE) & ASSOCIATION_AND_TYPE_MASK;
        return codeSet == BINARY && associationAndType == (LOGICAL_UNIT | NAA) && length <= MAX_NAA_LENGTH
                ? Optional.of(memory.asSlice(at + HEADER_LENGTH, length).toArray(ValueLayout.JAVA_BYTE))
                : Optional.empty();
    }

    /** Returns the length of the whole descriptor, in bytes. */
    int length() {
        return HEADER_LENGTH + value.length;
    }

    /** Writes the descriptor into zeroed memory. */
    void put(MemorySegment out, long at) {
        LittleEndian.put8(out, at + PROTOCOL_AND_CODE_SET, protocolAndCodeSet);
        LittleEndian.put8(out, at + ASSOCIATION_AND_TYPE, associationAndType);
        LittleEndian.put8(out, at + DESIGNATOR_LENGTH, value.length);
        out.asSlice(at + HEADER_LENGTH).copyFrom(MemorySegment.ofArray(value));
    }
}
