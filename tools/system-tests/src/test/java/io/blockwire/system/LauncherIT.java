package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.volume.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests when {@code ./blockwire} uses its ahead-of-time cache. The JDK here is a script that prints its arguments. */
class LauncherIT extends PackagedCommandTestBase {
    private static final String CACHED = "-XX:AOTCache=";

    private static final String JAVA = """
            #!/bin/bash
            for each; do [[ $each != -XX:AOTCacheOutput=* ]] || echo classes >"${each#*=}"; done
            echo "$@" "${JAVA_TOOL_OPTIONS:-}"
            exit "${JAVA_STATUS:-0}"
            """;

    @BeforeEach
    void createCheckout() throws IOException {
        Files.copy(ROOT.resolve("blockwire"), folder.resolve("blockwire"), StandardCopyOption.COPY_ATTRIBUTES);
        write("tools/packaging/jvm.sh", Files.readString(ROOT.resolve("tools/packaging/jvm.sh")));
        write("jdk/release", "JAVA_VERSION=\"25.0.1\"\n");
        write("jdk/bin/java", JAVA);
        write("jdk/bin/javac", "");
        write("tools/target/blockwire.jar", "");
        write("tools/target/lib/target.jar", "");
    }

    private Path write(String name, String text) throws IOException {
        Path file = folder.resolve(name);
        Files.createDirectories(file.getParent());
        return Files.setPosixFilePermissions(
                Files.writeString(file, text), PosixFilePermissions.fromString("rwx------"));
    }

    private String launch(String argument, Map<String, String> environment) throws Exception {
        ProcessBuilder builder =
                processBuilder(Stream.of(folder.resolve("blockwire").toString(), argument));
        builder.environment().put("BLOCKWIRE_JAVA_HOME", folder.resolve("jdk").toString());
        builder.environment().putAll(environment);
        Outcome outcome = run(builder);
        assertThat(outcome.status()).as(outcome.err()).isZero();
        return outcome.out();
    }

    private String launch(String argument) throws Exception {
        return launch(argument, Map.of());
    }

    @Test
    void aLibraryThatChangedOutdatesTheCacheEvenIfItIsBackdated() throws Exception {
        launch("--prepare");
        assertThat(launch("status")).contains(CACHED);
        long preparedMs = System.currentTimeMillis();
        RdmaProviderFixture.until(
                () -> System.currentTimeMillis() > preparedMs + 20, Thread::onSpinWait); // file times are coarse

        Files.setLastModifiedTime(write("tools/target/lib/target.jar", "new"), FileTime.fromMillis(0));

        assertThat(launch("status")).doesNotContain(CACHED);
        launch("--prepare");
        assertThat(launch("status")).contains(CACHED);
    }

    @Test
    void anotherJdkHasAnotherCache() throws Exception {
        launch("--prepare");
        write("jdk/release", "JAVA_VERSION=\"25.0.2\"\n");
        assertThat(launch("status")).doesNotContain(CACHED);
    }

    @Test
    void theCacheOfAFailedTrainingRunIsNotUsed() throws Exception {
        launch("--prepare", Map.of("JAVA_STATUS", "1"));
        assertThat(launch("status")).contains("status").doesNotContain(CACHED);
    }

    @Test
    void theUsersJvmOptionsStayOutOfTheTrainingRun() throws Exception {
        launch("--prepare", Map.of("JAVA_TOOL_OPTIONS", "-XX:+UseZGC"));
        assertThat(folder.resolve("tools/target/rehearsal.log"))
                .content()
                .contains("rehearse")
                .doesNotContain("ZGC");
    }
}
