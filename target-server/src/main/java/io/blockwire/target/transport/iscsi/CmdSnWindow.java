package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.iscsi.Bhs;
import jdk.internal.vm.annotation.Contended;

/**
 * A session's sequence numbers: ExpCmdSN, MaxCmdSN and StatSN (RFC 7143, "Ordering and iSCSI Numbering"). They are
 * compared by serial number arithmetic, that is by the sign of their difference. The session's poller owns it.
 */
@Contended
final class CmdSnWindow {
    /** Where a received CmdSN lies in relation to the command window. */
    enum Position {
        /** The CmdSN equals ExpCmdSN. */
        NEXT,

        /** The CmdSN is in the window, but an earlier command has not arrived. */
        AFTER_GAP,
        OUTSIDE
    }

    private int expCmdSn;

    /** How many commands the host may have outstanding. */
    private int size = 1;

    /** How many commands have been accepted and not answered. */
    private int outstanding;

    private int statSn;

    /** Sets ExpCmdSN from a Login Request, which carries the session's first CmdSN but does not consume it. */
    void startAt(int cmdSn) {
        expCmdSn = cmdSn;
    }

    void resize(int commands) {
        size = commands;
    }

    Position positionOf(int cmdSn) {
        int ahead = cmdSn - expCmdSn;
        return ahead < 0 || ahead >= size - outstanding
                ? Position.OUTSIDE
                : ahead == 0 ? Position.NEXT : Position.AFTER_GAP;
    }

    /**
     * Accepts the task as the next command. It occupies a place in the window until it is {@link #release released}.
     */
    void accept(IscsiTask task) {
        expCmdSn++;
        outstanding++;
        task.enterWindow();
    }

    /** Counts the next CmdSN as received, because the host has aborted that command without sending it. */
    void skip() {
        expCmdSn++;
    }

    /** Frees the task's place in the window, if it has one, which advances MaxCmdSN. */
    void release(IscsiTask task) {
        if (task.leaveWindow()) {
            outstanding--;
        }
    }

    /** Writes StatSN, ExpCmdSN and MaxCmdSN into a header. A PDU that carries a status advances StatSN. */
    void putSequenceNumbers(long header, boolean hasStatus) {
        BigEndian.put32(Memory.ALL, header + Bhs.STAT_SN, hasStatus ? statSn++ : statSn);
        BigEndian.put32(Memory.ALL, header + Bhs.EXP_CMD_SN, expCmdSn);
        BigEndian.put32(Memory.ALL, header + Bhs.MAX_CMD_SN, expCmdSn + size - outstanding - 1);
    }
}
