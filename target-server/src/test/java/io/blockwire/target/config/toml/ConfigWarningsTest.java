package io.blockwire.target.config.toml;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.daemon.Cli;
import io.blockwire.target.daemon.ServeCommand;
import io.blockwire.target.testing.TargetTestBase;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests the warnings for host names that look like wildcards and for world-readable secret files. */
class ConfigWarningsTest extends TargetTestBase {
    private List<String> warningsOf(String text) {
        return fixture.configure("listen = 'iscsi://127.0.0.1'\n" + text).requireNoProblems().warnings().stream()
                .map(warning -> warning.replace(fixture.folder + "/", ""))
                .toList();
    }

    private void secret(String name, String mode) throws IOException {
        Files.setPosixFilePermissions(
                fixture.write(name, "the password in " + name), PosixFilePermissions.fromString(mode));
    }

    @Test
    void aHostThatLooksLikeAWildcardIsAcceptedWithAWarningWhereverItIsWritten() {
        fixture.write("blockwire.d/a.toml", "[host.web]\nnqn = 'nqn.2026-01.com.example:web'\niqn = 'iqn.*'\n");
        String cause = "' is not a wildcard, and matches only a host with exactly that name; name each host";
        assertThat(warningsOf("""
                        [export.a]
                        read-only-hosts = 'nqn.2026-01.com.example:web?'
                        hosts = ['web', 'iqn.2026-01.com.example:db',
                                 'iqn.2026-01.com.example:*']
                        """))
                .containsExactly(
                        "blockwire.toml:3: 'nqn.2026-01.com.example:web?" + cause,
                        "blockwire.toml:5: 'iqn.2026-01.com.example:*" + cause,
                        "blockwire.d/a.toml:3: 'iqn.*" + cause);
    }

    /** The invalid --metrics address ends the command before it serves anything. */
    @Test
    void serveWarnsOfItsOptionsBeforeItStarts() throws IOException {
        secret("host.key", "rw-r--r--");
        StringWriter err = new StringWriter();
        int status = Cli.of(new ServeCommand())
                .setErr(new PrintWriter(err))
                .execute(
                        "null:1G",
                        "--allow-host=iqn.*",
                        "--secret-file=" + fixture.path("host.key"),
                        "--state-dir=" + fixture.path("state"),
                        "--metrics=:::");
        assertThat(status).isEqualTo(Cli.WRONG_USAGE);
        assertThat(err.toString().lines().limit(2))
                .satisfiesExactly(
                        line -> assertThat(line)
                                .startsWith("blockwire: warning: --allow-host: 'iqn.*' is not a wildcard"),
                        line -> assertThat(line).startsWith("blockwire: warning: all users may read the secret in"));
    }

    @Test
    void aSecretThatAllUsersMayReadIsAcceptedWithAWarning() throws IOException {
        secret("host.key", "rw-r-----");
        secret("target.key", "rw-r--r--");
        secret("keyring", "r--r--r--");
        fixture.write("blockwire.d/a.toml", "[ceph]\nuser = 'other'\n");
        assertThat(warningsOf("""
                        [host.web]
                        iqn = 'iqn.2026-01.com.example:web'
                        secret-file = 'host.key'
                        target-secret-file = 'target.key'
                        [ceph]
                        keyring = 'keyring'
                        """))
                .satisfiesExactly(
                        line -> assertThat(line)
                                .startsWith("blockwire.toml:5: all users may read the secret in 'target.key'")
                                .contains("chmod o-r"),
                        line -> assertThat(line)
                                .startsWith("blockwire.toml:7: all users may read the secret in 'keyring'"));
    }
}
