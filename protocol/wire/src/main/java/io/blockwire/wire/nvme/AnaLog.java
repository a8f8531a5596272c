package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The Asymmetric Namespace Access (ANA) log page, which gives the state of each ANA group as seen through one
 * controller (NVMe 1.4, 5.14.1.12). Stateless.
 *
 * <pre>
 *  header: 0 change count | 8 number of groups                                     (16 bytes)
 *  group:  0 group id | 4 number of NSIDs | 8 change count | 16 state | 32 NSIDs
 * </pre>
 */
public final class AnaLog {
    public static final int OPTIMIZED = 1;
    public static final int NON_OPTIMIZED = 2;
    public static final int INACCESSIBLE = 3;

    /** The Return Groups Only (RGO) bit in dword 10 of Get Log Page: the log then lists no NSIDs. */
    public static final int GROUPS_ONLY = 1 << 8;

    private static final int HEADER_LENGTH = 16;
    private static final int GROUP_LENGTH = 32;
    private static final int GROUPS = 8;
    private static final int NAMESPACES = 4;
    private static final int GROUP_CHANGE_COUNT = 8;
    private static final int STATE = 16;

    /** An ANA group: namespaces that share an ANA state. The NSIDs are in ascending order. */
    public record Group(int id, int state, List<Integer> nsids) {}

    private AnaLog() {}

    /** Returns whether a Get Log Page command for this log has the Return Groups Only (RGO) bit. */
    public static boolean rgo(MemorySegment sqe) {
        return (Sqe.dword(sqe, 0, Sqe.CDW10) & GROUPS_ONLY) != 0;
    }

    /**
     * Returns the log's maximum length in bytes. Hosts compute the same length from Identify Controller, and may read
     * the log in several parts.
     */
    public static int maxLength(int groups, int namespaces) {
        return HEADER_LENGTH + groups * GROUP_LENGTH + namespaces * Integer.BYTES;
    }

    public static MemorySegment encode(long changeCount, List<Group> groups, boolean groupsOnly, int length) {
        MemorySegment page = StructFields.zeroed(length);
        LittleEndian.put64(page, 0, changeCount);
        LittleEndian.put16(page, GROUPS, groups.size());
        long at = HEADER_LENGTH;
        for (Group group : groups) {
            List<Integer> nsids = groupsOnly ? List.of() : group.nsids;
            LittleEndian.put32(page, at, group.id);
            LittleEndian.put32(page, at + NAMESPACES, nsids.size());
            LittleEndian.put64(
                    page, at + GROUP_CHANGE_COUNT, changeCount + 1); // starts at 1, since 0 means "not reported"
            LittleEndian.put8(page, at + STATE, group.state);
            at += GROUP_LENGTH;
            for (int nsid : nsids) {
                LittleEndian.put32(page, at, nsid);
                at += Integer.BYTES;
            }
        }
        return page;
    }

    public static int groups(MemorySegment header) {
        return LittleEndian.get16(header, GROUPS);
    }

    /**
     * Returns a group's state from a log that was read with {@link #GROUPS_ONLY}. A group that the log does not list
     * counts as inaccessible.
     */
    public static int state(MemorySegment log, int group) {
        long end = Math.min(log.byteSize(), maxLength(groups(log), 0));
        for (long at = HEADER_LENGTH; at + GROUP_LENGTH <= end; at += GROUP_LENGTH) {
            if (LittleEndian.get32(log, at) == group) {
                return LittleEndian.get8(log, at + STATE) & 0xF;
            }
        }
        return INACCESSIBLE;
    }
}
