package io.blockwire.csi.node;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Reads the kernel's folders in /sys, whose entries can disappear at any moment. Stateless. */
final class Sysfs {
    private static final long POLL_NS = TimeUnit.MILLISECONDS.toNanos(100);

    /** The kernel takes milliseconds to add or remove a disk. This leaves room for a machine that is overloaded. */
    static final Duration PATIENCE = Duration.ofSeconds(30);

    private Sysfs() {}

    /** Returns the entries of a folder, which are none if it is missing. */
    static Stream<Path> list(String folder) {
        return Stream.ofNullable(new File(folder).listFiles())
                .flatMap(Stream::of)
                .map(File::toPath);
    }

    /** Returns an attribute's value, which is empty if it is missing. */
    static String read(Path attribute) {
        try {
            return Files.readString(attribute).strip();
        } catch (IOException e) {
            return "";
        }
    }

    /** Waits for at most {@link #PATIENCE} until the condition holds, and returns whether it does. */
    static boolean await(BooleanSupplier condition) {
        long deadlineNs = System.nanoTime() + PATIENCE.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadlineNs > 0) {
                return false;
            }
            LockSupport.parkNanos(POLL_NS);
        }
        return true;
    }
}
