package io.blockwire.tools.volume;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.copy.ChangedExtent;
import io.blockwire.target.copy.ImageComparison;
import io.blockwire.target.copy.ImageIo;
import io.blockwire.tools.copy.FileDisk;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One run of {@code blockwire snapshot backup}. Only this process opens the file. Writing a snapshot's extents again
 * does no harm, so an interrupted run is finished by repeating it from the last offset that its record has. The main
 * thread owns it.
 */
final class Backup {
    /** The most bytes and extents that one request reads. */
    private static final long REQUEST_BYTES = 64L << 20;

    private static final int REQUEST_EXTENTS = 2048;

    /** The least time between two syncs of the file and its record. An interrupted run repeats about that much work. */
    private static final long CHECKPOINT_NS = TimeUnit.SECONDS.toNanos(10);

    /** Ends the name of the file in which a whole backup is made, if it replaces an earlier one. */
    private static final String PARTIAL = ".blockwire-partial";

    private final RemoteSnapshot snapshot;
    private final @Nullable RemoteSnapshot base;
    private final Path path;
    private final String quoted;
    private volatile @Nullable Backup replacement;
    private volatile long doneBytes;
    private long copiedBytes;
    private long lastCheckpointNs = System.nanoTime();

    /** What the command prints. */
    record Result(
            String file,
            String snapshot,
            String uuid,
            @JsonProperty("size_bytes") long sizeBytes,
            @JsonProperty("copied_bytes") long copiedBytes) {}

    /** {@code base} is the snapshot that the file must hold, or null for a whole backup. */
    Backup(RemoteSnapshot snapshot, @Nullable RemoteSnapshot base, Path file) {
        this.snapshot = snapshot;
        this.base = base;
        path = file.toAbsolutePath();
        quoted = SafeText.quoted(file.toString());
    }

    /** Returns how far the run has got, from 0 to 1. Any thread may call it. */
    double fractionDone() {
        return (double) Objects.requireNonNullElse(replacement, this).doneBytes / snapshot.size();
    }

    /** With {@code force}, a whole backup may overwrite a file that is not a backup of this volume. */
    Result run(boolean force) {
        if (Files.exists(path) && !Files.isRegularFile(path)) {
            throw new InputException(quoted + " is not a regular file; name one");
        }
        Optional<DiskInfo> existing = DiskInfo.of(path);
        if (existing.isEmpty() && base != null) {
            throw refusal("does not exist");
        }
        snapshot.checkReadable(base);
        // The file's lock keeps out other runs, and a target that serves the file.
        try (DiskFile file =
                        existing.isPresent() ? DiskFile.open(path, existing.get(), false) : DiskFile.create(path, 0);
                FileDisk disk = new FileDisk(path, file)) {
            Optional<BackupRecord> record = BackupRecord.readFor(path);
            if (base == null
                    && file.info().size() > 0
                    && record.filter(this::isOfThisRun).isEmpty()) {
                checkMayOverwrite(record.orElse(null), force);
                replace();
            } else if (record.filter(this::isUnchanged)
                    .filter(each -> each.uuid().equals(snapshot.uuid()))
                    .isEmpty()) {
                update(disk, startOf(record.orElse(null), file.info().size()));
            }
            return new Result(
                    path.toString(), snapshot.name().toString(), snapshot.uuid(), snapshot.size(), copiedBytes);
        } catch (IOException e) {
            throw new FabricException("the backup is incomplete: "
                    + (e instanceof FileSystemException
                            ? "cannot use its record: " + Platform.reason(e)
                            : SafeText.printable(e.getMessage()))
                    + "; repeat the command to finish it");
        }
    }

    /** Returns whether the record is complete, and the file has not been written since. */
    private boolean isUnchanged(BackupRecord record) {
        return record.complete()
                && path.toFile().length() == record.sizeBytes()
                && path.toFile().lastModified() == record.modifiedMs();
    }

    /** Returns whether the record is that of an interrupted run of the same command. */
    private boolean isOfThisRun(BackupRecord record) {
        return !record.complete()
                && record.uuid().equals(snapshot.uuid())
                && record.baseUuid().equals(baseUuid());
    }

    private void checkMayOverwrite(@Nullable BackupRecord record, boolean force) {
        if (!force
                && (record == null
                        || !record.snapshot().startsWith(snapshot.name().volume() + "@"))) {
            throw new FabricException(quoted
                    + (record == null
                            ? " exists, and has no valid record that says it is a backup"
                            : " is a backup of " + SafeText.printable(record.snapshot()))
                    + "; name another file, or overwrite it with --force");
        }
    }

