package io.blockwire.wire.nvme;

import io.blockwire.wire.Fields;
import java.lang.foreign.MemorySegment;

/** Authentication Send and Authentication Receive, which carry the messages of DH-HMAC-CHAP. */
public final class AuthCommand {
    /** Dword 10: the security protocol E9h, with 1 in both of its own fields. */
    public static final int PROTOCOL = 0xE901_0100;

    public static final int PROTOCOL_MASK = 0xFFFF_FF00;

    private AuthCommand() {}

    public static boolean is(MemorySegment memory, long sqe) {
        int type = Sqe.fctype(memory, sqe);
        return Sqe.opcode(memory, sqe) == Opcode.FABRICS
                && (type == Opcode.FCTYPE_AUTH_SEND || type == Opcode.FCTYPE_AUTH_RECEIVE);
    }

    public static MemorySegment sqe(boolean send, int length) {
        MemorySegment sqe = Fields.zeroed(Sqe.LENGTH);
        Sqe.start(sqe, 0, Opcode.FABRICS, 0, send ? Opcode.FCTYPE_AUTH_SEND : Opcode.FCTYPE_AUTH_RECEIVE);
        Sqe.putDword(sqe, 0, 10, PROTOCOL);
        Sqe.putDword(sqe, 0, 11, length);
        return sqe;
    }
}
