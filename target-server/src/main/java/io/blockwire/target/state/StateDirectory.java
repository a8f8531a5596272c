package io.blockwire.target.state;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A daemon's folder. The daemon holds a lock in it for as long as it lives, which is how others tell that it does. */
public record StateDirectory(Path path) {
    /** A reader holds the lock for an instant, so a daemon that finds it taken tries again for a second. */
    private static final int LOCK_ATTEMPTS = 20;

    private static final Path SERVICE = Path.of("/var/lib/blockwire");

    private static final long LOCK_RETRY_NS = TimeUnit.MILLISECONDS.toNanos(50);

    /** {@code $XDG_STATE_HOME/blockwire}, unless a folder was {@code given}. */
    public static StateDirectory of(@Nullable Path given) {
        if (given != null) {
            return new StateDirectory(given.toAbsolutePath().normalize());
        }
        Path home = absolute("HOME").orElse(Path.of(System.getProperty("user.home")));
        return new StateDirectory(
                absolute("XDG_STATE_HOME").orElse(home.resolve(".local/state")).resolve("blockwire"));
    }

    /** For the commands that talk to a daemon: the user's own or the service's, whichever runs, or else ran last. */
    public static StateDirectory ofDaemon(@Nullable Path given) {
        StateDirectory own = of(given);
        StateDirectory service = new StateDirectory(SERVICE);
        if (given != null || absolute("XDG_STATE_HOME").isPresent() || !Files.isDirectory(SERVICE)) {
            return own;
        }
        try {
            return Files.exists(own.counterFile())
                            && (own.isLocked()
                                    || (!service.isLocked() && own.lastUsed().compareTo(service.lastUsed()) > 0))
                    ? own
                    : service;
        } catch (IOException e) {
            return own;
        }
    }

    private FileTime lastUsed() throws IOException {
        return Files.getLastModifiedTime(counterFile());
    }

    private static Optional<Path> absolute(String variable) {
        return Optional.ofNullable(System.getenv(variable)).map(Path::of).filter(Path::isAbsolute);
    }

    public Path counterFile() {
        return path.resolve("counters");
    }

    public Path traceFile() {
        return path.resolve("trace");
    }

    public Path controlSocket() {
        return path.resolve("control");
    }

    public RecordFiles records() {
        return new RecordFiles(path);
    }

    private Path lockFile() {
        return path.resolve("lock");
    }

    /** Makes the folder if need be, and takes it for this process. */
    public FolderLock lock() throws IOException {
        create(path);
        FolderLock lock = new FolderLock(lockFile());
        for (int attempt = 1; !lock.tryLock(); attempt++) {
            if (attempt == LOCK_ATTEMPTS) {
                throw new TargetException(
                        ErrorCode.IN_USE,
                        "another daemon (pid "
                                + SafeText.printable(Platform.read(lockFile()).orElse("unknown")) + ") is using " + this
                                + "; stop it, or give this one its own --state-dir");
            }
            LockSupport.parkNanos(LOCK_RETRY_NS);
        }
        return lock;
    }

    /** Durably, or a power cut could take the folder, and the identities in it. */
    private static void create(Path folder) throws IOException {
        Path parent = folder.getParent();
        if (parent != null && !Files.isDirectory(folder)) {
            create(parent);
            Files.createDirectories(
                    folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
            RecordFiles.sync(parent);
        }
    }

    /** Whether a daemon lives here. Not for the daemon itself: closing any channel to the file would unlock it. */
    public boolean isLocked() throws IOException {
        try (FileChannel channel = FileChannel.open(lockFile(), StandardOpenOption.READ)) {
            return channel.tryLock(0, Long.MAX_VALUE, true) == null;
        } catch (NoSuchFileException e) {
            return false;
        }
    }

    /** Why the folder could not be used, with the remedy. */
    public FabricException failure(IOException cause) {
        String reason = cause instanceof FileAlreadyExistsException ? "it is not a folder" : Platform.reason(cause);
        return new TargetException(
                ErrorCode.SYSTEM,
                "cannot use " + this + " (" + reason + "); "
                        + (path.equals(SERVICE) && cause instanceof AccessDeniedException ? "use sudo, or " : "")
                        + (Files.exists(path.resolve("volumes"))
                                ? "mend that, or copy the whole folder elsewhere: "
                                        + "it holds the identities that hosts know their disks by"
                                : "name another folder with --state-dir"));
    }

    @Override
    public String toString() {
        return SafeText.quoted(path.toString());
    }
}
