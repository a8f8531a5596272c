package io.blockwire.target.state;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A {@link StateStore} that keeps each record (a named list of rows) as one file in a folder, in the
 * {@link StateFileFormat}. It can save a file on a full disk, and rewrites a file that is deleted or truncated while
 * the daemon runs. It is thread-safe.
 */
public final class FileStateStore implements StateStore {
    private static final Logger LOG = LoggerFactory.getLogger(FileStateStore.class);

    /**
     * The most bytes that are read from a state file, so that a huge file cannot exhaust the heap. A longer file counts
     * as damaged.
     */
    private static final int MAX_BYTES = 256 << 20;

    private static final String TEMPORARY_SUFFIX = ".new";

    /**
     * One {@link #repair} checks at most this many files, in turn, so that thousands of volumes cost no idle CPU time.
     */
    private static final int FILES_PER_REPAIR = 64;

    /** The state files that begin with this may hold hosts' secrets, and so only their owner may read them. */
    public static final String PRIVATE_PREFIX = "storage@";

    private final Path folder;
    private final DiskSpaceReserve spares;
    private final Map<String, CachedRecord> cache = new ConcurrentHashMap<>();

    /** The files that {@link #repair} has yet to check in this turn. Only the thread that repairs uses it. */
    private Iterator<String> toRepair = Collections.emptyIterator();

    /** A file's content when it was last read or written. This object's lock serialises all access to that file. */
    private static final class CachedRecord {
        byte @Nullable [] bytes;
    }

    public FileStateStore(Path folder) {
        this.folder = folder;
        spares = new DiskSpaceReserve(folder.resolve("spare"));
    }

    private CachedRecord cacheEntry(String name) {
        return cache.computeIfAbsent(name, _ -> new CachedRecord());
    }

    @Override
    public <T> Optional<T> read(String name, Function<List<StateRow>, T> decoder) {
        Path file = folder.resolve(name);
        CachedRecord cached = cacheEntry(name);
        synchronized (cached) {
            cached.bytes = null;
            try (InputStream in = Files.newInputStream(file)) {
                byte[] bytes = in.readNBytes(MAX_BYTES);
                T value = StateFileFormat.decode(
                        name,
                        new String(bytes, StandardCharsets.ISO_8859_1),
                        SafeText.quoted(file.toString()),
                        decoder);
                cached.bytes = bytes;
                return Optional.of(value);
            } catch (NoSuchFileException e) {
                cache.remove(name);
                return Optional.empty();
            } catch (IOException e) {
                throw new TargetException(
                        IoExceptionClassifier.codeOf(e),
                        "cannot read " + SafeText.quoted(file.toString()) + ": " + Platform.reason(e));
            }
        }
    }

    @Override
    public void write(String name, List<StateRow> rows) {
        byte[] bytes = StateFileFormat.encode(name, rows).getBytes(StandardCharsets.ISO_8859_1);
        Path file = folder.resolve(name);
        CachedRecord cached = cacheEntry(name);
        synchronized (cached) {
            try {
                replace(file, bytes);
            } catch (IOException e) {
                throw new TargetException(
                        IoExceptionClassifier.codeOf(e),
                        "cannot write " + SafeText.quoted(file.toString()) + ": " + Platform.reason(e));
            }
            cached.bytes = bytes;
        }
    }

    @Override
    public void remove(String name) {
        Path file = folder.resolve(name);
        CachedRecord cached = cacheEntry(name);
        synchronized (cached) {
            try {
                boolean isRetry = cached.bytes != null; // an earlier call may have deleted the file, and failed to sync
                if (Files.deleteIfExists(file) || isRetry) {
                    sync(folder);
                }
            } catch (IOException e) {
                throw new TargetException(
                        IoExceptionClassifier.codeOf(e),
                        "cannot delete " + SafeText.quoted(file.toString()) + ": " + Platform.reason(e));
            }
            cached.bytes = null;
            cache.remove(name);
        }
    }

    @Override
    public List<String> names(String prefix) {
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(file -> String.valueOf(file.getFileName()))
                    .filter(name -> name.startsWith(prefix) && !name.endsWith(TEMPORARY_SUFFIX))
                    .toList();
        } catch (IOException e) {
            throw new TargetException(
                    IoExceptionClassifier.codeOf(e),
                    "cannot list " + SafeText.quoted(folder.toString()) + ": " + Platform.reason(e));
        }
    }

    /**
     * Writes a temporary file and renames it. If that write fails, as on a full disk, uses a preallocated file of the
     * {@link DiskSpaceReserve} instead.
     */
    private void replace(Path file, byte[] bytes) throws IOException {
        Path temporary = file.resolveSibling(file.getFileName() + TEMPORARY_SUFFIX);
        try {
            if (String.valueOf(file.getFileName()).startsWith(PRIVATE_PREFIX)) {
                Files.newByteChannel(
                                temporary,
                                Set.of(StandardOpenOption.CREATE, StandardOpenOption.WRITE),
                                DiskSpaceReserve.OWNER_ONLY)
                        .close();
            }
            Files.write(temporary, bytes);
            sync(temporary);
        } catch (IOException e) {
            if (!Files.isDirectory(temporary)) {
                Files.deleteIfExists(temporary);
            }
            if (spares.replace(file, bytes)) {
                return;
            }
            throw e;
        }
        Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
        sync(folder);
    }

    /**
     * Deletes the half-written files of an earlier run, and creates the spare files of the {@link DiskSpaceReserve}.
     * Call it after locking the folder and before the first write.
     */
    public void prepare() throws IOException {
        for (Path file : Platform.list(folder)) {
            String name = String.valueOf(file.getFileName());
            if (name.matches("(volumes|counters|trace|(reservations|sync)-[-0-9a-f]+|" + PRIVATE_PREFIX + ".*)\\"
                    + TEMPORARY_SUFFIX)) {
                Files.deleteIfExists(file);
            }
        }
        spares.replenish();
    }

    /**
     * Refills the {@link DiskSpaceReserve}, and rewrites the state files that have been deleted or truncated. It may
     * block.
     */
    public void repair() {
        if (!Files.isDirectory(folder)) {
            return;
        }
        spares.replenish();
        toRepair = toRepair.hasNext() ? toRepair : List.copyOf(cache.keySet()).iterator();
        for (int i = 0; i < FILES_PER_REPAIR && toRepair.hasNext(); i++) {
            String name = toRepair.next();
            Optional.ofNullable(cache.get(name)).ifPresent(cached -> restore(folder.resolve(name), cached));
        }
    }

    private void restore(Path file, CachedRecord cached) {
        synchronized (cached) {
            try {
                if (cached.bytes != null && isDeletedOrTruncated(file, cached.bytes)) {
                    replace(file, cached.bytes);
                    LOG.warn(
                            "the state file {} was deleted or truncated, so the daemon has written it again",
                            SafeText.quoted(file.toString()));
                }
            } catch (IOException e) {
                // The next repair tries again.
            }
        }
    }

    /**
     * Returns true if the file is missing, or holds only a prefix of {@code expected}. A file with other content was
     * put there by the operator, and is left alone.
     */
    private static boolean isDeletedOrTruncated(Path file, byte[] expected) throws IOException {
        if (file.toFile().length() >= expected.length) {
            return false;
        }
        byte[] found = Files.notExists(file) ? new byte[0] : Files.readAllBytes(file);
        return Arrays.mismatch(found, expected) == found.length;
    }

    static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }
}
