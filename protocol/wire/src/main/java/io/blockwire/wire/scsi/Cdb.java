package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import java.lang.foreign.MemorySegment;

/**
 * A SCSI command descriptor block (CDB) of up to 16 bytes (SPC-4, "The Command Descriptor Block (CDB)"). It holds a
 * copy of the bytes, so the receive buffer can be reused. Not thread-safe: only the thread that is processing the
 * command uses it.
 */
public final class Cdb {
    public static final int MAX_LENGTH = 16;
    /** The index of the SERVICE ACTION field, for the opcodes that have one. */
    public static final int SERVICE_ACTION_INDEX = 1;

    static final int SERVICE_ACTION_MASK = 0x1F;

    private static final int LBA_OF_6 = 0x1F_FFFF;
    private static final int BLOCKS_FOR_0_IN_6 = 256;

    private long high;
    private long low;

    /** Copies {@link #MAX_LENGTH} bytes from {@code at}, whatever the CDB's real length, and returns this object. */
    public Cdb load(MemorySegment memory, long at) {
        high = BigEndian.get64(memory, at);
        low = BigEndian.get64(memory, at + Long.BYTES);
        return this;
    }

    public int byteAt(int index) {
        return (int) ((index < Long.BYTES ? high : low) >>> (Long.SIZE - Byte.SIZE * (index % Long.BYTES + 1))) & 0xFF;
    }

    /** Returns whether any of {@code bits} is set in the byte at {@code index}. */
    public boolean has(int index, int bits) {
        return (byteAt(index) & bits) != 0;
    }

    /** Returns the big-endian field of {@code width} bytes that starts at byte {@code index}. */
    public long field(int index, int width) {
        long value = 0;
        for (int i = index; i < index + width; i++) {
            value = value << Byte.SIZE | byteAt(i);
        }
        return value;
    }

    public int opcode() {
        return byteAt(0);
    }

    /** Returns the SERVICE ACTION field. The result has no meaning for an opcode without service actions. */
    public int serviceAction() {
        return byteAt(SERVICE_ACTION_INDEX) & SERVICE_ACTION_MASK;
    }

    /** Returns the CDB's length in bytes, which follows from the opcode's group code. */
    public int length() {
        return switch (opcode() >>> 5) {
            case 0 -> 6;
            case 1, 2 -> 10;
            case 5 -> 12;
            default -> MAX_LENGTH;
        };
    }

    /** Returns the LOGICAL BLOCK ADDRESS field, as an unsigned value. */
    public long lba() {
        int length = length();
        return length == 6 ? field(1, 3) & LBA_OF_6 : field(2, length == MAX_LENGTH ? Long.BYTES : Integer.BYTES);
    }

    /** Returns the index of the first byte of the field that {@link #count} reads. */
    public int countIndex() {
        return switch (length()) {
            case 6 -> 4;
            case 10 -> 7;
            case 12 -> 6;
            default -> 10;
        };
    }

    /** Returns the TRANSFER LENGTH, ALLOCATION LENGTH or PARAMETER LIST LENGTH, from its usual place in the CDB. */
    public long count() {
        int length = length();
        return field(countIndex(), length == 6 ? 1 : length == 10 ? 2 : Integer.BYTES);
    }

    /** Returns the transfer length in blocks. In a 6-byte CDB, 0 means 256 blocks. */
    public long blocks() {
        long count = count();
        return count == 0 && length() == 6 ? BLOCKS_FOR_0_IN_6 : count;
    }

    /**
     * Returns the index of the first CDB byte that sets a bit outside the mask {@code allowed}, or -1 if no byte does.
     */
    public int firstInvalidByte(Cdb allowed) {
        long first = high & ~allowed.high;
        long second = low & ~allowed.low;
        if (first != 0) {
            return Long.numberOfLeadingZeros(first) / Byte.SIZE;
        }
        return second == 0 ? -1 : Long.BYTES + Long.numberOfLeadingZeros(second) / Byte.SIZE;
    }
}
