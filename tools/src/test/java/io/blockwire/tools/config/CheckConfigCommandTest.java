package io.blockwire.tools.config;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.daemon.Cli;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests the output and exit status of {@code blockwire check-config} for a valid file with a warning. */
class CheckConfigCommandTest {
    @Test
    void checkConfigPrintsWarningsAndTheIqnAndSucceeds(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("blockwire.toml"), """
                listen = "iscsi://127.0.0.1"
                [export.VM_100]
                hosts = ["iqn.2026-01.com.example:*"]
                """);
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = Cli.of(new CheckConfigCommand())
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(file.toString());
        assertThat(status).isZero();
        assertThat(out.toString()).contains("iqn.2026-12.io.blockwire:vm-100", "the configuration is valid");
        assertThat(err.toString())
                .startsWith("warning: " + file + ":3: 'iqn.2026-01.com.example:*' is not a wildcard")
                .hasLineCount(1);
    }
}
