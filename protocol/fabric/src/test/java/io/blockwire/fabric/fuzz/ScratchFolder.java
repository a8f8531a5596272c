package io.blockwire.fabric.fuzz;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A temporary folder for a fuzz harness's files, which is deleted when the JVM exits. Immutable. */
public final class ScratchFolder {
    private final Path folder;

    public ScratchFolder() {
        try {
            folder = Files.createTempDirectory("blockwire-fuzz").toRealPath();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        folder.toFile().deleteOnExit();
    }

    public Path folder(String name) {
        Path inner = folder.resolve(name);
        if (inner.toFile().mkdir()) {
            inner.toFile().deleteOnExit();
        }
        return inner;
    }

    public Path write(String name, byte[] bytes) {
        Path file = folder.resolve(name);
        file.toFile().deleteOnExit();
        try {
            Files.deleteIfExists(file); // overwriting is slow: ext4 flushes a truncated file to disk at once
            return Files.write(file, bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
