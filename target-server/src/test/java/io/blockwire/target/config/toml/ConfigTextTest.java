package io.blockwire.target.config.toml;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.ConfigProblem;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the encodings and line endings that {@link ConfigText} reads, and the line it reports for malformed bytes. */
class ConfigTextTest {
    private final List<ConfigProblem> problems = new ArrayList<>();

    @TempDir
    private Path folder;

    /**
     * The encoder "UTF-16" adds a byte order mark to the one in the text. That case thus tests a file with two marks,
     * as iconv would leave it.
     */
    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-16"})
    void aFileWithAByteOrderMarkAndAnyLineEndingsIsRead(Charset charset) throws IOException {
        Path file = Files.writeString(folder.resolve("a"), "\uFEFFa\r\nb\r\r\nc\r\r# é \uFFFD\n", charset);
        assertThat(ConfigText.read(file, problems)).contains("a\nb\nc\n\n# é \uFFFD\n");
    }

    @Test
    void aFileWithoutAByteOrderMarkIsUtf8() throws IOException {
        for (String text : List.of("", "#", "# é \uFFFD\n")) {
            assertThat(ConfigText.read(Files.writeString(folder.resolve("a"), text, UTF_8), problems))
                    .contains(text);
        }
    }

    /**
     * Each file ends in malformed bytes, given in hex: an invalid byte, unpaired surrogates, and characters that the
     * end of the file cuts off.
     */
    @ParameterizedTest
    @CsvSource({"UTF-8,e90a", "UTF-8,e282", "UTF-16LE,00dc0a00", "UTF-16BE,d800000a", "UTF-16LE,41"})
    void malformedBytesAreReportedWithTheirLine(Charset charset, String tail) throws IOException {
        for (int lines : List.of(0, 1, 2, 20_001)) {
            Path file = Files.writeString(folder.resolve("a"), "\uFEFF" + "#\r\n".repeat(lines), charset);
            Files.write(file, HexFormat.of().parseHex(tail), StandardOpenOption.APPEND);
            problems.clear();
            assertThat(ConfigText.read(file, problems)).isEmpty();
            assertThat(problems).map(ConfigProblem::line).containsExactly(lines + 1);
        }
    }
}
