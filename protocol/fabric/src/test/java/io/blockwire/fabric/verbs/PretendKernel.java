package io.blockwire.fabric.verbs;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.soft.DeviceProfile;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Compiles the pretend kernel in {@code src/test/resources/pretend-kernel}, and runs {@link DriverProbe} in a JVM that
 * has it preloaded. That JVM uses this machine's real libibverbs, librdmacm and user-space drivers. Immutable.
 *
 * @param folder a temporary folder for the library and for the pretend sysfs
 */
record PretendKernel(Path folder) {
    private static final List<String> SOURCES = List.of("syscalls.c", "drivers.c", "verbs.c", "cm.c");

    /** The user-space drivers under test, with what sysfs shows of an adapter of each. */
    enum Driver {
        MLX5("mlx5", 0x15B3, 0x1017, 1, DeviceProfile.CONNECTX),
        BNXT_RE("bnxt_re", 0x14E4, 0x1750, 1, DeviceProfile.BROADCOM),
        IRDMA("irdma", 0x8086, 0x1592, 5, DeviceProfile.E810),
        ERDMA("erdma", 0x1DED, 0x107F, 1, DeviceProfile.ERDMA);

        /** The soft provider's imitation of this driver. */
        final DeviceProfile profile;

        private final String module;
        private final String modalias;
        private final int abi;

        Driver(String module, int pciVendor, int pciDevice, int abi, DeviceProfile profile) {
            this.module = module;
            this.abi = abi;
            this.profile = profile;
            modalias = "pci:v%08Xd%08Xsv00000000sd00000000bc02sc00i00".formatted(pciVendor, pciDevice);
        }

        boolean isInstalled() {
            return Files.exists(Path.of("/etc/libibverbs.d", module + ".driver"));
        }
    }

    void compile() throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                "gcc",
                "-shared",
                "-fPIC",
                "-Wall",
                "-Wextra",
                "-Werror",
                "-o",
                library().toString()));
        extract("kernel.h");
        for (String source : SOURCES) {
            command.add(extract(source).toString());
        }
        assertThat(run(new ProcessBuilder(command))).isEmpty();
    }

    private Path library() {
        return folder.resolve("pretend-kernel.so");
    }

    private Path extract(String name) throws IOException {
        try (InputStream source = requireNonNull(PretendKernel.class.getResourceAsStream("/pretend-kernel/" + name))) {
            return Files.write(folder.resolve(name), source.readAllBytes());
        }
    }

    /** Runs the probe on an adapter of {@code driver}, and returns the lines that it and the kernel have printed. */
    List<String> probe(Driver driver) throws IOException, InterruptedException {
        Path sys = folder.resolve(driver.module);
        writeSysfs(sys, driver);
        Path removed = sys.resolve("removed");
        ProcessBuilder jvm = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:ErrorFile=" + folder.resolve("crash.log"),
                "-cp",
                System.getProperty("java.class.path"),
                DriverProbe.class.getName(),
                removed.toString());
        // The launcher sets this variable, which hides EIO from a destroy. A program that embeds Blockwire does not.
        jvm.environment().remove("RDMAV_ALLOW_DISASSOC_DESTROY");
        jvm.environment().put("LD_PRELOAD", library().toString());
        jvm.environment().put("SYSFS_PATH", sys.toString());
        jvm.environment().put("PRETEND_DRIVER", driver.module);
        jvm.environment().put("PRETEND_REMOVED", removed.toString());
        return run(jvm);
    }

    /** Writes the files by which libibverbs finds an adapter, and matches it to a driver. */
    private static void writeSysfs(Path sys, Driver driver) throws IOException {
        Path verbs = sys.resolve("class/infiniband_verbs");
        Path device = sys.resolve("class/infiniband/pretend0");
        write(verbs.resolve("abi_version"), "6");
        write(verbs.resolve("uverbs0/abi_version"), Integer.toString(driver.abi));
        write(verbs.resolve("uverbs0/dev"), "1:5"); // the number of /dev/zero, which stands in for the device file
        write(verbs.resolve("uverbs0/ibdev"), "pretend0");
        write(verbs.resolve("uverbs0/device/modalias"), driver.modalias);
        write(device.resolve("device/modalias"), driver.modalias);
        write(device.resolve("node_type"), driver.profile.isIwarp() ? "4: RNIC" : "1: CA");
        write(device.resolve("node_guid"), "0000:0000:0000:0001");
    }

    private static void write(Path file, String line) throws IOException {
        Files.createDirectories(file.getParent());
        Files.writeString(file, line + "\n");
    }

    private List<String> run(ProcessBuilder command) throws IOException, InterruptedException {
        Path output = folder.resolve("output");
        Process process = command.redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            boolean succeeded = process.waitFor(2, TimeUnit.MINUTES) && process.exitValue() == 0;
            assertThat(succeeded).as("%s", Files.readString(output)).isTrue();
            return Files.readAllLines(output);
        } finally {
            process.destroyForcibly();
        }
    }
}
