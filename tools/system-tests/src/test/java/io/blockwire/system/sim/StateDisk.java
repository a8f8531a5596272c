package io.blockwire.system.sim;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.state.RecordFiles;
import io.blockwire.target.state.Records;
import io.blockwire.target.state.Row;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The state folder, which outlives targets, on a disk that can fill up. */
final class StateDisk implements Records {
    /** While it is set, no new file can be written, so only the spares take a record. */
    boolean full;

    /** While it is set too, the list of volumes is too large for the spares. */
    boolean ledgerFails;

    /** While it is set, the target is dead and writes nothing. */
    boolean unplugged;

    private final Path folder;
    private final RecordFiles files;

    /** It starts empty, but for the spares. */
    StateDisk(Path folder) throws IOException {
        this.folder = Files.createDirectories(folder);
        for (Path file : Platform.list(folder)) {
            if (!Files.isDirectory(file)) {
                Files.delete(file);
            }
        }
        files = new RecordFiles(folder);
        files.prepare();
    }

    @Override
    public <T> Optional<T> read(String name, Function<List<Row>, T> decoder) {
        return files.read(name, decoder);
    }

    @Override
    public void write(String name, List<Row> rows) {
        if (unplugged) {
            return;
        } else if (full && ledgerFails && name.equals("volumes")) {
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
}
