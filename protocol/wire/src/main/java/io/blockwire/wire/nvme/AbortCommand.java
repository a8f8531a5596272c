package io.blockwire.wire.nvme;

import java.lang.foreign.MemorySegment;

/** Accessors for the Abort command, and the values of its result (NVMe 1.4, "Abort command"). Stateless. */
public final class AbortCommand {
    /** The Abort's result (completion dword 0) if the command that it names was aborted. */
    public static final int ABORTED = 0;

    /** The Abort's result (completion dword 0) if the command that it names was not aborted. */
    public static final int NOT_ABORTED = 1;

    private static final int SQID_MASK = 0xFFFF;
    private static final int CID_SHIFT = 16;

    private AbortCommand() {}

    /** Returns the id of the submission queue that has the command to abort. */
    public static int sqid(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW10) & SQID_MASK;
    }

    /** Returns the command identifier of the command to abort. */
    public static int cid(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW10) >>> CID_SHIFT;
    }
}
