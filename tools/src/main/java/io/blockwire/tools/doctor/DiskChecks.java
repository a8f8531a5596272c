package io.blockwire.tools.doctor;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Whether {@code user} can open the configured disks, and how far they are from the adapters. */
record DiskChecks(Path sys, String user) {
    List<Finding> access(List<VolumeSpec> volumes) {
        List<Finding> faults = volumes.stream()
                .flatMap(volume -> access(requireNonNull(volume.path()), volume).stream())
                .toList();
        return faults.isEmpty() && !volumes.isEmpty()
                ? List.of(Finding.ok(
                        user + " can open " + (volumes.size() == 1 ? "the disk" : "all " + volumes.size() + " disks")))
                : faults;
    }

    private Optional<Finding> access(Path path, VolumeSpec volume) {
        String word = SafeText.shellWord(path.toString());
        Path folder = requireNonNull(path.getParent());
        String owner = SafeText.shellWord(user);
        if (user.equals(DoctorCommand.SERVICE_USER)
                && !volume.readOnly()
                && Stream.of("/etc", "/usr", "/boot").anyMatch(path::startsWith)) {
            return Optional.of(Finding.problem(
                    "the service may not write to " + path + "; name a path elsewhere, as in /srv/blockwire",
                    "sudoedit " + DoctorCommand.SERVICE_CONFIG));
        } else if (Files.notExists(path) && volume.size() == 0) {
            return Optional.of(Finding.problem(
                    path + " does not exist; name a disk that does, or give it a size", "ls -l /dev/disk/by-id"));
        } else if (Files.notExists(path)) {
            return can("-w", folder)
                    ? Optional.empty()
                    : Optional.of(Finding.problem(
                            user + " cannot create " + path,
                            Files.notExists(folder)
                                    ? "sudo install -d -o " + owner + " " + SafeText.shellWord(folder.toString())
                                    : "sudo install -o " + owner + " -m 600 /dev/null " + word));
        } else if (can("-r", path) && (volume.readOnly() || can("-w", path))) {
            return Optional.empty();
        }
        for (Path above = folder; above != null; above = above.getParent()) {
            if (!can("-x", above) && (above.getParent() == null || can("-x", above.getParent()))) {
                return Optional.of(Finding.problem(
                        user + " cannot reach " + path, "sudo chmod o+x " + SafeText.shellWord(above.toString())));
            }
        }
        if (Files.isRegularFile(path)) {
            return Optional.of(Finding.problem(
                    user + " cannot open " + path, "sudo chown " + owner + " " + word + " && sudo chmod u+rw " + word));
        }
        return Optional.of(Finding.problem(user + " cannot open " + path, udevRule(lastingName(path))));
    }

    /** Names each folder of images whose file system has less than a hundredth of its space left. */
    static List<Finding> room(List<VolumeSpec> volumes) {
        return volumes.stream()
                .map(volume -> requireNonNull(volume.path()))
                .filter(Files::isRegularFile)
                .map(image -> requireNonNull(image.getParent()))
                .distinct()
                .filter(folder ->
                        folder.toFile().getUsableSpace() < folder.toFile().getTotalSpace() / 100)
                .map(folder -> Finding.advice(
                        "the file system of " + folder + " is full, or nearly so; hosts' writes to its images may fail",
                        "df -h " + SafeText.shellWord(folder.toString())))
                .toList();
    }

    /** Those of the configuration and of its secrets. */
    List<Finding> readable(Collection<Path> files) {
        return files.stream()
                .filter(file -> !can("-r", file))
                .map(file -> Finding.problem(
                        user + " cannot read " + file,
                        "sudo chown " + SafeText.shellWord(user) + " " + SafeText.shellWord(file.toString())))
                .toList();
    }

    /** The kernel's own name may be another disk's after a boot. */
    private static Path lastingName(Path device) {
        return Files.isSymbolicLink(device)
                ? device
                : Platform.list(Path.of("/dev/disk/by-id")).stream()
                        .filter(link -> isSame(link, device))
                        .findFirst()
                        .orElse(device);
    }

