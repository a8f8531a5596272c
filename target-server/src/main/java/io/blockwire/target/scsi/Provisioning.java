package io.blockwire.target.scsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.scsi.Sense;

/** UNMAP and GET LBA STATUS. It runs on the pollers, and allocates nothing. */
final class Provisioning {
    /** Both have a header, and then descriptors of an LBA and a count of blocks. */
    private static final int HEADER = 8;

    private static final int DESCRIPTOR = 16;
    private static final int DEALLOCATED = 1;
    /** We describe one run at a time. */
    static final int STATUS_LENGTH = HEADER + DESCRIPTOR;

    private Provisioning() {}

    /** The whole list is checked before any of it is acted on. */
    static void unmap(ScsiCommand command) {
        int bytes = command.length();
        if (bytes < HEADER) {
            end(command, bytes == 0 ? Sense.NONE : Sense.PARAMETER_LIST_LENGTH_ERROR);
            return;
        }
        int listed = BigEndian.get16(Memory.ALL, command.address() + 2);
        int ranges = Math.min(listed, bytes - HEADER) / DESCRIPTOR;
        long total = 0;
        boolean inRange = true;
        for (int i = 0; i < ranges; i++) {
            total += blocks(command, i);
            inRange &= command.channel().contains(lba(command, i), blocks(command, i));
        }
        if (!inRange) {
            end(command, Sense.LBA_OUT_OF_RANGE);
        } else if (ranges > Limits.UNMAP_RANGES || total > Limits.UNMAP_BLOCKS) {
            end(command, Sense.INVALID_FIELD_IN_PARAMETER_LIST);
        } else {
            command.remaining = ranges;
            unmapNext(command);
        }
    }

    static void unmapNext(ScsiCommand command) {
        VolumeChannel channel = command.channel();
        while (command.steps < command.remaining) {
            long lba = lba(command, command.steps);
            long blocks = blocks(command, command.steps++);
            if (!channel.contains(lba, blocks)) { // through an iWARP adapter, a host can still change the list
                end(command, Sense.LBA_OUT_OF_RANGE);
                return;
            } else if (blocks > 0) {
                command.io()
                        .defer(command.steps > 1)
                        .discard(lba << channel.blockShift(), blocks << channel.blockShift());
                return;
            }
        }
        command.complete();
    }

    private static long lba(ScsiCommand command, long index) {
        return BigEndian.get64(Memory.ALL, command.address() + HEADER + index * DESCRIPTOR);
    }

    private static long blocks(ScsiCommand command, long index) {
        return Integer.toUnsignedLong(
                BigEndian.get32(Memory.ALL, command.address() + HEADER + index * DESCRIPTOR + Long.BYTES));
    }

    private static void end(ScsiCommand command, int sense) {
        if (sense != Sense.NONE) {
            command.fail(sense);
        }
        command.complete();
    }

    /** A block that is only partly a hole is mapped. The chain's segment has room, however short the chain is. */
    static void reportStatus(ScsiCommand command) {
        int blockSize = BlockChecks.blockSize(command);
        long run = command.io().runLength();
        boolean hole = command.io().isHole() && run >= blockSize;
        long blocks = hole ? run / blockSize : Math.ceilDiv(run, blockSize);
        long at = command.address();
        Memory.zero(at, STATUS_LENGTH);
        BigEndian.put32(Memory.ALL, at, STATUS_LENGTH - Integer.BYTES);
        BigEndian.put64(Memory.ALL, at + HEADER, command.cdb.lba());
        BigEndian.put32(Memory.ALL, at + HEADER + Long.BYTES, (int) Math.min(blocks, Integer.MAX_VALUE));
        LittleEndian.put8(Memory.ALL, at + HEADER + Long.BYTES + Integer.BYTES, hole ? DEALLOCATED : 0);
        command.complete();
    }
}
