package io.blockwire.target.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.wire.text.InputException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the parsing of a volume's text form, and its error messages. */
class VolumeSpecTest {
    @Test
    void letterCaseAndSpacesDoNotMatter() {
        assertThat(VolumeSpec.parse("ram:1G")).isEqualTo(VolumeSpec.ram(1L << 30));
        assertThat(VolumeSpec.parse(" NULL: 8k , Block = 4K, RO "))
                .isEqualTo(new VolumeSpec(VolumeSpec.Kind.NULL, null, 8192, 4096, true));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "/dev/disk/by-path/pci-0000:00:1f.2|/dev/disk/by-path/pci-0000:00:1f.2",
                "file:/a/ram:1,,2.img,ro|/a/ram:1,2.img",
                "/a/./b/../c|/a/./b/../c"
            })
    void aPathMayHaveColonsAndDoubledCommas(String text, String path) {
        assertThat(VolumeSpec.parse(text).path()).hasToString(path);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "ram|write ram:SIZE",
                "tape:1G|not one of ram, null",
                "ram:0|positive multiple",
                "ram:1000|positive multiple",
                "ram:1G,block=1k|512 or 4096",
                "ram:1G,rw|not an option",
                "ram:lots|not a size"
            })
    void anInvalidVolumeIsReportedWithItsTextAndCause(String text, String cause) {
        assertThatThrownBy(() -> VolumeSpec.parse(text))
                .isInstanceOf(InputException.class)
                .hasMessageContainingAll(text, cause);
    }
}
