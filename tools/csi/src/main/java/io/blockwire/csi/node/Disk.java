package io.blockwire.csi.node;

import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.FileSystemType;
import io.blockwire.csi.model.Names;
import io.blockwire.wire.nvme.GetLbaStatus;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.grpc.Status;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The block device of a volume. Its name is only the kernel's choice of the moment, so a disk is always looked up by
 * its subsystem. Immutable.
 *
 * @param number the device number, as {@code MAJOR:MINOR}
 */
record Disk(String name, String number, String uuid) {
    /** Leaves out the hidden devices of the paths, such as nvme0c1n1. */
    private static final Pattern NAME = Pattern.compile("nvme\\d+n\\d+");

    private static final int SECTOR = 512;

    /** The size of a reply to Get LBA Status, which has room for 255 extents. */
    private static final int LBA_STATUS_BYTES = 4096;

    static Optional<Disk> of(String volumeId) {
        return Sysfs.list("/sys/block")
                .filter(folder -> NAME.matcher(folder.getFileName().toString()).matches()
                        && Sysfs.read(folder.resolve("device/subsysnqn")).equals(Names.subsystemOf(volumeId)))
                .map(folder -> new Disk(
                        folder.getFileName().toString(),
                        Sysfs.read(folder.resolve("dev")),
                        Sysfs.read(folder.resolve("uuid"))))
                .filter(disk -> !disk.number.isEmpty() && !disk.uuid.isEmpty())
                .findFirst();
    }

    Path device() {
        return Path.of("/dev", name);
    }

    /** Returns the size in bytes, which is 0 once the disk is gone. */
    long size() {
        return attribute("size") * SECTOR;
    }

    private long attribute(String file) {
        return Long.parseLong("0" + Sysfs.read(Path.of("/sys/block", name, file)));
    }

    /** Returns whether a file system of the disk is mounted in any mount namespace, or is still being unmounted. */
    boolean hasActiveFileSystem() {
        return Stream.of(FileSystemType.values())
                .anyMatch(type -> Files.exists(Path.of("/sys/fs", type.toString(), name)));
    }

    /** Asks the target which parts of the disk are allocated, from a byte offset on. The others read as zeroes. */
    Formatter.Allocation allocationFrom(long offset) {
        long block = attribute("queue/logical_block_size");
        if (block == 0) {
            throw new CsiException(Status.Code.UNAVAILABLE, "the volume's disk has disappeared");
        }
        MemorySegment sqe = GetLbaStatus.request(1, offset / block, LBA_STATUS_BYTES);
        List<Object> command = new ArrayList<>(List.of(
                "nvme",
                "admin-passthru",
                device(),
                "--opcode=" + Opcode.GET_LBA_STATUS,
                "--namespace-id=1",
                "--data-len=" + LBA_STATUS_BYTES,
                "--read",
                "--raw-binary"));
        Map.of(10, Sqe.CDW10, 11, Sqe.CDW11, 12, Sqe.CDW12, 13, Sqe.CDW13)
                .forEach((index, at) ->
                        command.add("--cdw" + index + "=" + Integer.toUnsignedString(Sqe.dword(sqe, 0, at))));
        byte[] data = Programs.require(command.toArray()).getBytes(StandardCharsets.ISO_8859_1);
        if (data.length != LBA_STATUS_BYTES) {
            throw new CsiException(
                    Status.Code.INTERNAL, "nvme-cli returned " + data.length + " bytes for Get LBA Status");
        }
        GetLbaStatus.Reply reply = GetLbaStatus.Reply.decode(MemorySegment.ofArray(data));
        return new Formatter.Allocation(
                reply.descriptors().stream()
                        .map(each -> new Formatter.Extent(each.lba() * block, (each.lba() + each.blocks()) * block))
                        .toList(),
                reply.complete());
    }
}
