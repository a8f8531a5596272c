package io.blockwire.tools.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.tools.InProcessCommandTestBase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the same job files with real fio on a plain file and with {@code bench} on a volume of the same size, and tests
 * that the byte counts, I/O counts and JSON keys agree.
 */
@Tag("system")
class FioAgreementTest extends InProcessCommandTestBase {
    static List<Path> jobFiles() throws IOException {
        try (Stream<Path> files = Files.list(Path.of("src/test/resources/jobs"))) {
            return files.filter(file -> file.toString().endsWith(".fio"))
                    .map(Path::toAbsolutePath)
                    .sorted()
                    .toList();
        }
    }

    /**
     * Returns the path of every JSON key. It skips {@code blockwire}, which fio lacks, and the contents of
     * {@code disk_util}, which {@code bench} leaves empty because it uses no local disk.
     */
    private static Stream<String> keys(String path, JsonNode node) {
        if (node.isArray()) {
            return IntStream.range(0, node.size()).boxed().flatMap(i -> keys(path + "/" + i, node.get(i)));
        }
        return node.properties().stream()
                .filter(field -> !field.getKey().equals("blockwire"))
                .flatMap(field -> Stream.concat(
                        Stream.of(path + "/" + field.getKey()),
                        field.getKey().equals("disk_util")
                                ? Stream.empty()
                                : keys(path + "/" + field.getKey(), field.getValue())));
    }

    /**
     * Returns each job's byte and I/O counts. The two tools use different random numbers, so for a mixed job only the
     * sums over all directions can agree.
     */
    private static List<String> counts(JsonNode result) {
        return result.path("jobs")
                .valueStream()
                .map(job -> {
                    Function<String, List<Long>> perDirection = key -> Stream.of("read", "write", "trim")
                            .map(direction -> job.path(direction).path(key).asLong())
                            .toList();
                    Function<String, Object> comparable =
                            key -> job.path("jobname").asText().startsWith("mix")
                                    ? perDirection.apply(key).stream().reduce(Long::sum)
                                    : perDirection.apply(key);
                    return job.path("jobname") + " in " + job.path("groupid") + ": " + comparable.apply("io_bytes")
                            + comparable.apply("total_ios") + job.at("/sync/total_ios");
                })
                .toList();
    }

    @ParameterizedTest
    @MethodSource("jobFiles")
    void benchAndFioAgreeOnBytesIoCountsAndJsonKeys(Path jobFile) throws Exception {
        assumeTrue(Files.exists(Path.of("/usr/bin/fio")) || System.getenv("CI") != null, "needs fio");
        Files.write(folder.resolve("disk.img"), new byte[16 * MIB]);
        Process fio = new ProcessBuilder("fio", "--output-format=json", "--output=fio.json", jobFile.toString())
                .directory(folder.toFile())
                .inheritIO()
                .start();
        Outcome ours = run("bench", "--target", target.uri(), "--output-format=json", jobFile.toString());
        assertSucceeds(ours);
        assertThat(fio.waitFor()).isZero();
        JsonNode expected =
                new ObjectMapper().readTree(folder.resolve("fio.json").toFile());
        JsonNode actual = new ObjectMapper().readTree(ours.out());
        assertThat(counts(actual)).isEqualTo(counts(expected));
        assertThat(keys("", actual).filter(key -> !key.equals("/disk_util")))
                .containsExactlyInAnyOrderElementsOf(keys("", expected)
                        .filter(key -> !key.equals("/disk_util"))
                        .toList());
    }
}
