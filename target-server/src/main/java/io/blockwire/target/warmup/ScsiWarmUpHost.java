package io.blockwire.target.warmup;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.core.Command;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;

/** A warm-up host with one SCSI session, on any transport. The warm-up's thread owns it. */
final class ScsiWarmUpHost implements WarmUpHost {
    // SCSI operation codes.
    private static final int TEST_UNIT_READY = 0x00;
    private static final int INQUIRY = 0x12;
    private static final int READ_10 = 0x28;
    private static final int WRITE_10 = 0x2A;
    private static final int SYNCHRONIZE_CACHE_10 = 0x35;
    private static final int READ_16 = 0x88;
    private static final int WRITE_16 = 0x8A;
    private static final int INQUIRY_BYTES = 255;

    /** A session that has logged in. */
    interface Session extends Resource {
        /** Begins a command, and returns the address of its zeroed CDB. */
        long startCommand(Command.Direction direction, int lun, int bytes, int tag);

        /** Queues the command that was begun last. */
        void send();

        /** Queues a request that the transport answers itself. */
        void ping();

        /** Sends the queued requests, and returns the status of the next response. */
        int awaitStatus();
    }

    private final Session session;
    private final boolean longCdbs;

    /** Takes ownership of the session, and clears the unit attention of each volume. */
    ScsiWarmUpHost(Session session, boolean longCdbs, int volumes) {
        this.session = session;
        this.longCdbs = longCdbs;
        try (Closer undo = new Closer()) {
            undo.add(session);
            for (int volume = 1; volume <= volumes; volume++) {
                long _ = startCommand(TEST_UNIT_READY, Command.Direction.NONE, volume, 0, 0);
                session.send();
                int _ = session.awaitStatus();
            }
            Closer _ = undo.transfer();
        }
    }

    private long startCommand(int operation, Command.Direction direction, int volume, int bytes, int tag) {
        long cdb = session.startCommand(direction, volume - 1, bytes, tag);
        LittleEndian.put8(Memory.ALL, cdb, operation);
        return cdb;
    }

    @Override
    public void submit(Io[] batch) {
        for (int tag = 0; tag < batch.length; tag++) {
            Io each = batch[tag];
            boolean read = each.kind() == Io.Kind.READ;
            Command.Direction direction = read ? Command.Direction.TO_HOST : Command.Direction.FROM_HOST;
            // A CDB's LBA starts at byte 2. Its count of blocks starts at byte 7 or 10.
            if (each.kind() == Io.Kind.FLUSH) {
                long _ = startCommand(SYNCHRONIZE_CACHE_10, Command.Direction.NONE, each.volume(), 0, tag);
            } else if (longCdbs) {
                long cdb = startCommand(read ? READ_16 : WRITE_16, direction, each.volume(), each.bytes(), tag);
                BigEndian.put64(Memory.ALL, cdb + 2, each.lba());
                BigEndian.put32(Memory.ALL, cdb + 10, each.blocks());
            } else {
                long cdb = startCommand(read ? READ_10 : WRITE_10, direction, each.volume(), each.bytes(), tag);
                BigEndian.put32(Memory.ALL, cdb + 2, (int) each.lba());
                BigEndian.put16(Memory.ALL, cdb + 7, each.blocks());
            }
            session.send();
        }
    }

    @Override
    public void await(int responses) {
        for (int left = responses; left > 0; left--) {
            int status = session.awaitStatus();
            if (status != 0) {
                throw new FabricException("a command failed with status 0x" + Integer.toHexString(status));
            }
        }
    }

    @Override
    public void runControlCommands() {
        session.ping();
        long cdb = startCommand(INQUIRY, Command.Direction.TO_HOST, 1, INQUIRY_BYTES, 1);
        BigEndian.put16(Memory.ALL, cdb + 3, INQUIRY_BYTES);
        session.send();
        await(2);
    }

    @Override
    public void close() {
        session.close();
    }
}
