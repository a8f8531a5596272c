package io.blockwire.target.scsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.target.volume.VolumeIo;
import io.blockwire.wire.scsi.LbaStatus;
import io.blockwire.wire.scsi.Sense;
import io.blockwire.wire.scsi.UnmapList;

/**
 * Executes the commands for thin provisioning, UNMAP and GET LBA STATUS (SBC-3, "Logical block provisioning"), for
 * {@link BlockCommands}. Stateless; it runs on the command's poller, and allocates nothing.
 */
final class Provisioning {
    private Provisioning() {}

    /** Checks the whole parameter list of an UNMAP, and only then starts on its first range. */
    static void unmap(ScsiCommand command) {
        int listLength = command.length();
        if (listLength == 0) {
            command.complete();
            return;
        } else if (listLength < UnmapList.HEADER_LENGTH) {
            completeWithError(command, Sense.PARAMETER_LIST_LENGTH_ERROR);
            return;
        }
        long list = command.dataAddress();
        int descriptors = UnmapList.descriptorCount(Memory.ALL, list, listLength);
        long totalBlocks = 0;
        boolean inRange = true;
        for (int i = 0; i < descriptors; i++) {
            long blocks = UnmapList.blocks(Memory.ALL, list, i);
            totalBlocks += blocks;
            inRange &= command.channel().contains(UnmapList.lba(Memory.ALL, list, i), blocks);
        }
        if (!inRange) {
            completeWithError(command, Sense.LBA_OUT_OF_RANGE);
        } else if (descriptors > Limits.UNMAP_RANGES || totalBlocks > Limits.UNMAP_BLOCKS) {
            completeWithError(command, Sense.INVALID_FIELD_IN_PARAMETER_LIST);
        } else {
            command.cursor().setDescriptorCount(descriptors);
            unmapNext(command);
        }
    }

    /** Discards the next range of an UNMAP that is not empty, or completes the command if no range is left. */
    static void unmapNext(ScsiCommand command) {
        VolumeChannel channel = command.channel();
        while (command.cursor().hasMoreDescriptors()) {
            int index = command.cursor().nextDescriptor();
            long lba = UnmapList.lba(Memory.ALL, command.dataAddress(), index);
            long blocks = UnmapList.blocks(Memory.ALL, command.dataAddress(), index);
            // The range is checked again, because over iWARP the host can still overwrite the list in the target's
            // buffer after it was validated.
            if (!channel.contains(lba, blocks)) {
                completeWithError(command, Sense.LBA_OUT_OF_RANGE);
                return;
            } else if (blocks > 0) {
                command.io().defer(index > 0).discard(lba << channel.blockShift(), blocks << channel.blockShift());
                return;
            }
        }
        command.complete();
    }

    private static void completeWithError(ScsiCommand command, int sense) {
        command.fail(sense);
        command.complete();
    }

    /**
     * Completes a GET LBA STATUS with the one extent that {@link VolumeIo#map} has found. A block that is only partly a
     * hole counts as mapped.
     */
    static void reportLbaStatus(ScsiCommand command) {
        int blockSize = command.blockSize();
        long extentBytes = command.io().runLength();
        boolean hole = command.io().isHole() && extentBytes >= blockSize;
        long blocks = hole ? extentBytes / blockSize : Math.ceilDiv(extentBytes, blockSize);
        // The command's first buffer always has room for the whole reply, even if the host asked for fewer bytes.
        LbaStatus.put(
                Memory.ALL,
                command.dataAddress(),
                command.cdb().lba(),
                (int) Math.min(blocks, Integer.MAX_VALUE),
                hole ? LbaStatus.DEALLOCATED : LbaStatus.MAPPED);
        command.complete();
    }
}
