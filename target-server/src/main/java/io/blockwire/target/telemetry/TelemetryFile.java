package io.blockwire.target.telemetry;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A file of fixed length that the daemon writes for other processes to read. The daemon does not map it: a write to an
 * mmap region kills the process if the file was truncated or the disk is full. Such a write also blocks if the disk
 * stalls. A failure loses only telemetry, and is logged once. The {@code bw-telemetry} thread owns it.
 */
final class TelemetryFile implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(TelemetryFile.class);
    private static final int ZEROING_BUFFER_BYTES = 64 << 10;

    private final Path path;
    private final long length;
    private final long allocatedBytes;
    private @Nullable FileChannel channel;

    /** The device and inode of the open file, which show whether the path now leads to another file. */
    private @Nullable Object fileKey;

    private boolean warned;

    /** A new file gets blocks for its first {@code allocatedBytes}, and the rest is a hole. */
    TelemetryFile(Path path, long length, long allocatedBytes) {
        this.allocatedBytes = allocatedBytes;
        this.path = path;
        this.length = length;
    }

    /** Opens the file, or reopens it if it was truncated, deleted or replaced. Returns true if it opened the file. */
    boolean reopenIfNeeded() {
        try {
            if (channel != null && isUnchanged()) {
                return false;
            }
            close();
            try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
                if (file.length() != length) {
                    file.setLength(0);
                    allocate(file);
                    file.setLength(length);
                }
            }
            fileKey = Files.readAttributes(path, BasicFileAttributes.class).fileKey();
            channel = FileChannel.open(path, StandardOpenOption.WRITE);
            return true;
        } catch (IOException e) {
            warn(e);
            return false;
        }
    }

    private boolean isUnchanged() {
        try {
            BasicFileAttributes now = Files.readAttributes(path, BasicFileAttributes.class);
            return now.size() == length && now.fileKey().equals(fileKey);
        } catch (IOException e) {
            return false;
        }
    }

    /** Returns whether that many bytes may be allocated in advance: they must take at most half of the free space. */
    boolean hasRoomFor(long bytes) {
        return path.toFile().getUsableSpace() >= 2 * bytes;
    }

    /** Allocates the file's blocks, so that it can still be written after the disk has filled up. */
    private void allocate(RandomAccessFile file) throws IOException {
        byte[] zeroes = new byte[ZEROING_BUFFER_BYTES];
        for (long left = hasRoomFor(allocatedBytes) ? allocatedBytes : 0; left > 0; left -= ZEROING_BUFFER_BYTES) {
            file.write(zeroes, 0, (int) Math.min(left, ZEROING_BUFFER_BYTES));
        }
    }

    /**
     * Writes at a byte offset, and returns whether all bytes were written. A process that maps the file sees the writes
     * in their order, on which the counter file's sequence locks rely.
     */
    boolean write(MemorySegment bytes, long position) {
        VarHandle.storeStoreFence(); // the kernel copies on this CPU, and a system call is no barrier on aarch64
        try {
            return channel != null && channel.write(bytes.asByteBuffer(), position) == bytes.byteSize();
        } catch (IOException e) {
            warn(e);
            return false;
        }
    }

    private void warn(IOException cause) {
        if (!warned) {
            warned = true;
            LOG.warn(
                    "cannot write {} ({}), so the file may be out of date; I/O of hosts is not affected",
                    SafeText.quoted(path.toString()),
                    Platform.reason(cause));
        }
    }

    @Override
    public void close() {
        try (FileChannel _ = channel) {
            channel = null;
        } catch (IOException e) {
            warn(e);
        }
    }
}
