package io.blockwire.target.transport.srp;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.FaultyDisks;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiInitiator;
import io.blockwire.target.testing.SrpHost;
import io.blockwire.target.testing.SrpIus;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TestSettings;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that the channels of an SRP session are one I_T nexus, on a target that puts them on different pollers. */
class SrpSessionTest extends SrpTestBase {
    private static final String RESERVE = "16 0000000000";
    private static final int CONFLICT = 0x18;

    @BeforeEach
    void useSeveralPollers() {
        fixture.withDefaultsOn(limits -> TestSettings.withCores(limits, 4));
    }

    private void holdDisks() {
        fixture.allDisks.forEach(disks -> disks.hold(_ -> true));
    }

    private void releaseDisks() {
        fixture.allDisks.forEach(FaultyDisks::release);
    }

    private static void reserveOut(ScsiInitiator host, String action, long key, long otherKey) {
        host.writing(
                        0,
                        "5f" + action + "0000 00000018",
                        ByteBuffer.allocate(24)
                                .putLong(key)
                                .putLong(otherKey)
                                .put(20, (byte) 1)
                                .array())
                .goodData();
    }

    @Test
    void channelsShareUnitAttentionsAndAReserveThatEndsWithTheLastOfThem() {
        SrpHost first = serve("ram:1M");
        SrpHost second = logIn(SrpIus.MULTI_CHANNEL);
        ScsiHost other = ScsiHost.connectTo(fixture.target, ISER).login();
        assertThat(second.answer.get(26)).isEqualTo((byte) 0x82);
        assertThat(second.unitAttentions(0)).isEmpty();
        assertThat(rows(CounterSubject.CONNECTION).subList(0, 2))
                .map(row -> List.of(
                        row.label("host"),
                        row.label("export"),
                        row.label("controller"),
                        row.get(Counter.QID),
                        row.get(Counter.POLLER)))
                .containsExactly(
                        List.of(SrpIus.PORT_ID, "default", "1", 1L, 0L),
                        List.of(SrpIus.PORT_ID, "default", "1", 2L, 1L));

        first.run(0, RESERVE).goodData();
        first.close();
        fixture.target.awaitConnections(2);

        second.writeBlocks(0, new byte[512]).goodData();
        assertThat(other.writeBlocks(0, new byte[512]).code()).isEqualTo(CONFLICT);
        second.close();
        fixture.target.awaitConnections(1);
        other.writeBlocks(0, new byte[512]).goodData();
        assertThat(rows(CounterSubject.LOST_PATH)).isEmpty();
    }

    @Test
    void aSingleChannelLoginEndsTheSessionAndItsQueuedWritesButNotAnotherExtensionsSession() {
        SrpHost first = serve("a.img,size=1M");
        SrpHost second = logIn(SrpIus.MULTI_CHANNEL);
        SrpHost separate = logIn(SrpIus.login("default", 0).putLong(32, 2));
        holdDisks();
        startWrite(first, 0, 1);
        startWrite(second, 0, 2);
        assertThat(second.isSilent()).isTrue();

        SrpHost again = logIn(0);

        assertThat(again.answer.get(26)).isEqualTo((byte) 0x81);
        first.awaitEnd();
        second.awaitEnd();
        releaseDisks();
        assertThat(List.of(again.unitAttentions(0), separate.unitAttentions(0))).containsOnly(List.of(0x06_2900));
        assertThat(again.readBlocks(0, 512)).containsOnly(1);
        assertThat(rows(CounterSubject.LOST_PATH)).hasSize(1);
    }

    @Test
    void aSessionHasAtMostEightChannels() {
        serve("ram:1M");
        assertThat(Stream.generate(() -> logIn(SrpIus.MULTI_CHANNEL)).limit(7)).allMatch(SrpHost::isAccepted);

        assertThat(logIn(SrpIus.MULTI_CHANNEL).rejection()).isEqualTo(0x1_0006);

        assertThat(rows(CounterSubject.REFUSAL)).isEmpty();
    }

