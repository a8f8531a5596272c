package io.blockwire.csi.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.wire.text.InputException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MountTest {
    static final String TABLE = """
            29 1 259:2 / /var/lib/kubelet/a\\040b\\134c rw,relatime shared:1 master:2 - xfs /dev/nvme0n1 rw,nouuid
            30 1 0:5 /nvme1n1 /pod/raw ro,nosuid - devtmpfs udev rw
            31 1 0:5 /nvme2n1//deleted /pod/lost rw - devtmpfs udev rw
            """;

    @Test
    void aMountIsMatchedToItsDiskByNumberOrDeviceFile() {
        List<Mount> mounts = Mount.parse(TABLE);

        assertThat(mounts.getFirst()).isEqualTo(new Mount("259:2", "/", "/var/lib/kubelet/a b\\c", false, "xfs"));
        assertThat(mounts)
                .filteredOn(mount -> mount.isOf(new Disk("nvme1n1", "259:2", "")))
                .extracting(Mount::readOnly)
                .containsExactly(false, true);
        // A new disk has got the name of the lost one.
        assertThat(mounts).noneMatch(mount -> mount.isOf(new Disk("nvme2n1", "259:7", "")));
        assertThat(mounts.getLast().isOfLostDisk()).isTrue();
    }

    @Test
    void aPathMustBeAbsoluteAndLosesTheLinksOfItsParent(@TempDir Path folder) throws IOException {
        Files.createSymbolicLink(folder.resolve("link"), Files.createDirectory(folder.resolve("real")));

        assertThat(Mount.pathOf(folder + "/link/mount/", "path"))
                .isEqualTo(folder.toRealPath().resolve("real/mount"));
        for (String wrong : List.of("", "-o", "relative/path", "/", "/a/..", "/a\0b")) {
            assertThatThrownBy(() -> Mount.pathOf(wrong, "path")).isInstanceOf(InputException.class);
        }
    }
}
