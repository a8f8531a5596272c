package io.blockwire.tools.doctor;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The doctor's checks of RDMA devices and their ports: link state and MTU. Immutable.
 *
 * @param sys the root of sysfs
 */
record RdmaPortChecks(Path sys) {
    /** The Ethernet MTU, in bytes, that fits RoCE's largest payload of 4096 bytes with its headers. */
    private static final int ROCE_MTU = 4200;

    List<Path> devices() {
        return Platform.list(sys.resolve("class/infiniband"));
    }

    /** Checks every port. {@code needed} is whether the configuration has an RDMA listener. */
    List<Finding> run(boolean needed) {
        if (devices().isEmpty()) {
            return List.of(new Finding(
                    needed ? Finding.Level.PROBLEM : Finding.Level.ADVICE,
                    "there is no RDMA device, so only TCP and the soft RDMA provider can be used;"
                            + " load an adapter's driver, or add Soft-RoCE",
                    "sudo modprobe rdma_rxe && sudo rdma link add rxe0 type rxe netdev "
                            + SafeText.shellWord(firstInterfaceUp())));
        }
        List<Finding> findings = devices().stream().flatMap(this::check).toList();
        boolean noneIsActive = findings.stream().noneMatch(finding -> finding.level() == Finding.Level.OK);
        return findings.stream()
                .map(finding -> finding.asAdviceUnless(needed && noneIsActive))
                .toList();
    }

    private String firstInterfaceUp() {
        return Platform.list(sys.resolve("class/net")).stream()
                .filter(netdev ->
                        Platform.read(netdev.resolve("operstate")).orElse("").equals("up"))
                .map(netdev -> String.valueOf(netdev.getFileName()))
                .findFirst()
                .orElse("eth0");
    }

    /**
     * Returns the name of the port's network interface. A port that is down may have no GID that names the interface,
     * so two fallbacks follow: a software device's parent interface, and then the adapter's own interfaces.
     */
    static Optional<String> interfaceOf(Path device, Path port) {
        return Platform.read(port.resolve("gid_attrs/ndevs/0"))
                .or(() -> Platform.read(device.resolve("parent")))
                .or(() -> Platform.list(device.resolve("device/net")).stream()
                        .filter(netdev -> Platform.read(netdev.resolve("dev_port"))
                                .map(index -> Integer.parseInt(index) + 1)
                                .orElse(1)
                                .toString()
                                .equals(String.valueOf(port.getFileName())))
                        .map(netdev -> String.valueOf(netdev.getFileName()))
                        .findFirst());
    }

    /** Checks the ports of one device, given by its folder in sysfs. */
    Stream<Finding> check(Path device) {
        return Platform.list(device.resolve("ports")).stream().flatMap(port -> check(device, port));
    }

    private Stream<Finding> check(Path device, Path port) {
        String name = device.getFileName() + " port " + port.getFileName();
        String state = Platform.read(port.resolve("state"))
                .orElse("unknown")
                .replaceFirst("^\\d+: ", "")
                .toLowerCase(Locale.ROOT);
        String layer = Platform.read(port.resolve("link_layer")).orElse("unknown");
        Optional<String> netdev = interfaceOf(device, port);
        Path folder = sys.resolve("class/net").resolve(netdev.orElse("."));
        String quotedNetdev = SafeText.shellWord(netdev.orElse(""));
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
                                    netdev.isPresent() && layer.equals("Ethernet")
                                            ? "ethtool " + quotedNetdev
                                            : "ibstat")
                            : Finding.problem(
                                    name + " is down, because its interface " + netdev.orElse("") + " is down",
                                    "sudo ip link set " + quotedNetdev + " up"));
        }
        Optional<Integer> mtu = Platform.read(folder.resolve("mtu")).map(Integer::valueOf);
        Finding active = Finding.ok(name + " is active: " + layer
                + netdev.map(each -> " on " + each).orElse("")
                + mtu.map(each -> ", MTU " + each).orElse(""));
        return layer.equals("Ethernet") && mtu.orElse(ROCE_MTU) < ROCE_MTU
                ? Stream.of(
                        active,
                        Finding.advice(
                                name + " has a small MTU; raise it here, on the switch and on the hosts",
                                "sudo ip link set " + quotedNetdev + " mtu 9000"))
                : Stream.of(active);
    }
}