    @Test
    void anAbortReturnsTheCreditOfItsTaskAndWaitsForAWriteAtTheDisk() {
        SrpHost host = serve("a.img,size=1M");
        holdDisks();
        long atDisk = startWrite(host, 0, 1);
        long queued = startWrite(host, 0, 2);

        for (long tag : new long[] {-1, queued ^ 1L << 40, queued}) {
            host.send(SrpIus.taskManagement(SrpIus.ABORT_TASK, 0, tag));
            assertThat(host.nextResponseCode()).isZero();
            assertThat(host.credits).isEqualTo(tag == queued ? 128 : 127);
        }
        host.send(SrpIus.taskManagement(SrpIus.ABORT_TASK, 0, atDisk));
        assertThat(host.isSilent()).isTrue();
        releaseDisks();

        assertThat(host.nextResponseCode()).isZero();
        assertThat(host.credits).isEqualTo(129);
        assertThat(host.readBlocks(0, 512)).containsOnly(1);
    }

    @ParameterizedTest
    @ValueSource(ints = {SrpIus.ABORT_TASK_SET, 0x04, SrpIus.LU_RESET})
    void aFunctionOnOneChannelAbortsTheTasksOfAnotherWhichGetsItsCreditsBack(int function) {
        SrpHost first = serve("a.img,size=1M");
        SrpHost second = logIn(SrpIus.MULTI_CHANNEL);
        holdDisks();
        IntStream.rangeClosed(1, 129).forEach(value -> startWrite(second, 0, value));
        assertThat(second.isSilent()).isTrue();

        first.send(SrpIus.taskManagement(function, 0, 0));
        assertThat(first.isSilent()).isTrue();
        releaseDisks();

        assertThat(first.nextResponseCode()).isZero();
        while (!second.isSilent()) {
            assertThat(second.next().get(0)).as("an SRP_CRED_REQ").isEqualTo((byte) 0x81);
            second.write(SrpIus.bare(0x41).array());
        }
        assertThat(List.of(first.credits, second.credits)).containsOnly(129);
        assertThat(second.unitAttentions(0)).hasSize(function == SrpIus.LU_RESET ? 1 : 0);
        assertThat(second.readBlocks(0, 512)).containsOnly(1);
    }

    @Test
    void twoChannelsMayAbortTheSameTaskAtOnceAndOneOfThemMayCloseMeanwhile() {
        SrpHost first = serve("a.img,size=1M");
        SrpHost second = logIn(SrpIus.MULTI_CHANNEL);
        SrpHost third = logIn(SrpIus.MULTI_CHANNEL);
        holdDisks();
        long tag = startWrite(third, 0, 1);
        assertThat(third.isSilent()).isTrue();
        Stream.of(first, second, third).forEach(each -> each.send(SrpIus.taskManagement(SrpIus.ABORT_TASK, 0, tag)));
        assertThat(Stream.of(first, second, third)).allMatch(SrpHost::isSilent);

        third.close();
        releaseDisks();

        assertThat(List.of(first.nextResponseCode(), second.nextResponseCode())).containsOnly(0);
        fixture.target.awaitConnections(2);
    }

    @Test
    void anAbortWaitsForTheWriteOfAChannelThatHasClosed() {
        SrpHost first = serve("a.img,size=1M");
        SrpHost second = logIn(SrpIus.MULTI_CHANNEL);
        holdDisks();
        startWrite(second, 0, 7);
        assertThat(second.isSilent()).isTrue();
        second.close();
        fixture.target.advance(Duration.ofSeconds(1));

        first.send(SrpIus.taskManagement(SrpIus.ABORT_TASK_SET, 0, 0));

        assertThat(first.isSilent()).isTrue();
        releaseDisks();
        assertThat(first.nextResponseCode()).isZero();
        assertThat(fixture.bytesOf("a.img", 0, 512)).containsOnly(7);
    }

