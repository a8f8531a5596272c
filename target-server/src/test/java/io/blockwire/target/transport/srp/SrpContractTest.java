package io.blockwire.target.transport.srp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.ScsiInitiator;
import io.blockwire.target.testing.SrpHost;
import io.blockwire.target.testing.SrpIus;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.target.testing.TestSettings;
import io.blockwire.wire.text.Address;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests SRP's logins, data buffers and credits on every RDMA provider. */
@ParameterizedClass
@MethodSource("io.blockwire.fabric.testing.RdmaProviderFixture#all")
class SrpContractTest {
    private static final int MIB = 1 << 20;

    @AutoClose
    private final SteppedTarget target;

    SrpContractTest(RdmaProviderFixture provider) {
        target = new SteppedTarget(
                provider,
                config -> TestSettings.withListen(config, List.of(Address.parse("srp://" + provider.host() + ":0"))));
    }

    private static ByteBuffer login() {
        return SrpIus.login("default", SrpIus.IMMEDIATE);
    }

    @Test
    void aLoginIsAnsweredWithItsTagTheCreditsAndTheLimits() {
        assertThat(new SrpHost(target, 0, login()).answer.array())
                .startsWith(Arrays.copyOf(
                        IscsiPdu.hex("c0000000 00000081 1122334455667788 00002044 00000100 0006 80"), 52));
        assertThat(new SrpHost(target, 0, login().putLong(40, 7)).answer.array())
                .startsWith(IscsiPdu.hex("c2000000 00010003 1122334455667788 0000000000000000 0006 000000000000"));
        target.awaitConnections(1);
    }

    @Test
    void scatteredMemoryIsWrittenAndReadInTheOrderOfItsDescriptorsOverSeveralRounds() {
        SrpHost host = SrpHost.loggedIn(target, 0);
        int length = 2 * MIB + 4096;
        byte[] memory = RdmaProviderFixture.randomBytes(length, 1);
        Random random = new Random(2);
        int[] cuts = IntStream.concat(IntStream.of(0, 0, length), random.ints(253, 0, length))
                .sorted()
                .toArray();
        List<byte[]> descriptors = new ArrayList<>();
        ByteBuffer expected = ByteBuffer.allocate(length);
        for (int i = cuts.length - 1; i > 0; i--) {
            descriptors.add(host.descriptor(cuts[i - 1], cuts[i] - cuts[i - 1]));
            expected.put(memory, cuts[i - 1], cuts[i] - cuts[i - 1]);
        }
        host.peer.put(0, memory);

        host.exchange(
                        SrpIus.indirect(
                                0, ScsiInitiator.cdb("8a00", 0, length / 512), SrpIus.INDIRECT_OUT, descriptors),
                        0)
                .goodData();

        assertThat(host.readBlocks(0, length)).isEqualTo(expected.array());
        assertThat(host.exchange(
                                SrpIus.indirect(
                                        0, ScsiInitiator.cdb("8800", 0, length / 512), SrpIus.INDIRECT_IN, descriptors),
                                length)
                        .goodData()
                        .array())
                .isEqualTo(memory);
    }

    @Test
    void immediateDataNeedsNoRdmaReadAtAnyOffsetThatIsGranted() {
        byte[] data = RdmaProviderFixture.randomBytes(4096, 3);
        SrpHost host = new SrpHost(target, 0, login().putShort(48, (short) 83));
        host.unitAttentions(0);

        host.exchange(SrpIus.immediate(0, ScsiInitiator.cdb("8a00", 0, 8), 83, data), 0)
                .goodData();
        host.exchange(SrpIus.immediate(0, ScsiInitiator.cdb("9300", 8, 300), 83, Arrays.copyOf(data, 512)), 0)
                .goodData();

        assertThat(host.readBlocks(0, 4096)).isEqualTo(data);
        assertThat(host.readBlocks(307, 512)).isEqualTo(Arrays.copyOf(data, 512));
        assertThat(target.total(CounterSubject.CONNECTION, Counter.RDMA_READS)).isZero();
        assertThat(new SrpHost(target, 0, login().putShort(48, (short) 52)).answer.get(26) & SrpIus.IMMEDIATE)
                .isZero();
    }

    @Test
    void aHostMaySpendAllOfItsCreditsAndGetsThemBack() {
        SrpHost host = SrpHost.loggedIn(target, 0);
        for (int round = 0; round < 3; round++) {
            List<Long> tags = Stream.generate(() -> host.send(SrpIus.testUnitReady()))
                    .limit(129)
                    .toList();
            tags.forEach(tag -> assertThat(host.next().getLong(8)).isEqualTo(tag));
            assertThat(host.credits).isEqualTo(129);
        }
    }

    @Test
    void aWrongKeyEndsOnlyItsChannel() {
        SrpHost host = SrpHost.loggedIn(target, 0);
        SrpHost second = new SrpHost(target, 0, SrpIus.login("default", SrpIus.MULTI_CHANNEL));

        second.send(SrpIus.command(
                0, ScsiInitiator.cdb("8a00", 0, 128), SrpIus.DIRECT_OUT, SrpIus.descriptor(4096, 0x7654_3210, 65536)));

        second.awaitEnd();
        assertThat(host.readBlocks(0, 65536)).containsOnly(0);
    }

    @Test
    void anUnusedIwarpChannelIsNotPingedAndEndsAfterAnotherOfItsSession() {
        SrpHost used = SrpHost.loggedIn(target, 0);
        assumeTrue(used.peer.device.iwarp(), "only on iWARP must the host send first");
        SrpHost unused = new SrpHost(target, 0, SrpIus.login("default", SrpIus.MULTI_CHANNEL));
        for (int round = 0; round < 3; round++) {
            target.advance(Duration.ofSeconds(31));
            used.next();
            used.write(SrpIus.bare(0x41).array());
            used.run(0, ScsiInitiator.TEST_UNIT_READY).goodData();
        }
        assertThat(unused.isSilent()).isTrue();

        used.close();
        target.awaitConnections(1);
        target.advance(Duration.ofSeconds(1));

        unused.awaitEnd();
    }

    @Test
    void aSilentHostIsPingedAndOneThatDoesNotAnswerIsDropped() {
        SrpHost host = SrpHost.loggedIn(target, 0);
        for (boolean answers : new boolean[] {true, true, false}) {
            target.advance(Duration.ofSeconds(31));
            assertThat(host.next().array()).isEqualTo(IscsiPdu.hex("81000000 00000000 0000000000000000"));
            if (answers) {
                host.write(SrpIus.bare(0x41).array());
                host.run(0, ScsiInitiator.TEST_UNIT_READY).goodData();
            }
        }
        target.advance(Duration.ofSeconds(31));
        host.awaitEnd();
    }
}
