package io.blockwire.fabric.fuzz;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A harness's temporary folder, which goes when the JVM ends. */
public final class Scratch {
    private final Path folder;

    public Scratch() {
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
            Files.deleteIfExists(file); // ext4 writes a file out at once if it was truncated
            return Files.write(file, bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
