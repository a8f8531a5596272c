package io.blockwire.target.warmup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A warm-up host with one iSCSI session, over TCP or iSER. The warm-up's thread owns it. */
final class ScsiWarmUpHost implements WarmUpHost {
    private static final int IMMEDIATE = 0x40;
    private static final int SIMPLE_TASK = 1;

    /** The flags of a Login Request that goes from the operational stage to the full feature phase. */
    private static final int TO_FULL_FEATURE = 0x87;

    /** The offset of the ISID in a Login Request. */
    private static final int ISID = 8;

    // SCSI operation codes.
    private static final int TEST_UNIT_READY = 0x00;
    private static final int INQUIRY = 0x12;
    private static final int READ_10 = 0x28;
    private static final int WRITE_10 = 0x2A;
    private static final int SYNCHRONIZE_CACHE_10 = 0x35;
    private static final int READ_16 = 0x88;
    private static final int WRITE_16 = 0x8A;

    private static final int INQUIRY_BYTES = 255;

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
    private final boolean longCdbs;
    private int cmdSn;

    /** Takes ownership of the link, logs in, and clears the unit attention of each volume. */
    ScsiWarmUpHost(Link link, String target, String host, int session, int volumes) {
        this.link = link;
        longCdbs = session % 2 == 0;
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
            for (int volume = 1; volume <= volumes; volume++) {
                startCommand(TEST_UNIT_READY, 0, volume, 0, 0);
                link.send(bhs, 0);
                long _ = link.awaitResponse();
            }
            Closer _ = undo.transfer();
        }
    }

    private void startCommand(int operation, int direction, int volume, int bytes, int tag) {
        int immediate = direction == Bhs.WRITES ? Math.min(bytes, Limits.FIRST_BURST) : 0;
        Bhs.start(Memory.ALL, bhs, Bhs.SCSI_COMMAND, Bhs.FINAL | direction | SIMPLE_TASK, immediate, tag);
        BigEndian.put16(Memory.ALL, bhs + Bhs.LUN, volume - 1);
        BigEndian.put32(Memory.ALL, bhs + Bhs.EXPECTED_LENGTH, bytes);
        BigEndian.put32(Memory.ALL, bhs + Bhs.CMD_SN, cmdSn++);
        LittleEndian.put8(Memory.ALL, bhs + Bhs.CDB, operation);
    }

    @Override
    public void submit(Io[] batch) {
        for (int tag = 0; tag < batch.length; tag++) {
            Io each = batch[tag];
            boolean read = each.kind() == Io.Kind.READ;
            int direction = read ? Bhs.READS : Bhs.WRITES;
            // A CDB's LBA starts at byte 2. Its count of blocks starts at byte 7 or 10.
            if (each.kind() == Io.Kind.FLUSH) {
                startCommand(SYNCHRONIZE_CACHE_10, 0, each.volume(), 0, tag);
            } else if (longCdbs) {
                startCommand(read ? READ_16 : WRITE_16, direction, each.volume(), each.bytes(), tag);
                BigEndian.put64(Memory.ALL, bhs + Bhs.CDB + 2, each.lba());
                BigEndian.put32(Memory.ALL, bhs + Bhs.CDB + 10, each.blocks());
            } else {
                startCommand(read ? READ_10 : WRITE_10, direction, each.volume(), each.bytes(), tag);
                BigEndian.put32(Memory.ALL, bhs + Bhs.CDB + 2, (int) each.lba());
                BigEndian.put16(Memory.ALL, bhs + Bhs.CDB + 7, each.blocks());
            }
            link.send(bhs, 0);
        }
    }

    @Override
    public void await(int responses) {
        for (int left = responses; left > 0; left--) {
            int status = LittleEndian.get8(Memory.ALL, link.awaitResponse() + Bhs.STATUS);
            if (status != 0) {
                throw new FabricException("a command failed with status 0x" + Integer.toHexString(status));
            }
        }
    }

    @Override
    public void runControlCommands() {
        Bhs.start(Memory.ALL, bhs, IMMEDIATE | Bhs.NOP_OUT, Bhs.FINAL, 0, 0);
        BigEndian.put32(Memory.ALL, bhs + Bhs.TRANSFER_TAG, Bhs.NO_TAG);
        BigEndian.put32(Memory.ALL, bhs + Bhs.CMD_SN, cmdSn);
        link.send(bhs, 0);
        startCommand(INQUIRY, Bhs.READS, 1, INQUIRY_BYTES, 1);
        BigEndian.put16(Memory.ALL, bhs + Bhs.CDB + 3, INQUIRY_BYTES);
        link.send(bhs, 0);
        await(2);
    }

    @Override
    public void close() {
        link.close();
    }
}
