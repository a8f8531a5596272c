package io.blockwire.target.transport.iscsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.IserHost;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.testing.TargetFixture;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the iSCSI login, with its key negotiation and refusals, and discovery by SendTargets. */
class LoginTest extends ScsiTestBase {
    private static final String HOST = "InitiatorName=" + ScsiHost.NAME;
    private static final String TARGET = "TargetName=" + Export.DEFAULT_IQN;

    @BeforeEach
    void start() {
        fixture.start(LISTEN + """
                [export.default]
                hosts = ['web']
                [export.default.volume.1]
                source = 'a.img,size=1M'
                [export.Not_Yours]
                hosts = ['iqn.2026-12.com.example:other']
                [export.elsewhere]
                allow-any-host = true
                listen = ['iser://127.0.0.1']
                [host.web]
                iqn = ' IQN.2026-12.com.Example:host'
                """);
    }

    private Port port(int index) {
        return fixture.target.target.ports().get(index);
    }

    @Test
    void eachKeyIsAnsweredByItsRule() {
        ScsiHost host = connectTo(TCP);
        IscsiPdu security = host.exchange(IscsiPdu.of(0x43, 0x81)
                .withKeys(
                        HOST.toUpperCase(Locale.ROOT).replace("INITIATORNAME", "InitiatorName"),
                        TARGET,
                        "AuthMethod=CHAP,None"));
        assertThat(List.of(security.u8(1), security.word(12)))
                .as("flags and TSIH")
                .containsExactly(0x81, 0);
        assertThat(security.pairs())
                .containsExactly("TargetPortalGroupTag=" + port(TCP).id(), "AuthMethod=None");
        String offers = "HeaderDigest=CRC64,CRC32C,None DataDigest=None,CRC32C MaxConnections=8 InitialR2T=No"
                + " ImmediateData=No FirstBurstLength=0x10000 MaxBurstLength=4096"
                + " DefaultTime2Wait=2 DefaultTime2Retain=20"
                + " MaxOutstandingR2T=4 DataPDUInOrder=No ErrorRecoveryLevel=2 OFMarker=Yes RDMAExtensions=Yes X-a.b=c";
        String answers = "HeaderDigest=CRC32C DataDigest=None MaxConnections=1 InitialR2T=No ImmediateData=No"
                + " FirstBurstLength=4096 MaxBurstLength=4096 DefaultTime2Wait=2 DefaultTime2Retain=0"
                + " MaxOutstandingR2T=1"
                + " DataPDUInOrder=Yes ErrorRecoveryLevel=0 OFMarker=No RDMAExtensions=No X-a.b=NotUnderstood"
                + " MaxRecvDataSegmentLength=262144";
        assertThat(host.tryLogin(0, offers.split(" ")).pairs()).containsExactly(answers.split(" "));
        assertThat(host.loginResponse.word(12)).as("the TSIH").isPositive();
        assertThat(host.unitAttentions(0)).containsExactly(0x06_2900);
        assertThat(fixture.target.connection(1).labels())
                .containsEntry("host", ScsiHost.NAME)
                .containsEntry("subsystem", Export.DEFAULT_IQN);
    }

    @Test
    void aHostThatDoesNotNegotiateFirstBurstLengthGetsInitialR2tYes() {
        assertThat(connectTo(TCP).tryLogin(0, HOST, TARGET, "InitialR2T=No").pairs())
                .containsExactly("TargetPortalGroupTag=" + port(TCP).id(), "InitialR2T=Yes");
    }

    @Test
    void overRdmaThereIsNoDigestOrDataOutAndRdmaExtensionsAreRequired() {
        assertThat(connectTo(ISER)
                        .login(ScsiHost.NAME, "default", "HeaderDigest=CRC32C,None")
                        .loginResponse
                        .pairs())
                .contains(
                        "RDMAExtensions=Yes", "InitialR2T=Yes", "HeaderDigest=None", "TargetRecvDataSegmentLength=8192")
                .noneMatch(pair -> pair.startsWith("MaxRecv"));
        assertThat(connectTo(ISER).tryLogin(0, HOST, TARGET).loginStatus()).isEqualTo(0x0200);
    }

