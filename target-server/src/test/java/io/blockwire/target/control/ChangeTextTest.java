package io.blockwire.target.control;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.ModelAndSerial;
import io.blockwire.target.config.Rate;
import io.blockwire.target.testing.Secrets;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.DhchapHash;
import io.blockwire.wire.auth.Secret;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests that the description of a change made by a reload names each setting that differs, and no other. */
class ChangeTextTest {
    private static final Set<String> NAMES = Set.of("web1");
    private static final HostSettings PLAIN = HostSettings.defaults(NAMES);
    private static final HostSettings LIMITED =
            new HostSettings(NAMES, HostSecurity.NONE, new Rate(20, 0), HostSettings.UNLIMITED, HostSettings.UNLIMITED);

    @TempDir
    private Path folder;

    private Secret secret(String key) throws IOException {
        return Secret.read(Files.writeString(folder.resolve("key"), key), true);
    }

    private static HostSettings with(Credentials secrets) {
        return PLAIN.with(new HostSecurity(secrets, List.of(), Set.of(), List.of()));
    }

    private static String text(HostSettings before, HostSettings after) {
        return new Change.HostSettingsChanged("web1", before, after).toString();
    }

    @Test
    void secretsAreNamedButNotShown() throws IOException {
        HostSettings oneWay = with(new Credentials(secret(Secrets.HOST), null, null, null));
        HostSettings bothWays =
                with(new Credentials(secret(Secrets.ANOTHER), secret(Secrets.HOST), DhchapHash.SHA384, null));

        assertThat(text(LIMITED, oneWay)).isEqualTo("host web1: secret added; rate limit removed");
        assertThat(text(oneWay, bothWays))
                .isEqualTo("host web1: secret changed; target secret added; required hash set to sha384");
        assertThat(text(oneWay, PLAIN)).isEqualTo("host web1: secret removed");
    }

    @Test
    void limitsAreShownWithTheirOldAndNewValues() {
        assertThat(text(LIMITED, new HostSettings(NAMES, HostSecurity.NONE, new Rate(50, 0), 8, 2)))
                .isEqualTo("host web1: rate limit changed from 20 IOPS to 50 IOPS; queue depth limit set to 8; "
                        + "connection limit set to 2");
    }

    @Test
    void aSecondNameIsShownOnlyForAHostThatHadRules() {
        HostSettings twoNames = new HostSettings(
                Set.of("web1", "web2"),
                HostSecurity.NONE,
                LIMITED.rate(),
                HostSettings.UNLIMITED,
                HostSettings.UNLIMITED);

        assertThat(text(LIMITED, twoNames)).isEqualTo("host web1: names changed from web1 to web1 and web2");
        assertThat(text(PLAIN, twoNames)).isEqualTo("host web1: rate limit set to 20 IOPS");
    }

    @Test
    void anUnchangedSerialNumberIsLeftOut() {
        assertThat(new Change.ModelOrSerialChanged("db", ModelAndSerial.NONE, new ModelAndSerial("Linux", "")))
                .hasToString("export db: model changed from the default to 'Linux'");
    }
}
