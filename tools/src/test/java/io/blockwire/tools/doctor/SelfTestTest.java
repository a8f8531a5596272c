package io.blockwire.tools.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.daemon.Cli;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests {@code doctor --self-test} on the in-process RDMA provider. */
@Timeout(300)
class SelfTestTest {
    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    @TempDir
    private Path sys;

    private final StringWriter report = new StringWriter();

    private boolean run(SoftTestProvider provider) throws IOException {
        try {
            return new SelfTest(provider, LOOPBACK, new PrintWriter(report))
                    .run(sys, PathSettings.DEFAULT.withTos(106));
        } finally {
            RdmaProviderFixture.closeAndCheckLeaks(provider);
        }
    }

    @Test
    void theReportNamesTheAdapterWhatItGrantedAndEachLoad() throws IOException {
        Path device = Files.createDirectories(sys.resolve("class/infiniband/soft0/device"));
        Files.writeString(device.resolve("uevent"), "DRIVER=mlx5_core\nPCI_CLASS=20000\nPCI_ID=15B3:1017\n");
        Files.writeString(device.resolveSibling("fw_ver"), "16.35.2000\n");
        SoftTestProvider provider = new SoftTestProvider(DeviceProfile.CONNECTX);
        assertThat(run(provider)).as(report::toString).isTrue();
        assertThat(report.toString().lines())
                .contains(
                        "Driver     mlx5_core, PCI id 15B3:1017",
                        "Firmware   16.35.2000",
                        "Target     send queue asked 8192 x 32; granted 8192 x 14, inline 220; 16 Reads in flight",
                        "passed     512 B randwrite, depth 32: 2048 blocks verified",
                        "passed     1 MiB write, depth 8: 32 blocks verified",
                        "passed     10 reconnects: 160 blocks verified",
                        "passed     2 restarts of the target: 32 blocks verified")
                .filteredOn(line -> line.startsWith("Fallback"))
                .containsExactly("Fallback   a smaller send queue");
        assertThat(provider.paths())
                .filteredOn(PathSettings.DEFAULT.withTos(106)::equals)
                .as("those of the initiator, and of the three starts of the target")
                .hasSizeGreaterThan(3);
    }

    @Test
    void theReportListsEveryFallbackOfALimitedAdapter() throws IOException {
        assertThat(run(new SoftTestProvider(DeviceProfile.ERDMA)))
                .as(report::toString)
                .isTrue();
        assertThat(report.toString()).contains("no SRQ", "one SGE", "remotely writable", "no memory windows", "PASSED");
    }

    @Test
    void anAdapterThatCorruptsDataFailsTheTest() throws IOException {
        SoftTestProvider provider = new SoftTestProvider(DeviceProfile.CONNECTX);
        provider.faults().corruptRdmaWritesOf(512);
        assertThat(run(provider)).isFalse();
        assertThat(report.toString())
                .contains("FAILED     512 B randwrite, depth 32: ", "not run    10 reconnects", "Result     FAILED");
    }

    @Test
    void anAdapterThatBreaksAConnectionOnceFailsTheTestAlthoughTheDataIsRight() throws IOException {
        SoftTestProvider provider = new SoftTestProvider(DeviceProfile.CONNECTX);
        provider.faults().failOneRdmaWriteOf(512);

        assertThat(run(provider)).isFalse();
        assertThat(report.toString())
                .contains("FAILED     512 B randwrite, depth 32: 2048 blocks verified, but only after");
    }

    @Test
    void anAddressOfNoDeviceIsRefusedBeforeAnyReport() {
        SoftTestProvider provider = new SoftTestProvider(DeviceProfile.CONNECTX);
        provider.removeDevice(LOOPBACK);
        assertThatThrownBy(() -> run(provider))
                .isInstanceOf(FabricException.class)
                .hasMessageStartingWith("no RDMA device of this machine has the address 127.0.0.1");
        assertThat(report.toString()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "--self-test server1,needs the IP address",
        "--self-test 0.0.0.0,needs the IP address",
        "--self-test nvme+rdma://127.0.0.1,needs the IP address",
        "--self-test 127.0.0.1 --rdma-tos 256,type of service",
        "--self-test 127.0.0.1 --rdma-ack-timeout 0,ACK timeout",
        "--rdma-tos 106,only to --self-test"
    })
    void badOptionsAreAUsageErrorOfOneLine(String options, String error) {
        assertThat(Cli.of(new DoctorCommand()).setErr(new PrintWriter(report)).execute(options.split(" ")))
                .isEqualTo(Cli.WRONG_USAGE);
        assertThat(report.toString()).contains(error).hasLineCount(1);
    }
}
