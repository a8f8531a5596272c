package io.blockwire.target.transport;

import static io.blockwire.target.testing.TestSettings.withListen;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.testing.ScsiInitiator;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.wire.text.Address;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests the data transfer behaviour that iSCSI over TCP, and iSER and SRP on every RDMA provider must share. */
@ParameterizedClass
@MethodSource("transports")
@Isolated("it counts allocations, which depend on what the JIT compiler has seen")
class ScsiContractTest {
    private static final int MIB = 1 << 20;

    @AutoClose
    private final SteppedTarget target;

    private final ScsiInitiator host;

    ScsiContractTest(String scheme, RdmaProviderFixture provider) {
        target = new SteppedTarget(
                provider,
                config -> withListen(config, List.of(Address.parse(scheme + "://" + provider.host() + ":0"))));
        host = ScsiInitiator.loggedInTo(target, 0);
    }

    /**
     * Returns the transports to test. TCP is left out under {@code tools/lab}, which runs this test only for the sake
     * of its real RDMA device.
     */
    static Stream<Arguments> transports() {
        return Stream.concat(
                RdmaProviderFixture.all().stream()
                        .flatMap(provider -> Stream.of(Arguments.of("iser", provider), Arguments.of("srp", provider))),
                Stream.of(Arguments.of("iscsi", RdmaProviderFixture.soft(DeviceProfile.BLOCKWIRE)))
                        .filter(_ -> RdmaProviderFixture.all().size() > 1));
    }

    @Test
    void whatIsWrittenReadsBackAtEverySizeAndOverSeveralRounds() {
        for (int length : new int[] {512, 4096, 8192, 8704, 36 << 10, MIB, 2 * MIB + 512}) {
            byte[] data = RdmaProviderFixture.randomBytes(length, length);
            assertThat(host.writeBlocks(3, data))
                    .extracting(ScsiInitiator.Result::code, ScsiInitiator.Result::residual)
                    .containsOnly(0);
            assertThat(host.readBlocks(3, length)).isEqualTo(data);
        }
        ScsiInitiator.Result mismatch = host.writing(0, ScsiInitiator.cdb("8f02", 3, 4097), changedAt(2 * MIB + 7));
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
        assertThat(host.writing(0, ScsiInitiator.cdb("8a00", 0, 1), data).residual())
                .isEqualTo(512 - 16384);
        ScsiInitiator.Result cut = host.reading(0, ScsiInitiator.cdb("8800", 0, 2), 700);
        assertThat(cut.residual()).isEqualTo(324);
        assertThat(cut.goodData().array()).isEqualTo(Arrays.copyOf(Arrays.copyOf(data, 512), 700));
        assertThat(host.reading(0, "12 00 00 00ff 00", 4096).residual()).isEqualTo(96 - 4096);
        ScsiInitiator.Result failed = host.reading(0, ScsiInitiator.cdb("8800", 1L << 40, 8), 4096);
        assertThat(List.of(failed.code(), failed.residual(), failed.data().limit()))
                .containsExactly(0x05_2100, -4096, 0);
        ScsiInitiator.Result part = host.writing(0, ScsiInitiator.cdb("8a00", 0, 1), new byte[200]);
        assertThat(List.of(part.code(), part.residual())).containsExactly(0x05_0E03, 312);
        assertThat(host.readBlocks(0, 512)).isEqualTo(Arrays.copyOf(data, 512));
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
                host.reading(0, ScsiInitiator.cdb("8800", i, 8), 4096).goodData();
            }
            allocated = target.allocatedBytes() - before;
        }
        assertThat(allocated).as("bytes allocated during 200 I/Os").isZero();
    }
}