    @ParameterizedTest
    @CsvSource({
        "HOST TargetName=iqn.2026-12.io.blockwire:none,0x0203",
        "HOST TargetName=iqn.2026-12.io.blockwire:not-yours,0x0202",
        "HOST TargetName=iqn.2026-12.io.blockwire:elsewhere,0x0203",
        "HOST TargetName=nonsense,0x0203",
        "HOST,0x0207",
        "TARGET,0x0207",
        "InitiatorName=nqn.2026-12.com.example:host TARGET,0x0200",
        "HOST TARGET SessionType=Boot,0x0209",
        "HOST TARGET AuthMethod=CHAP,0x0201",
        "HOST TARGET MaxBurstLength=511,0x0200",
        "HOST TARGET MaxRecvDataSegmentLength=many,0x0200",
        "HOST TARGET ImmediateData=yes,0x0200",
        "HOST TARGET HOST,0x0200",
        "HOST TARGET no-value,0x0200"
    })
    void aRefusalHasItsStatusIsListedAndEndsTheConnection(String text, int status) {
        ScsiHost host = connectTo(TCP);
        assertThat(host.tryLogin(
                                0,
                                text.replace("HOST", HOST)
                                        .replace("TARGET", TARGET)
                                        .split(" "))
                        .loginStatus())
                .isEqualTo(status);
        assertThat(fixture.target.target.counters().rows(CounterSubject.REFUSAL))
                .hasSize(1);
        fixture.target.awaitConnections(0);
        host.awaitEnd();
    }

    @ParameterizedTest
    @CsvSource({
        "0,0x43870001,0x0205",
        "12,1,0x020A",
        "0,0x43860000,0x0200",
        "0,0x43840000,0x0200",
        "0,0x43C70000,0x0200",
        "0,0x430C0000,0x0200"
    })
    void aWrongHeaderIsRefused(int offset, int word, int status) {
        assertThat(connectTo(TCP)
                        .exchange(IscsiPdu.of(0x43, 0x87).set(offset, word).withKeys(HOST, TARGET))
                        .loginStatus())
                .isEqualTo(status);
    }

    @Test
    void loginTextMaySpanPdusUpToALimit() {
        ScsiHost host = connectTo(TCP);
        assertThat(host.exchange(IscsiPdu.of(0x43, 0x44).withData("Initiator".getBytes(StandardCharsets.UTF_8)))
                        .u8(1))
                .isEqualTo(0x04);
        assertThat(host.tryLogin(0, "Name=" + ScsiHost.NAME, TARGET).loginStatus())
                .isZero();

        ScsiHost endless = connectTo(TCP);
        assertThat(Stream.generate(
                                () -> endless.exchange(IscsiPdu.of(0x43, 0x44).withData(filled(8192, 'a')))
                                        .loginStatus())
                        .limit(9))
                .containsExactly(0, 0, 0, 0, 0, 0, 0, 0, 0x0200);
        String[] unknown = Stream.concat(
                        Stream.of(HOST, TARGET), IntStream.range(0, 900).mapToObj(i -> "X-" + i + "="))
                .toArray(String[]::new);
        assertThat(connectTo(TCP).tryLogin(0, unknown).loginStatus()).isEqualTo(0x0200);
    }

    @ParameterizedTest
    @ValueSource(ints = {TCP, ISER})
    void aConnectionMustStartWithALoginAndFinishItInTime(int port) {
        ScsiHost early = connectTo(port);
        early.send(IscsiPdu.command(0, ScsiHost.TEST_UNIT_READY, 0x80, 0));
        early.awaitEnd();
        ScsiHost slow = connectTo(port);
        assertThat(slow.exchange(IscsiPdu.of(0x43, 0x04).withKeys(HOST, TARGET)).loginStatus())
                .isZero();
        fixture.target.advance(Duration.ofSeconds(11));
        slow.awaitEnd();
    }

    @Test
    void aSecondLoginReplacesTheSessionAndDropsItsWaitingWrite() {
        ScsiHost old = connectTo(TCP).login();
        ScsiHost otherPath = connectTo(OTHER_TCP).login();
        fixture.disks.hold(_ -> true);
        for (int value : new int[] {1, 2}) {
            old.start(IscsiPdu.command(0, ScsiHost.cdb("8a00", 0, 1), ScsiHost.WRITES, 512), filled(512, value));
        }
        fixture.target.until(() -> fixture.disks.held() == 1);
        ScsiHost renewed = connectTo(TCP).login();
        fixture.disks.release();
        old.awaitEnd();
        assertThat(renewed.readBlocks(0, 512)).containsOnly(1);
        assertThat(otherPath.run(0, ScsiHost.TEST_UNIT_READY).code()).isZero();
    }

    private static IscsiPdu text(int transferTag, String... pairs) {
        return IscsiPdu.of(0x04, 0x80).set(20, transferTag).withKeys(pairs);
    }

