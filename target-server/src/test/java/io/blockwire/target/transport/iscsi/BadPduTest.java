package io.blockwire.target.transport.iscsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.IserHost;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.testing.TcpScsiHost;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the framing of PDUs over iSCSI and iSER, and how the target treats a host that violates the protocol. */
class BadPduTest extends ScsiTestBase {
    private static final String[] DIGESTS = {"HeaderDigest=CRC32C", "DataDigest=CRC32C"};
    private static final String WRITE_64K = ScsiHost.cdb("8a00", 0, 128);

    @BeforeEach
    void start() {
        fixture.start(exporting("ram:4M"));
    }

    private TcpScsiHost tcp(String... keys) {
        return (TcpScsiHost) connectTo(TCP).login(ScsiHost.NAME, "default", keys);
    }

    @ParameterizedTest
    @CsvSource({"Yes,Yes,None,262144", "No,No,CRC32C,512", "No,Yes,CRC32C,1001", "Yes,No,None,40000"})
    void dataMovesUnderEveryNegotiatedTransferMode(String immediate, String initialR2t, String digest, int segment) {
        ScsiHost host = tcp(
                "ImmediateData=" + immediate,
                "InitialR2T=" + initialR2t,
                "HeaderDigest=" + digest,
                "DataDigest=" + digest,
                "MaxBurstLength=100000",
                "MaxRecvDataSegmentLength=" + segment);
        for (int length : new int[] {512, 8192, 9216, (1 << 20) + 512}) {
            byte[] data = RdmaProviderFixture.randomBytes(length, length);
            host.writeBlocks(1, data).goodData();
            assertThat(host.readBlocks(1, length)).isEqualTo(data);
        }
        assertThat(host.exchange(IscsiPdu.command(0, ScsiHost.cdb("8800", 0, 1024), ScsiHost.READS, 512 << 10))
                        .data())
                .hasSize(Math.min(segment, 100_000));
    }

    @Test
    void bytesMayComeOneAtATimeWithAnAdditionalHeader() {
        TcpScsiHost host = tcp(DIGESTS);
        IscsiPdu ping = ScsiHost.ping(hex("010203")).set(16, 1).set(4, 2 << 24 | 3);
        byte[] header = RawSocket.join(ping.header().array(), new byte[8]);
        for (byte one :
                RawSocket.join(header, RawSocket.digest(header), hex("01020300"), RawSocket.digest(hex("01020300")))) {
            host.socket.write(new byte[] {one});
            fixture.target.target.step();
        }
        assertThat(host.next().data()).containsExactly(1, 2, 3);
        assertThat(host.exchange(ScsiHost.ping(filled(100_000, 7))).data())
                .as("a long ping")
                .isEqualTo(filled(8192, 7));
    }

    @ParameterizedTest
    @CsvSource({
        "a gap",
        "a second login",
        "data with a read",
        "more immediate data than the buffer",
        "more than the first burst",
        "a Data-Out that was not agreed",
        "a wrong offset",
        "more than was asked",
        "an early end",
        "another task's tag"
    })
    void theConnectionGetsARejectAndEndsOn(String fault) {
        TcpScsiHost host = tcp("InitialR2T=Yes");
        int tag = host.send(IscsiPdu.command(0, WRITE_64K, ScsiHost.WRITES, 65536));
        int transfer = host.next().word(20);
        byte[] block = new byte[512];
        IscsiPdu next = IscsiPdu.command(0, WRITE_64K, ScsiHost.WRITES, 65536).set(24, host.cmdSn);
        IscsiPdu bad = switch (fault) {
            case "a gap" -> next.set(24, host.cmdSn + 1);
            case "a second login" -> IscsiPdu.of(0x43, 0x87);
            case "data with a read" -> next.set(0, 0x01C1_0000).withData(block);
            case "more immediate data than the buffer" -> next.set(20, 511).withData(block);
            case "more than the first burst" -> next.withData(new byte[8196]);
            case "a Data-Out that was not agreed" -> next.set(0, 0x0121_0000);
            case "a wrong offset" -> TcpScsiHost.dataOut(tag, transfer, 0, 512, block, false);
            case "more than was asked" ->
                TcpScsiHost.dataOut(tag, transfer, 0, 0, block, true).set(4, 65540);
            case "an early end" -> TcpScsiHost.dataOut(tag, transfer, 0, 0, block, true);
            default -> TcpScsiHost.dataOut(tag + 1, transfer, 0, 0, block, false);
        };
        host.write(bad);
        IscsiPdu reject = host.next();
        assertThat(List.of(reject.opcode(), reject.u8(2))).containsExactly(0x3F, 4);
        assertThat(reject.data()).isEqualTo(bad.header().array());
        host.awaitEnd();
    }

