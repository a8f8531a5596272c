package io.blockwire.target.transport.iscsi;

import static io.blockwire.target.testing.TestSettings.withListen;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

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
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests the session and data transfer behaviour that iSCSI over TCP and iSER on every RDMA provider must share. */
@ParameterizedClass
@MethodSource("transports")
@Isolated("it counts allocations, which depend on what the JIT compiler has seen")
class ScsiContractTest {
    private static final int MIB = 1 << 20;

    @AutoClose
    private final SteppedTarget target;

    private final ScsiHost host;

    ScsiContractTest(String scheme, RdmaProviderFixture provider) {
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
    void whatIsWrittenReadsBackAtEverySizeAndOverSeveralRounds() {
        for (int length : new int[] {512, 4096, 8192, 8704, 36 << 10, MIB, 2 * MIB + 512}) {
            byte[] data = RdmaProviderFixture.randomBytes(length, length);
            assertThat(host.writeBlocks(3, data))
                    .extracting(ScsiHost.Result::code, ScsiHost.Result::residual)
                    .containsOnly(0);
            assertThat(host.readBlocks(3, length)).isEqualTo(data);
        }
        ScsiHost.Result mismatch = host.writing(0, ScsiHost.cdb("8f02", 3, 4097), changedAt(2 * MIB + 7));
        assertThat(List.of(mismatch.code(), mismatch.sense().getInt(3))).containsExactly(0x0E_1D00, 2 * MIB + 7);
    }

    private static byte[] changedAt(int offset) {
        byte[] data = RdmaProviderFixture.randomBytes(2 * MIB + 512, 2 * MIB + 512);
        data[offset] ^= 1;
        return data;
    }

    @Test
    void residualsReportOverflowAndUnderflow() {
        byte[] data = RdmaProviderFixture.randomBytes(16384, 1);
        assertThat(host.writing(0, ScsiHost.cdb("8a00", 0, 1), data).residual()).isEqualTo(512 - 16384);
        ScsiHost.Result cut = host.reading(0, ScsiHost.cdb("8800", 0, 2), 700);
        assertThat(cut.residual()).isEqualTo(324);
        assertThat(cut.goodData().array()).isEqualTo(Arrays.copyOf(Arrays.copyOf(data, 512), 700));
        assertThat(host.reading(0, "12 00 00 00ff 00", 4096).residual()).isEqualTo(96 - 4096);
        ScsiHost.Result failed = host.reading(0, ScsiHost.cdb("8800", 1L << 40, 8), 4096);
        assertThat(List.of(failed.code(), failed.residual(), failed.data().limit()))
                .containsExactly(0x05_2100, -4096, 0);
        ScsiHost.Result part = host.writing(0, ScsiHost.cdb("8a00", 0, 1), new byte[200]);
        assertThat(List.of(part.code(), part.residual())).containsExactly(0x05_0E03, 312);
        assertThat(host.readBlocks(0, 512)).isEqualTo(Arrays.copyOf(data, 512));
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

    @Test
    void afterWarmUpThePollerAllocatesNothing() {
        assumeTrue(RdmaProviderFixture.all().size() > 1, "the lab's JVM has no optimising compiler");
        byte[] small = new byte[4096];
        byte[] large = new byte[40 << 10];
        long allocated = -1;
        // The JVM allocates a little until its optimising compiler has run, so repeat until that has stopped.
        for (int round = 0; round < 1000 && allocated != 0; round++) {
            long before = target.allocatedBytes();
            for (int i = 0; i < 100; i++) {
                host.writeBlocks(i, i % 10 == 0 ? large : small).goodData();
                host.reading(0, ScsiHost.cdb("8800", i, 8), 4096).goodData();
            }
            allocated = target.allocatedBytes() - before;
        }
        assertThat(allocated).as("bytes allocated during 200 I/Os").isZero();
    }
}
