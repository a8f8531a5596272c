package io.blockwire.target.scsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.testing.TargetFixture;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests the SCSI commands where libiscsi's conformance suite does not: with failing disks, with several volumes, for
 * their exact sense data, and with random CDBs.
 */
class ScsiCommandsTest extends ScsiTestBase {
    private static final int MIB = 1 << 20;

    @ParameterizedTest
    @CsvSource({
        "0,ff 0000000000,0x052000,-1",
        "0,9e 1f,0x052400,1",
        "0,28 20 00000000 00 0001 00,0x052400,1",
        "0,00 0000000004,0x052400,5",
        "0,88 00 0000000000000000 00010001,0x052400,10",
        "0,88 00 ffffffffffffffff 00000002,0x052100,-1",
        "0,8f 04 0000000000000000 00000001,0x052400,1",
        "0,12 01 c7 00ff,0x052400,2",
        "0,1a 00 ff 00 ff,0x053900,-1",
        "0,1a 00 02 00 ff,0x052400,2",
        "0,a0 00 00 000000 00000002,0x052400,6",
        "0,5f 07 00 0000 00000018,0x052400,1",
        "0,5f 00 00 0000 00000000,0x051A00,-1",
        "0,42 00 00000000 00 0018,0x050E03,-1",
        "1,8a 00 0000000000000000 00000000,0x072700,-1",
        "2,00 0000000000,0x052500,-1"
    })
    void anInvalidCommandGetsTheRightSenseCodeAndFieldPointer(int lun, String cdb, int sense, int field) {
        ScsiHost host = serve("null:1T", "null:1M,ro");
        host.unitAttentions(1);
        ScsiHost.Result result = host.run(lun, cdb);
        assertThat(result.code()).isEqualTo(sense);
        assertThat(result.sense().getInt(14)).isEqualTo(field < 0 ? 0 : 0xC0_0000 | field);
    }

    @Test
    void aLogicalUnitKeepsItsVolumesIdentityOnEveryPathAndAfterARestart() {
        ScsiHost host = serve("a.img,size=1M");
        String uuid = fixture.volumeEntry("default/1")
                .attributes()
                .identity()
                .toString()
                .replace("-", "");
        byte[] page = host.reading(0, "12 01 83 0400", 1024).goodData().array();
        assertThat(Arrays.copyOfRange(page, 4, 24)).isEqualTo(hex("01030010 602" + uuid.substring(3)));
        assertThat(new String(host.reading(0, "12 01 80 00ff", 255).goodData().array(), StandardCharsets.US_ASCII))
                .endsWith(uuid);
        byte[] otherPath = connectTo(ISER)
                .login()
                .reading(0, "12 01 83 0400", 1024)
                .goodData()
                .array();
        assertThat(Arrays.mismatch(page, otherPath))
                .as("the first difference, which is the relative port id")
                .isBetween(74, 75);
        fixture.start(exporting("a.img,size=1M").replace("'nvme+rdma://127.0.0.1:4420', ", ""));
        assertThat(connectTo(TCP - 1)
                        .login()
                        .reading(0, "12 01 83 0400", 1024)
                        .goodData()
                        .array())
                .isEqualTo(page);
    }

    @Test
    void reportLunsUsesPeripheralAndFlatAddressingAndWorksWithoutLun0() {
        fixture.start(LISTEN + TargetFixture.export("default")
                + "[export.default.volume.2]\nsource = 'null:8T'\n[export.default.volume.300]\nsource = 'ram:1M'\n");
        ScsiHost host = connectTo(TCP).login();
        assertThat(host.reading(0, "12 00 00 0024", 36).goodData().get(0)).isEqualTo((byte) 0x7F);
        byte[] luns =
                host.reading(0, "a0 00 00 000000 00001000", 4096).goodData().array();
        for (int length : new int[] {4, 8, 9, 16}) {
            assertThat(host.reading(0, "a0 00 00 000000 %08x".formatted(length), length)
                            .goodData()
                            .array())
                    .as("cut to the allocation length")
                    .isEqualTo(Arrays.copyOf(luns, length));
        }
        assertThat(luns).isEqualTo(hex("00000010 00000000 0001000000000000 412b000000000000"));
        assertThat(List.of(host.unitAttentions(1), host.unitAttentions(0x412B), host.unitAttentions(299)))
                .map(List::size)
                .containsExactly(1, 1, 0);
        assertThat(host.reading(1, "25 00", 8).goodData().array()).isEqualTo(hex("ffffffff 00000200"));
        assertThat(host.reading(1, ScsiHost.cdb("9e10", 0, 16), 16).goodData().array())
                .isEqualTo(hex("00000003ffffffff 00000200 00 03 c000"));
    }

