package io.blockwire.csi.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.csi.model.Access;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.FileSystemType;
import io.blockwire.csi.spec.VolumeCapability.AccessMode.Mode;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.function.LongFunction;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs the system's blkid and mkfs on an image file. The lab's csi-faults scenario kills the driver during mkfs. */
@Tag("system")
class FormatterTest {
    private static final int MIB = 1 << 20;
    private static final long SIZE = 320 * MIB;

    @TempDir
    Path folder;

    private Path image;
    private LongFunction<Formatter.Allocation> allocation = _ -> new Formatter.Allocation(List.of(), true);

    @BeforeEach
    void makeBlankImage() throws IOException {
        assumeTrue(Files.exists(Path.of("/sbin/mkfs.xfs")) || System.getenv("CI") != null, "needs xfsprogs");
        image = folder.resolve("image");
        write(SIZE - 1, "\0");
    }

    private void write(long offset, String text) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(image.toFile(), "rw")) {
            file.seek(offset);
            file.writeBytes(text);
        }
    }

    private FileSystemType prepare(FileSystemType type, boolean readOnly) {
        return new Formatter(image, "id", allocation)
                .prepare(new Access(Mode.SINGLE_NODE_WRITER, false, type, List.of()), readOnly);
    }

    private void assertLeftAlone(FileSystemType type, boolean readOnly, String reason) throws IOException {
        Files.setLastModifiedTime(image, FileTime.fromMillis(0));
        assertThatThrownBy(() -> prepare(type, readOnly))
                .isInstanceOf(CsiException.class)
                .hasMessageContaining(reason);
        assertThat(Files.getLastModifiedTime(image).toMillis()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void aBlankDiskIsFormattedOnceAndNeverAsAnotherType(FileSystemType type) throws IOException {
        assertLeftAlone(type, true, "read-only");
        assertThat(prepare(type, false)).isEqualTo(type);
        String first = Programs.require("blkid", "--probe", image);

        assertThat(prepare(null, false)).isEqualTo(type);
        assertThat(Programs.require("blkid", "--probe", image)).isEqualTo(first).contains("TYPE=\"" + type);
        assertLeftAlone(
                FileSystemType.values()[1 - type.ordinal()],
                false,
                "it has the file system or partition table " + type);
    }

    @Test
    void oneByteInALaterListOfExtentsKeepsADiskFromBeingFormatted() throws IOException {
        write(200 * MIB - 1, "x");
        allocation = from -> from <= 100 * MIB
                ? new Formatter.Allocation(List.of(new Formatter.Extent(100 * MIB, 101 * MIB)), false)
                : new Formatter.Allocation(List.of(new Formatter.Extent(197 * MIB, 200 * MIB)), true);
        assertLeftAlone(null, false, "it holds data");
    }

    @Test
    void aPartitionTableOrAnUnlistedAllocationKeepsADiskFromBeingFormatted() throws IOException {
        allocation = _ -> new Formatter.Allocation(List.of(), false);
        assertLeftAlone(null, false, "cannot be read");
        write(510, "\u0055\u00aa");
        assertLeftAlone(null, false, "partition table dos");
    }

    @Test
    void onlyTheVolumesOwnMarkerLetsAHalfMadeFileSystemBeReplaced() throws IOException {
        write(8192, "inode tables");
        write(SIZE - (192 << 10), "Blockwire is formatting volume other");
        assertLeftAlone(null, false, "it holds data");
        write(SIZE - (192 << 10), "Blockwire is formatting volume id\0\0\0");
        assertThat(prepare(null, false)).isEqualTo(FileSystemType.EXT4);
        assertThat(Programs.run("e2fsck", "-fn", image).status()).isZero();
    }
}
