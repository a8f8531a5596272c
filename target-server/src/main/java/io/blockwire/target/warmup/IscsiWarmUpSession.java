package io.blockwire.target.warmup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A warm-up host's iSCSI session, over TCP or iSER. The warm-up's thread owns it. */
final class IscsiWarmUpSession implements ScsiWarmUpHost.Session {
    private static final int IMMEDIATE = 0x40;
    private static final int SIMPLE_TASK = 1;

    /** The flags of a Login Request that goes from the operational stage to the full feature phase. */
    private static final int TO_FULL_FEATURE = 0x87;

    /** The offset of the ISID in a Login Request. */
    private static final int ISID = 8;

    /** The session's transport. */
    interface Link extends Resource {
        /** Returns the transport's login keys, each ended by a NUL. */
        String keys();

        void onLoggedIn();

        /** Queues the PDU whose header is at {@code bhs}. Its data is at {@code data}, or is arbitrary if that is 0. */
        void send(long bhs, long data);

        /** Sends the queued PDUs, and returns the address of a copy of the next header that ends a task. */
        long awaitResponse();
    }

    private final MemorySegment memory = Arena.ofAuto().allocate(Bhs.LENGTH + Limits.FIRST_BURST, Long.BYTES);
    private final long bhs = memory.address();
    private final Link link;
    private int cmdSn;

    /** Takes ownership of the link, and logs in. */
    IscsiWarmUpSession(Link link, String target, String host, int session) {
        this.link = link;
        try (Closer undo = new Closer()) {
            undo.add(link);
            byte[] keys = ("InitiatorName=" + host + "\0TargetName=" + target + "\0" + link.keys()).getBytes(UTF_8);
            memory.asSlice(Bhs.LENGTH).copyFrom(MemorySegment.ofArray(keys));
            Bhs.start(Memory.ALL, bhs, IMMEDIATE | Bhs.LOGIN, TO_FULL_FEATURE, keys.length, 0);
            BigEndian.put32(Memory.ALL, bhs + ISID, Integer.reverse(session)); // the top bits choose its format
            link.send(bhs, bhs + Bhs.LENGTH);
            if (BigEndian.get16(Memory.ALL, link.awaitResponse() + Bhs.LOGIN_STATUS) != 0) {
                throw new FabricException("a login was refused");
            }
            link.onLoggedIn();
            Closer _ = undo.transfer();
        }
    }

    @Override
    public long startCommand(Command.Direction direction, int lun, int bytes, int tag) {
        int flags = switch (direction) {
            case NONE -> 0;
            case TO_HOST -> Bhs.READS;
            case FROM_HOST -> Bhs.WRITES;
        };
        int immediate = flags == Bhs.WRITES ? Math.min(bytes, Limits.FIRST_BURST) : 0;
        Bhs.start(Memory.ALL, bhs, Bhs.SCSI_COMMAND, Bhs.FINAL | flags | SIMPLE_TASK, immediate, tag);
        BigEndian.put16(Memory.ALL, bhs + Bhs.LUN, lun);
        BigEndian.put32(Memory.ALL, bhs + Bhs.EXPECTED_LENGTH, bytes);
        BigEndian.put32(Memory.ALL, bhs + Bhs.CMD_SN, cmdSn++);
        return bhs + Bhs.CDB;
    }

    @Override
    public void send() {
        link.send(bhs, 0);
    }

    @Override
    public void ping() {
        Bhs.start(Memory.ALL, bhs, IMMEDIATE | Bhs.NOP_OUT, Bhs.FINAL, 0, 0);
        BigEndian.put32(Memory.ALL, bhs + Bhs.TRANSFER_TAG, Bhs.NO_TAG);
        BigEndian.put32(Memory.ALL, bhs + Bhs.CMD_SN, cmdSn);
        send();
    }

    @Override
    public int awaitStatus() {
        return LittleEndian.get8(Memory.ALL, link.awaitResponse() + Bhs.STATUS);
    }

    @Override
    public void close() {
        link.close();
    }
}
