package io.blockwire.target.transport.srp;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.ScsiInitiator;
import io.blockwire.target.testing.SrpHost;
import io.blockwire.target.testing.SrpIus;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests that malformed logins are rejected with their reason, and that a malformed IU ends only its channel. */
class SrpBadInputTest extends SrpTestBase {
    private static final String WRITE = ScsiInitiator.cdb("8a00", 0, 1);
    private static final byte[] BLOCK = SrpIus.descriptor(4096, 1, 512);

    private static ByteBuffer login() {
        return SrpIus.login("default", 0);
    }

    private static ByteBuffer cut(ByteBuffer iu, int length) {
        return ByteBuffer.wrap(Arrays.copyOf(iu.array(), length));
    }

    static Stream<Arguments> badLogins() {
        return Stream.of(
                Arguments.of(cut(login(), 12), 0x1_0000),
                Arguments.of(cut(login(), 0), 0x1_0000),
                Arguments.of(login().put(11, (byte) 2), 0x1_0000),
                Arguments.of(login().putInt(12, 63), 0x1_0000),
                Arguments.of(login().putInt(12, 8261), 0x1_0002),
                Arguments.of(login().putInt(12, -1), 0x1_0002),
                Arguments.of(login().putLong(40, 0), 0x1_0003),
                Arguments.of(login().putShort(8, (short) 0x0E), 0x1_0004),
                Arguments.of(login().put(10, (byte) 2), 0x1_0005));
    }

    @ParameterizedTest
    @MethodSource("badLogins")
    void aMalformedLoginIsRejectedWithItsReasonAndEndsNoSession(ByteBuffer login, int reason) {
        SrpHost host = serve("ram:1M");

        assertThat(logIn(login).rejection()).isEqualTo(reason);

        fixture.target.awaitConnections(1);
        assertThat(List.of(Counter.ACCEPTED, Counter.REFUSED))
                .map(counter -> fixture.target.total(CounterSubject.DEVICE, counter))
                .containsOnly(1L);
        host.run(0, ScsiInitiator.TEST_UNIT_READY).goodData();
    }

    private static ByteBuffer indirect() {
        return SrpIus.indirect(0, WRITE, SrpIus.INDIRECT_OUT, List.of(BLOCK, BLOCK));
    }

    static Stream<Arguments> badIus() {
        return Stream.of(
                Arguments.of(cut(SrpIus.testUnitReady(), 15), "shorter than any"),
                Arguments.of(cut(SrpIus.testUnitReady(), 47), "a request of 47 bytes"),
                Arguments.of(cut(SrpIus.taskManagement(1, 0, 0), 40), "a request of 40 bytes"),
                Arguments.of(cut(SrpIus.testUnitReady(), 8261), "failed"),
                Arguments.of(SrpIus.bare(0x00), "type 0x0"),
                Arguments.of(SrpIus.bare(0x41), "type 0x41"),
                Arguments.of(SrpIus.testUnitReady().put(31, (byte) 4), "ends within"),
                Arguments.of(SrpIus.command(0, WRITE, 0x40, BLOCK), "unknown data buffer format"),
                Arguments.of(SrpIus.command(0, WRITE, 0x03, BLOCK), "unknown data buffer format"),
                Arguments.of(SrpIus.command(0, WRITE, SrpIus.DIRECT_OUT, new byte[15]), "ends within"),
                Arguments.of(
                        SrpIus.command(0, WRITE, SrpIus.DIRECT_OUT, SrpIus.descriptor(-256, 1, 512)), "address space"),
                Arguments.of(indirect().put(6, (byte) 3), "ends within"),
                Arguments.of(indirect().put(6, (byte) 1), "allow_ext_sg"),
                Arguments.of(indirect().putInt(64, 1025), "do not add up"),
                Arguments.of(indirect().putInt(80, -512).putInt(64, 0), "do not add up"),
                Arguments.of(SrpIus.immediate(0, WRITE, 68, new byte[512]).putInt(48, 513), "ends within"),
                Arguments.of(SrpIus.immediate(0, WRITE, 68, new byte[512]).putInt(48, -68), "ends within"),
                Arguments.of(SrpIus.immediate(0, WRITE, 68, new byte[512]).put(31, (byte) 20), "ends within"));
    }

    private void assertClosedFor(SrpHost channel, String cause) {
        channel.awaitEnd();
        fixture.disks.release();
        fixture.target.awaitConnections(1);
        assertThat(fixture.trace).anySatisfy(event -> assertThat(event.text()).contains("is closing", cause));
        assertThat(fixture.target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES))
                .isZero();
    }

    @ParameterizedTest
    @MethodSource("badIus")
    void aMalformedIuEndsItsChannelAndFreesWhatThatHeld(ByteBuffer iu, String cause) {
        SrpHost host = serve("a.img,size=1M");
        SrpHost second = logIn(SrpIus.MULTI_CHANNEL);
        fixture.disks.hold(_ -> true);
        second.send(
                SrpIus.command(0, ScsiInitiator.cdb("8800", 0, 128), SrpIus.DIRECT_IN, second.descriptor(0, 65536)));

        second.write(iu.array());

        assertClosedFor(second, cause);
        assertThat(host.readBlocks(0, 512)).containsOnly(0);
    }

    @Test
    void immediateDataThatWasNotGrantedEndsTheChannel() {
        serve("a.img,size=1M");
        SrpHost second = logIn(SrpIus.login("default", SrpIus.MULTI_CHANNEL));

        startWrite(second, 0, 1);

        assertClosedFor(second, "not been granted");
    }

    @Test
    void oneRequestBeyondTheCreditsEndsTheChannel() {
        serve("a.img,size=1M");
        SrpHost second = logIn(SrpIus.MULTI_CHANNEL);
        fixture.disks.hold(_ -> true);
        IntStream.range(0, second.credits).forEach(lba -> startWrite(second, lba, 1));
        assertThat(second.isSilent()).isTrue();

        startWrite(second, 500, 1);

        assertClosedFor(second, "without a credit");
        assertThat(fixture.bytesOf("a.img", 500 * 512, 512)).containsOnly(0);
    }

    @Test
    void aWellFormedCommandThatCannotRunOnlyFails() {
        SrpHost host = serve("ram:1M");
        byte[] both = RawSocket.join(host.descriptor(0, 512), host.descriptor(512, 512));
        byte[] longCdb = RawSocket.join(new byte[16], host.descriptor(0, 512));

        assertThat(host.exchange(SrpIus.command(0, WRITE, 0x11, both), 0).code())
                .as("bidirectional")
                .isEqualTo(0x05_0E03);
        assertThat(host.exchange(
                        SrpIus.command(0, "7f", SrpIus.DIRECT_OUT, longCdb).put(31, (byte) 16), 0))
                .extracting(ScsiInitiator.Result::code, ScsiInitiator.Result::residual)
                .containsExactly(0x05_2000, -512);
        assertThat(host.run(9, ScsiInitiator.TEST_UNIT_READY).code()).isEqualTo(0x05_2500);
        host.exchange(SrpIus.command(0, WRITE, SrpIus.DIRECT_OUT, host.descriptor(0, -1)), 0)
                .goodData();
    }
}
