package io.blockwire.tools.copy;

import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.text.SafeText;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;

/**
 * A local file or block device as one end of a copy. The file has the same lock that a target takes on a volume's
 * backing file, so a disk that a target is serving cannot be opened. Thread-safe, because all I/O is positional.
 */
public final class FileDisk implements Disk {
    private static final int ZERO_BUFFER_BYTES = 1 << 20;

    private final Path path;
    private final DiskFile file;
    private final DiskInfo info;
    private final FileChannel channel;

    /** Takes ownership of {@code file}, which {@link #close} closes. */
    public FileDisk(Path path, DiskFile file) throws IOException {
        this.path = path;
        this.file = file;
        info = file.info();
        channel = FileChannel.open(
                Path.of("/proc/self/fd/" + file.fd()),
                file.isReadOnly()
                        ? Set.of(StandardOpenOption.READ)
                        : Set.of(StandardOpenOption.READ, StandardOpenOption.WRITE));
    }

    @Override
    public String identity() {
        return info.key();
    }

    @Override
    public long size() {
        return info.size();
    }

    @Override
    public long nextData(long position) {
        return Math.min(file.nextData(position), size());
    }

    @Override
    public void read(long position, MemorySegment into) throws IOException {
        ByteBuffer buffer = into.asByteBuffer();
        try {
            while (buffer.hasRemaining()) {
                if (channel.read(buffer, position + buffer.position()) < 0) {
                    throw new EOFException("it was truncated during the copy");
                }
            }
        } catch (IOException e) {
            throw new IOException("cannot read " + SafeText.quoted(path.toString()) + ": " + Platform.reason(e), e);
        }
    }

    @Override
    public void write(long position, MemorySegment from) throws IOException {
        ByteBuffer buffer = from.asByteBuffer();
        try {
            while (buffer.hasRemaining()) {
                channel.write(buffer, position + buffer.position());
            }
        } catch (IOException e) {
            throw new IOException("cannot write " + SafeText.quoted(path.toString()) + ": " + Platform.reason(e), e);
        }
    }

    @Override
    public void zero(long position, long length) throws IOException {
        if (!file.punchHole(position, length)) {
            MemorySegment zeroes = StructFields.zeroed(ZERO_BUFFER_BYTES);
            for (long done = 0; done < length; done += ZERO_BUFFER_BYTES) {
                write(position + done, zeroes.asSlice(0, Math.min(ZERO_BUFFER_BYTES, length - done)));
            }
        }
    }

    /** Cuts or grows a file. {@link #size} goes on returning the size that the file had when it was opened. */
    public void setSize(long bytes) throws IOException {
        channel.truncate(bytes);
        file.extendTo(bytes);
    }

    @Override
    public void flush() {
        file.sync();
    }

    @Override
    public void close() {
        try (DiskFile _ = file) {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
