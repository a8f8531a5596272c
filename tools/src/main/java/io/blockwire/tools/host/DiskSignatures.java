package io.blockwire.tools.host;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.PolledQueue;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.text.SafeText;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Detects a file system, partition table or other on-disk format by its magic bytes, so that {@code copy} and
 * {@code bench} do not overwrite it without {@code --force}. Stateless.
 */
public final class DiskSignatures {
    /**
     * How many bytes must be read from the start of a disk to cover every known signature. The farthest, that of VMFS,
     * is at 1 MiB.
     */
    public static final int HEAD_BYTES = (1 << 20) + 4096;

    /** The offset of the MBR's four partition entries. Each entry starts with a status byte of 0x00 or 0x80. */
    private static final int MBR_ENTRIES_OFFSET = 446;

    private static final int MBR_ENTRY_LENGTH = 16;

    /** The disk offset of {@code s_log_block_size} in an ext superblock. */
    private static final int EXT_LOG_BLOCK_SIZE_OFFSET = 1048;

    /** The largest valid {@code s_log_block_size}, which means 64 KiB blocks. */
    private static final int EXT_MAX_LOG_BLOCK_SIZE = 6;

    /** The bytes that a format has at a fixed offset on the disk, and the format's name for messages. */
    @SuppressWarnings("ArrayRecordComponent") // the array is never modified, and records are never compared
    private record Magic(String name, int offset, byte[] bytes) {
        static Magic text(String name, int offset, String text) {
            return new Magic(name, offset, text.getBytes(StandardCharsets.US_ASCII));
        }

        static Magic hex(String name, int offset, String hex) {
            return new Magic(name, offset, HexFormat.of().parseHex(hex));
        }

        boolean isIn(byte[] head) {
            return head.length >= offset + bytes.length
                    && Arrays.equals(head, offset, offset + bytes.length, bytes, 0, bytes.length);
        }
    }

    private static final List<Magic> MAGICS = List.of(
            Magic.text("a GPT partition table", 512, "EFI PART"),
            Magic.text("a GPT partition table", 4096, "EFI PART"),
            Magic.text("an XFS file system", 0, "XFSB"),
            Magic.text("a Btrfs file system", 65600, "_BHRfS_M"),
            Magic.text("an NTFS file system", 3, "NTFS    "),
            Magic.text("an exFAT file system", 3, "EXFAT   "),
            Magic.text("a FAT file system", 54, "FAT1"),
            Magic.text("a FAT file system", 82, "FAT32"),
            Magic.text("an ISO 9660 file system", 32769, "CD001"),
            Magic.text("a SquashFS file system", 0, "hsqs"),
            Magic.text("an OCFS2 file system", 8192, "OCFSV2"),
            Magic.hex("a GFS2 file system", 65536, "01161970"),
            Magic.hex("an F2FS file system", 1024, "1020f5f2"),
            Magic.hex("a LUKS volume", 0, "4c554b53babe"),
            Magic.text("an LVM physical volume", 512, "LABELONE"),
            Magic.text("a swap area", 4086, "SWAPSPACE2"),
            Magic.text("a Ceph OSD", 0, "bluestore block device"),
            Magic.hex("a RAID member", 0, "fc4e2ba9"),
            Magic.hex("a RAID member", 4096, "fc4e2ba9"),
            Magic.hex("a ZFS pool", (128 << 10) - 40, "117a0cb17ada1002"),
            Magic.hex("a VMFS volume", 1 << 20, "0dd001c0"));
    private static final Magic EXT = Magic.hex("an ext2, ext3 or ext4 file system", 1080, "53ef");
    private static final Magic MBR = Magic.hex("an MBR partition table", 510, "55aa");

    private DiskSignatures() {}

    /**
     * Returns the name of the format found in a disk's first bytes. The ext and MBR magic numbers have only two bytes,
     * which a benchmark's random data can match by chance. So for those formats a second field must be valid too.
     */
    static Optional<String> find(byte[] head) {
        boolean ext = EXT.isIn(head)
                && Integer.compareUnsigned(
                                LittleEndian.get32(MemorySegment.ofArray(head), EXT_LOG_BLOCK_SIZE_OFFSET),
                                EXT_MAX_LOG_BLOCK_SIZE)
                        <= 0;
        boolean mbr = MBR.isIn(head)
                && IntStream.range(0, 4)
                        .allMatch(entry -> (head[MBR_ENTRIES_OFFSET + entry * MBR_ENTRY_LENGTH] & 0x7F) == 0);
        return MAGICS.stream()
                .filter(magic -> magic.isIn(head))
                .findFirst()
                .or(() -> Optional.ofNullable(ext ? EXT : mbr ? MBR : null))
                .map(Magic::name);
    }

    /** Throws if {@code head}, the first bytes of the named disk, contains a known signature. */
    public static void checkAbsent(String diskName, byte[] head) {
        find(head).ifPresent(found -> {
            throw new FabricException(SafeText.quoted(diskName) + " holds " + found + "; give --force to overwrite it");
        });
    }

    /**
     * Reads the start of a volume, and throws if it contains a known signature. The read uses a small I/O queue of its
     * own, because a blocking read would make the {@link BlockDevice} allocate all of its buffers for blocking calls.
     */
    public static void checkAbsent(String uri, BlockDevice device) throws DeviceException {
        int length = (int) Math.min(
                device.info().size(), Memory.alignUp(HEAD_BYTES, device.info().blockSize()));
        try (PolledQueue queue = device.openQueue(1, length)) {
            int[] status = {0};
            queue.read(0, 0, length, 0);
            queue.await((_, result) -> status[0] = result);
            if (status[0] != 0) {
                throw queue.failure(status[0]);
            }
            checkAbsent(uri, queue.buffers().toArray(ValueLayout.JAVA_BYTE));
        }
    }
}
