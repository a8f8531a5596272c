package io.blockwire.tools.doctor;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.target.daemon.Cli;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The first part of the self-test's report: the software, the adapter and its limits. Immutable.
 *
 * @param sys the root of sysfs
 */
record AdapterFacts(Path sys, DeviceInfo device) {
    private static final String UNKNOWN = "unknown";

    /** The file name of libibverbs, which ends with the release of rdma-core, as in libibverbs.so.1.14.44.0. */
    private static final Pattern LIBIBVERBS = Pattern.compile("libibverbs\\.so\\.\\d+\\.\\d+\\.([\\d.]+)");

    /** Returns each fact by its label, in the report's order. */
    SequencedMap<String, String> describe() {
        SequencedMap<String, String> facts = new LinkedHashMap<>();
        facts.put("Version", new Cli().getVersion()[0] + " on Java " + Runtime.version());
        facts.put("Kernel", System.getProperty("os.version") + " " + System.getProperty("os.arch"));
        facts.put("rdma-core", rdmaCoreVersion().orElse(UNKNOWN));
        facts.put(
                "Device",
                device.name()
                        + (device.iwarp() ? ", iWARP" : "")
                        + (device.node() == Numa.UNKNOWN ? "" : ", NUMA node " + device.node()));
        facts.put("Driver", driver());
        facts.put("Firmware", read("fw_ver").filter(text -> !text.isEmpty()).orElse(UNKNOWN));
        facts.put(
                "Limits",
                device.maxQueueDepth() + " WRs in a queue, " + device.maxSges() + " SGEs, " + device.maxReadSges()
                        + " SGEs in a Read, " + device.maxOutboundReadDepth() + " Reads in flight, "
                        + device.maxCqEntries() + " CQ entries, " + device.maxSrqDepth() + " WRs in an SRQ, "
                        + device.completionVectors() + " interrupt vectors");
        return facts;
    }

    /** Returns the doctor's findings on the device's ports. */
    List<Finding> ports() {
        return Stream.concat(new RdmaPortChecks(sys).check(folder()), new RoceChecks(sys).run(folder()).stream())
                .toList();
    }

    private Path folder() {
        return sys.resolve("class/infiniband").resolve(device.name());
    }

    private Optional<String> read(String file) {
        return Platform.read(folder().resolve(file));
    }

    /** Returns the kernel driver and the PCI id. A software device has neither, only a network interface. */
    private String driver() {
        Optional<String> driver = ueventValue("DRIVER");
        if (driver.isEmpty()) {
            return read("parent").map(netdev -> "in software, on " + netdev).orElse(UNKNOWN);
        }
        return driver.get()
                + ueventValue("PCI_ID").map(id -> ", PCI id " + id).orElse("")
                + read("board_id").map(board -> ", board " + board).orElse("");
    }

    private Optional<String> ueventValue(String key) {
        return read("device/uevent").stream()
                .flatMap(String::lines)
                .filter(line -> line.startsWith(key + "="))
                .map(line -> line.substring(key.length() + 1))
                .findFirst();
    }

    private static Optional<String> rdmaCoreVersion() {
        return Platform.read(Path.of("/proc/self/maps")).stream()
                .flatMap(maps -> LIBIBVERBS.matcher(maps).results())
                .map(match -> match.group(1))
                .findFirst();
    }
}
