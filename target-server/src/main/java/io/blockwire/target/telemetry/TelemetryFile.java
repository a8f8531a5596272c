package io.blockwire.target.telemetry;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A file of fixed length that the daemon writes for other processes to read. It is not mapped: a store to a mapping
 * kills the process if the file was truncated or the disk is full, and stops it if the disk stalls. A failure here
 * costs only telemetry, and is logged once. It belongs to one thread.
 */
final class TelemetryFile implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(TelemetryFile.class);
    private static final int ZEROES = 64 << 10;

    private final Path path;
    private final long length;
    private @Nullable FileChannel channel;
    private @Nullable Object key;
    private boolean warned;

    TelemetryFile(Path path, long length) {
        this.path = path;
        this.length = length;
    }

    /** Opens it, or opens it again if it was truncated, removed or replaced. Returns whether it did. */
    boolean reopenIfNeeded() {
        try {
            if (channel != null && Files.exists(path)) {
                BasicFileAttributes now = Files.readAttributes(path, BasicFileAttributes.class);
                if (now.size() == length && now.fileKey().equals(key)) {
                    return false;
                }
            }
            close();
            try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
                if (file.length() != length) {
                    file.setLength(0);
                    allocate(file);
                    file.setLength(length);
                }
            }
            key = Files.readAttributes(path, BasicFileAttributes.class).fileKey();
            channel = FileChannel.open(path, StandardOpenOption.WRITE);
            return true;
        } catch (IOException e) {
            warn(e);
            return false;
        }
    }

    /** Takes its blocks now, so that it can still be written when the disk has filled up; unless they are the last. */
    private void allocate(RandomAccessFile file) throws IOException {
        byte[] zeroes = new byte[ZEROES];
        for (long left = path.toFile().getUsableSpace() < 2 * length ? 0 : length; left > 0; left -= ZEROES) {
            file.write(zeroes, 0, (int) Math.min(left, ZEROES));
        }
    }

    /** Returns whether all of it was written. */
    boolean write(MemorySegment bytes, long position) {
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
                    "cannot write {} ({}), so it may be out of date; hosts are served all the same",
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
