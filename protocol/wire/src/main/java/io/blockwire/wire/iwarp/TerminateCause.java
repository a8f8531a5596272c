package io.blockwire.wire.iwarp;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.text.EnumNames;
import java.lang.foreign.MemorySegment;
import java.util.stream.Stream;

/**
 * The error that an RDMAP Terminate message reports when it ends an iWARP stream (RFC 5040, 4.8; the DDP errors are in
 * RFC 5041, 7.2). Each value is a layer (4 bits), an error type (4 bits) and an error code (8 bits).
 */
public enum TerminateCause {
    LOCAL_CATASTROPHE(0x0000),
    READ_INVALID_STAG(0x0100),
    READ_OUT_OF_BOUNDS(0x0101),
    ACCESS_RIGHTS(0x0102),
    CANNOT_INVALIDATE(0x0109),
    RDMAP_VERSION(0x0205),
    UNEXPECTED_OPCODE(0x0206),
    BROKEN_STREAM(0x0207),

    INVALID_STAG(0x1100),
    OUT_OF_BOUNDS(0x1101),
    TAGGED_DDP_VERSION(0x1104),
    INVALID_QUEUE(0x1201),
    NO_BUFFER(0x1202),
    INVALID_MESSAGE_NUMBER(0x1203),
    INVALID_MESSAGE_OFFSET(0x1204),
    MESSAGE_TOO_LONG(0x1205),
    UNTAGGED_DDP_VERSION(0x1206),

    WRONG_CRC(0x2002);

    /** The longest Terminate payload, in bytes: the control word, and a copy of a Read Request with all its headers. */
    public static final int MAX_PAYLOAD = Integer.BYTES + Fpdu.UNTAGGED_HEADER + Fpdu.READ_REQUEST_LENGTH;

    private static final int HAS_LENGTH_AND_DDP_HEADER = 0xC000;
    private static final int HAS_RDMAP_HEADER = 0x2000;
    private static final int REMOTE_PROTECTION = 0x01;
    private static final int DDP_TAGGED = 0x11;

    private final int cause;

    TerminateCause(int cause) {
        this.cause = cause;
    }

    /**
     * Writes a Terminate message's payload, and returns its length. {@code faultyFrame} is the address of the frame
     * that caused the error, or 0 if there is none. That frame's headers are copied into the payload.
     */
    public int put(MemorySegment memory, long at, long faultyFrame) {
        boolean read = this == READ_INVALID_STAG || this == READ_OUT_OF_BOUNDS || this == ACCESS_RIGHTS;
        int copiedBytes = faultyFrame == 0 ? 0 : Fpdu.headerLength(memory, faultyFrame);
        int contents = faultyFrame == 0 ? 0 : HAS_LENGTH_AND_DDP_HEADER;
        if (read && copiedBytes == Fpdu.UNTAGGED_HEADER) {
            copiedBytes += Fpdu.READ_REQUEST_LENGTH;
            contents |= HAS_RDMAP_HEADER;
        }
        BigEndian.put32(memory, at, cause << Short.SIZE | contents);
        MemorySegment.copy(memory, faultyFrame, memory, at + Integer.BYTES, copiedBytes);
        return Integer.BYTES + copiedBytes;
    }

    /** Returns whether the Terminate payload at {@code at} reports a protection error, such as a bad STag or range. */
    public static boolean isProtectionError(MemorySegment memory, long at) {
        int layerAndType = LittleEndian.get8(memory, at);
        return layerAndType == REMOTE_PROTECTION || layerAndType == DDP_TAGGED;
    }

    public static String describe(MemorySegment memory, long at) {
        int cause = BigEndian.get16(memory, at);
        return Stream.of(values())
                .filter(known -> known.cause == cause)
                .map(EnumNames::name)
                .findFirst()
                .orElse("cause 0x" + Integer.toHexString(cause));
    }
}
