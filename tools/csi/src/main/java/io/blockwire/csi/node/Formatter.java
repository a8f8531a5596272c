package io.blockwire.csi.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.csi.model.Access;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.FileSystemType;
import io.blockwire.wire.text.Sizes;
import io.grpc.Status;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Finds the file system on a disk, and makes one only if every byte of the disk is zero. One call's thread owns it.
 *
 * <p>A mkfs that is interrupted leaves a disk that is neither blank nor usable. So a marker is written near the disk's
 * end first, the file system is made in front of it, and the marker is erased before the first mount. A disk that has
 * the marker has therefore never held a user's data, and is formatted again.
 *
 * @param uuid the volume's UUID, which is part of the marker
 * @param allocation returns the allocated extents from a byte offset on, so that the rest need not be read
 */
record Formatter(Path device, String uuid, LongFunction<Allocation> allocation) {
    private static final int BLOCK = 4096;

    /** How far before the disk's end the marker is. mkfs.xfs zeroes the last 128 KiB, whatever size it is given. */
    private static final int TAIL_BYTES = 192 << 10;

    private static final int READ_BYTES = 1 << 20;
    private static final int BLKID_FOUND_NOTHING = 2;
    private static final Pattern SIGNATURE = Pattern.compile("(?m)^(?:TYPE|PTTYPE)=(.*)$");

    record Extent(long start, long end) {}

    /** @param complete whether no allocated extent follows these */
    record Allocation(List<Extent> extents, boolean complete) {}

    /** Returns the type of the file system to mount. Throws, and writes nothing, if the disk holds anything else. */
    FileSystemType prepare(Access access, boolean readOnly) {
        try (FileChannel disk = FileChannel.open(device)) {
            long markerAt = Math.max(0, disk.size() / BLOCK * BLOCK - TAIL_BYTES);
            if (!read(disk, markerAt, BLOCK).equals(marker())) {
                Optional<FileSystemType> found = identify(access);
                if (found.isPresent()) {
                    return found.get();
                } else if (!isBlank(disk)) {
                    throw refusal("it holds data, but no file system that blkid knows; use it with"
                            + " volumeMode: Block, or repair it");
                }
            }
            FileSystemType type = access.fileSystemToMake();
            if (readOnly) {
                throw refusal("it has no file system, and is attached read-only");
            } else if (disk.size() < type.minBytes()) {
                throw refusal(type + " needs " + Sizes.format(type.minBytes()) + "; grow the volume");
            }
            format(type, markerAt);
            return type;
        } catch (IOException e) {
            throw new CsiException(
                    Status.Code.UNAVAILABLE,
                    "the volume's disk " + device + " cannot be read or written: " + e.getMessage());
        }
    }

    private static CsiException refusal(String reason) {
        return new CsiException(Status.Code.FAILED_PRECONDITION, "the volume was left as it is, because " + reason);
    }

    /** Returns empty if blkid finds no signature. It also says so if it cannot read the disk. */
    private Optional<FileSystemType> identify(Access access) {
        Programs.Result blkid = Programs.run("blkid", "--probe", "--output", "export", device);
        if (blkid.status() == BLKID_FOUND_NOTHING) {
            return Optional.empty();
        }
        List<String> found = SIGNATURE
                .matcher(blkid.orThrow())
                .results()
                .map(line -> line.group(1))
                .toList();
        List<FileSystemType> wanted =
                access.fileSystem() == null ? List.of(FileSystemType.values()) : List.of(access.fileSystem());
        return Optional.of(wanted.stream()
                .filter(type -> found.equals(List.of(type.toString())))
                .findFirst()
                .orElseThrow(() -> refusal("it has the file system or partition table " + String.join(" and ", found)
                        + ", and not " + wanted.stream().map(Object::toString).collect(Collectors.joining(" or "))
                        + "; a clone needs a StorageClass with the fstype of its source")));
    }

    private boolean isBlank(FileChannel disk) throws IOException {
        // The disk's start is read in any case, which proves that blkid could read it.
        long offset = Math.min(READ_BYTES, disk.size());
        if (!isZero(disk, new Extent(0, offset))) {
            return false;
        }
        while (offset < disk.size()) {
            Allocation next = allocation.apply(offset);
            for (Extent extent : next.extents) {
                if (!isZero(disk, extent)) {
                    return false;
                }
            }
            if (next.complete) {
                break;
            } else if (next.extents.isEmpty() || next.extents.getLast().end <= offset) {
                throw new IOException("the target has not listed its allocated blocks");
            }
            offset = next.extents.getLast().end;
        }
        return true;
    }

    private static boolean isZero(FileChannel disk, Extent extent) throws IOException {
        for (long at = extent.start; at < extent.end; at += READ_BYTES) {
            int length = (int) Math.min(READ_BYTES, extent.end - at);
            if (!read(disk, at, length).equals(ByteBuffer.allocate(length))) {
                return false;
            }
        }
        return true;
    }

    private static ByteBuffer read(FileChannel disk, long offset, int length) throws IOException {
        ByteBuffer data = ByteBuffer.allocate(length);
        while (data.hasRemaining()) {
            if (disk.read(data, offset + data.position()) < 0) {
                throw new IOException("it has ended early");
            }
        }
        return data.flip();
    }

    private ByteBuffer marker() {
        return ByteBuffer.allocate(BLOCK)
                .put(("Blockwire is formatting volume " + uuid).getBytes(UTF_8))
                .clear();
    }

    /** Makes a file system of {@code size} bytes. Neither mkfs may discard the disk, which would erase the marker. */
    private void format(FileSystemType type, long size) throws IOException {
        try (FileChannel disk = FileChannel.open(device, StandardOpenOption.WRITE)) {
            writeDurably(disk, marker(), size);
            // A pod may move to a node whose kernel lacks orphan_file (5.15) or nrext64 (5.19).
            String _ = switch (type) {
                case EXT4 ->
                    Programs.require(
                            "mkfs.ext4",
                            "-q",
                            "-F",
                            "-m0",
                            "-b" + BLOCK,
                            "-Enodiscard",
                            "-O^orphan_file",
                            device,
                            size / BLOCK);

                case XFS ->
                    Programs.require("mkfs.xfs", "-q", "-f", "-K", "-i", "nrext64=0", "-d", "size=" + size, device);
            };
            disk.force(true);
            writeDurably(disk, ByteBuffer.allocate(BLOCK), size);
        }
    }

    private static void writeDurably(FileChannel disk, ByteBuffer data, long offset) throws IOException {
        while (data.hasRemaining()) {
            int _ = disk.write(data, offset + data.position());
        }
        disk.force(true);
    }
}
