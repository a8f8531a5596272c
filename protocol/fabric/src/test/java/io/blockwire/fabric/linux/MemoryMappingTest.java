package io.blockwire.fabric.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests how {@link MemoryMapping} follows the kernel's page sizes. */
class MemoryMappingTest {
    private static final int PAGE = MemoryMapping.KERNEL_PAGE;

    @Test
    void aMappingIsWholeKernelPages() {
        // tools/aarch64/test sets the property to the page size that it emulates.
        assertThat(PAGE).isIn(4 << 10, 16 << 10, 64 << 10).isEqualTo(Integer.getInteger("blockwire.test.page", PAGE));
        try (MemoryMapping mapping = MemoryMapping.plain(PAGE + 1)) {
            assertThat(mapping.address() % PAGE).isZero();
            assertThat(mapping.size()).isEqualTo(2L * PAGE);
        }
    }

    @Test
    void onlyWholePagesAreDropped() {
        try (MemoryMapping mapping = MemoryMapping.plain(2L * PAGE)) {
            long endOfFirstPage = mapping.address() + PAGE - Long.BYTES;
            Memory.putLong(endOfFirstPage, 1);
            Memory.putLong(mapping.address() + PAGE, 2);

            assertThat(MemoryMapping.dropPages(mapping.address(), PAGE / 2).errno())
                    .isEqualTo(Errno.EINVAL);
            assertThat(Memory.getLong(endOfFirstPage)).isEqualTo(1);

            assertThat(MemoryMapping.dropPages(mapping.address(), PAGE).value()).isZero();
            assertThat(Memory.getLong(endOfFirstPage)).isZero();
            assertThat(Memory.getLong(mapping.address() + PAGE)).isEqualTo(2);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "always [madvise] never, 2097152, true",
        "always madvise [never], 2097152, false",
        "[always] madvise never, 33554432, false",
        "[always] madvise never, 536870912, false"
    })
    void transparentHugePagesAreUsedOnlyIfTheyHave2MiB(String mode, String bytes, boolean used, @TempDir Path sys)
            throws IOException {
        Path folder = Files.createDirectories(sys.resolve("kernel/mm/transparent_hugepage"));
        Files.writeString(folder.resolve("enabled"), mode + "\n");
        Files.writeString(folder.resolve("hpage_pmd_size"), bytes + "\n");
        assertThat(MemoryMapping.hasTransparentHugePages(sys)).isEqualTo(used);
    }
}
