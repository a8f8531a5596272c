package io.blockwire.system.sim;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.state.FileStateStore;
import io.blockwire.target.state.StateRow;
import io.blockwire.target.state.StateStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * The target's state folder, on a disk that the simulation can fill. It outlives each run of the target. The
 * simulation's thread owns it.
 */
final class SimulatedStateFolder implements StateStore {
    /** Whether the disk is full. A state file can then be written only into one of the preallocated spare files. */
    boolean full;

    /**
     * Whether the state file of volume identities is too large for a preallocated spare file, so that saving it fails
     * on a full disk.
     */
    boolean identityStoreFails;

    /** Whether the target has been killed, so that its writes are discarded. */
    boolean targetKilled;

    private final Path folder;
    private final FileStateStore files;

    /** Empties the folder, except for the spare files that are preallocated for a full disk. */
    SimulatedStateFolder(Path folder) throws IOException {
        this.folder = Files.createDirectories(folder);
        for (Path file : Platform.list(folder)) {
            if (!Files.isDirectory(file)) {
                Files.delete(file);
            }
        }
        files = new FileStateStore(folder);
        files.prepare();
    }

    @Override
    public <T> Optional<T> read(String name, Function<List<StateRow>, T> decoder) {
        return files.read(name, decoder);
    }

    @Override
    public void write(String name, List<StateRow> rows) {
        if (targetKilled) {
            return;
        } else if (full && identityStoreFails && name.equals("volumes")) {
            throw new FabricException("No space left on device");
        }
        try {
            if (full) {
                Files.createSymbolicLink(folder.resolve(name + ".new"), Path.of("/dev/full"));
            }
        } catch (IOException e) {
            throw new AssertionError("an earlier write has left its file behind", e);
        }
        files.write(name, rows);
    }

    @Override
    public void remove(String name) {
        if (!targetKilled) {
            files.remove(name);
        }
    }

    @Override
    public List<String> names(String prefix) {
        return files.names(prefix);
    }
}
