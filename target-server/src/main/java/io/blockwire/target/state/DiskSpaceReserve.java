package io.blockwire.target.state;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Platform;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.List;

/**
 * Preallocated files that let a record be saved when the file system is full. The record is written over a spare file's
 * blocks, and the spare is renamed. The blocks are never free in between, so no host's write can take them. The
 * record's old file then becomes a spare. It is thread-safe.
 */
final class DiskSpaceReserve {
    /** The number of spares, and so the number of new records that can be saved on a full disk. */
    static final int COUNT = 64;

    /** A spare's size, which is enough for the reservations of a volume with the most registrants allowed. */
    private static final int BYTES = 64 << 10;

    private static final int BLOCK = 4096;

    /** Marks the hard link that keeps a record's old file, and so its blocks, while the record is replaced. */
    private static final String OLD_SUFFIX = ".old";

    private final Path folder;

    /** Whether all spares exist at their full size. */
    private boolean complete;

    DiskSpaceReserve(Path folder) {
        this.folder = folder;
    }

    /** Creates the missing spares, as far as the disk has space. */
    synchronized void replenish() {
        if (complete) {
            return;
        }
        try {
            Files.createDirectories(folder);
            for (int i = 0; i < COUNT; i++) {
                Path spare = folder.resolve(Integer.toString(i));
                Files.deleteIfExists(oldName(spare));
                if (spare.toFile().length() < BYTES) {
                    if (folder.toFile().getUsableSpace() < (long) COUNT * BYTES) {
                        return;
                    }
                    Files.deleteIfExists(spare);
                    Files.write(spare, new byte[BYTES]);
                }
            }
            complete = true;
        } catch (IOException e) {
            // The disk is still full, or the folder is read-only. Saving a record reports such an error.
        }
    }

    private static Path oldName(Path spare) {
        return spare.resolveSibling(spare.getFileName() + OLD_SUFFIX);
    }

    /**
     * Replaces a file, atomically and durably. Returns false if no spare can take the bytes. A spare that cannot,
     * because it is too small or its file system copies on write, is deleted to free space for the next attempt. A
     * record that is larger than a spare stops at half of the spares, so that reservations can still be saved.
     */
    synchronized boolean replace(Path file, byte[] bytes) throws IOException {
        complete = false;
        List<Path> smallestFitFirst = Platform.list(folder).stream()
                .filter(spare -> !spare.toString().endsWith(OLD_SUFFIX))
                .sorted(Comparator.comparing((Path spare) -> blocksOf(spare) * BLOCK < bytes.length)
                        .thenComparingLong(DiskSpaceReserve::blocksOf))
                .toList();
        int left = smallestFitFirst.size();
        for (Path spare : smallestFitFirst) {
            if (overwrite(spare, bytes)) {
                swap(spare, file);
                return true;
            } else if (bytes.length > BYTES && left-- <= COUNT / 2) {
                break;
            }

            Files.deleteIfExists(spare);
        }
        return false;
    }

    private static long blocksOf(Path spare) {
        return Math.ceilDiv(spare.toFile().length(), BLOCK);
    }

    /**
     * Writes the bytes over a spare. Returns false if that fails, or if the spare has another hard link, which may
     * belong to a backup.
     */
    private static boolean overwrite(Path spare, byte[] bytes) {
        try (RandomAccessFile out = new RandomAccessFile(spare.toFile(), "rw")) {
            if (!Files.getAttribute(spare, "unix:nlink").equals(1)) {
                return false;
            }
            out.write(bytes);
            out.setLength(bytes.length);
            out.getFD().sync();
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /** Renames the spare to {@code file}, and makes the replaced file a spare. */
    private static void swap(Path spare, Path file) throws IOException {
        boolean recycles = link(oldName(spare), file);
        Files.move(spare, file, StandardCopyOption.ATOMIC_MOVE);
        FileStateStore.sync(requireNonNull(file.getParent()));
        if (recycles) {
            Files.move(oldName(spare), spare, StandardCopyOption.ATOMIC_MOVE);
        }
    }

    /** Creates a hard link. Returns false if the file does not exist yet, or if there is no space for the link. */
    private static boolean link(Path name, Path file) {
        try {
            Files.createLink(name, file);
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
