package io.blockwire.wire.nvme;

/**
 * The values of a completion's status field (NVMe 1.4, "Status Field Definition"). Bits 7:0 are the status code, and
 * bits 10:8 the status code type. A constant includes Do Not Retry (DNR) if a retry cannot succeed. Stateless.
 */
public final class Status {
    public static final int DNR = 0x4000;

    public static final int SUCCESS = 0;
    public static final int INVALID_OPCODE = DNR | 0x001;
    public static final int INVALID_FIELD = DNR | 0x002;
    public static final int INTERNAL_ERROR = 0x006;
    public static final int ABORT_REQUESTED = 0x007;
    public static final int ABORTED_SQ_DELETION = 0x008;
    public static final int FAILED_FUSED = DNR | 0x009;
    public static final int MISSING_FUSED = DNR | 0x00A;
    public static final int INVALID_NAMESPACE = DNR | 0x00B;
    public static final int COMMAND_SEQUENCE_ERROR = DNR | 0x00C;
    public static final int INVALID_SGL_SEGMENT = DNR | 0x00D;
    public static final int INVALID_SGL_COUNT = DNR | 0x00E;
    public static final int DATA_SGL_LENGTH_INVALID = DNR | 0x00F;
    public static final int SGL_TYPE_INVALID = DNR | 0x011;
    public static final int ATOMIC_WRITE_UNIT_EXCEEDED = DNR | 0x014;
    public static final int SGL_OFFSET_INVALID = DNR | 0x016;
    public static final int HOST_ID_INCONSISTENT = DNR | 0x018;
    public static final int NAMESPACE_WRITE_PROTECTED = DNR | 0x020;
    public static final int TRANSIENT_TRANSPORT_ERROR = 0x022;
    public static final int LBA_OUT_OF_RANGE = DNR | 0x080;
    public static final int CAPACITY_EXCEEDED = DNR | 0x081;
    public static final int NAMESPACE_NOT_READY = 0x082;
    public static final int RESERVATION_CONFLICT = DNR | 0x083;
    public static final int AER_LIMIT_EXCEEDED = DNR | 0x105;
    public static final int INVALID_LOG_PAGE = DNR | 0x109;
    public static final int FEATURE_NOT_SAVEABLE = DNR | 0x10D;
    public static final int FEATURE_NOT_CHANGEABLE = DNR | 0x10E;
    public static final int COMMAND_SET_COMBINATION_REJECTED = DNR | 0x12B;
    public static final int CONNECT_INCOMPATIBLE_FORMAT = DNR | 0x180;
    public static final int CONNECT_CONTROLLER_BUSY = 0x181;
    public static final int CONNECT_INVALID_PARAMETERS = DNR | 0x182;
    public static final int CONNECT_INVALID_HOST = DNR | 0x184;
    public static final int AUTHENTICATION_REQUIRED = DNR | 0x191;
    public static final int SIZE_LIMIT_EXCEEDED = DNR | 0x183;
    public static final int OVERLAPPING_RANGE = DNR | 0x187;
    public static final int WRITE_FAULT = DNR | 0x280;
    public static final int UNRECOVERED_READ_ERROR = DNR | 0x281;
    public static final int COMPARE_FAILURE = DNR | 0x285;
    public static final int ANA_INACCESSIBLE = 0x302;
    public static final int ANA_TRANSITION = 0x303;

    private static final int CODE_MASK = 0x7FF;

    private Status() {}

    /** Returns the status code type and the status code, without DNR and the other flags. */
    public static int code(int status) {
        return status & CODE_MASK;
    }

    /** Returns whether the status code type is Path Related Status. */
    public static boolean isPathError(int status) {
        return code(status) >>> Byte.SIZE == ANA_INACCESSIBLE >>> Byte.SIZE;
    }

    /**
     * Returns whether a command failed because of its path's ANA state: persistent loss, inaccessible or transition.
     */
    public static boolean isAnaError(int status) {
        return Math.abs(code(status) - ANA_INACCESSIBLE) <= 1;
    }

    /**
     * Returns the specification's name for a status, followed by the numeric code. The meaning of the codes from 0x180
     * to 0x1FF depends on the command, and this method assumes Connect.
     */
    public static String describe(int status) {
        return String.format("%s (status 0x%03x)", name(code(status)), code(status));
    }

    private static String name(int code) {
        return switch (code) {
            case 0x000 -> "Successful Completion";
            case 0x001 -> "Invalid Command Opcode";
            case 0x002 -> "Invalid Field in Command";
            case 0x004 -> "Data Transfer Error";
            case 0x006 -> "Internal Error";
            case 0x007 -> "Command Abort Requested";
            case 0x008 -> "Command Aborted due to SQ Deletion";
            case 0x009 -> "Command Aborted due to Failed Fused Command";
            case 0x00A -> "Command Aborted due to Missing Fused Command";
            case 0x00B -> "Invalid Namespace or Format";
            case 0x00C -> "Command Sequence Error";
            case 0x00D -> "Invalid SGL Segment Descriptor";
            case 0x00E -> "Invalid Number of SGL Descriptors";
            case 0x00F -> "Data SGL Length Invalid";
            case 0x011 -> "SGL Descriptor Type Invalid";
            case 0x014 -> "Atomic Write Unit Exceeded";
            case 0x016 -> "SGL Offset Invalid";
            case 0x020 -> "Namespace is Write Protected";
            case 0x022 -> "Transient Transport Error";
            case 0x080 -> "LBA Out of Range";
            case 0x081 -> "Capacity Exceeded";
            case 0x082 -> "Namespace Not Ready";
            case 0x083 -> "Reservation Conflict";
            case 0x105 -> "Asynchronous Event Request Limit Exceeded";
            case 0x109 -> "Invalid Log Page";
            case 0x10D -> "Feature Identifier Not Saveable";
            case 0x10E -> "Feature Not Changeable";
            case 0x180 -> "Incompatible Format";
            case 0x181 -> "Controller Busy";
            case 0x182 -> "Connect Invalid Parameters";
            case 0x184 -> "Connect Invalid Host";
            case 0x191 -> "Authentication Required";
            case 0x280 -> "Write Fault";
            case 0x281 -> "Unrecovered Read Error";
            case 0x285 -> "Compare Failure";
            case 0x302 -> "Asymmetric Access Inaccessible";
            case 0x303 -> "Asymmetric Access Transition";
            default -> "Error";
        };
    }
}
