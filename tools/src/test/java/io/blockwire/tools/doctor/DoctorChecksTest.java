package io.blockwire.tools.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.target.config.VolumeSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the doctor's checks against a temporary folder that imitates sysfs and procfs. */
class DoctorChecksTest {
    private static final String PORT = "class/infiniband/mlx5_0/ports/1/";

    @TempDir
    private Path root;

    private void write(String name, String text) throws IOException {
        Files.createDirectories(root.resolve(name).getParent());
        Files.writeString(root.resolve(name), text + "\n");
    }

    @Test
    void withoutADeviceSoftRoceIsOfferedOnALinkThatIsUp() throws IOException {
        write("class/net/eno1/operstate", "down");
        write("class/net/eno2/operstate", "up");
        assertThat(new RdmaPortChecks(root).run(true)).singleElement().satisfies(finding -> {
            assertThat(finding.level()).isEqualTo(Finding.Level.PROBLEM);
            assertThat(finding.remedy()).endsWith("rdma link add rxe0 type rxe netdev eno2");
        });
    }

    @ParameterizedTest
    @CsvSource({
        "1: DOWN,Ethernet,0x1002,9000,sudo ip link set ens1 up",
        "1: DOWN,Ethernet,0x1003,9000,ethtool ens1",
        "2: INIT,InfiniBand,0x1003,2044,sudo apt install opensm",
        "4: ACTIVE,Ethernet,0x1003,1500,sudo ip link set ens1 mtu 9000",
        "4: ACTIVE,InfiniBand,0x1003,2044,''"
    })
    void aPortGetsTheRemedyForItsState(String state, String layer, String flags, String mtu, String remedy)
            throws IOException {
        write(PORT + "state", state);
        write(PORT + "link_layer", layer);
        write("class/infiniband/mlx5_0/device/net/ens1/dev_port", "0");
        write("class/net/ens1/flags", flags);
        write("class/net/ens1/mtu", mtu);
        assertThat(new RdmaPortChecks(root).run(false).getLast().remedy()).isEqualTo(remedy);
    }

    @ParameterizedTest
    @CsvSource({
        "RoCE v2,RoCE v2,106,'has RoCE v2 GIDs, and uses them',OK,connects with ToS 106 (DSCP 26),OK",
        "RoCE v2,IB/RoCE v1,0,connects with RoCE v1,ADVICE,has the default ToS 0;,ADVICE",
        "RoCE v2,,,has RoCE v2 GIDs,OK,unless another was set,ADVICE",
        "IB/RoCE v1,,,has no RoCE v2 GID,ADVICE,unless another was set,ADVICE"
    })
    void aRocePortReportsItsGidTypeAndTos(
            String gid,
            String mode,
            String tos,
            String onGid,
            Finding.Level gidLevel,
            String onTos,
            Finding.Level tosLevel)
            throws IOException {
        write(PORT + "state", "4: ACTIVE");
        write(PORT + "link_layer", "Ethernet");
        write(PORT + "gid_attrs/types/0", "IB/RoCE v1");
        write(PORT + "gid_attrs/types/1", gid);
        if (mode != null) {
            write("kernel/config/rdma_cm/mlx5_0/ports/1/default_roce_mode", mode);
            write("kernel/config/rdma_cm/mlx5_0/ports/1/default_roce_tos", tos);
        }
        List<Finding> findings = new RoceChecks(root).run();
        assertThat(findings).map(Finding::level).containsExactly(gidLevel, tosLevel);
        assertThat(findings.getFirst().text()).contains(onGid);
        assertThat(findings.getLast().text()).contains(onTos);
    }

    @ParameterizedTest
    @CsvSource({"1: CA,InfiniBand,4: ACTIVE", "4: RNIC,Ethernet,4: ACTIVE", "1: CA,Ethernet,1: DOWN"})
    void onlyActiveRocePortsGetTheRoceChecks(String nodeType, String layer, String state) throws IOException {
        write("class/infiniband/mlx5_0/node_type", nodeType);
        write(PORT + "link_layer", layer);
        write(PORT + "state", state);
        assertThat(new RoceChecks(root).run()).isEmpty();
    }

    @Test
    void memoryAndIoUringGetTheirRemedies() throws IOException {
        MemoryChecks checks = new MemoryChecks(root, root, 512 << 20);
        assertThat(checks.memlock(OptionalLong.of(8 << 20), true).level()).isEqualTo(Finding.Level.PROBLEM);
        assertThat(checks.hugePages().remedy())
                .isEqualTo("echo 256 | sudo tee /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages");
        write("sys/kernel/io_uring_disabled", "2");
        assertThat(checks.ioUring(Optional.of("EPERM")).remedy()).isEqualTo("sudo sysctl kernel.io_uring_disabled=0");
    }

    @Test
    void aDiskOnAnotherNumaNodeThanTheAdapterIsReported() throws IOException {
        write("disk.img", "");
        Path disk = root.resolve("disk.img");
        write("class/infiniband/mlx5_0/numa_node", "1");
        write("devices/system/node/node1/cpulist", "8-15");
        write("dev/block/" + DiskInfo.of(disk).orElseThrow().device() + "/numa_node", "0");
        assertThat(new DiskChecks(root, "anyone")
                        .placement(
                                new RdmaPortChecks(root).devices(),
                                List.of(VolumeSpec.parse(disk.toString())),
                                Set.of(0)))
                .map(Finding::remedy)
                .containsExactly("taskset -pc 8-15 $$", "sudo dmidecode -t slot");
    }

    @Test
    void theRemedyForAMissingImageDoesNotChangeTheOwnerOfAnExistingFolder() throws IOException {
        write("folder/other", "");
        assertThat(new DiskChecks(root, "no-such-user")
                        .access(List.of(VolumeSpec.parse(root + "/folder/a b.img,size=1M"))))
                .map(Finding::remedy)
                .containsExactly("sudo install -o no-such-user -m 600 /dev/null '" + root + "/folder/a b.img'");
    }
}
