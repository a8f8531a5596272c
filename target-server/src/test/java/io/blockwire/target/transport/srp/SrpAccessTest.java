package io.blockwire.target.transport.srp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.api.AttachCommand;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.control.Reload;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.SrpHost;
import io.blockwire.target.testing.SrpIus;
import io.blockwire.target.testing.TestSettings;
import io.blockwire.wire.srp.SrpLogin;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests which hosts SRP admits, and the names by which they reach an export. All hosts connect from 127.0.0.1. */
class SrpAccessTest extends SrpTestBase {
    private static final String HOST = "[export.default]\nhosts = 'h'\nvolume.1.source = 'ram:1M'\n[host.h]\nnqn = '"
            + Capsule.HOST + "'\nsrp-port-id = ['0x00000000000000000000000000000001', ' "
            + SrpIus.PORT_ID.toUpperCase(Locale.ROOT) + "']\n";

    @BeforeEach
    void start() {
        Secrets.write(fixture);
        fixture.write("host.psk", Secrets.TLS_KEY);
        fixture.start(LISTEN + HOST);
    }

    @Test
    void aHostIsAdmittedByItsWholePortId() {
        assertThat(logIn(0).isAccepted()).isTrue();

        assertThat(logIn(SrpIus.login("default", 0).put(16, (byte) 1)).rejection())
                .isEqualTo(0x1_0000);

        assertThat(rows(CounterSubject.REFUSAL))
                .map(row -> row.label("host"))
                .containsExactly("0x0100000000000000ba599ffffe010203");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "addresses = '192.0.2.0/24'|may not connect from that address",
                "secret-file = 'host.key'|SRP has no authentication",
                "tls-key-file = 'host.psk'|SRP has no authentication"
            })
    void aReloadThatRestrictsAHostEndsAllOfItsChannelsAndKeepsItOut(String setting, String cause) {
        logIn(0);
        logIn(SrpIus.MULTI_CHANNEL);

        Reload reload = TestSettings.reloadTo(fixture.configure(LISTEN + HOST + setting));

        assertThat(fixture.target.target.reload(reload).disconnected()).hasSize(1);
        fixture.target.awaitConnections(0);
        assertThat(logIn(0).rejection()).isEqualTo(0x1_0000);
        assertThat(rows(CounterSubject.REFUSAL))
                .singleElement()
                .satisfies(row -> assertThat(row.label("cause")).contains(cause));
    }

    @Test
    void onlyHostsWhosePortIdIsZeroAreToldApartByTheirAddresses() {
        SrpLogin named =
                SrpLogin.decode(MemorySegment.ofArray(SrpIus.login("default", 0).array()));
        SrpLogin zero = SrpLogin.decode(MemorySegment.ofArray(
                SrpIus.login("default", 0).put(16, new byte[16]).array()));
        InetAddress address = InetAddress.ofLiteral("192.0.2.7");

        assertThat(Stream.of(named, zero)
                        .map(login -> SrpTransport.initiatorPort(login, address).name()))
                .containsExactly(
                        SrpIus.PORT_ID + ",id_ext=0000000000000001",
                        "0x00000000000000000000000000000000,id_ext=0000000000000001,from=192.0.2.7");
        assertThat(fixture.configure(LISTEN + HOST.replace("0001'", "0000'")).warnings())
                .singleElement()
                .asString()
                .contains("blockwire.toml:7", "initiator_ext");
    }

    @Test
    void eachChannelCountsAsAConnectionOfItsHost() {
        fixture.reload(LISTEN + HOST + "connections = 2");
        assertThat(List.of(logIn(0), logIn(SrpIus.MULTI_CHANNEL))).allMatch(SrpHost::isAccepted);

        assertThat(logIn(SrpIus.MULTI_CHANNEL).rejection()).isEqualTo(0x1_0001);

        assertThat(logIn(0).isAccepted())
                .as("a login that replaces the session")
                .isTrue();
    }

    @Test
    void aNewIqnDoesNotDisturbAnSrpHostAndAnSrpNameIsNoIscsiName() {
        SrpHost host = SrpHost.loggedIn(fixture.target, SRP);
        String name = Export.srpNameOf(Export.srpGuidOf(Export.DEFAULT_NQN));

        Reload reload = TestSettings.reloadTo(
                fixture.configure(LISTEN + HOST.replace("hosts =", "iqn = 'iqn.2026-12.a:b'\nhosts =")));

        assertThat(fixture.target.target.reload(reload).disconnected()).isEmpty();
        assertThat(new String(
                        host.reading(0, "12 01 83 0100 00", 256).goodData().array(), StandardCharsets.US_ASCII))
                .contains(name + ",t,0x");
        assertThat(ScsiHost.connectTo(fixture.target, ISER)
                        .tryLogin(1, "InitiatorName=" + ScsiHost.NAME, "TargetName=" + name)
                        .loginStatus())
                .isEqualTo(0x0203);
    }

    /** Hosts keep this line in their boot scripts. The GUID is the halves of the NQN's version 3 UUID, xored. */
    @Test
    void theLineForAddTargetNeverChangesAndIsOnlyForHostsThatCanUseIt() {
        Port port = fixture.target.target.ports().get(SRP);
        ServiceConfig open = fixture.service();
        ServiceConfig secret = fixture.configure(LISTEN + HOST + "secret-file = 'host.key'");

        assertThat(AttachCommand.forHostsOf(port, open.exports().getFirst(), open.hosts()))
                .containsExactly(
                        "modprobe ib_srp && echo id_ext=a314dc08c4d84d98,ioc_guid=52abecd7bc5381d8,dest=127.0.0.1:5555"
                                + " >/sys/class/infiniband_srp/srp-HOST_DEVICE-1/add_target");
        assertThat(AttachCommand.forHostsOf(port, secret.exports().getFirst(), secret.hosts()))
                .isEmpty();
        assertThat(secret.warnings()).anyMatch(warning -> warning.contains("refused over SRP"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "srp-port-id = 'ba599ffffe010203'|is not an SRP port id",
                "srp-port-id = []|has no 'nqn', 'iqn' or 'srp-port-id'",
                "nqn = 'nqn.2026-12.a:b';tls-key-file = 'host.psk';allow-plain-text = 'SRP'|srp has no authentication"
            })
    void aWrongSettingIsRefusedWithItsCause(String settings, String cause) {
        assertThatThrownBy(() -> fixture.configure(LISTEN + "[host.x]\n" + settings.replace(';', '\n'))
                        .requireNoProblems())
                .hasMessageContaining(cause);
    }
}
