package io.blockwire.wire.nvme;

import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/**
 * The Fabrics commands that carry DH-HMAC-CHAP messages (NVMe-oF 1.1, "Authentication Send Command and Response" and
 * "Authentication Receive Command and Response"). Stateless.
 */
public final class AuthCommand {
    /** Dword 10 for DH-HMAC-CHAP: the security protocol (SECP) is E9h, and SPSP0 and SPSP1 are both 1. */
    public static final int PROTOCOL = 0xE901_0100;

    public static final int PROTOCOL_MASK = 0xFFFF_FF00;

    private AuthCommand() {}

    /** Returns whether the SQE is an Authentication Send or an Authentication Receive. */
    public static boolean matches(MemorySegment memory, long sqe) {
        int type = Sqe.fctype(memory, sqe);
        return Sqe.opcode(memory, sqe) == Opcode.FABRICS
                && (type == Opcode.FCTYPE_AUTH_SEND || type == Opcode.FCTYPE_AUTH_RECEIVE);
    }

    /** Returns whether the command's SECP, SPSP0 and SPSP1 fields select DH-HMAC-CHAP. */
    public static boolean isDhchap(MemorySegment sqe) {
        return (Sqe.dword(sqe, 0, Sqe.CDW10) & PROTOCOL_MASK) == PROTOCOL;
    }

    /**
     * Returns the Transfer Length (TL) of an Authentication Send, or the Allocation Length (AL) of an Authentication
     * Receive, in bytes.
     */
    public static int length(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW11);
    }

    /**
     * Builds an Authentication Send if {@code send}, and otherwise an Authentication Receive, for {@code length} bytes.
     */
    public static MemorySegment sqe(boolean send, int length) {
        MemorySegment sqe = StructFields.zeroed(Sqe.LENGTH);
        Sqe.start(sqe, 0, Opcode.FABRICS, 0, send ? Opcode.FCTYPE_AUTH_SEND : Opcode.FCTYPE_AUTH_RECEIVE);
        Sqe.putDword(sqe, 0, Sqe.CDW10, PROTOCOL);
        Sqe.putDword(sqe, 0, Sqe.CDW11, length);
        return sqe;
    }
}
