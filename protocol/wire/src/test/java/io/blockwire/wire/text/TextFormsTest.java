package io.blockwire.wire.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.wire.nvme.VolumeUri;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests the parsing and printing of sizes, addresses, volume URIs and CPU lists, and the escaping of untrusted text.
 */
class TextFormsTest {
    @ParameterizedTest
    @CsvSource({
        "4096,4096",
        "4k,4096",
        "4K,4096",
        "4KiB,4096",
        "' 4 kb ',4096",
        "1G,1073741824",
        "2t,2199023255552",
        "512b,512"
    })
    void sizesAreBinaryInAnyLetterCase(String text, long bytes) {
        assertThat(Sizes.parse(text)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "G", "-1", "1.5G", "1X", "1GG", "9999999999P", "99999999999999999999"})
    void anInvalidSizeIsRefused(String text) {
        assertThatThrownBy(() -> Sizes.parse(text))
                .isInstanceOf(InputException.class)
                .hasMessageContaining("size");
    }

    @ParameterizedTest
    @CsvSource({"0,0 B", "1023,1023 B", "4096,4 KiB", "1610612736,1.5 GiB"})
    void sizesPrintInTheLargestUnit(long bytes, String text) {
        assertThat(Sizes.format(bytes)).isEqualTo(text);
    }

    @ParameterizedTest
    @CsvSource({
        "nvme+rdma://192.0.2.1,nvme+rdma://192.0.2.1:4420",
        "' NVMe+RDMA://store-1:5000/ ',nvme+rdma://store-1:5000",
        "nvme+rdma://[2001:db8::1],nvme+rdma://[2001:db8::1]:4420",
        "nvme+rdma://[fe80::1%eth0]:0,nvme+rdma://[fe80::1%eth0]:0"
    })
    void addressesGetTheirDefaultPort(String text, String full) {
        assertThat(Address.parse(text)).hasToString(full);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "192.0.2.1",
                "http://a",
                "nvme+rdma://",
                "nvme+rdma://::1",
                "nvme+rdma://a:65536",
                "nvme+rdma://a/b"
            })
    void anInvalidAddressIsRefused(String text) {
        assertThatThrownBy(() -> Address.parse(text)).isInstanceOf(InputException.class);
    }

    @Test
    void aUriMayLeavePartsOut() {
        Address address = Address.parse("nvme+rdma://[::1]");
        assertThat(VolumeUri.parse("nvme+rdma://[::1]")).isEqualTo(new VolumeUri(address, null, 0));
        assertThat(VolumeUri.parse("nvme+rdma://[::1]/nqn.2026-12.a:b"))
                .isEqualTo(new VolumeUri(address, "nqn.2026-12.a:b", 0));
        assertThat(VolumeUri.parse("nvme+rdma://[::1]/nqn.2026-12.a:b/7"))
                .isEqualTo(new VolumeUri(address, "nqn.2026-12.a:b", 7));
        assertThat(VolumeUri.parse("nvme+rdma://[::1]//2")).isEqualTo(new VolumeUri(address, null, 2));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/dev/sda",
                "nvme+rdma://a/disk",
                "nvme+rdma://a/nqn.x/0",
                "nvme+rdma://a/nqn.x/4294967295",
                "nvme+rdma://a/nqn.x/y"
            })
    void anInvalidUriIsRefused(String text) {
        assertThatThrownBy(() -> VolumeUri.parse(text)).isInstanceOf(InputException.class);
    }

    @Test
    void cpuListsAreReadAsTheKernelWritesThem() {
        assertThat(CpuList.parse("8, 0-2,1")).containsExactly(0, 1, 2, 8);
        for (String wrong : List.of("", "1,", "3-1", "a", "-1")) {
            assertThatThrownBy(() -> CpuList.parse(wrong)).isInstanceOf(InputException.class);
        }
    }

    @Test
    void untrustedTextIsEscapedForTerminalsAndShells() {
        assertThat(SafeText.printable("a\033[2J\nb" + (char) 0x202E + "é")).isEqualTo("a\\x1b[2J\\x0ab\\" + "u202eé");
        assertThat(SafeText.shellWord("nqn.2026-12.a:b")).isEqualTo("nqn.2026-12.a:b");
        assertThat(SafeText.shellWord("a'; $(b)")).isEqualTo("'a'\\''; $(b)'");
    }
}
