package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.iscsi.Bhs;

/** A session's sequence numbers. They compare as serial numbers do, by the sign of their difference. */
final class CmdSnWindow {
    /** Where a CmdSN stands. */
    enum Place {
        NEXT,
        /** In the window, but behind a command that never came. */
        AFTER_GAP,
        OUTSIDE
    }

    private int expected;
    private int size = 1;
    private int taken;
    private int statSn;

    /** A login names the first CmdSN, without using it. */
    void startAt(int cmdSn) {
        expected = cmdSn;
    }

    void resize(int commands) {
        size = commands;
    }

    Place placeOf(int cmdSn) {
        int ahead = cmdSn - expected;
        return ahead < 0 || ahead >= size - taken ? Place.OUTSIDE : ahead == 0 ? Place.NEXT : Place.AFTER_GAP;
    }

    void take(IscsiTask task) {
        expected++;
        taken++;
        task.inWindow = true;
    }

    /** Counts the next command as received: its host has aborted it unsent. */
    void skip() {
        expected++;
    }

    void giveBack(IscsiTask task) {
        if (task.inWindow) {
            task.inWindow = false;
            taken--;
        }
    }

    /** Writes the three numbers that every PDU of ours has. One that carries a status uses up its StatSN. */
    void stamp(long header, boolean hasStatus) {
        BigEndian.put32(Memory.ALL, header + Bhs.STAT_SN, hasStatus ? statSn++ : statSn);
        BigEndian.put32(Memory.ALL, header + Bhs.EXP_CMD_SN, expected);
        BigEndian.put32(Memory.ALL, header + Bhs.MAX_CMD_SN, expected + size - taken - 1);
    }
}
