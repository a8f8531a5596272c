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

/**
 * The doctor's checks of the configured disks: permissions, free space, and NUMA placement relative to the RDMA
 * adapters. Immutable.
 *
 * @param sys the root of sysfs
 * @param user the user that the daemon runs as
 */
record DiskChecks(Path sys, String user) {
    /** Checks that the user can open or create each volume's file or block device. */
    List<Finding> access(List<VolumeSpec> volumes) {
        List<Finding> problems = volumes.stream()
                .flatMap(volume -> access(requireNonNull(volume.path()), volume).stream())
                .toList();
        return problems.isEmpty() && !volumes.isEmpty()
                ? List.of(Finding.ok(
                        user + " can open " + (volumes.size() == 1 ? "the disk" : "all " + volumes.size() + " disks")))
                : problems;
    }

    private Optional<Finding> access(Path path, VolumeSpec volume) {
        String quotedPath = SafeText.shellWord(path.toString());
        Path folder = requireNonNull(path.getParent());
        String owner = SafeText.shellWord(user);
        if (user.equals(DoctorCommand.SERVICE_USER)
                && !volume.readOnly()
                && Stream.of("/etc", "/usr", "/boot").anyMatch(path::startsWith)) {
            return Optional.of(Finding.problem(
                    "the service may not write to " + path + "; use another folder, such as /srv/blockwire",
                    "sudoedit " + DoctorCommand.SERVICE_CONFIG));
        } else if (Files.notExists(path) && volume.size() == 0) {
            return Optional.of(Finding.problem(
                    path + " does not exist; name an existing disk, or set a size to create the file",
                    "ls -l /dev/disk/by-id"));
        } else if (Files.notExists(path)) {
            return userPassesTest("-w", folder)
                    ? Optional.empty()
                    : Optional.of(Finding.problem(
                            user + " cannot create " + path,
                            Files.notExists(folder)
                                    ? "sudo install -d -o " + owner + " " + SafeText.shellWord(folder.toString())
                                    : "sudo install -o " + owner + " -m 600 /dev/null " + quotedPath));
        } else if (userPassesTest("-r", path) && (volume.readOnly() || userPassesTest("-w", path))) {
            return Optional.empty();
        }
        for (Path ancestor = folder; ancestor != null; ancestor = ancestor.getParent()) {
            if (!userPassesTest("-x", ancestor)
                    && (ancestor.getParent() == null || userPassesTest("-x", ancestor.getParent()))) {
                return Optional.of(Finding.problem(
                        user + " cannot reach " + path, "sudo chmod o+x " + SafeText.shellWord(ancestor.toString())));
            }
        }
        if (Files.isRegularFile(path)) {
            return Optional.of(Finding.problem(
                    user + " cannot open " + path,
                    "sudo chown " + owner + " " + quotedPath + " && sudo chmod u+rw " + quotedPath));
        }
        return Optional.of(Finding.problem(user + " cannot open " + path, udevRule(persistentName(path))));
    }

    /** Reports each folder of image files whose file system has less than 1% of its space free. */
    static List<Finding> freeSpace(List<VolumeSpec> volumes) {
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

    /** Reports each configuration file or secret file that the user cannot read. */
    List<Finding> readable(Collection<Path> files) {
        return files.stream()
                .filter(file -> !userPassesTest("-r", file))
                .map(file -> Finding.problem(
                        user + " cannot read " + file,
                        "sudo chown " + SafeText.shellWord(user) + " " + SafeText.shellWord(file.toString())))
                .toList();
    }

    /**
     * Returns a persistent link to the block device, or else the given path. A kernel name like sda can change at the
     * next boot.
     */
    private static Path persistentName(Path device) {
        return Files.isSymbolicLink(device)
                ? device
                : Platform.list(Path.of("/dev/disk/by-id")).stream()
                        .filter(link -> isSameFile(link, device))
                        .findFirst()
                        .orElse(device);
    }

    private static boolean isSameFile(Path one, Path other) {
        try {
            return Files.isSameFile(one, other);
        } catch (IOException e) {
            return false;
        }
    }

    /**
     * Returns a shell command that adds a udev rule to make the user the block device's owner. A chown would not last,
     * because each boot recreates the device nodes.
     */
    private String udevRule(Path device) {
        String rule = (Files.isSymbolicLink(device) ? "SYMLINK" : "KERNEL") + "==\""
                + Path.of("/dev").relativize(device) + "\", OWNER=\"" + user + "\"";
        return "echo " + SafeText.shellWord(rule)
                + " | sudo tee -a /etc/udev/rules.d/99-blockwire.rules"
                + " && sudo udevadm control --reload && sudo udevadm trigger "
                + SafeText.shellWord(device.toString());
    }

    /**
     * Returns whether {@code test FLAG PATH} succeeds for the daemon's user. It runs as that user, because only the
     * kernel can evaluate all groups and ACLs.
     */
    private boolean userPassesTest(String testFlag, Path path) {
        List<String> command = new ArrayList<>(
                user.equals(System.getProperty("user.name"))
                        ? List.of()
                        : List.of("/usr/sbin/runuser", "-u", user, "--"));
        command.addAll(List.of("test", testFlag, path.toString()));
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

    /**
     * Checks that this process may use each RDMA adapter's NUMA node, and that each disk is on a node with an adapter.
     * The target's poller (I/O) threads run on the adapters' nodes, so the data of a disk elsewhere has to cross nodes.
     */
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
                        volume.source() + " is on NUMA node " + node + ", which has no RDMA adapter;"
                                + " move the disk or an adapter to a slot on the other's node",
                        "sudo dmidecode -t slot"));
            }
        }
        return findings.isEmpty() ? List.of(Finding.ok("no RDMA adapter reports a NUMA node")) : findings;
    }

    private int diskNodeOf(Path path) {
        try {
            return DiskInfo.of(path)
                    .map(info -> nodeOf(sys.resolve("dev/block").resolve(info.device())))
                    .orElse(Numa.UNKNOWN);
        } catch (FabricException e) {
            return Numa.UNKNOWN; // the access check reports the cause
        }
    }

    /**
     * Returns the NUMA node of a sysfs entry or of its nearest ancestor that has a node. For a software RDMA device,
     * the search starts at its network interface.
     */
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