    @Test
    void fuaAndSynchronizeCacheReachTheDiskAndDiskErrorsGetTheirSenseCodes() {
        ScsiHost host = serve("a.img,size=4M");
        assertThat(host.reading(0, "1a 08 08 00 ff", 255).goodData().array()).startsWith(hex("17 00 10 00 08 12 04"));
        host.writeBlocks(0, new byte[512]).goodData();
        host.writing(0, ScsiHost.cdb("8a08", 0, 4096), new byte[2 * MIB]).goodData();
        host.run(0, "35 00").goodData();
        assertThat(fixture.disks.log).map(DiskOp.Kind::name).containsExactly("WRITE", "WRITE", "WRITE", "SYNC", "SYNC");
        fixture.disks.fail(DiskOp.Kind.WRITE, Errno.ENOSPC);
        assertThat(host.writeBlocks(0, new byte[2 * MIB]).code()).isEqualTo(0x07_2707);
        fixture.disks.failingOnly(op -> op.offset() >= MIB).fail(DiskOp.Kind.READ, Errno.EIO);
        assertThat(host.reading(0, ScsiHost.cdb("8800", 0, 4096), 2 * MIB).code())
                .isEqualTo(0x03_1100);
        assertThat(host.run(0, ScsiHost.cdb("8f00", 0, 2049)).code())
                .as("a VERIFY with no data")
                .isEqualTo(0x03_1100);
        fixture.disks.failingOnly(_ -> true).fail(DiskOp.Kind.SYNC, Errno.EIO);
        assertThat(host.run(0, "35 00").code()).isEqualTo(0x03_0C00);
    }

    @ParameterizedTest
    @ValueSource(strings = {"ram:4M", "a.img,size=4M"})
    void writeSameAndOrWriteChangeExactlyTheirRanges(String source) {
        ScsiHost host = serve(source);
        byte[] block = RdmaProviderFixture.randomBytes(512, 1);
        byte[] mask = RdmaProviderFixture.randomBytes(300 * 512, 2);
        host.writing(0, ScsiHost.cdb("9308", 1, 700), block).goodData();
        host.writing(0, ScsiHost.cdb("8b00", 500, 300), mask).goodData();
        byte[] expected = new byte[MIB];
        IntStream.range(512, 701 * 512).forEach(i -> expected[i] = block[i % 512]);
        IntStream.range(0, mask.length).forEach(i -> expected[500 * 512 + i] |= mask[i]);
        assertThat(host.readBlocks(0, MIB)).isEqualTo(expected);
    }

    @Test
    void compareAndWriteLocksItsRangeAgainstAnNvmeWrite() {
        ScsiHost host = serve("a.img,size=1M");
        RawRdmaQueue nvme = fixture.io();
        fixture.disks.hold(op -> op.kind() == DiskOp.Kind.READ);
        host.start(
                IscsiPdu.command(0, ScsiHost.cdb("8900", 0, 1), ScsiHost.WRITES, 1024),
                RawSocket.join(new byte[512], filled(512, 1)));
        fixture.target.until(() -> fixture.disks.held() == 1);
        nvme.send(Capsule.write(0, 1).withInCapsuleData(filled(512, 2)));
        fixture.target.settle();
        assertThat(fixture.disks.log).containsExactly(DiskOp.Kind.READ);
        fixture.disks.release();
        host.finish().goodData();
        assertOk(nvme.next());
        byte[] both = filled(1024, 2);
        both[77] = 3;
        ScsiHost.Result mismatch = host.writing(0, ScsiHost.cdb("8900", 0, 1), both);
        assertThat(List.of(mismatch.code(), mismatch.sense().getInt(3))).containsExactly(0x0E_1D00, 77);
    }

    @Test
    void getLbaStatusReportsTheHolesOfAFileAndAnInvalidUnmapListUnmapsNothing() {
        ScsiHost host = serve("a.img,size=1M");
        host.writeBlocks(0, filled(512 << 10, 1)).goodData();
        String range = "0000000000000080 00000080 00000000";
        assertThat(host.writing(
                                0,
                                "42 00 00000000 00 0028",
                                hex("0026 0020 00000000" + range + "0000000000000800 00000001 00000000"))
                        .code())
                .isEqualTo(0x05_2100);
        assertThat(host.readBlocks(0x80, 512)).containsOnly(1);
        host.writing(0, "42 00 00000000 00 0018", hex("0016 0010 00000000" + range))
                .goodData();
        assertThat(LongStream.of(3, 0x81, 0x100, 0x400)
                        .mapToObj(lba -> HexFormat.of()
                                .formatHex(
                                        host.reading(0, ScsiHost.cdb("9e12", lba, 255), 255)
                                                .goodData()
                                                .array(),
                                        14,
                                        21)))
                .containsExactly("00030000007d00", "00810000007f01", "01000000030000", "04000000040001");
    }

