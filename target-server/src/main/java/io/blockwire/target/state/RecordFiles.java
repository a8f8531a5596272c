package io.blockwire.target.state;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.error.ErrorCode;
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
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Records as files of {@link RowText} in a folder. Any thread may use it. */
public final class RecordFiles implements Records {
    private static final Logger LOG = LoggerFactory.getLogger(RecordFiles.class);
    private static final int MAX_BYTES = 256 << 20;
    private static final String UNFINISHED = ".new";

    private final Path folder;
    private final SpareFiles spares;
    private final Map<String, Copy> copies = new ConcurrentHashMap<>();

    /** What a file held when it was last read or written. Its lock lets one thread at a time write that file. */
    private static final class Copy {
        byte @Nullable [] bytes;
    }

    public RecordFiles(Path folder) {
        this.folder = folder;
        spares = new SpareFiles(folder.resolve("spare"));
    }

    private Copy copyOf(String name) {
        return copies.computeIfAbsent(name, _ -> new Copy());
    }

    @Override
    public <T> Optional<T> read(String name, Function<List<Row>, T> decoder) {
        Path file = folder.resolve(name);
        Copy copy = copyOf(name);
        synchronized (copy) {
            copy.bytes = null;
            try (InputStream in = Files.newInputStream(file)) {
                byte[] bytes = in.readNBytes(MAX_BYTES);
                T value = RowText.decode(
                        name,
                        new String(bytes, StandardCharsets.ISO_8859_1),
                        SafeText.quoted(file.toString()),
                        decoder);
                copy.bytes = bytes;
                return Optional.of(value);
            } catch (NoSuchFileException e) {
                copies.remove(name);
                return Optional.empty();
            } catch (IOException e) {
                throw new TargetException(
                        ErrorCode.SYSTEM,
                        "cannot read " + SafeText.quoted(file.toString()) + ": " + Platform.reason(e));
            }
        }
    }

    @Override
    public void write(String name, List<Row> rows) {
        byte[] bytes = RowText.encode(name, rows).getBytes(StandardCharsets.ISO_8859_1);
        Path file = folder.resolve(name);
        Copy copy = copyOf(name);
        synchronized (copy) {
            try {
                replace(file, bytes);
            } catch (IOException e) {
                throw new TargetException(
                        ErrorCode.SYSTEM,
                        "cannot write " + SafeText.quoted(file.toString()) + ": " + Platform.reason(e));
            }
            copy.bytes = bytes;
        }
    }

    private void replace(Path file, byte[] bytes) throws IOException {
        Path fresh = file.resolveSibling(file.getFileName() + UNFINISHED);
        try {
            Files.write(fresh, bytes);
            sync(fresh);
        } catch (IOException e) {
            if (!Files.isDirectory(fresh)) {
                Files.deleteIfExists(fresh);
            }
            if (spares.replace(file, bytes)) {
                return;
            }
            throw e;
        }
        Files.move(fresh, file, StandardCopyOption.ATOMIC_MOVE);
        sync(folder);
    }

    /** For the daemon that has locked the folder, before it writes: removes what an earlier one left half written. */
    public void prepare() throws IOException {
        for (Path file : Platform.list(folder)) {
            String name = String.valueOf(file.getFileName());
            if (name.matches("(volumes|counters|trace|(reservations|sync)-[-0-9a-f]+)\\" + UNFINISHED)) {
                Files.deleteIfExists(file);
            }
        }
        spares.replenish();
    }

    /**
     * Replaces the spares that were used, and the records that have been deleted or emptied beneath the daemon. It may
     * block.
     */
    public void repair() {
        if (!Files.isDirectory(folder)) {
            return;
        }
        spares.replenish();
        copies.forEach((name, copy) -> restore(folder.resolve(name), copy));
    }

    private void restore(Path file, Copy copy) {
        synchronized (copy) {
            try {
                if (copy.bytes != null && isCutShort(file, copy.bytes)) {
                    replace(file, copy.bytes);
                    LOG.warn(
                            "{} had been deleted or cut short, and has been written again",
                            SafeText.quoted(file.toString()));
                }
            } catch (IOException e) {
                // The next round tries again.
            }
        }
    }

    /** Another record in its place is the operator's doing, and is left alone. */
    private static boolean isCutShort(Path file, byte[] whole) throws IOException {
        if (file.toFile().length() >= whole.length) {
            return false;
        }
        byte[] left = Files.notExists(file) ? new byte[0] : Files.readAllBytes(file);
        return Arrays.mismatch(left, whole) == left.length;
    }

    static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }
}
