package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * An encoder for the parameter data of REPORT TARGET PORT GROUPS, which gives the asymmetric logical unit access (ALUA)
 * state of each path (SPC-4, "REPORT TARGET PORT GROUPS command"). Stateless.
 *
 * <pre>
 *  header: 0 return data length | 4 format type (only in the extended header)                (4 or 8 bytes)
 *  group:  0 access state | 1 supported states | 2 group id | 7 port count | 10 relative port id (12 bytes)
 * </pre>
 */
public final class TargetPortGroups {
    // Asymmetric access states.
    public static final int ACTIVE_OPTIMIZED = 0;
    public static final int ACTIVE_NON_OPTIMIZED = 1;
    public static final int STANDBY = 2;

    // The bits that say that a group supports the active/optimized, active/non-optimized and standby states.
    public static final int AO_SUP = 0x01;
    public static final int AN_SUP = 0x02;
    public static final int S_SUP = 0x04;

    private static final int PARAMETER_DATA_FORMAT_INDEX = 1;
    private static final int EXTENDED_HEADER_REQUESTED = 0x20;

    private static final int RETURN_DATA_LENGTH = 0;
    private static final int FORMAT_TYPE = 4;
    private static final int EXTENDED_FORMAT = 0x10;
    private static final int HEADER_LENGTH = 4;
    private static final int EXTENDED_HEADER_LENGTH = 8;

    private static final int ASYMMETRIC_ACCESS_STATE = 0;
    private static final int SUPPORTED_STATES = 1;
    private static final int TARGET_PORT_GROUP = 2;
    private static final int TARGET_PORT_COUNT = 7;
    private static final int RELATIVE_TARGET_PORT_IDENTIFIER = 10;
    private static final int GROUP_LENGTH = 12;

    /** A target port group that has one port. */
    public record Group(int id, int relativePortId, int state, int supportedStates) {}

    private TargetPortGroups() {}

    /** Returns whether PARAMETER DATA FORMAT in the CDB asks for the extended header. */
    public static boolean wantsExtendedHeader(Cdb cdb) {
        return cdb.has(PARAMETER_DATA_FORMAT_INDEX, EXTENDED_HEADER_REQUESTED);
    }

    public static MemorySegment encode(List<Group> groups, boolean extendedHeader) {
        int headerLength = extendedHeader ? EXTENDED_HEADER_LENGTH : HEADER_LENGTH;
        int length = headerLength + groups.size() * GROUP_LENGTH;
        MemorySegment data = StructFields.zeroed(length);
        BigEndian.put32(data, RETURN_DATA_LENGTH, length - Integer.BYTES);
        if (extendedHeader) {
            LittleEndian.put8(data, FORMAT_TYPE, EXTENDED_FORMAT);
        }
        long at = headerLength;
        for (Group group : groups) {
            LittleEndian.put8(data, at + ASYMMETRIC_ACCESS_STATE, group.state);
            LittleEndian.put8(data, at + SUPPORTED_STATES, group.supportedStates);
            BigEndian.put16(data, at + TARGET_PORT_GROUP, group.id);
            LittleEndian.put8(data, at + TARGET_PORT_COUNT, 1);
            BigEndian.put16(data, at + RELATIVE_TARGET_PORT_IDENTIFIER, group.relativePortId);
            at += GROUP_LENGTH;
        }
        return data;
    }
}
