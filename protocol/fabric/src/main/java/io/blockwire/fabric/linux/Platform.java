package io.blockwire.fabric.linux;

import io.blockwire.fabric.FabricException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;

/** Checks and queries of the machine that this process runs on, and helpers to read /proc and /sys. Stateless. */
public final class Platform {
    private Platform() {}

    /**
     * Throws unless this is Linux on x86-64 or aarch64, with native access enabled. The bindings contain struct layouts
     * and system call numbers, which would do damage on any other platform.
     */
    public static void check() {
        Abi _ = Abi.current();
        try {
            MemorySegment _ = MemorySegment.NULL.reinterpret(0);
        } catch (IllegalCallerException e) {
            throw new FabricException("native access is denied; start the JVM with --enable-native-access="
                    + Objects.requireNonNullElse(Platform.class.getModule().getName(), "ALL-UNNAMED"));
        }
    }

    /** Returns a UUID derived from the machine id, the host name and {@code purpose}. It is stable across restarts. */
    public static UUID machineUuid(String purpose) {
        String machine = read(Path.of("/etc/machine-id")).orElse("") + "/"
                + read(Path.of("/proc/sys/kernel/hostname")).orElse("");
        return UUID.nameUUIDFromBytes((machine + "/" + purpose).getBytes(StandardCharsets.UTF_8));
    }

    /** Returns the reason for a file error, without the file's name. */
    public static String reason(IOException cause) {
        return switch (cause) {
            case AccessDeniedException _ -> "permission denied";
            case NoSuchFileException _ -> "it does not exist";
            case FileSystemException e when e.getReason() != null -> e.getReason();
            default -> SafeText.printable(cause.getMessage());
        };
    }

    /**
     * Reads a small file of /proc or /sys, and strips white space. Returns empty if the file is missing, blank or
     * unreadable.
     */
    public static Optional<String> read(Path file) {
        try {
            return Optional.of(Files.readString(file).strip()).filter(text -> !text.isEmpty());
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** Returns a folder's entries in sorted order, or an empty list if the folder cannot be read. */
    public static List<Path> list(Path folder) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        } catch (IOException | UncheckedIOException e) {
            return List.of();
        }
    }
}
