package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.wire.text.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/**
 * An mmap(2) region outside the Java heap. The memory is anonymous and zeroed, unless the region was made by
 * {@link #shared}. Any thread may use the memory, but only one may close the region.
 */
public final class MemoryMapping implements Resource {
    /**
     * The size of the kernel's pages, to which it rounds the ranges of mmap, munmap, madvise and mbind. It is 4 KiB on
     * x86-64, and 4, 16 or 64 KiB on aarch64.
     */
    public static final int KERNEL_PAGE =
            (int) NativeFunction.of("getpagesize", libc_h.getpagesize$address(), libc_h.getpagesize$descriptor())
                    .checked();

    /** The size of the huge pages that Blockwire uses. Linux has explicit ones of this size with every base page. */
    public static final int HUGE_PAGE = 2 << 20;

    private static final NativeFunction MMAP =
            NativeFunction.of("mmap", libc_h.mmap$address(), libc_h.mmap$descriptor());
    private static final NativeFunction MUNMAP =
            NativeFunction.of("munmap", libc_h.munmap$address(), libc_h.munmap$descriptor());
    private static final NativeFunction MADVISE =
            NativeFunction.of("madvise", libc_h.madvise$address(), libc_h.madvise$descriptor());
    private static final int READ_WRITE = libc_h.PROT_READ() | libc_h.PROT_WRITE();
    private static final int ANONYMOUS = libc_h.MAP_PRIVATE() | libc_h.MAP_ANONYMOUS();
    private static final int EXPLICIT_2_MIB =
            libc_h.MAP_HUGETLB() | Integer.numberOfTrailingZeros(HUGE_PAGE) << libc_h.MAP_HUGE_SHIFT();

    /** The kind of pages that back an mmap region. */
    public enum Pages {
        EXPLICIT_HUGE,
        TRANSPARENT_HUGE,
        PLAIN
    }

    private final long address;
    private final long size;
    private final Pages pages;
    private boolean closed;

    private MemoryMapping(long address, long size, Pages pages) {
        this.address = address;
        this.size = size;
        this.pages = pages;
    }

    public static MemoryMapping plain(long bytes) {
        long size = Memory.alignUp(bytes, KERNEL_PAGE);
        return new MemoryMapping(map(size), size, Pages.PLAIN);
    }

    /** Returns zeroed memory whose pages use no RAM until they are touched. The garbage collector unmaps it. */
    public static MemorySegment sparse(long bytes) {
        MemoryMapping mapping = plain(bytes);
        return Memory.view(mapping.address, bytes).reinterpret(Arena.ofAuto(), _ -> mapping.close());
    }

    /**
     * Maps memory on transparent huge pages. Uses plain pages instead if the kernel
     * {@linkplain #hasTransparentHugePages has none}, or if the size is below 2 MiB.
     */
    public static MemoryMapping transparent(long bytes) {
        if (bytes < HUGE_PAGE) {
            return plain(bytes);
        }
        long size = Memory.alignUp(bytes, HUGE_PAGE);
        long padded = map(size + HUGE_PAGE);
        long address = Memory.alignUp(padded, HUGE_PAGE);
        if (address > padded) {
            MUNMAP.checked(padded, address - padded);
        }
        MUNMAP.checked(address + size, padded + HUGE_PAGE - address);
        boolean advised = hasTransparentHugePages(Path.of("/sys"))
                && MADVISE.call(address, size, libc_h.MADV_HUGEPAGE()).value() == 0;
        return new MemoryMapping(address, size, advised ? Pages.TRANSPARENT_HUGE : Pages.PLAIN);
    }

    /**
     * Returns whether the kernel allows transparent huge pages of 2 MiB. With base pages of 16 or 64 KiB they have 32
     * or 512 MiB. Blockwire does not ask for those, because a poller's first touch of one would wait for it to be
     * zeroed.
     *
     * @param sys the root of sysfs
     */
    public static boolean hasTransparentHugePages(Path sys) {
        Path folder = sys.resolve("kernel/mm/transparent_hugepage");
        return !Platform.read(folder.resolve("enabled")).orElse("[never]").contains("[never]")
                && Platform.read(folder.resolve("hpage_pmd_size"))
                                .map(Long::parseLong)
                                .orElse(0L)
                        == HUGE_PAGE;
    }

    /**
     * Maps memory on explicit 2 MiB huge pages if NUMA node {@code node} has enough of them free. Otherwise falls back
     * to {@link #transparent}.
     */
    public static MemoryMapping huge(long bytes, int node) {
        long size = Memory.alignUp(bytes, HUGE_PAGE);
        // The kernel reserves huge pages for the whole machine, not per node. Without this check, mmap could succeed
        // and a later page fault fail, because the mapping is bound to a node that has no free huge page.
        boolean enoughHugePages = node == Numa.UNKNOWN || Numa.freeHugePages(node) >= size / HUGE_PAGE;
        long address = enoughHugePages
                ? MMAP.call(0, size, READ_WRITE, ANONYMOUS | EXPLICIT_2_MIB, -1, 0)
                        .value()
                : -1;
        return address == -1 ? transparent(size) : new MemoryMapping(address, size, Pages.EXPLICIT_HUGE);
    }

    /** Maps memory that is shared through a file descriptor, such as the rings of an io_uring. */
    public static MemoryMapping shared(int fd, long offset, long size) {
        return new MemoryMapping(MMAP.checked(0, size, READ_WRITE, libc_h.MAP_SHARED(), fd, offset), size, Pages.PLAIN);
    }

    /**
     * Frees whole kernel pages of anonymous memory with MADV_DONTNEED. The pages then read as zeroes. A range that ends
     * within a page fails with EINVAL, because the kernel would also drop the rest of that page.
     */
    public static NativeFunction.Result dropPages(long address, long length) {
        if ((address | length) % KERNEL_PAGE != 0) {
            return new NativeFunction.Result(-1, Errno.EINVAL);
        }
        return MADVISE.call(address, length, libc_h.MADV_DONTNEED());
    }

    /**
     * Faults in the pages of a range as a write would, without changing their data. Before Linux 5.14 it does nothing.
     */
    public void populate(long offset, long length) {
        MADVISE.call(address + offset, length, libc_h.MADV_POPULATE_WRITE());
    }

    private static long map(long size) {
        NativeFunction.Result result = MMAP.call(0, size, READ_WRITE, ANONYMOUS, -1, 0);
        if (result.value() == -1) {
            throw new FabricException(
                    "cannot map " + Sizes.format(size) + " of memory (" + Errno.text(result.errno())
                            + "); ask for less",
                    result.errno());
        }
        return result.value();
    }

    public long address() {
        return address;
    }

    public long size() {
        return size;
    }

    public Pages pages() {
        return pages;
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            MUNMAP.checked(address, size);
        }
    }
}
