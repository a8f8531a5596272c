package io.blockwire.target.warmup;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.srp.SrpDataBuffer;
import io.blockwire.wire.srp.SrpIu;
import io.blockwire.wire.srp.SrpLogin;
import java.net.InetSocketAddress;

/** A warm-up host's SRP session, which has one channel and owns its link. The warm-up's thread owns it. */
final class SrpWarmUpSession implements ScsiWarmUpHost.Session {
    private final QpLink link;

    /** The length of the information unit (IU) that was begun last. */
    private int length;

    /** Logs in as Linux does. Each {@code session} number makes an I_T nexus of its own. */
    SrpWarmUpSession(ConnectionManager manager, InetSocketAddress remote, String portId, int session) {
        SrpLogin login = new SrpLogin(
                0,
                SrpLogin.TYPE,
                SrpLogin.FORMATS,
                SrpLogin.IMMEDIATE_DATA,
                SrpDataBuffer.HEAD_LENGTH + Limits.SRP_IMMEDIATE_DATA,
                portId,
                new SrpLogin.TargetPortId(session, Export.srpGuidOf(Export.DEFAULT_NQN)),
                SrpDataBuffer.HEAD_LENGTH);
        link = new QpLink(manager, remote, login.encode());
    }

    private long startIu(int type, int tag) {
        long iu = link.message();
        Memory.view(iu, SrpDataBuffer.HEAD_LENGTH).fill((byte) 0);
        SrpIu.putCommon(Memory.ALL, iu, type, 0, tag);
        length = SrpIu.REQUEST_LENGTH;
        return iu;
    }

    @Override
    public long startCommand(Command.Direction direction, int lun, int bytes, int tag) {
        long iu = startIu(SrpIu.CMD, tag);
        long buffer = iu + SrpIu.REQUEST_LENGTH;
        BigEndian.put64(Memory.ALL, iu + SrpIu.LUN, Lun.encode(lun));
        int shift = direction == Command.Direction.FROM_HOST ? SrpDataBuffer.DATA_OUT_SHIFT : 0;
        if (direction == Command.Direction.FROM_HOST && bytes <= Limits.SRP_IMMEDIATE_DATA) {
            LittleEndian.put8(Memory.ALL, iu + SrpDataBuffer.FORMATS, SrpDataBuffer.IMMEDIATE << shift);
            BigEndian.put32(Memory.ALL, buffer, bytes);
            length = SrpDataBuffer.HEAD_LENGTH + bytes;
        } else if (direction != Command.Direction.NONE) {
            LittleEndian.put8(Memory.ALL, iu + SrpDataBuffer.FORMATS, SrpDataBuffer.DIRECT << shift);
            BigEndian.put64(Memory.ALL, buffer, link.dataAddress());
            BigEndian.put32(Memory.ALL, buffer + SrpDataBuffer.KEY, link.dataKey());
            BigEndian.put32(Memory.ALL, buffer + SrpDataBuffer.LENGTH, bytes);
            length += SrpDataBuffer.DESCRIPTOR_LENGTH;
        }
        return iu + SrpIu.CDB;
    }

    @Override
    public void send() {
        link.send(length);
    }

    /** A host has no ping in SRP, so this asks for task management function 0, which does nothing. */
    @Override
    public void ping() {
        long _ = startIu(SrpIu.TSK_MGMT, 0);
        send();
    }

    @Override
    public int awaitStatus() {
        return LittleEndian.get8(Memory.ALL, link.receive() + SrpIu.STATUS);
    }

    @Override
    public void close() {
        link.close();
    }
}
