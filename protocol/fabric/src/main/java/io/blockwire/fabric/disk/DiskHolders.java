package io.blockwire.fabric.disk;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds, from /proc and /sys, what is using a file or block device: a mount, swap, a loop or stacked device, or a
 * process. Stateless.
 */
final class DiskHolders {
    private static final Path PROC = Path.of("/proc");
    private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-7]{3})");

    private DiskHolders() {}

    /** Returns a description of what is using a file or device, to follow the words "is in use by". */
    static String describe(Path path, DiskInfo info) {
        return SafeText.printable(
                inKernel(path, info).or(() -> process(path, info)).orElse("another process or the kernel"));
    }

    /**
     * Returns a description of what in the kernel is using a file or device, such as swap or a mount, or empty if
     * nothing is. Swap and loop devices take no lock on a file, so a lock call does not detect them.
     */
    static Optional<String> inKernel(Path path, DiskInfo info) {
        if (!info.isDevice()) {
            String name = realName(path);
            return swapAreas().anyMatch(name::equals) ? Optional.of("swap") : loopDevice(name);
        }
        Path folder = Path.of(realName(DiskInfo.sysfs(info.device())));
        // A disk is in use if any of its partitions is, and a partition is in use if its whole disk is.
        Stream<Path> partitions = list(folder).filter(child -> Files.exists(child.resolve("partition")));
        return Stream.concat(Stream.of(folder), partitions)
                .flatMap(device -> ofDevice(device).stream())
                .findFirst()
                .or(() -> ofDevice(Path.of(realName(DiskInfo.wholeDisk(folder)))));
    }

    private static Optional<String> ofDevice(Path folder) {
        String node = "/dev/" + folder.getFileName();
        String number = Platform.read(folder.resolve("dev")).orElse("");
        if (swapAreas().anyMatch(node::equals)) {
            return Optional.of("swap, on " + node);
        }
        // Btrfs reports a virtual device number, so also match the mount's source device.
        return rows(PROC.resolve("self/mountinfo"))
                .filter(mount -> mount.size() > 4 && (mount.get(2).equals(number) || mount.contains(node)))
                .map(mount -> "a mount of " + node + " at " + mount.get(4))
                .findFirst()
                .or(() -> list(folder.resolve("holders"))
                        .map(DiskHolders::describeStackedDevice)
                        .findFirst());
    }

    private static String describeStackedDevice(Path holder) {
        boolean lvm = Platform.read(holder.resolve("dm/uuid")).orElse("").startsWith("LVM-");
        return Platform.read(holder.resolve("dm/name"))
                .map(name -> (lvm ? "LVM, for " : "the device mapper, for ") + name)
                .orElse("/dev/" + holder.getFileName());
    }

    private static Optional<String> loopDevice(String file) {
        return list(Path.of("/sys/block"))
                .filter(device -> String.valueOf(device.getFileName()).startsWith("loop"))
                .filter(device ->
                        Platform.read(device.resolve("loop/backing_file")).equals(Optional.of(file)))
                .map(device -> ofDevice(device).orElse("the loop device /dev/" + device.getFileName()))
                .findFirst();
    }

    /**
     * Returns a description of a process that has the file locked or open. /proc/locks is searched first, because it
     * covers all users. The search of open descriptors is slower, and sees only the processes of the current user.
     */
    private static Optional<String> process(Path path, DiskInfo info) {
        String name = realName(path);
        String lockedFileId = Stream.of(info.device().split(":", -1))
                        .map(number -> String.format("%02x:", Integer.parseInt(number)))
                        .collect(Collectors.joining())
                + info.inode();
        Stream<String> lockers = rows(PROC.resolve("locks"))
                .filter(lock -> lock.size() > 5 && lock.get(5).equals(lockedFileId))
                .map(lock -> lock.get(4));
        Stream<String> openers = list(PROC)
                .filter(process -> list(process.resolve("fd"))
                        .anyMatch(fd -> linkTarget(fd).equals(name)))
                .map(process -> String.valueOf(process.getFileName()));
        return Stream.concat(lockers, openers)
                .filter(pid -> pid.matches("[1-9]\\d*"))
                .findFirst()
                .map(DiskHolders::describeProcess);
    }

    private static String describeProcess(String pid) {
        Path process = PROC.resolve(pid);
        if (list(process.resolve("task"))
                .anyMatch(task -> Platform.read(task.resolve("comm")).equals(Optional.of("bw-conductor")))) {
            return "another Blockwire target (pid " + pid + ")";
        }
        return Platform.read(process.resolve("comm")).orElse("a process") + " (pid " + pid + ")";
    }

    private static Stream<String> swapAreas() {
        return rows(PROC.resolve("swaps")).skip(1).map(List::getFirst);
    }

    /** Returns each line of a /proc table, split into fields. */
    private static Stream<List<String>> rows(Path file) {
        return Platform.read(file).stream()
                .flatMap(String::lines)
                .map(line -> Stream.of(line.split("\\s+", -1))
                        .map(DiskHolders::unescape)
                        .toList());
    }

    private static String unescape(String field) {
        return OCTAL_ESCAPE
                .matcher(field)
                .replaceAll(code -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 8))));
    }

    private static Stream<Path> list(Path folder) {
        try (Stream<Path> children = Files.list(folder)) {
            return children.toList().stream();
        } catch (IOException | UncheckedIOException e) {
            return Stream.empty();
        }
    }

    private static String linkTarget(Path link) {
        try {
            return Files.readSymbolicLink(link).toString();
        } catch (IOException e) {
            return "";
        }
    }

    private static String realName(Path path) {
        try {
            return path.toRealPath().toString();
        } catch (IOException e) {
            return path.toString();
        }
    }
}