    @Test
    void modeSelectChangesOnlyChangeableBitsAndRaisesAUnitAttentionForOtherHosts() {
        ScsiHost host = serve("ram:1M");
        ScsiHost other = loginAnotherHost("2", ISER);
        String control = "0a 0a 24 10 08 40 0000 ffff 0000";
        assertThat(host.writing(0, "15 10 0000 10", hex("00000000" + control.replace("40", "00")))
                        .code())
                .isEqualTo(0x05_2600);
        assertThat(host.writing(0, "15 10 0000 0f", Arrays.copyOf(hex("00000000" + control), 15))
                        .code())
                .isEqualTo(0x05_1A00);
        host.writing(0, "55 10 0000000000 001c", hex("0000 0000 0000 0008 00000800 00000200" + control))
                .goodData();
        assertThat(List.of(host.unitAttentions(0), other.unitAttentions(0)))
                .containsExactly(List.of(), List.of(0x06_2A01));
        assertThat(other.writeBlocks(0, new byte[512]).sense()).isEqualTo(ByteBuffer.wrap(hex("72 072702 00000000")));
        assertThat(other.run(0, "00 01").sense())
                .isEqualTo(ByteBuffer.wrap(hex("72 052400 00000008 02060000 c0 0001 00")));
        host.exchange(ScsiHost.taskManagement(5, 0, IscsiPdu.NO_TAG));
        host.unitAttentions(0);
        host.writeBlocks(0, new byte[512]).goodData();
    }

    /** Returns, in hexadecimal, the identification CSCD descriptor that names a volume in an EXTENDED COPY. */
    private String cscdDescriptor(String volume, int blockSize) {
        String uuid =
                fixture.volumeEntry(volume).attributes().identity().toString().replace("-", "");
        return String.format("e4000000 01030010 602%s 00000000 %08x", uuid.substring(3), blockSize);
    }

    /**
     * Sends an EXTENDED COPY with one segment descriptor, which copies from CSCD descriptor {@code from} to {@code to}.
     * Returns the command's status or sense code.
     */
    private static int copy(ScsiHost host, String from, String to, int blocks, long fromLba, long toLba) {
        String segment = String.format("02000018 0000 0001 0000 %04x %016x %016x", blocks, fromLba, toLba);
        return host.writing(
                        0,
                        ScsiHost.cdb("8300", 0, 108),
                        hex("07 00 0040 00000000 0000001c 00000000" + from + to + segment))
                .code();
    }

    @Test
    void extendedCopyCopiesOnlyBetweenVolumesThatItsHostMayAccess() {
        fixture.start(
                exporting("a.img,size=4M", "null:1M,ro") + TargetFixture.export("more", "b.img,size=4M,block=4096")
                        + "[export.closed.volume.1]\nsource = 'ram:1M'\n");
        ScsiHost host = connectTo(ISER).login();
        byte[] data = RdmaProviderFixture.randomBytes(MIB + 4096, 1);
        host.writeBlocks(0, data).goodData();
        String a = cscdDescriptor("default/1", 512);
        String b = cscdDescriptor("more/1", 4096);
        assertThat(copy(host, a, b, 2056, 0, 2)).isZero();
        assertThat(fixture.bytesOf("b.img", 8192, data.length)).isEqualTo(data);
        assertThat(host.reading(0, "84 00 07 00000000000000 000000ff", 255)
                        .goodData()
                        .array())
                .isEqualTo(hex("00000008 01 0001 00 00101000"));
        assertThat(List.of(copy(host, a, a, 2056, 0, 3), copy(host, a, a, 2056, 3, 1)))
                .as("overlapping")
                .containsOnly(0);
        assertThat(host.readBlocks(1, data.length)).isEqualTo(data);

        assertThat(copy(host, a, b, 1, 0, 0)).isEqualTo(0x0A_260A);
        assertThat(copy(host, a, cscdDescriptor("default/2", 512), 1, 0, 0)).isEqualTo(0x07_2700);
        assertThat(copy(host, cscdDescriptor("closed/1", 512), a, 1, 0, 0)).isEqualTo(0x0A_0D02);
        connectTo(TCP).login(ScsiHost.NAME + "2", "more").run(0, "16 00").goodData();
        assertThat(List.of(copy(host, a, b, 8, 0, 0), copy(host, b, a, 1, 0, 0)))
                .containsOnly(0x18);
    }

    /** Sends every supported opcode with fields that are mostly small, so that most commands pass the first checks. */
    @Test
    void randomCommandsAllGetAStatus() {
        ScsiHost host = serve("ram:1M");
        ByteBuffer all = host.reading(0, "a3 0c 00 00 0000 00001000", 4096).goodData();
        SplittableRandom random = new SplittableRandom(1);
        Set<Integer> codes = new HashSet<>();
        for (int i = 0; i < 20_000; i++) {
            int entry = 4 + 8 * random.nextInt(all.getInt(0) / 8);
            byte[] cdb = mostlyZeroes(random, 16);
            cdb[0] = all.get(entry);
            cdb[1] = all.get(entry + 5) == 0 ? cdb[1] : all.get(entry + 3);
            int length = random.nextBoolean() ? 512 * random.nextInt(4) : random.nextInt(300);
            String text = HexFormat.of().formatHex(cdb);
            codes.add((random.nextBoolean()
                            ? host.reading(0, text, length)
                            : host.writing(0, text, mostlyZeroes(random, length)))
                    .code());
        }
        assertThat(codes)
                .contains(0, 0x05_2100, 0x05_2400, 0x05_1A00, 0x05_0E03)
                .doesNotContain(0x04_4400);
    }

    private static byte[] mostlyZeroes(SplittableRandom random, int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) {
            bytes[i] = (byte) (random.nextInt(5) > 0 ? 0 : random.nextInt(1 << random.nextInt(1, 9)));
        }
        return bytes;
    }
}