    @Test
    void aWrongDigestOrDataSnWritesNothing() {
        for (int flipped : new int[] {40, 100}) {
            TcpScsiHost host = tcp(DIGESTS);
            byte[] bytes = host.encode(IscsiPdu.command(0, ScsiHost.cdb("8a00", 0, 1), ScsiHost.WRITES, 512)
                    .set(24, host.cmdSn)
                    .withData(filled(512, 9)));
            bytes[flipped] ^= 1;
            host.socket.write(bytes);
            if (flipped > 48) {
                assertThat(host.next().u8(2)).as("the Reject's reason").isEqualTo(2);
            }
            host.awaitEnd();
        }
        TcpScsiHost host = tcp();
        int tag = host.send(IscsiPdu.command(0, WRITE_64K, ScsiHost.WRITES, 65536));
        host.write(TcpScsiHost.dataOut(tag, host.next().word(20), 1, 0, filled(65536, 9), true));
        assertThat(host.finish().code()).isEqualTo(0x0B_4705);
        assertThat(host.readBlocks(0, 65536)).containsOnly(0);
    }

    @Test
    void aCommandOutsideTheWindowIsIgnoredWithItsData() {
        TcpScsiHost host = tcp("ImmediateData=No");
        for (int cmdSn : new int[] {host.cmdSn - 1, host.maxCmdSn + 1}) {
            host.write(IscsiPdu.command(0, ScsiHost.cdb("8a00", 0, 1), 0x20, 512)
                    .set(16, 7)
                    .set(24, cmdSn));
            host.write(TcpScsiHost.dataOut(7, IscsiPdu.NO_TAG, 0, 0, filled(512, 9), true));
        }
        assertThat(host.readBlocks(0, 512)).containsOnly(0);
    }

    @ParameterizedTest
    @ValueSource(ints = {0x20, ScsiHost.WRITES})
    void writeDataMustArriveIn30SecondsWhetherSolicitedOrNot(int flags) {
        TcpScsiHost host = tcp();
        host.send(IscsiPdu.command(0, WRITE_64K, flags, 65536));
        if (flags == ScsiHost.WRITES) {
            host.next();
        }
        fixture.target.advance(Duration.ofSeconds(1));
        for (int i = 0; i < 3; i++) {
            assertThat(host.exchange(ScsiHost.ping(new byte[0])).opcode()).isEqualTo(0x20);
            fixture.target.advance(Duration.ofSeconds(11));
        }
        host.awaitEnd();
    }

    @Test
    void aHostThatStopsReadingDelaysNoWriteAndItsReadsAreNotTorn() {
        TcpScsiHost stalledReader = tcp(DIGESTS);
        ScsiHost writer = loginAnotherHost("2", TCP);
        byte[] old = RdmaProviderFixture.randomBytes(1 << 20, 1);
        byte[] newer = RdmaProviderFixture.randomBytes(1 << 20, 2);
        writer.writeBlocks(0, old).goodData();
        IntStream.range(0, 32)
                .forEach(_ -> stalledReader.send(
                        IscsiPdu.command(0, ScsiHost.cdb("8800", 0, 2048), ScsiHost.READS, 1 << 20)));
        fixture.target.settle();
        writer.writeBlocks(0, newer).goodData();
        List<Boolean> wereOld = Stream.generate(
                        () -> stalledReader.finish().goodData().array())
                .limit(32)
                .peek(data -> assertThat(Arrays.equals(data, old) || Arrays.equals(data, newer))
                        .isTrue())
                .map(data -> Arrays.equals(data, old))
                .toList();
        assertThat(wereOld).startsWith(true).endsWith(false);
    }

