package io.blockwire.target.core;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.target.testing.TestSettings;
import io.blockwire.wire.text.Address;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that a host's addresses and TLS key bind it on every transport. All hosts here connect from 127.0.0.1. */
class HostAccessTest extends TargetTestBase {
    private static final int NVME_RDMA = 0;
    private static final int NVME_TCP = 1;
    private static final String OPEN =
            "listen = ['nvme+rdma://127.0.0.1', 'nvme+tcp://127.0.0.1:0', 'iscsi://127.0.0.1:0', 'iser://127.0.0.1']\n"
                    + TargetFixture.export("default", "ram:1M") + Secrets.HOST_TABLE;

    private final Closer hosts = new Closer();

    @BeforeEach
    void serve() {
        fixture.write("host.psk", Secrets.TLS_KEY);
        fixture.start(OPEN);
    }

    @AfterEach
    void closeHosts() {
        hosts.close();
    }

    private boolean isAdmittedOn(int listener) {
        if (listener == NVME_RDMA) {
            RawRdmaQueue queue = RawRdmaQueue.accepted(fixture.target, 0, 32);
            return queue.writing(
                                    Capsule.connect(0, 31, 0),
                                    Capsule.connectData(0xFFFF, Export.DEFAULT_NQN, Capsule.HOST))
                            .status()
                    == 0;
        } else if (listener == NVME_TCP) {
            Address address = fixture.target.target.ports().get(listener).address();
            RawTcpQueue queue =
                    hosts.add(new RawTcpQueue(fixture.target, SocketAddresses.resolve(address), RawPdus.PLAIN));
            return queue.initialise()
                            .run(Capsule.connect(0, 31, 0)
                                    .withInCapsuleData(Capsule.connectData(0xFFFF, Export.DEFAULT_NQN, Capsule.HOST)))
                            .status()
                    == 0;
        }
        return ScsiHost.connectTo(fixture.target, listener)
                        .tryLogin(
                                listener,
                                "InitiatorName=" + ScsiHost.NAME,
                                "TargetName=" + Export.DEFAULT_IQN,
                                "RDMAExtensions=Yes")
                        .loginStatus()
                == 0;
    }

    private void assertRefusedFor(String cause) {
        assertThat(fixture.target.target.counters().rows(CounterSubject.REFUSAL))
                .singleElement()
                .satisfies(row -> assertThat(row.label("cause")).contains(cause));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void aHostIsAdmittedOnlyFromItsNetworks(int listener) {
        fixture.reload(OPEN + "addresses = ['2001:db8::/32', '127.0.0.0/8']");
        assertThat(isAdmittedOn(listener)).isTrue();

        ServiceConfig elsewhere = fixture.configure(OPEN + "addresses = '192.0.2.0/24'");
        assertThat(fixture.target
                        .target
                        .reload(TestSettings.reloadTo(elsewhere))
                        .disconnected())
                .hasSize(1);
        fixture.target.awaitConnections(0);

        assertThat(isAdmittedOn(listener)).isFalse();
        assertRefusedFor("may not connect from that address");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void aHostWithAKeyUsesPlainTextOnlyWhereTheOperatorAllowsIt(int listener) {
        Address.Scheme scheme =
                fixture.target.target.ports().get(listener).address().scheme();
        List<String> others = Stream.of(Address.Scheme.values())
                .filter(each -> each != scheme && each.hasAuthentication())
                .map(each -> "'" + each + "'")
                .toList();
        String withKey = OPEN + "tls-key-file = 'host.psk'\nallow-plain-text = ";
        fixture.reload(withKey + "'" + scheme.toString().toUpperCase(Locale.ROOT) + "'");
        assertThat(isAdmittedOn(listener)).isTrue();

        fixture.reload(withKey + others);
        fixture.target.awaitConnections(0);

        assertThat(isAdmittedOn(listener)).isFalse();
        assertRefusedFor("connected without TLS");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void aHostWhoseKeyFileIsMissingIsRefusedEvenWhereAnyHostIsAllowed(int listener) {
        fixture.write("blockwire.d/host.toml", Secrets.HOST_TABLE + "tls-key-file = 'missing.psk'\n");
        fixture.start(OPEN.replace(Secrets.HOST_TABLE, ""));

        assertThat(isAdmittedOn(listener)).isFalse();
        assertRefusedFor("table has an error");
    }

    @Test
    void discoveryTellsNothingToAHostAtAWrongAddress() {
        fixture.reload(OPEN + "addresses = '192.0.2.0/24'");
        ScsiHost scsi = ScsiHost.connectTo(fixture.target, 2);
        scsi.tryLogin(0, "InitiatorName=" + ScsiHost.NAME, "SessionType=Discovery");

        assertThat(scsi.exchange(
                                IscsiPdu.of(0x04, 0x80).set(20, IscsiPdu.NO_TAG).withKeys("SendTargets=All"))
                        .data())
                .isEmpty();
        assertRefusedFor("may not connect from that address");
        assertStatus(
                RawRdmaQueue.accepted(fixture.target, 0, 32)
                        .writing(
                                Capsule.connect(0, 31, 0),
                                Capsule.connectData(0xFFFF, Capsule.DISCOVERY, Capsule.HOST)),
                0x184,
                true);
    }
}
