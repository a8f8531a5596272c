package io.blockwire.fabric.disk;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.bindings.libc.statx;
import io.blockwire.bindings.libc.statx_timestamp;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.SafeText;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The identifying details and geometry of a file or block device. They come from statx(2) and sysfs, so the file or
 * device is not opened. Immutable.
 *
 * @param device the {@code major:minor} number of the block device, or of the file's file system
 * @param inode the file's inode number, or 0 for a block device
 * @param fingerprint a text that identifies the file or device across reboots, or {@link #UNIDENTIFIED}
 * @param size the size in bytes
 * @param sectorSize a device's logical block size in bytes; 512 for a file
 * @param directAlignment the smallest block size in bytes that O_DIRECT allows, or 0 if O_DIRECT is not supported
 */
public record DiskInfo(String device, long inode, String fingerprint, long size, int sectorSize, int directAlignment) {
    public static final String UNIDENTIFIED = "device without an id";

    private static final int SECTOR = 512;
    private static final String FILE_FINGERPRINT_PREFIX = "inode ";
    private static final int STATX_MASK = libc_h.STATX_BASIC_STATS() | libc_h.STATX_BTIME() | libc_h.STATX_DIOALIGN();

    /**
     * The sysfs attributes that may hold a block device's persistent id, in order of preference. Which of them exist
     * depends on the kind of device.
     */
    private static final List<String> ID_ATTRIBUTES =
            List.of("wwid", "device/wwid", "dm/uuid", "md/uuid", "serial", "loop/backing_file", "dm/name");

    /** Describes the file or block device at {@code path}. Returns empty if the path does not exist. */
    public static Optional<DiskInfo> of(Path path) {
        try (Arena arena = Arena.ofConfined()) {
            return Optional.of(decode(stat(arena, libc_h.AT_FDCWD(), path.toString(), 0, path), path));
        } catch (FabricException e) {
            if (e.errno() == Errno.ENOENT) {
                return Optional.empty();
            }
            throw e;
        }
    }

    static DiskInfo of(int fd, Path path) {
        try (Arena arena = Arena.ofConfined()) {
            return decode(stat(arena, fd, path), path);
        }
    }

    /** Returns the {@code struct statx} of an open file. */
    static MemorySegment stat(Arena arena, int fd, Path path) {
        return stat(arena, fd, "", libc_h.AT_EMPTY_PATH(), path);
    }

    private static MemorySegment stat(Arena arena, int fd, String name, int flags, Path path) {
        MemorySegment out = statx.allocate(arena);
        NativeFunction.Result result =
                DiskSyscalls.STATX.call(fd, arena.allocateFrom(name).address(), flags, STATX_MASK, out.address());
        if (result.value() != 0) {
            throw DiskFile.failure("cannot stat", path, result.errno());
        }
        return out;
    }

    private static DiskInfo decode(MemorySegment stat, Path path) {
        int type = statx.stx_mode(stat) & libc_h.S_IFMT();
        if (type == libc_h.S_IFBLK()) {
            return ofDevice(statx.stx_rdev_major(stat) + ":" + statx.stx_rdev_minor(stat), path);
        } else if (type != libc_h.S_IFREG()) {
            throw new FabricException(SafeText.quoted(path.toString()) + " is neither a file nor a block device");
        }
        return ofFile(stat);
    }

    /**
     * Describes a regular file. The fingerprint is the inode number plus the birth time, because inode numbers alone
     * are reused. The device number is left out, because it can change across reboots.
     */
    private static DiskInfo ofFile(MemorySegment stat) {
        String device = statx.stx_dev_major(stat) + ":" + statx.stx_dev_minor(stat);
        String fingerprint = FILE_FINGERPRINT_PREFIX + Long.toUnsignedString(statx.stx_ino(stat));
        if ((statx.stx_mask(stat) & libc_h.STATX_BTIME()) != 0) {
            MemorySegment birth = statx.stx_btime(stat);
            fingerprint +=
                    " born " + Instant.ofEpochSecond(statx_timestamp.tv_sec(birth), statx_timestamp.tv_nsec(birth));
        }
        int alignment = (statx.stx_mask(stat) & libc_h.STATX_DIOALIGN()) != 0
                ? Math.max(statx.stx_dio_offset_align(stat), statx.stx_dio_mem_align(stat))
                : sectorSize(sysfs(device)).orElse(Memory.PAGE);
        return new DiskInfo(device, statx.stx_ino(stat), fingerprint, statx.stx_size(stat), SECTOR, alignment);
    }

    private static DiskInfo ofDevice(String device, Path path) {
        Path folder = sysfs(device);
        long sectors = Platform.read(folder.resolve("size"))
                .map(Long::parseLong)
                .orElseThrow(() -> new FabricException(
                        "/sys does not list " + SafeText.quoted(path.toString()) + "; is the device attached?"));
        Path disk = wholeDisk(folder);
        String offsets = Stream.of(folder.resolve("start"), disk.resolve("loop/offset"))
                .flatMap(file -> Platform.read(file).stream())
                .map(start -> " at " + start)
                .collect(Collectors.joining());
        String fingerprint = ID_ATTRIBUTES.stream()
                .flatMap(id -> Platform.read(disk.resolve(id)).map(value -> id + " " + value + offsets).stream())
                .findFirst()
                .orElse(UNIDENTIFIED);
        int sectorSize = sectorSize(folder).orElse(SECTOR);
        return new DiskInfo(device, 0, fingerprint, sectors * SECTOR, sectorSize, sectorSize);
    }

    private static Optional<Integer> sectorSize(Path folder) {
        return Platform.read(wholeDisk(folder).resolve("queue/logical_block_size"))
                .map(Integer::parseInt);
    }

    static Path sysfs(String device) {
        return Path.of("/sys/dev/block", device);
    }

    static Path wholeDisk(Path folder) {
        return Files.exists(folder.resolve("partition")) ? folder.resolve("..") : folder;
    }

    public static boolean isFileFingerprint(String fingerprint) {
        return fingerprint.startsWith(FILE_FINGERPRINT_PREFIX);
    }

    public boolean isDevice() {
        return inode == 0;
    }

    public boolean isIdentified() {
        return !fingerprint.equals(UNIDENTIFIED);
    }

    /**
     * Returns a string that identifies the underlying storage: it is the same for all names of one file, and for all
     * paths to one multipath disk. The string is valid only until the next reboot.
     */
    public String key() {
        return isDevice() && fingerprint.contains("wwid ") ? fingerprint : device + "/" + inode;
    }
}
