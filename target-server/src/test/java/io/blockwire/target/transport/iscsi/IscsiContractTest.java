package io.blockwire.target.transport.iscsi;

import static io.blockwire.target.testing.TestSettings.withListen;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.IserHost;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.wire.text.Address;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests the session behaviour that iSCSI over TCP and iSER on every RDMA provider must share. */
@ParameterizedClass
@MethodSource("transports")
class IscsiContractTest {

    @AutoClose
    private final SteppedTarget target;

    private final ScsiHost host;

    IscsiContractTest(String scheme, RdmaProviderFixture provider) {
        target = new SteppedTarget(
                provider,
                config -> withListen(config, List.of(Address.parse(scheme + "://" + provider.host() + ":0"))));
        host = ScsiHost.connectTo(target, 0).login();
    }

    /**
     * Returns the transports to test. TCP is left out under {@code tools/lab}, which runs this test only for the sake
     * of its real RDMA device.
     */
    static Stream<Arguments> transports() {
        return Stream.concat(
                RdmaProviderFixture.all().stream().map(provider -> Arguments.of("iser", provider)),
                Stream.of(Arguments.of("iscsi", RdmaProviderFixture.soft(DeviceProfile.BLOCKWIRE)))
                        .filter(_ -> RdmaProviderFixture.all().size() > 1));
    }

    @Test
    void aFullWindowIsAnsweredAndOpensAgain() {
        assertThat(host.maxCmdSn - host.cmdSn).isEqualTo(127);
        for (int round = 0; round < 3; round++) {
            List<Integer> tags = Stream.generate(
                            () -> host.send(IscsiPdu.command(0, ScsiHost.TEST_UNIT_READY, 0x80, 0)))
                    .limit(host instanceof IserHost ? 32 : 128)
                    .toList();
            tags.forEach(tag -> assertThat(host.next().word(16)).isEqualTo(tag));
            assertThat(host.maxCmdSn - host.cmdSn).isEqualTo(127);
        }
    }

    @Test
    void aPingIsEchoedAndAnUnknownOpcodeRejected() {
        byte[] data = RdmaProviderFixture.randomBytes(1001, 2);
        assertThat(host.exchange(ScsiHost.ping(data)).data())
                .isEqualTo(Arrays.copyOf(data, host instanceof IserHost ? 128 : 1001));
        IscsiPdu snack = IscsiPdu.of(0x50, 0x80);
        IscsiPdu reject = host.exchange(snack);
        assertThat(List.of(reject.opcode(), reject.u8(2))).containsExactly(0x3F, 5);
        assertThat(reject.data()).isEqualTo(snack.header().array());
        assertThat(host.run(0, ScsiHost.TEST_UNIT_READY).code()).isZero();
    }

    @Test
    void aSilentHostIsPingedAndOneThatDoesNotAnswerIsDropped() {
        for (boolean answers : new boolean[] {true, false}) {
            target.advance(Duration.ofSeconds(1));
            target.advance(Duration.ofSeconds(31));
            IscsiPdu ping = host.next();
            assertThat(List.of(ping.opcode(), ping.word(16))).containsExactly(0x20, IscsiPdu.NO_TAG);
            if (answers) {
                host.write(IscsiPdu.of(0x40, 0x80).set(16, IscsiPdu.NO_TAG).set(20, ping.word(20)));
                assertThat(host.run(0, ScsiHost.TEST_UNIT_READY).code()).isZero();
            }
        }
        target.advance(Duration.ofSeconds(31));
        host.awaitEnd();
    }

    @Test
    void afterALogoutNoPduIsAccepted() {
        assertThat(host.exchange(IscsiPdu.of(0x46, 0x82)).u8(2))
                .as("for recovery")
                .isEqualTo(2);
        assertThat(host.exchange(IscsiPdu.of(0x46, 0x81).set(20, 7 << 16)).u8(2))
                .as("of another connection")
                .isEqualTo(1);
        assertThat(host.exchange(IscsiPdu.of(0x46, 0x80)).u8(2)).isZero();
        host.send(ScsiHost.ping(new byte[0]));
        host.awaitEnd();
    }
}
