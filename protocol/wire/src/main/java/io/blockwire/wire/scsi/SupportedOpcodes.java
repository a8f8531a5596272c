package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The CDB fields of REPORT SUPPORTED OPERATION CODES, and encoders for its two kinds of parameter data (SPC-4, "REPORT
 * SUPPORTED OPERATION CODES command"). Stateless.
 *
 * <pre>
 *  all commands: 0 command data length | 4 command descriptors
 *  descriptor:   0 operation code | 2 service action | 5 CTDP, SERVACTV | 6 CDB length | 8 timeouts, if requested
 *  one command:  1 CTDP, support | 2 CDB size | 4 CDB usage data | timeouts, if requested
 * </pre>
 *
 * Every command timeouts descriptor that this class writes says that no timeout is specified.
 */
public final class SupportedOpcodes {
    /** The index of REPORTING OPTIONS in the CDB. */
    public static final int REPORTING_OPTIONS_INDEX = 2;

    // The values of REPORTING OPTIONS.
    public static final int ALL_COMMANDS = 0;
    public static final int BY_OPCODE = 1;
    public static final int BY_OPCODE_AND_SERVICE_ACTION = 2;

    /**
     * The option that asks about one command. The requested service action is ignored if the opcode has no service
     * actions.
     */
    public static final int BY_OPCODE_AND_OPTIONAL_SERVICE_ACTION = 3;

    private static final int RCTD = 0x80;
    private static final int REPORTING_OPTIONS_MASK = 0x07;
    private static final int REQUESTED_OPERATION_CODE_INDEX = 3;
    private static final int REQUESTED_SERVICE_ACTION_INDEX = 4;

    private static final int COMMAND_DATA_LENGTH = 0;
    private static final int HEADER_LENGTH = 4;

    // The layout of a command descriptor.
    private static final int OPERATION_CODE = 0;
    private static final int SERVICE_ACTION = 2;
    private static final int DESCRIPTOR_FLAGS = 5;
    private static final int CDB_LENGTH = 6;
    private static final int DESCRIPTOR_LENGTH = 8;
    private static final int DESCRIPTOR_CTDP = 0x02;
    private static final int SERVACTV = 0x01;

    // The layout of the parameter data for one command.
    private static final int SUPPORT = 1;
    private static final int CDB_SIZE = 2;
    private static final int ONE_COMMAND_CTDP = 0x80;
    private static final int NOT_SUPPORTED = 1;
    private static final int SUPPORTED_AS_STANDARD = 3;

    private static final int TIMEOUTS_LENGTH = 12;

    /**
     * A command's CDB usage data. It is as long as the CDB, and has the opcode and any service action in their usual
     * places. Each remaining bit is 1 if the device evaluates that bit of the CDB.
     */
    public record Usage(MemorySegment bytes, boolean hasServiceAction) {
        public int opcode() {
            return LittleEndian.get8(bytes, 0);
        }

        /** Returns the service action, or 0 if the opcode has none. */
        public int serviceAction() {
            return hasServiceAction ? LittleEndian.get8(bytes, Cdb.SERVICE_ACTION_INDEX) & Cdb.SERVICE_ACTION_MASK : 0;
        }

        private int cdbLength() {
            return (int) bytes.byteSize();
        }
    }

    private SupportedOpcodes() {}

    /** Returns the return command timeouts descriptor (RCTD) bit. */
    public static boolean rctd(Cdb cdb) {
        return cdb.has(REPORTING_OPTIONS_INDEX, RCTD);
    }

    public static int reportingOptions(Cdb cdb) {
        return cdb.byteAt(REPORTING_OPTIONS_INDEX) & REPORTING_OPTIONS_MASK;
    }

    public static int requestedOpcode(Cdb cdb) {
        return cdb.byteAt(REQUESTED_OPERATION_CODE_INDEX);
    }

    public static int requestedServiceAction(Cdb cdb) {
        return (int) cdb.field(REQUESTED_SERVICE_ACTION_INDEX, Short.BYTES);
    }

    public static MemorySegment encodeAll(List<Usage> commands, boolean withTimeouts) {
        int stride = DESCRIPTOR_LENGTH + (withTimeouts ? TIMEOUTS_LENGTH : 0);
        MemorySegment data = StructFields.zeroed(HEADER_LENGTH + commands.size() * stride);
        BigEndian.put32(data, COMMAND_DATA_LENGTH, commands.size() * stride);
        long at = HEADER_LENGTH;
        for (Usage command : commands) {
            int flags = (withTimeouts ? DESCRIPTOR_CTDP : 0) | (command.hasServiceAction ? SERVACTV : 0);
            LittleEndian.put8(data, at + OPERATION_CODE, command.opcode());
            BigEndian.put16(data, at + SERVICE_ACTION, command.serviceAction());
            LittleEndian.put8(data, at + DESCRIPTOR_FLAGS, flags);
            BigEndian.put16(data, at + CDB_LENGTH, command.cdbLength());
            if (withTimeouts) {
                putTimeouts(data, at + DESCRIPTOR_LENGTH);
            }
            at += stride;
        }
        return data;
    }

    public static MemorySegment encodeOne(Usage command, boolean withTimeouts) {
        int timeoutsAt = HEADER_LENGTH + command.cdbLength();
        MemorySegment data = StructFields.zeroed(timeoutsAt + (withTimeouts ? TIMEOUTS_LENGTH : 0));
        LittleEndian.put8(data, SUPPORT, SUPPORTED_AS_STANDARD | (withTimeouts ? ONE_COMMAND_CTDP : 0));
        BigEndian.put16(data, CDB_SIZE, command.cdbLength());
        data.asSlice(HEADER_LENGTH).copyFrom(command.bytes);
        if (withTimeouts) {
            putTimeouts(data, timeoutsAt);
        }
        return data;
    }

    /** Encodes the reply to a query about one command, when the device does not support that command. */
    public static MemorySegment encodeNotSupported() {
        MemorySegment data = StructFields.zeroed(HEADER_LENGTH);
        LittleEndian.put8(data, SUPPORT, NOT_SUPPORTED);
        return data;
    }

    /** Writes the length field of a command timeouts descriptor, and leaves its timeouts 0. */
    private static void putTimeouts(MemorySegment data, long at) {
        BigEndian.put16(data, at, TIMEOUTS_LENGTH - Short.BYTES);
    }
}
