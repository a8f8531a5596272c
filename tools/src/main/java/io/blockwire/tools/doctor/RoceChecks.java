package io.blockwire.tools.doctor;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The doctor's checks of the two settings that RoCE needs on each active port: the GID type, which selects the RoCE
 * version, and the IP type of service (ToS), by which switches choose a lossless class. Immutable.
 *
 * <p>rdma_cm shows its defaults in configfs, but only for a device whose folder someone has created there. The doctor
 * changes nothing, so without that folder it cannot tell the defaults.
 *
 * @param sys the root of sysfs
 */
record RoceChecks(Path sys) {
    private static final String ROCE_V2 = "RoCE v2";

    List<Finding> run() {
        return new RdmaPortChecks(sys)
                .devices().stream().flatMap(device -> run(device).stream()).toList();
    }

    /** Checks one device, given by its folder in sysfs. Returns nothing for InfiniBand and iWARP. */
    List<Finding> run(Path device) {
        if (Platform.read(device.resolve("node_type")).orElse("").contains("RNIC")) {
            return List.of();
        }
        return Platform.list(device.resolve("ports")).stream()
                .filter(port -> Platform.read(port.resolve("link_layer"))
                                .orElse("")
                                .equals("Ethernet")
                        && Platform.read(port.resolve("state")).orElse("").endsWith("ACTIVE"))
                .flatMap(port -> Stream.of(gidType(device, port), typeOfService(device, port)))
                .toList();
    }

    private Finding gidType(Path device, Path port) {
        // Reading the type of an unused entry of the GID table fails.
        boolean hasV2 = Platform.list(port.resolve("gid_attrs/types")).stream()
                .anyMatch(entry -> Platform.read(entry).orElse("").equals(ROCE_V2));
        Optional<String> mode = setting(device, port, "default_roce_mode");
        if (!hasV2) {
            return Finding.advice(
                    name(device, port) + " has no RoCE v2 GID, so only RoCE v1 hosts on the same link can connect",
                    "grep -rs . " + SafeText.shellWord("/sys/" + sys.relativize(port) + "/gid_attrs/types"));
        } else if (mode.isPresent() && !mode.get().equals(ROCE_V2)) {
            return Finding.advice(
                    name(device, port) + " connects with RoCE v1, which is not routed and has no ECN",
                    "echo 'RoCE v2' | sudo tee " + settingPath(device, port, "default_roce_mode"));
        }
        return Finding.ok(name(device, port) + " has RoCE v2 GIDs" + (mode.isPresent() ? ", and uses them" : ""));
    }

    private Finding typeOfService(Path device, Path port) {
        Optional<Integer> tos = setting(device, port, "default_roce_tos")
                .filter(text -> text.matches("\\d{1,3}"))
                .map(Integer::valueOf);
        String path = settingPath(device, port, "default_roce_tos");
        String hosts = "; each host must connect with the ToS of the lossless class, which the target then uses too";
        if (tos.isEmpty()) {
            return Finding.advice(
                    name(device, port) + " has the default ToS 0, unless another was set" + hosts,
                    "sudo mkdir -p " + SafeText.shellWord("/sys/kernel/config/rdma_cm/" + device.getFileName())
                            + " && cat " + path);
        } else if (tos.get() == 0) {
            return Finding.advice(name(device, port) + " has the default ToS 0" + hosts, "echo TOS | sudo tee " + path);
        }
        return Finding.ok(
                name(device, port) + " connects with ToS " + tos.get() + " (DSCP " + (tos.get() >> 2) + ")" + hosts);
    }

    private static String name(Path device, Path port) {
        return device.getFileName() + " port " + port.getFileName();
    }

    private Optional<String> setting(Path device, Path port, String name) {
        return Platform.read(sys.resolve(relativePath(device, port, name)));
    }

    private static String settingPath(Path device, Path port, String name) {
        return SafeText.shellWord("/sys/" + relativePath(device, port, name));
    }

    private static String relativePath(Path device, Path port, String name) {
        return "kernel/config/rdma_cm/" + device.getFileName() + "/ports/" + port.getFileName() + "/" + name;
    }
}
