package io.blockwire.target.nvme;

import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;

/**
 * The result of a command that the conductor (control-plane) thread has executed. Immutable.
 *
 * @param result the command-specific value in dwords 0 and 1 of the completion
 * @param length the bytes that the command transfers, which its SGL must describe exactly
 * @param data the data for the host, which is padded with zeroes up to {@code length}
 */
record CommandReply(int status, long result, long length, MemorySegment data) {
    static final CommandReply OK = value(0);

    static CommandReply value(long result) {
        return new CommandReply(Status.SUCCESS, result, 0, StructFields.zeroed(0));
    }

    static CommandReply data(MemorySegment data) {
        return data(data, data.byteSize());
    }

    static CommandReply data(MemorySegment data, long length) {
        return new CommandReply(Status.SUCCESS, 0, length, data);
    }

    static CommandReply error(int status) {
        return new CommandReply(status, 0, 0, StructFields.zeroed(0));
    }
}
