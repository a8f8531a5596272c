package io.blockwire.target.config.toml;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.ConfigProblem;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that loading takes linear time and memory. Each file is so large that a quadratic step would take many minutes
 * or exhaust the heap.
 */
class LargeConfigurationTest extends TargetTestBase {
    private static final int NEAR_THE_LIMIT = Limits.CONFIG_FILE_BYTES - 1024;

    private List<ConfigProblem> problemsOf(String text) {
        return new ConfigLoader(fixture.write("blockwire.toml", text), 1L << 30).problems();
    }

    private static String numbered(int count, String form) {
        return IntStream.range(0, count)
                .mapToObj(i -> form.replace("%", Integer.toString(i)))
                .collect(Collectors.joining());
    }

    @ParameterizedTest
    @ValueSource(strings = {"# [export.old]\n", "\n", "\r", " \t\r\n"})
    void commentsAndBlankLinesMayFillAFileWithOrWithoutAMistake(String line) {
        int lines = NEAR_THE_LIMIT / line.length();
        String start = "[export.a]\n" + line.repeat(lines);
        assertThat(fixture.configure(start + TargetFixture.export("b", "null:1G"))
                        .exports())
                .map(Export::name)
                .containsExactly("a", "b");
        assertThat(problemsOf(start + "volume.1 = {source = 'ram:1M',]\n"))
                .map(ConfigProblem::line)
                .containsExactly(lines + 2);
    }

    @Test
    void longValuesAreRead() {
        String spaces = " ".repeat(500_000);
        assertThat(problemsOf("[export.a]\n"
                        + "volume.1 = {source = 'null:1G', bandwidth = '100" + spaces + "M'}\n"
                        + "volume.2.source = 'rbd:a" + spaces + "b/c'\n"
                        + "volume.3.source = 'null:1G,r" + spaces + "o'\n"
                        + "volume.4.source = '" + "./".repeat(100_000) + "a.img'\n"))
                .map(ConfigProblem::line)
                .containsExactly(3, 4);
    }

    @Test
    void everyMisspeltHostIsReportedAndTheFirstOnesWithTheNearestName() {
        List<ConfigProblem> problems = problemsOf(numbered(20_000, "host.web%.nqn = 'nqn.%'\n")
                + "[export.a]\nhosts = [\n" + numbered(20_000, "'wb%',\n") + "]\n");
        assertThat(problems).hasSize(20_000);
        assertThat(problems.getFirst().cause()).endsWith("the nearest is 'web0'");
        assertThat(problems.getLast().cause())
                .isEqualTo("'wb19999' is not an NQN, an IQN, an SRP port id (0x and 32 hex digits) or"
                        + " the name of a [host.NAME]");
    }

    @Test
    void aLongNameIsNotRepeatedInEveryMessage() {
        List<ConfigProblem> problems =
                problemsOf("[export." + "n".repeat(1 << 20) + ".volume]\n" + numbered(20_000, "% = 1\n"));
        assertThat(problems).hasSize(20_001);
        assertThat(problems.getLast().cause())
                .isEqualTo("'19999' must be under a heading such as [export.NAME.volume.1]");
    }
}
