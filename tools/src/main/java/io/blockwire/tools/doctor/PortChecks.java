package io.blockwire.tools.doctor;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** RDMA devices and their ports, as the sysfs at {@code sys} shows them. */
record PortChecks(Path sys) {
    /** RoCE's largest packets, of 4096 bytes, with their headers. */
    private static final int ROCE_MTU = 4200;

    List<Path> devices() {
        return Platform.list(sys.resolve("class/infiniband"));
    }

    /** {@code needed} is whether the configuration has an RDMA listener. */
    List<Finding> run(boolean needed) {
        if (devices().isEmpty()) {
            return List.of(new Finding(
                    needed ? Finding.Level.PROBLEM : Finding.Level.ADVICE,
                    "there is no RDMA device, so only TCP can be served; load an adapter's driver, or add Soft-RoCE",
                    "sudo modprobe rdma_rxe && sudo rdma link add rxe0 type rxe netdev "
                            + SafeText.shellWord(anyLink())));
        }
        List<Finding> findings = devices().stream()
                .flatMap(device ->
                        Platform.list(device.resolve("ports")).stream().flatMap(port -> check(device, port)))
                .toList();
        boolean noneIsActive = findings.stream().noneMatch(finding -> finding.level() == Finding.Level.OK);
        return findings.stream()
                .map(finding -> finding.softened(needed && noneIsActive))
                .toList();
    }

    private String anyLink() {
        return Platform.list(sys.resolve("class/net")).stream()
                .filter(link ->
                        Platform.read(link.resolve("operstate")).orElse("").equals("up"))
                .map(link -> String.valueOf(link.getFileName()))
                .findFirst()
                .orElse("eth0");
    }

    /** A port that is down may have no GID that names it. */
    static Optional<String> linkOf(Path device, Path port) {
        return Platform.read(port.resolve("gid_attrs/ndevs/0"))
                .or(() -> Platform.read(device.resolve("parent")))
                .or(() -> Platform.list(device.resolve("device/net")).stream()
                        .filter(link -> Platform.read(link.resolve("dev_port"))
                                .map(index -> Integer.parseInt(index) + 1)
                                .orElse(1)
                                .toString()
                                .equals(String.valueOf(port.getFileName())))
                        .map(link -> String.valueOf(link.getFileName()))
                        .findFirst());
    }

    private Stream<Finding> check(Path device, Path port) {
        String name = device.getFileName() + " port " + port.getFileName();
        String state = Platform.read(port.resolve("state"))
                .orElse("unknown")
                .replaceFirst("^\\d+: ", "")
                .toLowerCase(Locale.ROOT);
        String layer = Platform.read(port.resolve("link_layer")).orElse("unknown");
        Optional<String> link = linkOf(device, port);
        Path folder = sys.resolve("class/net").resolve(link.orElse("."));
        String word = SafeText.shellWord(link.orElse(""));
        if (state.equals("init")) {
            return Stream.of(Finding.problem(
                    name + " has a link, but no subnet manager has set it up", "sudo apt install opensm"));
        } else if (!state.equals("active")) {
            boolean enabled = !layer.equals("Ethernet")
                    || (Platform.read(folder.resolve("flags"))
                                            .map(Integer::decode)
                                            .orElse(1)
                                    & 1)
                            != 0;
            return Stream.of(
                    enabled
                            ? Finding.problem(
                                    name + " is " + state + "; check its cable and its switch port",
                                    link.isPresent() && layer.equals("Ethernet") ? "ethtool " + word : "ibstat")
                            : Finding.problem(
                                    name + " is down, because " + link.orElse("") + " is",
                                    "sudo ip link set " + word + " up"));
        }
        Optional<Integer> mtu = Platform.read(folder.resolve("mtu")).map(Integer::valueOf);
        Finding active = Finding.ok(
                name + " is active: " + layer + link.map(each -> " on " + each).orElse("")
                        + mtu.map(each -> ", MTU " + each).orElse(""));
        return layer.equals("Ethernet") && mtu.orElse(ROCE_MTU) < ROCE_MTU
                ? Stream.of(
                        active,
                        Finding.advice(
                                name + " sends small packets; raise the MTU here, on the switch and on the hosts",
                                "sudo ip link set " + word + " mtu 9000"))
                : Stream.of(active);
    }
}
