package io.blockwire.target.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetTestBase;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests {@code [host.NAME]} tables: secrets, limits, and that an error in a table never widens a host's access. */
class HostSettingsTest extends TargetTestBase {
    private static final String EXPORT = "[export.db]\nhosts = ['h']\n";

    @BeforeEach
    void writeSecrets() {
        Secrets.write(fixture);
    }

    @Test
    void aHostsNqnAndIqnShareItsRules() {
        ServiceConfig service = fixture.configure(Secrets.HOST_TABLE + Secrets.SECRET_FILE_KEYS
                + "iops = 500\nbandwidth = '10 MiB/s'\nqueue-depth = '16'\nconnections = 4\n");
        assertThat(service.hosts().get(Capsule.HOST)).isSameAs(service.hosts().get(ScsiHost.NAME));
        assertThat(service.hosts().get(Capsule.HOST).describe())
                .isEqualTo("host and target secrets, 500 IOPS and 10 MiB/s, 16 commands per queue, 4 connections");
        assertThat(service.toString()).doesNotContain("DHHC");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "secret-file = 'none.key'|does not exist",
                "secret_file = 'host.key'|the nearest is 'secret-file'",
                "secret-file = '../blockwire.toml'|not one short line",
                "secret-file = '" + Secrets.HOST + "'|put it in a file",
                "target-secret-file = '../target.key'|needs a 'secret-file'",
                "tls-key-file = '../host.key'|line 1 is not a TLS key",
                "tls-key-file = '" + Secrets.TLS_KEY + "'|put it in a file",
                "allow-plain-text = 'iscsi'|needs a 'tls-key-file'",
                "addresses = []|or omit 'addresses'",
                "addresses = ['192.0.2.1', 'web1']|not an IP address",
                "iops = 0|from 1 to",
                "bandwidth = 100|at least 4K",
                "connections = 1|from 2 to"
            })
    void anInvalidHostTableAdmitsNoHost(String line, String cause) {
        fixture.write("blockwire.d/h.toml", Secrets.HOST_TABLE + line);
        ServiceConfig service = fixture.configure(EXPORT);
        assertThat(service.exports().getFirst().hosts()).isEmpty();
        assertThat(service.problems())
                .singleElement()
                .asString()
                .contains("h.toml:4: ", cause)
                .doesNotContain("AAEC");
    }

    @Test
    void namingAHostInAnotherWayDoesNotBypassItsSecret() {
        String table = Secrets.HOST_TABLE + Secrets.SECRET_FILE_KEYS;
        assertThatThrownBy(() -> fixture.configure(table + EXPORT.replace("'h'", "'" + Capsule.HOST + "'")))
                .hasMessageContaining("has a secret; write the name");
        assertThatThrownBy(() -> fixture.configure(table + Secrets.HOST_TABLE.replace(".h]", ".other]")))
                .hasMessageContaining("has other secrets or limits");
        assertThatThrownBy(() -> fixture.configure(table.replace("target.key", "host.key")))
                .hasMessageContaining("must differ");
    }

    @Test
    void aHostWithAKeyOrAddressesMustBeListedByItsTable() {
        fixture.write("host.psk", Secrets.TLS_KEY);
        String byNqn = EXPORT.replace("'h'", "'" + Capsule.HOST + "'") + Secrets.HOST_TABLE;
        assertThatThrownBy(() -> fixture.configure(byNqn + "tls-key-file = 'host.psk'"))
                .hasMessageContaining("has a TLS key; write the name");
        assertThatThrownBy(() -> fixture.configure(byNqn + "addresses = '::1'"))
                .hasMessageContaining("has a list of addresses; write the name");
    }

    @Test
    void tlsIsRefusedWhereItCannotBeCarried() {
        fixture.write("host.psk", Secrets.TLS_KEY);
        assertThatThrownBy(() -> fixture.configure("listen = [{address = 'iscsi://127.0.0.1', tls = 'required'}]"))
                .hasMessageContaining("blockwire.toml:1: tls: iscsi://127.0.0.1:3260 cannot carry TLS");
        assertThatThrownBy(() ->
                        fixture.configure("[host.b]\niqn = 'iqn.2026-12.com.example:b'\ntls-key-file = 'host.psk'"))
                .hasMessageContaining("blockwire.toml:4: 'tls-key-file' needs an 'nqn'");
    }

    @Test
    void aReadOnlyHostWithAnInvalidTableDoesNotGetWriteAccessThroughAllowAnyHost() {
        fixture.write("blockwire.d/h.toml", Secrets.HOST_TABLE + "iops = 0");
        assertThatThrownBy(() -> fixture.configure("[export.a]\nallow-any-host = true\nread-only-hosts = ['h']\n"))
                .hasMessageContaining("would give it write access");
    }

    @Test
    void aTargetSecretCannotAlsoBeAnotherHostsSecret() {
        assertThatThrownBy(() -> fixture.configure(Secrets.HOST_TABLE + Secrets.SECRET_FILE_KEYS
                        + "[host.b]\niqn = 'iqn.2026-12.com.example:b'\nsecret-file = 'target.key'\n"))
                .hasMessageContaining("both a host secret and a target secret");
    }

    @Test
    void aPasswordGivenInsteadOfAFileNameIsNotShown() {
        assertThatThrownBy(() -> fixture.configure(
                        "[host.b]\niqn = 'iqn.2026-12.com.example:b'\nsecret-file = 'correct horse'\n"))
                .hasMessageContaining("blockwire.toml:4")
                .hasMessageNotContaining("horse");
    }
}
