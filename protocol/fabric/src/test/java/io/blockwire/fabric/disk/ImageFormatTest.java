package io.blockwire.fabric.disk;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the recognition of image formats by magic number, and the quoting of the conversion commands. */
class ImageFormatTest {
    private static MemorySegment head(int offset, String hex) {
        MemorySegment head = MemorySegment.ofArray(new byte[ImageFormat.HEAD_BYTES]);
        head.asSlice(offset).copyFrom(MemorySegment.ofArray(HexFormat.of().parseHex(hex)));
        return head;
    }

    @ParameterizedTest
    @CsvSource({
        "QCOW,0,514649fb00000001",
        "QCOW2,0,514649fb00000003",
        "QED,0,5145440000000100",
        "VMDK,0,4b444d5601000000",
        "VMDK,0,23204469736b2044657363726970746f7246696c650a",
        "VHD,0,636f6e6563746978",
        "VHDX,0,7668647866696c65",
        "VDI,64,7f10dabe01000100",
        "PARALLELS,0,576974686f7546726553706163457874",
        "GZIP,0,1f8b0808",
        "XZ,0,fd377a585a000004",
        "ZSTD,0,28b52ffd",
        "ZSTD,0,502a4d18040000002100000028b52ffd",
        "BZIP2,0,425a6839314159265359",
        "LZ4,0,04224d18",
        "ZIP,0,504b0304",
        "SEVEN_ZIP,0,377abcaf271c",
        "TAR,257,7573746172202000"
    })
    void aContainerIsRecognisedByItsFirstBytes(ImageFormat format, int offset, String hex) {
        assertThat(ImageFormat.of(head(offset, hex))).contains(format);
        assertThat(ImageFormat.of(head(offset, hex).asSlice(0, offset + 3))).isEmpty();
        assertThat(ImageFormat.of(head(offset + 1, hex))).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "1f8b", "1f8b08e0", "425a6839", "514544ff", "502a4d1804000000", "58465342", "eb6390"})
    void aRawDiskThatOnlyResemblesAContainerIsNotRecognised(String hex) {
        assertThat(ImageFormat.of(head(0, hex))).isEmpty();
    }

    @Test
    void theCommandIsSafeToPasteIntoAShell() {
        assertThat(ImageFormat.VHD.conversion("/srv/vm.vhd"))
                .isEqualTo("qemu-img convert -f vpc -O raw /srv/vm.vhd vm.vhd.raw");
        assertThat(ImageFormat.QCOW2.conversion("nbd:a"))
                .isEqualTo("qemu-img convert -f qcow2 -O raw ./nbd:a ./nbd:a.raw");
        assertThat(ImageFormat.XZ.conversion("-it's $(x) {out}"))
                .isEqualTo("xz -dc < './-it'\\''s $(x) {out}' > './-it'\\''s $(x) {out}.raw'");
    }
}
