package io.blockwire.fabric.disk;

import io.blockwire.bindings.libc.fiemap;
import io.blockwire.bindings.libc.fiemap_extent;
import io.blockwire.bindings.libc.file_clone_range;
import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.NativeFunction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/**
 * The system calls that share blocks between files (FICLONERANGE), and that show where a file's blocks lie (FIEMAP).
 * Stateless; every method may block.
 */
public final class Reflinks {
    /** What the offset and length of a clone must be a multiple of: the largest block size of XFS and Btrfs. */
    public static final int ALIGNMENT = 64 << 10;

    private Reflinks() {}

    /**
     * One extent of a file, and its place in the file system.
     *
     * @param physical the file system's address of the extent's first byte
     * @param shared whether other files have the same blocks, and the address identifies the data. That is not so for
     *     compressed, inline, unwritten or not yet allocated extents
     */
    public record Mapping(Extent extent, long physical, boolean shared) {}

    /**
     * Makes a range, which must not be empty, of {@code to} share the blocks of the same range of {@code from}. The
     * kernel holds up all I/O on
     * both files meanwhile. Returns false if the file systems cannot do that.
     */
    public static boolean tryClone(DiskFile from, DiskFile to, Extent extent) {
        try (Resource _ = from.retain();
                Arena arena = Arena.ofConfined()) {
            MemorySegment range = file_clone_range.allocate(arena);
            file_clone_range.src_fd(range, from.fd());
            file_clone_range.src_offset(range, extent.offset());
            file_clone_range.src_length(range, extent.length());
            file_clone_range.dest_offset(range, extent.offset());
            NativeFunction.Result result = to.call(DiskSyscalls.IOCTL, to.fd(), libc_h.FICLONERANGE(), range.address());
            if (result.value() != 0 && !isUnsupported(result.errno())) {
                throw Errno.failure("cloning the image", result.errno());
            }
            return result.value() == 0;
        }
    }

    private static boolean isUnsupported(int errno) {
        return errno == Errno.EOPNOTSUPP
                || errno == Errno.EINVAL
                || errno == libc_h.EXDEV()
                || errno == libc_h.ENOTTY();
    }

    /**
     * Returns the first {@code limit} extents that overlap a range, or empty if the file system cannot tell. The first
     * and the last may reach beyond the range.
     */
    public static Optional<List<Mapping>> map(DiskFile file, Extent range, int limit) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment request = arena.allocate(fiemap.sizeof() + limit * fiemap_extent.sizeof(), Long.BYTES);
            fiemap.fm_start(request, range.offset());
            fiemap.fm_length(request, range.length());
            fiemap.fm_flags(request, libc_h.FIEMAP_FLAG_SYNC());
            fiemap.fm_extent_count(request, limit);
            NativeFunction.Result result =
                    file.call(DiskSyscalls.IOCTL, file.fd(), libc_h.FS_IOC_FIEMAP(), request.address());
            if (result.value() == 0) {
                return Optional.of(request.asSlice(fiemap.sizeof())
                        .elements(fiemap_extent.layout())
                        .limit(fiemap.fm_mapped_extents(request))
                        .map(Reflinks::decode)
                        .toList());
            } else if (isUnsupported(result.errno())) {
                return Optional.empty();
            }
            throw Errno.failure("reading the image's extent map", result.errno());
        }
    }

    private static Mapping decode(MemorySegment extent) {
        return new Mapping(
                new Extent(fiemap_extent.fe_logical(extent), fiemap_extent.fe_length(extent)),
                fiemap_extent.fe_physical(extent),
                (fiemap_extent.fe_flags(extent) & ~libc_h.FIEMAP_EXTENT_LAST()) == libc_h.FIEMAP_EXTENT_SHARED());
    }
}
