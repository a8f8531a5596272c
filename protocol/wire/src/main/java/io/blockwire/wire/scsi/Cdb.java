package io.blockwire.wire.scsi;

import io.blockwire.wire.Be;
import java.lang.foreign.MemorySegment;

/** A command descriptor block. It holds a copy, so the buffer that it came in can be used again. */
public final class Cdb {
    public static final int MAX_LENGTH = 16;
    /** Byte 1 of a command that has service actions. */
    public static final int ACTION = 0x1F;

    private static final int LBA_OF_6 = 0x1F_FFFF;
    private static final int BLOCKS_FOR_0_IN_6 = 256;

    private long high;
    private long low;

    /** Takes {@link #MAX_LENGTH} bytes. */
    public Cdb load(MemorySegment memory, long at) {
        high = Be.get64(memory, at);
        low = Be.get64(memory, at + Long.BYTES);
        return this;
    }

    public int byteAt(int index) {
        return (int) ((index < Long.BYTES ? high : low) >>> (Long.SIZE - Byte.SIZE * (index % Long.BYTES + 1))) & 0xFF;
    }

    public boolean has(int index, int bits) {
        return (byteAt(index) & bits) != 0;
    }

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

    /** By the opcode's group. */
    public int length() {
        return switch (opcode() >>> 5) {
            case 0 -> 6;
            case 1, 2 -> 10;
            case 5 -> 12;
            default -> MAX_LENGTH;
        };
    }

    /** Unsigned. */
    public long lba() {
        int length = length();
        return length == 6 ? field(1, 3) & LBA_OF_6 : field(2, length == MAX_LENGTH ? Long.BYTES : Integer.BYTES);
    }

    /** Where a CDB of this length has its transfer, allocation or parameter list length. */
    public int countIndex() {
        return switch (length()) {
            case 6 -> 4;
            case 10 -> 7;
            case 12 -> 6;
            default -> 10;
        };
    }

    public long count() {
        int length = length();
        return field(countIndex(), length == 6 ? 1 : length == 10 ? 2 : Integer.BYTES);
    }

    public long blocks() {
        long count = count();
        return count == 0 && length() == 6 ? BLOCKS_FOR_0_IN_6 : count;
    }

    /** The first byte with a bit that {@code allowed} lacks, or -1. */
    public int firstByteBeyond(Cdb allowed) {
        long first = high & ~allowed.high;
        long second = low & ~allowed.low;
        if (first != 0) {
            return Long.numberOfLeadingZeros(first) / Byte.SIZE;
        }
        return second == 0 ? -1 : Long.BYTES + Long.numberOfLeadingZeros(second) / Byte.SIZE;
    }
}