    @ParameterizedTest
    @CsvSource({"2,9,5", "8,9,5", "64,0,4", "0,0,4", "1,9,0"})
    void eachFunctionHasItsResponse(int function, int lun, int response) {
        SrpHost host = serve("ram:1M");
        host.send(SrpIus.taskManagement(function, lun, 0));
        assertThat(host.nextResponseCode()).isEqualTo(response);
    }

    @Test
    void anOrderedCommandWaitsForTheEarlierOnesOfItsChannel() {
        SrpHost host = serve("a.img,size=1M");
        holdDisks();
        List<Long> tags =
                List.of(startWrite(host, 0, 1), host.send(SrpIus.testUnitReady().put(29, (byte) 2)));
        assertThat(host.isSilent()).isTrue();
        releaseDisks();
        assertThat(List.of(host.next().getLong(8), host.next().getLong(8))).isEqualTo(tags);
    }

    @Test
    void aRegistrationHasSrpsTransportIdAndOutlastsARestart() {
        reserveOut(serve("a.img,size=1M"), "00 00", 0, 0xA);
        fixture.restart();
        SrpHost host = SrpHost.loggedIn(fixture.target, SRP);
        reserveOut(logIn(SrpIus.MULTI_CHANNEL), "01 01", 0xA, 0);
        ScsiHost other = ScsiHost.connectTo(fixture.target, ISER).login();

        byte[] status =
                other.reading(0, "5e 03 0000000000 1000", 4096).goodData().array();

        assertThat(status)
                .hasSize(56)
                .endsWith(IscsiPdu.hex("00000018 04000000 00000000" + SrpIus.PORT_ID.substring(2)));
        host.writeBlocks(0, new byte[512]).goodData();
        assertThat(other.writeBlocks(0, new byte[512]).code()).isEqualTo(CONFLICT);
        assertThat(fixture.io()
                        .run(Capsule.write(0, 1).withInCapsuleData(new byte[512]))
                        .status())
                .isEqualTo(0x083);
    }

    @Test
    void aPreemptAndAbortEndsTheQueuedWritesOfEveryChannel() {
        SrpHost first = serve("a.img,size=1M");
        SrpHost second = logIn(SrpIus.MULTI_CHANNEL);
        ScsiHost other = ScsiHost.connectTo(fixture.target, ISER).login();
        reserveOut(first, "00 00", 0, 0xA);
        reserveOut(other, "00 00", 0, 0xB);
        holdDisks();
        startWrite(first, 0, 1);
        assertThat(first.isSilent()).isTrue();
        startWrite(first, 0, 2);
        startWrite(second, 0, 3);

        other.start(
                IscsiPdu.command(0, "5f 05 01 0000 00000018", ScsiHost.WRITES, 24),
                ByteBuffer.allocate(24).putLong(0xB).putLong(0xA).array());

        assertThat(List.of(first.next().get(19), second.next().get(19)))
                .as("TASK ABORTED")
                .containsOnly((byte) 0x40);
        releaseDisks();
        other.finish().goodData();
        assertThat(other.readBlocks(0, 512)).containsOnly(1);
    }

    @Test
    void aReplacedVolumeStaysHiddenAfterADisconnectButNotAfterALogoutOrUnderAnotherExtension() {
        serve("a.img,size=1M").close();
        fixture.target.awaitConnections(0);
        fixture.reload(LISTEN + TargetFixture.export("default"));
        fixture.reload(LISTEN + TargetFixture.export("default", "b.img,size=1M"));

        SrpHost reconnected = logIn(0);
        assertThat(reconnected.run(0, ScsiInitiator.TEST_UNIT_READY).code()).isEqualTo(0x05_2500);
        assertThat(logIn(SrpIus.login("default", 0).putLong(32, 2)).unitAttentions(0))
                .containsExactly(0x06_2900);
        assertThat(fixture.trace).anyMatch(event -> event.text().matches("LUN 0 is hidden .* another id_ext"));
        reconnected.write(SrpIus.bare(3).array());
        reconnected.awaitEnd();
        assertThat(logIn(0).unitAttentions(0)).containsExactly(0x06_2900);
    }
}