    /** Makes a whole backup beside the file, and renames it. So a run that fails leaves the earlier backup whole. */
    private void replace() throws IOException {
        Path real = path.toRealPath();
        Path partial = Path.of(real + PARTIAL);
        Backup beside = new Backup(snapshot, null, partial);
        replacement = beside;
        if (BackupRecord.readFor(partial).filter(this::isOfThisRun).isEmpty()) {
            Files.deleteIfExists(partial);
        }
        copiedBytes = beside.run(true).copiedBytes;
        writeRecord(false);
        Files.move(partial, real, StandardCopyOption.ATOMIC_MOVE);
        DiskFile.syncFolder(requireNonNull(real.getParent()));
        doneBytes = snapshot.size();
        writeRecord(true);
        Files.delete(BackupRecord.pathFor(partial));
    }

    /** Returns the offset from which to copy. Throws unless this run may write the file. */
    private long startOf(@Nullable BackupRecord record, long fileSize) {
        if (record != null
                && isOfThisRun(record)
                && (fileSize == snapshot.size()
                        || (base != null && fileSize == base.size() && record.doneBytes() == 0))) {
            // A file that is older than its record has been restored since, and lacks what the record counts.
            return path.toFile().lastModified() < record.modifiedMs() ? 0 : record.doneBytes();
        } else if (base == null) {
            return 0;
        } else if (record == null) {
            throw refusal("has no valid record of what it holds");
        } else if (!record.complete()) {
            throw refusal(
                    "is an unfinished backup of " + SafeText.printable(record.snapshot()),
                    "finish it by repeating that command, or ");
        } else if (!record.uuid().equals(base.uuid())) {
            throw refusal("holds "
                    + SafeText.printable(record.snapshot() + " (" + record.uuid() + "), not " + base.name() + " ("
                            + base.uuid() + ")"));
        } else if (!isUnchanged(record)) {
            throw refusal("has been changed, or copied without its modification time, since its backup");
        }
        return 0;
    }

    private FabricException refusal(String cause) {
        return refusal(cause, "");
    }

    private FabricException refusal(String cause, String firstAdvice) {
        return new FabricException(quoted + " " + cause + "; " + firstAdvice + "make a whole backup, without --since");
    }

    private String baseUuid() {
        return base == null ? "" : base.uuid();
    }

    private void update(FileDisk disk, long start) throws IOException {
        doneBytes = start;
        writeRecord(false);
        if (base == null && start == 0) {
            disk.setSize(0);
        }
        disk.setSize(snapshot.size());
        while (doneBytes < snapshot.size()) {
            ImageComparison.Page page = snapshot.changes(base, doneBytes);
            List<Extent> batch = new ArrayList<>();
            long batchBytes = 0;
            for (ChangedExtent change : page.extents()) {
                if (change.zeroes()) {
                    disk.zero(change.extent().offset(), change.extent().length());
                    continue;
                }
                for (Extent piece : change.extent().pieces(ImageIo.CHUNK_BYTES).toList()) {
                    batch.add(piece);
                    batchBytes += piece.length();
                    if (batchBytes >= REQUEST_BYTES || batch.size() == REQUEST_EXTENTS) {
                        copy(disk, batch, piece.end());
                        batchBytes = 0;
                    }
                }
            }
            copy(disk, batch, page.end());
        }
        disk.flush();
        writeRecord(true);
    }

    /** Copies a batch of extents and clears it. The file then has the snapshot's data up to {@code end}. */
    private void copy(FileDisk disk, List<Extent> batch, long end) throws IOException {
        try (InputStream in = batch.isEmpty() ? InputStream.nullInputStream() : snapshot.read(batch)) {
            for (Extent extent : batch) {
                MemorySegment data = MemorySegment.ofArray(in.readNBytes((int) extent.length()));
                if (data.byteSize() < extent.length()) {
                    throw new EOFException("the daemon has sent too little data");
                }
                // A whole backup begins as one hole. An update's extents have no page of zeroes.
                for (Extent run : ChangedExtent.nonZeroPages(data)) {
                    disk.write(extent.offset() + run.offset(), data.asSlice(run.offset(), run.length()));
                }
                copiedBytes += extent.length();
            }
        }
        batch.clear();
        doneBytes = end;
        if (System.nanoTime() - lastCheckpointNs >= CHECKPOINT_NS) {
            disk.flush();
            writeRecord(false);
            lastCheckpointNs = System.nanoTime();
        }
    }

    private void writeRecord(boolean complete) throws IOException {
        new BackupRecord(
                        BackupRecord.FORMAT,
                        complete,
                        snapshot.name().toString(),
                        snapshot.uuid(),
                        baseUuid(),
                        snapshot.size(),
                        doneBytes,
                        path.toFile().lastModified())
                .writeFor(path);
    }
}
