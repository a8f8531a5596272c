package io.blockwire.target.warmup;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.iscsi.Bhs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The TCP connection of a warm-up host's iSCSI session. The warm-up's thread owns it. */
final class IscsiTcpLink implements IscsiWarmUpSession.Link {
    private final MemorySegment headers = Arena.ofAuto().allocate(2 * Bhs.LENGTH, Long.BYTES);
    private final long response = headers.address();
    private final long dataOut = response + Bhs.LENGTH;
    private final SocketLink link;
    private final boolean asksForDigests;
    private boolean digests;

    /** Takes ownership of the link. */
    IscsiTcpLink(SocketLink link, boolean asksForDigests) {
        this.link = link;
        this.asksForDigests = asksForDigests;
    }

    @Override
    public String keys() {
        return "MaxRecvDataSegmentLength=262144\0" + (asksForDigests ? "HeaderDigest=CRC32C\0DataDigest=CRC32C\0" : "");
    }

    @Override
    public void onLoggedIn() {
        digests = asksForDigests;
    }

    private static int paddedData(long bhs) {
        int bytes = Bhs.dataLength(Memory.ALL, bhs);
        return bytes + Bhs.padding(bytes);
    }

    @Override
    public void send(long bhs, long data) {
        Memory.copy(bhs, link.append(Bhs.LENGTH), Bhs.LENGTH);
        if (digests) {
            link.appendDigest(Bhs.LENGTH);
        }
        int bytes = paddedData(bhs);
        Memory.copy(data, link.append(bytes), data == 0 ? 0 : bytes);
        if (digests && bytes > 0) {
            link.appendDigest(bytes);
        }
    }

    @Override
    public long awaitResponse() {
        while (true) {
            Memory.copy(link.peek(Bhs.LENGTH), response, Bhs.LENGTH);
            int bytes = paddedData(response);
            link.skip(Bhs.LENGTH + bytes + (digests ? Integer.BYTES * (1 + Integer.signum(bytes)) : 0));
            int opcode = Bhs.opcode(Memory.ALL, response);
            if (opcode == Bhs.R2T) {
                answerR2t();
            } else if (opcode != Bhs.DATA_IN || (Bhs.flags(Memory.ALL, response) & Bhs.HAS_STATUS) != 0) {
                return response;
            }
        }
    }

    private void answerR2t() {
        Bhs.start(Memory.ALL, dataOut, Bhs.DATA_OUT, Bhs.FINAL, word(Bhs.COUNT), word(Bhs.TASK_TAG));
        BigEndian.put32(Memory.ALL, dataOut + Bhs.TRANSFER_TAG, word(Bhs.TRANSFER_TAG));
        BigEndian.put32(Memory.ALL, dataOut + Bhs.BUFFER_OFFSET, word(Bhs.BUFFER_OFFSET));
        send(dataOut, 0);
    }

    private int word(int offset) {
        return BigEndian.get32(Memory.ALL, response + offset);
    }

    @Override
    public void close() {
        link.close();
    }
}
