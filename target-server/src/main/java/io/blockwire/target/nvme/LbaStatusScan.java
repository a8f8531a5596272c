package io.blockwire.target.nvme;

import io.blockwire.fabric.disk.Extent;
import io.blockwire.target.config.PathState;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.nvme.GetLbaStatus;
import io.blockwire.wire.nvme.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One Get LBA Status command that asks for the allocated blocks (NVM Command Set 1.1, "Get LBA Status command"). It
 * asks the volume for one run after the other, without waiting for any. The conductor (control-plane) thread owns it.
 */
final class LbaStatusScan {
    /** The most descriptors in one answer, which bounds the command's time. The host then asks for the rest. */
    private static final int MAX_DESCRIPTORS = 255;

    /**
     * The most queries for one command, since a store may report a long hole in parts: Ceph's have at most 1 GiB. The
     * answer then ends with a descriptor for the next block, which is thus reported as allocated.
     */
    private static final int MAX_QUERIES = 2 * MAX_DESCRIPTORS;

    private final NvmeCommand command;
    private final Volume volume;
    private final long endLba;
    private final long room;
    private final List<GetLbaStatus.Descriptor> found = new ArrayList<>();
    private int queries;

    private LbaStatusScan(NvmeCommand command, Volume volume, long endLba, long room) {
        this.command = command;
        this.volume = volume;
        this.endLba = endLba;
        this.room = room;
    }

    static void execute(NvmeCommand command, Controller controller) {
        Namespace namespace = controller.namespace(command.nsid());
        Volume volume = namespace == null ? null : namespace.volume;
        long length = GetLbaStatus.length(command.sqe());
        long slba = GetLbaStatus.slba(command.sqe());
        int range = GetLbaStatus.rangeLength(command.sqe());
        if (controller.subsystem.isDiscovery()) {
            command.finish(CommandReply.error(Status.INVALID_OPCODE));
        } else if (namespace == null) {
            command.finish(CommandReply.error(Subsystem.statusForUnknownNsid(command.nsid())));
        } else if (volume == null || namespace.anaStateOn(controller.port) == PathState.INACCESSIBLE) {
            command.finish(CommandReply.error(Status.ANA_INACCESSIBLE));
        } else if (GetLbaStatus.actionType(command.sqe()) != GetLbaStatus.RETURN_ALLOCATED
                || length < GetLbaStatus.HEADER_LENGTH) {
            command.finish(CommandReply.error(Status.INVALID_FIELD));
        } else if (length > command.length()) {
            command.finish(CommandReply.error(Status.DATA_SGL_LENGTH_INVALID));
        } else if (!volume.reservations().current().allows(controller.registrant, false)) {
            command.finish(CommandReply.error(Status.RESERVATION_CONFLICT));
        } else if (slba < 0 || slba > volume.size() / volume.blockSize() - Math.max(1, range)) {
            command.finish(CommandReply.error(Status.LBA_OUT_OF_RANGE));
        } else {
            long room =
                    Math.min((length - GetLbaStatus.HEADER_LENGTH) / GetLbaStatus.DESCRIPTOR_LENGTH, MAX_DESCRIPTORS);
            new LbaStatusScan(command, volume, range == 0 ? volume.size() / volume.blockSize() : slba + range, room)
                    .scanFrom(slba);
        }
    }

    private void scanFrom(long lba) {
        if (command.queue().isClosing()) {
            command.finishWithoutCompletion();
        } else if (lba == endLba || found.size() == room) {
            finish(lba == endLba);
        } else if (queries++ == MAX_QUERIES) {
            found.add(new GetLbaStatus.Descriptor(lba, 1));
            finish(lba + 1 == endLba);
        } else {
            CompletableFuture<?> _ = volume.map(Extent.between(lba * volume.blockSize(), endLba * volume.blockSize()))
                    .thenAccept(run -> command.queue().service.conductor.execute(() -> onRun(lba, run)));
        }
    }

    /** Takes the run that begins at {@code lba}. A block that is only partly a hole counts as allocated. */
    private void onRun(long lba, Volume.Run run) {
        if (run.hole() && run.length() >= volume.blockSize()) {
            scanFrom(lba + run.length() / volume.blockSize());
        } else {
            long blocks = Math.min(Math.ceilDiv(run.length(), volume.blockSize()), GetLbaStatus.MAX_BLOCKS);
            found.add(new GetLbaStatus.Descriptor(lba, blocks));
            scanFrom(lba + blocks);
        }
    }

    private void finish(boolean complete) {
        command.finish(CommandReply.data(new GetLbaStatus.Reply(found, complete).encode(), command.length()));
    }
}
