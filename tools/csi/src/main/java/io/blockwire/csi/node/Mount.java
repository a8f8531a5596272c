package io.blockwire.csi.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.csi.model.CsiException;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One line of /proc/self/mountinfo (proc(5)). That file is the only source of truth about mounts, because a system call
 * on the mount point of a lost disk fails or blocks. Immutable.
 *
 * @param number the device number of the file system, as {@code MAJOR:MINOR}
 * @param root what is mounted, within that file system
 */
record Mount(String number, String root, String point, boolean readOnly, String type) {
    private static final Pattern LINE =
            Pattern.compile("\\d+ \\d+ (\\d+:\\d+) ([^ ]+) ([^ ]+) (r[ow]).*? - ([^ ]+) .*", Pattern.DOTALL);
    private static final Pattern ESCAPE = Pattern.compile("\\\\([0-3][0-7]{2})");
    private static final int OCTAL = 8;

    static List<Mount> parse(String table) {
        return Stream.of(table.split("\n"))
                .map(LINE::matcher)
                .filter(Matcher::matches)
                .map(line -> new Mount(
                        line.group(1),
                        unescape(line.group(2)),
                        unescape(line.group(3)),
                        line.group(4).equals("ro"),
                        line.group(5)))
                .toList();
    }

    private static String unescape(String field) {
        return ESCAPE.matcher(field)
                .replaceAll(escape ->
                        Matcher.quoteReplacement(Character.toString(Integer.parseInt(escape.group(1), OCTAL))));
    }

    static List<Mount> all() {
        try {
            return parse(new String(Files.readAllBytes(Path.of("/proc/self/mountinfo")), UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the topmost mount at a path that {@link #pathOf} has returned. */
    static Optional<Mount> at(Path path) {
        return all().stream()
                .filter(mount -> mount.point.equals(path.toString()))
                .reduce((_, later) -> later);
    }

    /** Returns a path of a request as the kernel lists it, without links. It does not touch the path's last part. */
    static Path pathOf(String text, String field) {
        if (!CsiException.required(text, field).startsWith("/")
                || text.contains("\0")
                || Path.of(text).normalize().getParent() == null) {
            throw new InputException("the " + field + " " + SafeText.quoted(text) + " is not an absolute path below /");
        }
        File path = Path.of(text).normalize().toFile();
        try {
            return path.getParentFile().getCanonicalFile().toPath().resolve(path.getName());
        } catch (IOException e) {
            throw new InputException("the " + field + " cannot be resolved: " + e.getMessage());
        }
    }

    /** Removes all mounts at a path. */
    static void unmount(Path path) {
        all().stream()
                .filter(mount -> mount.point.equals(path.toString()))
                .forEach(_ -> Programs.require("umount", "--no-canonicalize", path));
    }

    boolean isFileSystemOf(Disk disk) {
        return number.equals(disk.number());
    }

    /** Returns whether this mount is the file system or the device file of a disk that the kernel has removed. */
    boolean isOfLostDisk() {
        return root.matches("/nvme\\d+n\\d+//deleted")
                || (!number.startsWith("0:") && !Files.exists(Path.of("/sys/dev/block", number)));
    }

    /** Returns whether this mount is the disk's file system, or its device file. */
    boolean isOf(Disk disk) {
        return isFileSystemOf(disk) || root.equals("/" + disk.name());
    }
}
