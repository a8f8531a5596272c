package io.blockwire.wire.srp;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The parser of an SRP_CMD's data buffer. It reads the IU in place, allocates nothing, and is reused. The IU is in two
 * pieces: its first {@link #HEAD_LENGTH} bytes, and the rest. One thread owns it.
 *
 * <pre>
 *  direct     one descriptor: 0 address | 8 key | 12 length
 *  indirect   0 descriptor of the host's table | 16 total length | 20 a copy of the table's descriptors
 *  immediate  0 length; the data is at the offset that the login named
 * </pre>
 */
public final class SrpDataBuffer {
    /**
     * The offset at which Linux puts immediate data. It is a multiple of four, as the offset of every field is, so no
     * 32-bit word lies in both pieces of an IU.
     */
    public static final int HEAD_LENGTH = 68;

    /** The offset of the byte that has the data-out format in its high half, and the data-in format in its low half. */
    public static final int FORMATS = 5;

    public static final int DATA_OUT_SHIFT = 4;
    public static final int DIRECT = 1;
    public static final int IMMEDIATE = 3;

    public static final int DESCRIPTOR_LENGTH = 16;
    public static final int KEY = 8;
    public static final int LENGTH = 12;

    private static final int INDIRECT = 2;
    private static final int FORMAT_MASK = 0x0F;
    private static final int DATA_OUT_COUNT = 6;
    private static final int DATA_IN_COUNT = 7;
    private static final int ADDITIONAL_CDB_LENGTH = 31;
    private static final int INDIRECT_HEADER = DESCRIPTOR_LENGTH + Integer.BYTES;
    private static final String TRUNCATED = "the host sent an SRP_CMD that ends within its CDB or its data buffer";

    private final MemorySegment memory;
    private long head;
    private long rest;
    private int outFormat;
    private int inFormat;

    /** The offset of the first descriptor in the IU. */
    private int first;

    private int descriptors;
    private long bytes;

    public SrpDataBuffer(MemorySegment memory) {
        this.memory = memory;
    }

    /**
     * Parses an SRP_CMD of {@code length} bytes, and returns what is wrong with it, or null. Of a bidirectional command
     * it parses only the data-out buffer.
     *
     * @param immediateOffset the offset of immediate data, or 0 if the login has not allowed any
     */
    public @Nullable String parse(long headAt, long restAt, int length, int immediateOffset) {
        head = headAt;
        rest = restAt;
        outFormat = LittleEndian.get8(memory, head + FORMATS) >>> DATA_OUT_SHIFT;
        inFormat = LittleEndian.get8(memory, head + FORMATS) & FORMAT_MASK;
        first = SrpIu.REQUEST_LENGTH + (LittleEndian.get8(memory, head + ADDITIONAL_CDB_LENGTH) & -Integer.BYTES);
        descriptors = 0;
        bytes = 0;
        if (outFormat > IMMEDIATE || inFormat > INDIRECT) {
            return "the host sent an SRP_CMD with an unknown data buffer format";
        }
        return switch (isDataOut() ? outFormat : inFormat) {
            case DIRECT -> parseDescriptors(1, length);
            case INDIRECT -> parseIndirect(length);
            case IMMEDIATE -> parseImmediate(length, immediateOffset);
            default -> first > length ? TRUNCATED : null;
        };
    }

    private @Nullable String parseIndirect(int length) {
        int count = LittleEndian.get8(memory, head + (isDataOut() ? DATA_OUT_COUNT : DATA_IN_COUNT));
        int table = first;
        first += INDIRECT_HEADER;
        String fault = parseDescriptors(count, length);
        if (fault != null) {
            return fault;
        } else if (unsignedAt(table + LENGTH) != (long) count * DESCRIPTOR_LENGTH) {
            return "the host's SRP_CMD does not hold its whole descriptor table; on Linux, leave allow_ext_sg off";
        }
        return unsignedAt(table + DESCRIPTOR_LENGTH) == bytes
                ? null
                : "the host's descriptors do not add up to the length of their indirect buffer";
    }

    private @Nullable String parseDescriptors(int count, int length) {
        if (first + count * DESCRIPTOR_LENGTH > length) {
            return TRUNCATED;
        }
        descriptors = count;
        for (int i = 0; i < count; i++) {
            bytes += length(i);
            if (Long.compareUnsigned(address(i) + length(i), address(i)) < 0) {
                return "the host sent a descriptor that runs past the end of the address space";
            }
        }
        return null;
    }

    private @Nullable String parseImmediate(int length, int immediateOffset) {
        if (immediateOffset == 0) {
            return "the host sent immediate data, which its login had not been granted";
        } else if (first + Integer.BYTES > immediateOffset || immediateOffset > length) {
            return TRUNCATED;
        }
        bytes = unsignedAt(first);
        return immediateOffset + bytes > length ? TRUNCATED : null;
    }

    private long unsignedAt(int offset) {
        return Integer.toUnsignedLong(
                BigEndian.get32(memory, offset < HEAD_LENGTH ? head + offset : rest + offset - HEAD_LENGTH));
    }

    public boolean isDataOut() {
        return outFormat != 0;
    }

    public boolean isDataIn() {
        return inFormat != 0;
    }

    public boolean isImmediate() {
        return outFormat == IMMEDIATE;
    }

    /** Returns the length of the whole buffer. */
    public long bytes() {
        return bytes;
    }

    public int descriptors() {
        return descriptors;
    }

    public long address(int descriptor) {
        int at = first + descriptor * DESCRIPTOR_LENGTH;
        return unsignedAt(at) << Integer.SIZE | unsignedAt(at + Integer.BYTES);
    }

    public int key(int descriptor) {
        return (int) unsignedAt(first + descriptor * DESCRIPTOR_LENGTH + KEY);
    }

    public long length(int descriptor) {
        return unsignedAt(first + descriptor * DESCRIPTOR_LENGTH + LENGTH);
    }
}
