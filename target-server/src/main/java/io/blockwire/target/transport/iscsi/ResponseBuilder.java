package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.core.Command;
import io.blockwire.target.scsi.ScsiCommand;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.scsi.ScsiStatus;

/**
 * Builds the headers of the PDUs that the target sends in one session (RFC 7143, 11). A header takes the current
 * sequence numbers, so it must be built when its PDU is queued for sending. The session's poller owns it.
 */
final class ResponseBuilder {
    /** The bytes of the SenseLength field, which precedes the sense data in a SCSI Response. */
    private static final int SENSE_LENGTH_FIELD = 2;

    private final IscsiSession session;
    private final CmdSnWindow window;

    ResponseBuilder(IscsiSession session, CmdSnWindow window) {
        this.session = session;
        this.window = window;
    }

    /**
     * Writes the header of a task's final PDU. Returns the length of that PDU's data, which is at {@link
     * IscsiTask#replyData}.
     */
    int putResponse(long at, IscsiTask task) {
        window.release(task);
        return task.isScsi() ? putScsiResponse(at, task) : putReply(at, task.pdu);
    }

    private int putScsiResponse(long at, IscsiTask task) {
        int length = 0;
        if (task.scsi.status() == ScsiStatus.CHECK_CONDITION) {
            int sense = task.scsi.putSense(task.page() + SENSE_LENGTH_FIELD);
            BigEndian.put16(Memory.ALL, task.page(), sense);
            length = SENSE_LENGTH_FIELD + sense;
        }
        Bhs.start(Memory.ALL, at, Bhs.RESPONSE + Bhs.SCSI_COMMAND, Bhs.FINAL, length, task.tag());
        BigEndian.put32(
                Memory.ALL,
                at + Bhs.DATA_SN,
                task.scsi.direction() == Command.Direction.TO_HOST ? task.sequenceCount() : 0);
        putStatus(at, task.scsi);
        return length;
    }

    private void putStatus(long at, ScsiCommand scsi) {
        long residual = scsi.residual();
        int flag = residual > 0 ? Bhs.OVERFLOW : residual < 0 ? Bhs.UNDERFLOW : 0;
        LittleEndian.put8(Memory.ALL, at + Bhs.FLAGS, Bhs.flags(Memory.ALL, at) | flag);
        LittleEndian.put8(Memory.ALL, at + Bhs.STATUS, scsi.status());
        BigEndian.put32(Memory.ALL, at + Bhs.COUNT, (int) Math.abs(residual));
        window.putSequenceNumbers(at, true);
    }

    private int putReply(long at, ControlPdu reply) {
        IscsiTask task = reply.task;
        session.onReply(reply);
        int tag = reply.opcode() == Bhs.REJECT ? Bhs.NO_TAG : task.tag();
        Bhs.start(Memory.ALL, at, reply.opcode(), reply.flags(), reply.dataLength(), tag);
        LittleEndian.put8(Memory.ALL, at + Bhs.RESPONSE_CODE, reply.responseCode());
        BigEndian.put32(Memory.ALL, at + Bhs.TRANSFER_TAG, reply.transferTag());
        boolean isPing = reply.opcode() == Bhs.RESPONSE + Bhs.NOP_OUT && tag == Bhs.NO_TAG;
        if (reply.opcode() == Bhs.RESPONSE + Bhs.LOGIN) {
            Memory.copy(task.header() + Bhs.LUN, at + Bhs.LUN, Bhs.TSIH - Bhs.LUN);
            BigEndian.put16(Memory.ALL, at + Bhs.TSIH, reply.tsih());
            BigEndian.put16(
                    Memory.ALL, at + Bhs.LOGIN_STATUS, reply.loginStatus().code());
        }
        window.putSequenceNumbers(at, !isPing);
        return reply.dataLength();
    }

    /**
     * Writes a Data-In header. The {@code last} PDU of a command carries its status. {@code offset} is the data's
     * position in the host's buffer.
     */
    void putDataIn(long at, IscsiTask task, int offset, int length, boolean endsBurst, boolean last) {
        int flags = (endsBurst ? Bhs.FINAL : 0) | (last ? Bhs.HAS_STATUS : 0);
        Bhs.start(Memory.ALL, at, Bhs.DATA_IN, flags, length, task.tag());
        putTransfer(at, task, Bhs.NO_TAG, offset);
        if (last) {
            window.release(task);
            putStatus(at, task.scsi);
        } else {
            window.putSequenceNumbers(at, false);
        }
    }

    /** Writes an R2T that asks for the {@code length} bytes after those that the task has received. */
    void putR2t(long at, IscsiTask task, int transferTag, int length) {
        Bhs.start(Memory.ALL, at, Bhs.R2T, Bhs.FINAL, 0, task.tag());
        Memory.copy(task.header() + Bhs.LUN, at + Bhs.LUN, Lun.LENGTH);
        putTransfer(at, task, transferTag, task.received());
        BigEndian.put32(Memory.ALL, at + Bhs.COUNT, length);
        window.putSequenceNumbers(at, false);
    }

    private static void putTransfer(long at, IscsiTask task, int transferTag, int offset) {
        BigEndian.put32(Memory.ALL, at + Bhs.TRANSFER_TAG, transferTag);
        BigEndian.put32(Memory.ALL, at + Bhs.DATA_SN, task.nextSequenceNumber());
        BigEndian.put32(Memory.ALL, at + Bhs.BUFFER_OFFSET, offset);
    }

    /** Writes a Reject header for a PDU that has no task. The caller sends the rejected PDU's header as the data. */
    void putReject(long at, int reason) {
        Bhs.start(Memory.ALL, at, Bhs.REJECT, Bhs.FINAL, Bhs.LENGTH, Bhs.NO_TAG);
        LittleEndian.put8(Memory.ALL, at + Bhs.RESPONSE_CODE, reason);
        window.putSequenceNumbers(at, true);
    }
}
