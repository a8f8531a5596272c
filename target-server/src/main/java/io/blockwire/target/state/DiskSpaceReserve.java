package io.blockwire.target.state;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Platform;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/**
 * A reserve of preallocated spare files, which lets a state file be saved when the file system is full. The new content
 * is written over a spare's blocks, and the spare is renamed to the state file. The blocks are never free in between,
 * so no host's write can take them. The replaced file then becomes a spare. The class is thread-safe.
 */
final class DiskSpaceReserve {
    /**
     * The number of spare files. Each new state file uses up one, so this is also the number of new state files that
     * can be saved on a full disk.
     */
    static final int COUNT = 64;

    /** A spare file's size, which is enough for the reservations of a volume with the most registrants allowed. */
    private static final int BYTES = 64 << 10;

    private static final int BLOCK = 4096;

    /** The mode of a state file that may hold secrets, and so of every spare file once it is used. */
    static final FileAttribute<Set<PosixFilePermission>> OWNER_ONLY =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));

    /**
     * The suffix of a hard link to a state file that is being replaced. The link keeps the old file's blocks allocated,
     * so that the old file can become a spare.
     */
    private static final String OLD_SUFFIX = ".old";

    private final Path folder;

    /** Whether all spare files exist at their full size. */
    private boolean complete;

    DiskSpaceReserve(Path folder) {
        this.folder = folder;
    }

    /** Creates the missing spare files, as far as the disk has space. */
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
            // The disk is still full, or the folder is read-only. Saving a state file reports such an error.
        }
    }

    private static Path oldName(Path spare) {
        return spare.resolveSibling(spare.getFileName() + OLD_SUFFIX);
    }

    /**
     * Replaces a state file with the help of a spare file, atomically and durably. Returns false if no spare can take
     * the bytes. Overwriting a spare may fail because the spare is too small or its file system copies on write. Such a
     * spare is deleted, to free space for the next attempt. For content larger than a spare, deletion stops once only
     * half of the spares are left, so that reservations can still be saved.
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
     * Writes the bytes over a spare file. Returns false if that fails, or if the spare has another hard link, which may
     * belong to a backup.
     */
    private static boolean overwrite(Path spare, byte[] bytes) {
        try (RandomAccessFile out = new RandomAccessFile(spare.toFile(), "rw")) {
            if (!Files.getAttribute(spare, "unix:nlink").equals(1)) {
                return false;
            }
            Files.setPosixFilePermissions(spare, OWNER_ONLY.value());
            out.write(bytes);
            out.setLength(bytes.length);
            out.getFD().sync();
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /** Renames the spare file to {@code file}, and makes the replaced file a spare. */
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
