package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One mode page in the page_0 format, which has no subpage code (SPC-4 and SBC-3, "Mode parameters").
 * {@link ModeParameters} has the list that carries the pages. Immutable.
 *
 * <pre>
 *  0 PS, SPF, page code | 1 page length | 2 mode parameters
 * </pre>
 */
public final class ModePage {
    // Page codes.
    public static final int READ_WRITE_ERROR_RECOVERY = 0x01;
    public static final int CACHING = 0x08;
    public static final int CONTROL = 0x0A;
    public static final int INFORMATIONAL_EXCEPTIONS_CONTROL = 0x1C;

    // The flags below are bits of a page's bytes 2 to 5, read as one number.

    /** Caching page: the write cache is enabled. */
    public static final int WCE = 0x04_00_00_00;

    /** Informational Exceptions Control page: the device reports no failure predictions. */
    public static final int DEXCPT = 0x08_00_00_00;

    /** Control page, TST 001b: each I_T nexus has its own task set. */
    public static final int TST_PER_NEXUS = 0x20_00_00_00;

    /** Control page: sense data is in the descriptor format. */
    public static final int D_SENSE = 0x04_00_00_00;

    /** Control page, QUEUE ALGORITHM MODIFIER 1h: the device may reorder SIMPLE commands in any way. */
    public static final int UNRESTRICTED_REORDERING = 0x00_10_00_00;

    /** Control page: software write protect. */
    public static final int SWP = 0x00_00_08_00;

    /** Control page: a command that another I_T nexus aborts ends with the status TASK ABORTED. */
    public static final int TAS = 0x00_00_00_40;

    /** The BUSY TIMEOUT PERIOD which says that the device may return BUSY for an unlimited time. */
    public static final int UNLIMITED_BUSY_TIMEOUT = 0xFFFF;

    private static final int PAGE_CODE = 0;
    private static final int PAGE_LENGTH = 1;
    private static final int HEADER_LENGTH = 2;
    private static final int FLAGS = 2;
    private static final int BUSY_TIMEOUT_PERIOD = 8;

    /** The parameters saveable bit, which has no meaning in MODE SELECT. */
    private static final int PS = 0x80;

    // The lengths of the Caching page and of the other three pages, in bytes with the header.
    private static final int CACHING_LENGTH = 20;
    private static final int OTHER_LENGTH = 12;

    private final MemorySegment bytes;

    private ModePage(MemorySegment bytes) {
        this.bytes = bytes;
    }

    /** Returns the page for one of this class's four page codes, with these flags set and every other parameter 0. */
    public static ModePage of(int pageCode, int flags) {
        int length = pageCode == CACHING ? CACHING_LENGTH : OTHER_LENGTH;
        MemorySegment bytes = StructFields.zeroed(length);
        LittleEndian.put8(bytes, PAGE_CODE, pageCode);
        LittleEndian.put8(bytes, PAGE_LENGTH, length - HEADER_LENGTH);
        BigEndian.put32(bytes, FLAGS, flags);
        return new ModePage(bytes);
    }

    /** Returns a Control page. The BUSY TIMEOUT PERIOD is in units of 100 ms. */
    public static ModePage control(int flags, int busyTimeoutPeriod) {
        ModePage page = of(CONTROL, flags);
        BigEndian.put16(page.bytes, BUSY_TIMEOUT_PERIOD, busyTimeoutPeriod);
        return page;
    }

    /** Returns a copy of the page at {@code at} in a parameter list, or null if the list ends before the page does. */
    public static @Nullable ModePage decode(MemorySegment list, long at) {
        if (at + HEADER_LENGTH > list.byteSize()) {
            return null;
        }
        int length = HEADER_LENGTH + LittleEndian.get8(list, at + PAGE_LENGTH);
        return at + length > list.byteSize()
                ? null
                : new ModePage(StructFields.zeroed(length).copyFrom(list.asSlice(at, length)));
    }

    /**
     * Returns the page code. The subpage format (SPF) bit is left in, so that a subpage is not mistaken for its page.
     */
    public int code() {
        return byteAt(PAGE_CODE) & ~PS;
    }

    /** Returns the page's length in bytes, with its header. */
    public int length() {
        return (int) bytes.byteSize();
    }

    public boolean has(int flag) {
        return (BigEndian.get32(bytes, FLAGS) & flag) != 0;
    }

    /**
     * Returns whether this page is as long as {@code current}, and differs from it only in bits set in {@code mask}.
     */
    public boolean differsOnlyIn(ModePage mask, ModePage current) {
        return length() == current.length()
                && IntStream.range(HEADER_LENGTH, length())
                        .allMatch(i -> ((byteAt(i) ^ current.byteAt(i)) & ~mask.byteAt(i)) == 0);
    }

    void put(MemorySegment out, long at) {
        out.asSlice(at).copyFrom(bytes);
    }

    private int byteAt(int index) {
        return LittleEndian.get8(bytes, index);
    }
}
