package io.blockwire.target.warmup;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvmetcp.Pdu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A warm-up host's NVMe/TCP queue. The warm-up's thread owns it. */
final class NvmeTcpQueue implements NvmeWarmUpHost.Queue {
    /** The completion that a C2HData PDU with the SUCCESS flag stands for. */
    private final MemorySegment success = Arena.ofAuto().allocate(Cqe.LENGTH);

    private final SocketLink link;
    private final boolean digests;

    /** Takes ownership of the link. The ICResp is skipped later, along with other PDUs that need no action. */
    NvmeTcpQueue(SocketLink link, boolean digests) {
        this.link = link;
        this.digests = digests;
        int length = Pdu.headerLength(Pdu.IC_REQ);
        long icReq = link.append(length);
        Pdu.putInitialisation(Memory.ALL, icReq, digests ? Pdu.HDGST | Pdu.DDGST : 0, 0);
        Pdu.putCommon(Memory.ALL, icReq, Pdu.IC_REQ, 0, 0, length);
    }

    @Override
    public void submit(long sqe, boolean toTarget, long data, int bytes) {
        // For a command without data, SPDK sends an empty in-capsule descriptor, and Linux does not.
        boolean inCapsule = bytes == 0 ? digests : toTarget && bytes <= Limits.IN_CAPSULE_DATA;
        Sgl.put(Memory.ALL, sqe + Sqe.SGL, inCapsule ? Sgl.IN_CAPSULE : Sgl.TRANSPORT, 0, bytes);
        long header = link.append(Pdu.headerLength(Pdu.CAPSULE_CMD));
        Memory.copy(sqe, header + Pdu.ENTRY, Sqe.LENGTH);
        finishPdu(header, Pdu.CAPSULE_CMD, 0, data, inCapsule ? bytes : 0);
    }

    /** Writes a PDU's common header, and queues its digests and data. */
    private void finishPdu(long header, int type, int flags, long data, int bytes) {
        int digestBytes = digests ? Pdu.DIGEST_LENGTH : 0;
        int headerEnd = Pdu.headerLength(type) + digestBytes;
        int headerFlags = flags | (digests ? Pdu.HDGST : 0);
        if (bytes == 0) {
            Pdu.putCommon(Memory.ALL, header, type, headerFlags, 0, headerEnd);
        } else {
            Pdu.putCommon(
                    Memory.ALL,
                    header,
                    type,
                    headerFlags | (digests ? Pdu.DDGST : 0),
                    headerEnd,
                    headerEnd + bytes + digestBytes);
        }
        if (digests) {
            link.appendDigest(Pdu.headerLength(type));
        }
        Memory.copy(data, link.append(bytes), data == 0 ? 0 : bytes);
        if (digests && bytes > 0) {
            link.appendDigest(bytes);
        }
    }

    @Override
    public long awaitCompletion() {
        while (true) {
            int length = (int) Pdu.length(Memory.ALL, link.peek(Pdu.COMMON_LENGTH));
            int type = Pdu.type(Memory.ALL, link.peek(Pdu.COMMON_LENGTH));
            long pdu = link.peek(type == Pdu.C2H_DATA ? Pdu.COMMON_LENGTH : length);
            boolean succeeded = type == Pdu.C2H_DATA && (Pdu.flags(Memory.ALL, pdu) & Pdu.SUCCESS) != 0;
            if (type == Pdu.R2T) {
                int bytes = (int) Pdu.dataLength(Memory.ALL, pdu);
                long header = link.append(Pdu.headerLength(Pdu.H2C_DATA));
                Pdu.putTransfer(Memory.ALL, header, Pdu.cid(Memory.ALL, pdu), Pdu.tag(Memory.ALL, pdu), 0, bytes);
                finishPdu(header, Pdu.H2C_DATA, Pdu.LAST, 0, bytes);
            }
            link.skip(length);
            if (succeeded || type == Pdu.CAPSULE_RESP) {
                return succeeded ? success.address() : pdu + Pdu.ENTRY;
            }
        }
    }

    @Override
    public void close() {
        link.close();
    }
}