    private String portal(int index) {
        return "TargetAddress=" + port(index).address().authority() + ","
                + port(index).id();
    }

    @Test
    void discoveryListsOnlyTheHostsTargetsOnItsOwnTransport() {
        ScsiHost tcp = connectTo(TCP);
        tcp.tryLogin(0, HOST, "SessionType=Discovery");
        assertThat(tcp.exchange(text(-1, "SendTargets=All")).pairs())
                .containsExactly(TARGET, portal(TCP), portal(OTHER_TCP));
        assertThat(tcp.exchange(IscsiPdu.command(0, ScsiHost.TEST_UNIT_READY, 0x80, 0))
                        .opcode())
                .isEqualTo(0x3F);
        assertThat(tcp.exchange(text(5)).opcode()).isEqualTo(0x3F);
        ScsiHost iser = connectTo(ISER);
        iser.tryLogin(0, HOST, "SessionType=Discovery");
        assertThat(iser.exchange(text(-1, "SendTargets=All")).pairs())
                .containsExactly(TARGET, portal(ISER), "TargetName=iqn.2026-12.io.blockwire:elsewhere", portal(ISER));
        ScsiHost normal = connectTo(ISER).login();
        assertThat(normal.exchange(text(-1, "SendTargets=")).pairs()).containsExactly(TARGET, portal(ISER));
        assertThat(normal.exchange(text(-1, "SendTargets=All", "X-a=b")).pairs())
                .containsExactly("X-a=NotUnderstood", "SendTargets=Reject");
    }

    @Test
    void aLongTargetListIsSplitAtTheHostsSegmentLength() {
        fixture.reload(LISTEN
                + IntStream.range(0, 50)
                        .mapToObj(i -> TargetFixture.export("e" + i))
                        .collect(Collectors.joining()));
        ScsiHost host = connectTo(TCP);
        host.tryLogin(0, HOST, "SessionType=Discovery", "MaxRecvDataSegmentLength=512");
        List<IscsiPdu> pieces = new ArrayList<>(List.of(host.exchange(text(-1, "SendTargets=All"))));
        while (pieces.getLast().u8(1) == 0x40 && pieces.size() < 100) {
            pieces.add(host.exchange(text(pieces.getLast().word(20))));
        }
        assertThat(pieces).allMatch(piece -> piece.data().length <= 512);
        assertThat(List.of(pieces.getLast().u8(1), pieces.getLast().word(20))).containsExactly(0x80, -1);
        assertThat(text(0).withData(RawSocket.join(
                                pieces.stream().map(IscsiPdu::data).toArray(byte[][]::new)))
                        .pairs())
                .hasSize(150)
                .endsWith("TargetName=iqn.2026-12.io.blockwire:e49", portal(TCP), portal(OTHER_TCP));
    }

    @Test
    void nvmeDiscoveryNamesNoScsiListener() {
        fixture.reload(exporting("a.img,size=1M"));
        ByteBuffer log = RawRdmaQueue.controller(fixture.target, Capsule.DISCOVERY, 0)
                .reading(Capsule.of(0x02, 0, 255 << 16 | 0x70), 1024);
        assertThat(log.getLong(8)).as("the export, and the discovery subsystem").isEqualTo(2);
    }

    @Test
    void whileAFragmentIsBrokenOrAllVolumesAreOfflineHostsAreToldToTryAgain() {
        fixture.write("blockwire.d/bad.toml", "[export");
        fixture.restart();
        assertThat(connectTo(TCP)
                        .tryLogin(0, HOST, "TargetName=iqn.2026-12.io.blockwire:none")
                        .loginStatus())
                .isEqualTo(0x0301);
        Stream.of("a.img", "blockwire.d/bad.toml")
                .forEach(
                        name -> assertThat(fixture.path(name).toFile().delete()).isTrue());
        fixture.restart();
        assertThat(connectTo(TCP).tryLogin(0, HOST, TARGET).loginStatus()).isEqualTo(0x0301);
    }

    @Test
    void anIserHostMayDeclareThatItsKeyCoversTheImmediateData() {
        serve("ram:1M");
        IserHost host =
                (IserHost) connectTo(ISER).login(ScsiHost.NAME, "default", "TaggedBufferForSolicitedDataOnly=No");
        host.keyCoversImmediate = true;
        byte[] data = RdmaProviderFixture.randomBytes(64 << 10, 1);
        host.writeBlocks(0, data).goodData();
        assertThat(host.readBlocks(0, data.length)).isEqualTo(data);
    }
}
