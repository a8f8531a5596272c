package io.blockwire.target.state;

import io.blockwire.fabric.Resource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/**
 * The POSIX record lock with which a daemon keeps other daemons out of its state folder. The locked file holds the
 * daemon's pid. It is thread-safe.
 */
public final class FolderLock implements Resource {
    private final Path file;
    private @Nullable FileChannel lockedChannel;

    FolderLock(Path file) {
        this.file = file;
    }

    /** Takes the lock. Returns false if another process holds it. */
    synchronized boolean tryLock() throws IOException {
        FileChannel channel = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        if (channel.tryLock() == null) {
            channel.close();
            return false;
        }
        close();
        lockedChannel = channel;
        try {
            channel.truncate(channel.write(
                    StandardCharsets.US_ASCII.encode(ProcessHandle.current().pid() + "\n")));
        } catch (IOException e) {
            // The pid is used only in messages, so the daemon starts even if a full disk prevents writing it.
        }
        return true;
    }

    /** Recreates and locks the file if it has been deleted, since a lock on a deleted file excludes no other daemon. */
    public synchronized void repair() {
        try {
            boolean _ = lockedChannel != null && Files.notExists(file) && tryLock();
        } catch (IOException e) {
            // The next call tries again.
        }
    }

    @Override
    public synchronized void close() {
        try (FileChannel _ = lockedChannel) {
            lockedChannel = null;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
