package io.blockwire.target.storage;

import static io.blockwire.target.config.StorageConfig.MARKER;
import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.catalog.VolumeResources;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.state.FileStateStore;
import io.blockwire.target.state.IoExceptionClassifier;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.store.FileStore;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.WriteGuard;
import io.blockwire.wire.text.SafeText;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/** A folder as a storage. Each image and each snapshot is a sparse raw file in it. Thread-safe. */
public final class FolderStorage implements Storage {

    private static final String SUFFIX = ".img";

    private final Path folder;
    private final LocalRecords records;
    private final VolumeResources resources;

    FolderStorage(Path folder, LocalRecords records, VolumeResources resources) {
        this.folder = folder;
        this.records = records;
        this.resources = resources;
    }

    /** Returns the names of the storages that have records in a state folder. */
    public static Set<String> namesIn(StateStore state) {
        return state.names(FileStateStore.PRIVATE_PREFIX).stream()
                .map(name -> name.split("@", -1)[1])
                .collect(Collectors.toSet());
    }

    /** Returns whether the state folder has a record under the key for another storage, even one that is not loaded. */
    public boolean isInAnotherFolder(String key) {
        return records.existsElsewhere(key);
    }

    /** Creates the folder and its marker if they are missing. Call it only while the storage has no volumes. */
    public void prepare() {
        try {
            if (Files.notExists(folder)) {
                Files.createDirectory(folder);
                DiskFile.syncFolder(requireNonNull(folder.getParent()));
            }
            if (!Files.exists(folder.resolve(MARKER))) {
                Files.createFile(folder.resolve(MARKER));
                DiskFile.syncFolder(folder);
            }
        } catch (NoSuchFileException e) {
            throw new TargetException(
                    ErrorCode.NOT_FOUND,
                    "the folder " + SafeText.quoted(String.valueOf(folder.getParent())) + " does not exist; create it");
        } catch (IOException e) {
            throw failure("cannot use the folder", folder, e);
        }
    }

    private static TargetException failure(String action, Path path, IOException cause) {
        return new TargetException(
                IoExceptionClassifier.codeOf(cause),
                action + " " + SafeText.quoted(path.toString()) + ": " + Platform.reason(cause));
    }

    @Override
    public RecordStore records() {
        return records;
    }

    @Override
    public void checkAvailable() {
        if (!Files.exists(folder.resolve(MARKER))) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE,
                    SafeText.quoted(folder.toString()) + " has no file " + MARKER
                            + "; mount the storage's file system, or name the folder that has its images");
        }
    }

    /** Returns whether a file is on the folder's file system, and so may be able to share blocks with its images. */
    public boolean isOnFileSystemOf(DiskFile file) {
        return DiskInfo.of(folder.resolve(MARKER))
                .filter(marker -> marker.device().equals(file.info().device()))
                .isPresent();
    }

    @Override
    public Capacity capacity() {
        File file = folder.toFile();
        long total = file.getTotalSpace();
        return total == 0 ? Capacity.UNKNOWN : new Capacity(total - file.getFreeSpace(), file.getUsableSpace());
    }

    @Override
    public VolumeSpec specOf(String image, int blockSize) {
        return new VolumeSpec(VolumeSpec.Kind.FILE, folder.resolve(image), 0, blockSize, false);
    }

    @Override
    public String newImageName(String volume) {
        return ImageRef.unique(volume) + SUFFIX;
    }

    @Override
    public ImageRef newSnapshotName(String volume, String image, String snapshot) {
        return ImageRef.of(newImageName(volume + "@" + snapshot));
    }

    @Override
    public void create(String image, long size) {
        checkAvailable();
        DiskFile.create(folder.resolve(image), size).close();
    }

    @Override
    public OpenImage open(String image, UUID identity, int blockSize, long size) {
        Reservations reservations = resources.state().reservations(identity);
        return new OpenImage(
                openStore(image, blockSize, size, (path, info) -> DiskFile.open(path, info, false)),
                WriteGuard.LOCAL,
                reservations);
    }

    private Store openStore(String image, int blockSize, long size, BiFunction<Path, DiskInfo, DiskFile> opener) {
        checkAvailable();
        Path path = folder.resolve(image);
        DiskInfo info = DiskInfo.of(path)
                .filter(found -> !found.isDevice())
                .orElseThrow(
                        () -> new TargetException(ErrorCode.NOT_FOUND, SafeText.quoted(path.toString()) + " is gone"));
        if (info.size() < size) {
            throw new TargetException(ErrorCode.STORE_CHANGED, SafeText.quoted(path.toString()) + " was truncated");
        }
        try (Closer undo = new Closer()) {
            Closer claim = undo.add(new Closer());
            resources.takeDescriptor(claim, false);
            Store store = new FileStore(claim.add(opener.apply(path, info)), blockSize, claim);
            store.setSize(size);
            Closer _ = undo.transfer();
            return store;
        }
    }

    @Override
    public SnapshotImage openSnapshot(ImageRef snapshot, int blockSize, long size) {
        return new FileSnapshot(
                snapshot, openStore(snapshot.image(), blockSize, size, (path, _) -> DiskFile.openUnlocked(path)));
    }

    /** Grows a truncated image back to its volume's size. */
    public void extend(String image, long size) {
        try (Store store = openStore(image, Memory.PAGE, 0, (path, info) -> DiskFile.open(path, info, false))) {
            store.extendTo(size);
            store.sync();
        }
    }

    @Override
    public void remove(ImageRef image) {
        checkAvailable();
        try {
            Files.deleteIfExists(folder.resolve(image.image()));
        } catch (IOException e) {
            throw failure("cannot delete", folder.resolve(image.image()), e);
        }
        DiskFile.syncFolder(folder);
    }

    @Override
    public void forget(UUID identity) {
        resources.state().remove(identity);
    }

    @Override
    public void close() {}
}