    private static boolean isSame(Path one, Path other) {
        try {
            return Files.isSameFile(one, other);
        } catch (IOException e) {
            return false;
        }
    }

    /** A device's node is made anew at each boot. */
    private String udevRule(Path device) {
        String rule = (Files.isSymbolicLink(device) ? "SYMLINK" : "KERNEL") + "==\""
                + Path.of("/dev").relativize(device) + "\", OWNER=\"" + user + "\"";
        return "echo " + SafeText.shellWord(rule)
                + " | sudo tee -a /etc/udev/rules.d/99-blockwire.rules"
                + " && sudo udevadm control --reload && sudo udevadm trigger "
                + SafeText.shellWord(device.toString());
    }

    /** Only the kernel knows what groups and access lists add up to. */
    private boolean can(String test, Path path) {
        List<String> command = new ArrayList<>(
                user.equals(System.getProperty("user.name"))
                        ? List.of()
                        : List.of("/usr/sbin/runuser", "-u", user, "--"));
        command.addAll(List.of("test", test, path.toString()));
        return succeeds(command);
    }

    static boolean succeeds(List<String> command) {
        try {
            return new ProcessBuilder(command)
                            .redirectErrorStream(true)
                            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                            .start()
                            .onExit()
                            .join()
                            .exitValue()
                    == 0;
        } catch (IOException e) {
            return false;
        }
    }

    /** Pollers go to the adapters' nodes, so a disk on another one has its data cross between them. */
    List<Finding> placement(List<Path> devices, List<VolumeSpec> volumes, Set<Integer> allowedNodes) {
        List<Finding> findings = new ArrayList<>();
        Set<Integer> nodes = new TreeSet<>();
        for (Path device : devices) {
            int node = nodeOf(device);
            if (node != Numa.UNKNOWN) {
                nodes.add(node);
                findings.add(
                        allowedNodes.contains(node)
                                ? Finding.ok(device.getFileName() + " is on NUMA node " + node)
                                : Finding.advice(
                                        device.getFileName() + " is on NUMA node " + node
                                                + ", whose CPUs this shell may not use",
                                        "taskset -pc "
                                                + Platform.read(sys.resolve(
                                                                "devices/system/node/node" + node + "/cpulist"))
                                                        .orElse("CPUS")
                                                + " $$"));
            }
        }
        for (VolumeSpec volume : volumes) {
            int node = diskNodeOf(requireNonNull(volume.path()));
            if (node != Numa.UNKNOWN && !nodes.isEmpty() && !nodes.contains(node)) {
                findings.add(Finding.advice(
                        volume.source() + " is on NUMA node " + node
                                + ", and no adapter is; move one of them to a slot of the other's node",
                        "sudo dmidecode -t slot"));
            }
        }
        return findings.isEmpty() ? List.of(Finding.ok("no adapter has a NUMA node of its own")) : findings;
    }

    private int diskNodeOf(Path path) {
        try {
            return DiskInfo.of(path)
                    .map(info -> nodeOf(sys.resolve("dev/block").resolve(info.device())))
                    .orElse(Numa.UNKNOWN);
        } catch (FabricException e) {
            return Numa.UNKNOWN; // the check of its access says why
        }
    }

    /** That of the nearest thing above it that has one, or of the link that a software device is on. */
    private int nodeOf(Path entry) {
        try {
            Path start = Platform.read(entry.resolve("parent"))
                    .map(link -> sys.resolve("class/net").resolve(link))
                    .orElse(entry);
            return Stream.iterate(start.toRealPath(), Objects::nonNull, Path::getParent)
                    .flatMap(folder -> Platform.read(folder.resolve("numa_node")).stream())
                    .mapToInt(Integer::parseInt)
                    .findFirst()
                    .orElse(Numa.UNKNOWN);
        } catch (IOException e) {
            return Numa.UNKNOWN;
        }
    }
}