    @ParameterizedTest
    @CsvSource({"10,0", "40,0", "76,512", "600,512"})
    void anIserMessageOfTheWrongLengthEndsTheConnection(int length, int announced) {
        IserHost host = (IserHost) connectTo(ISER).login();
        byte[] header = IscsiPdu.command(0, ScsiHost.cdb("8a00", 0, 1), ScsiHost.WRITES, 512)
                .set(4, announced)
                .set(24, host.cmdSn)
                .header()
                .array();
        host.writeMessage(Arrays.copyOf(RawSocket.join(Arrays.copyOf(hex("10"), 28), header), length));
        host.awaitEnd();
    }

    @Test
    void overIserACommandNeedsAnStagAndHelloIsAnswered() {
        IserHost host = (IserHost) connectTo(ISER).login();
        host.writeMessage(Arrays.copyOf(hex("20 aa 0010"), 28));
        assertThat(host.readMessage()).isEqualTo(Arrays.copyOf(hex("30 aa 0010"), 28));
        for (int flags : new int[] {ScsiHost.READS, ScsiHost.WRITES}) {
            host.send(IscsiPdu.command(0, ScsiHost.cdb(flags == ScsiHost.READS ? "8800" : "8a00", 0, 1), flags, 512));
            assertThat(host.finish().code()).isEqualTo(0x05_0E03);
        }
        for (int immediate : new int[] {0, 700}) {
            host.immediate = immediate;
            byte[] data = RdmaProviderFixture.randomBytes(4096, immediate);
            host.writeBlocks(0, data).goodData();
            assertThat(host.readBlocks(0, 4096)).isEqualTo(data);
        }
    }

    /** When the test ends, closing the target also checks that nothing has leaked. */
    @ParameterizedTest
    @ValueSource(ints = {TCP, ISER})
    void randomPdusHarmOnlyTheirOwnSession(int port) {
        ScsiHost bystander = connectTo(OTHER_TCP).login(ScsiHost.NAME + "2", "default");
        SplittableRandom random = new SplittableRandom(port);
        for (int session = 0; session < 150; session++) {
            try (ScsiHost host = connectTo(port).login(ScsiHost.NAME, "default", "ImmediateData=Yes")) {
                for (int i = 0; i < 12; i++) {
                    IscsiPdu pdu = randomPdu(random);
                    int opcode = pdu.opcode();
                    if (opcode == 2 && (pdu.u8(1) & 0x7F) == 7) {
                        continue; // a cold reset rightly ends the other sessions
                    }
                    host.write(pdu.set(24, opcode > 6 || opcode == 5 || pdu.u8(0) >= 0x40 ? host.cmdSn : host.cmdSn++));
                }
                fixture.target.settle();
            }
            fixture.target.awaitConnections(1);
            bystander.unitAttentions(0);
        }
        bystander.writeBlocks(0, filled(512, 1)).goodData();
    }

    private static IscsiPdu randomPdu(SplittableRandom random) {
        int opcode = new int[] {0, 1, 1, 1, 1, 1, 2, 2, 4, 5, 6, 0x10}[random.nextInt(12)];
        int length = random.nextInt(4) == 0 ? random.nextInt(2048) : 0;
        String cdb = ScsiHost.cdb(random.nextBoolean() ? "8800" : "8a00", random.nextInt(64), random.nextInt(64));
        IscsiPdu pdu = IscsiPdu.command(random.nextInt(8) / 7, cdb, 0, random.nextInt(64) * 512)
                .set(16, random.nextInt(4));
        int flags = opcode == 1 ? random.nextInt(256) | (length > 0 ? 0x20 : 0) : random.nextInt(10) | 0x80;
        pdu.header().put(0, (byte) (opcode | random.nextInt(4) / 3 * 0x40)).put(1, (byte) flags);
        return (opcode == 1 ? pdu : pdu.set(20, random.nextInt(-1, 4))).withData(new byte[length]);
    }
}
