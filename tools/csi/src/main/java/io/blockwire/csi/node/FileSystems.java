package io.blockwire.csi.node;

import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.FileSystemType;
import io.blockwire.csi.spec.VolumeUsage;
import io.grpc.Status;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Mounts, grows and measures a volume's file system. Stateless. */
final class FileSystems {
    /**
     * A file system is grown only if its disk is this much larger, because a new one ends before {@link Formatter}'s
     * marker.
     */
    private static final long MIN_GROWTH = 1 << 20;

    private static final Pattern EXT4_SIZE = Pattern.compile("(?ms)^Block count: +(\\d+)$.*^Block size: +(\\d+)$");
    private static final Pattern XFS_SIZE = Pattern.compile("(?m)^data += +bsize=(\\d+) +blocks=(\\d+)");

    private FileSystems() {}

    static void mount(Disk disk, FileSystemType type, Path point, List<String> flags, boolean readOnly) {
        List<String> options = new ArrayList<>(flags);
        options.add(readOnly ? "ro" : "rw");
        if (type == FileSystemType.XFS) {
            options.add("nouuid"); // a clone has the UUID of its source, which may be mounted on this node
        }
        Programs.Result mount =
                Programs.run("mount", "-t", type, "-o", String.join(",", options), disk.device(), point);
        if (mount.status() != 0) {
            String advice = readOnly
                    ? "; a copy of a mounted file system needs a read-write mount to replay its journal, or the"
                            + " mount option norecovery, which leaves out its last changes"
                    : "";
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "the volume cannot be mounted as " + type + "; check mountOptions, and the node's kernel log"
                            + advice + ". " + mount.failure());
        }
    }

    /** Grows a file system to the size of its disk. {@code mount} must be writable. */
    static void grow(Disk disk, Mount mount) {
        if (mount.type().equals(FileSystemType.XFS.toString())) {
            if (hasRoom(disk, XFS_SIZE, Programs.require("xfs_growfs", "-n", mount.point()))) {
                String _ = Programs.require("xfs_growfs", "-d", mount.point());
            }
        } else if (hasRoom(disk, EXT4_SIZE, Programs.require("dumpe2fs", "-h", disk.device()))) {
            if (hasErrors(disk, Path.of(mount.point()))) {
                throw new CsiException(
                        Status.Code.FAILED_PRECONDITION,
                        "the file system has errors, and cannot grow until e2fsck has repaired it");
            }
            String _ = Programs.require("resize2fs", disk.device());
        }
    }

    /** The two groups of {@code size} are the number of blocks and their size, in any order. */
    private static boolean hasRoom(Disk disk, Pattern size, String description) {
        Matcher found = size.matcher(description);
        return !found.find()
                || disk.size() - Long.parseLong(found.group(1)) * Long.parseLong(found.group(2)) >= MIN_GROWTH;
    }

    /** Returns the bytes and inodes of a mounted file system. Java has no call for the inodes. */
    static List<VolumeUsage> usage(Path point) {
        PrimitiveIterator.OfLong figures = Stream.of(
                        Programs.require("stat", "--file-system", "--format=%S %b %f %a %c %d", point)
                                .strip()
                                .split(" "))
                .mapToLong(Long::parseLong)
                .iterator();
        long block = figures.nextLong();
        long bytes = figures.nextLong() * block;
        long freeBytes = figures.nextLong() * block;
        long availableBytes = figures.nextLong() * block;
        long inodes = figures.nextLong();
        long freeInodes = figures.nextLong();
        return List.of(
                VolumeUsage.newBuilder()
                        .setUnit(VolumeUsage.Unit.BYTES)
                        .setTotal(bytes)
                        .setUsed(bytes - freeBytes)
                        .setAvailable(availableBytes)
                        .build(),
                VolumeUsage.newBuilder()
                        .setUnit(VolumeUsage.Unit.INODES)
                        .setTotal(inodes)
                        .setUsed(inodes - freeInodes)
                        .setAvailable(freeInodes)
                        .build());
    }

    /** Returns whether ext4 has recorded an error, or XFS has shut down, after which it fails every call. */
    static boolean hasErrors(Disk disk, Path point) {
        return !Sysfs.read(Path.of("/sys/fs/ext4", disk.name(), "errors_count")).matches("0?")
                || !Files.isDirectory(point);
    }
}
