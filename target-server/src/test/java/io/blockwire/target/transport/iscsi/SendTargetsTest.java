package io.blockwire.target.transport.iscsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Tests SendTargets listings that are longer than the 8 KiB that every connection has for text. */
class SendTargetsTest extends ScsiTestBase {
    private static final int FINAL = 0x80;
    private static final int CONTINUE = 0x40;

    /** Returns a configuration of {@code count} exports. Each takes about 300 bytes of a listing over TCP. */
    private static String exports(int count) {
        return LISTEN
                + IntStream.range(0, count)
                        .mapToObj(i -> "[export.e" + i + "]\nallow-any-host = true\niqn = '" + iqn(i) + "'\n")
                        .collect(Collectors.joining());
    }

    private static String iqn(int index) {
        return "iqn.2026-12.com.example:" + "x".repeat(190) + index;
    }

    private ScsiHost discoverySession(int port, String... keys) {
        List<String> pairs = new ArrayList<>(List.of("InitiatorName=" + ScsiHost.NAME, "SessionType=Discovery"));
        pairs.addAll(List.of(keys));
        ScsiHost host = connectTo(port);
        assertThat(host.tryLogin(0, pairs.toArray(String[]::new)).loginStatus()).isZero();
        return host;
    }

    private static IscsiPdu askForAll(ScsiHost host) {
        return host.exchange(IscsiPdu.of(0x04, FINAL).set(20, IscsiPdu.NO_TAG).withKeys("SendTargets=All"));
    }

    private static List<IscsiPdu> readAllReplies(ScsiHost host, IscsiPdu first) {
        List<IscsiPdu> replies = new ArrayList<>(List.of(first));
        while (replies.getLast().u8(1) == CONTINUE && replies.size() < 100) {
            replies.add(host.exchange(
                    IscsiPdu.of(0x04, FINAL).set(20, replies.getLast().word(20))));
        }
        assertThat(replies.getLast().u8(1)).isEqualTo(FINAL);
        return replies;
    }

    private static void assertLists(List<IscsiPdu> replies, int count) {
        byte[] text = RawSocket.join(replies.stream().map(IscsiPdu::data).toArray(byte[][]::new));
        assertThat(IscsiPdu.of(0x24, FINAL).withData(text).pairs())
                .filteredOn(pair -> !pair.startsWith("TargetAddress=127.0.0."))
                .isEqualTo(IntStream.range(0, count)
                        .mapToObj(i -> "TargetName=" + iqn(i))
                        .toList());
    }

    private long reservedBytes() {
        return fixture.target.total(CounterSubject.POOL, Counter.QUEUE_BYTES);
    }

    @Test
    void aListingThatFitsTheHostsSegmentComesInOneReplyAndItsMemoryIsFreed() {
        fixture.start(exports(200));
        long idle = reservedBytes();
        ScsiHost host = discoverySession(TCP, "MaxRecvDataSegmentLength=262144", "DataDigest=CRC32C");
        IscsiPdu reply = askForAll(host);
        assertThat(reply.u8(1)).isEqualTo(FINAL);
        assertLists(List.of(reply), 200);

        long afterOne = reservedBytes();
        assertLists(List.of(askForAll(host)), 200);
        assertThat(reservedBytes()).isEqualTo(afterOne);
        host.close();
        fixture.target.until(() -> reservedBytes() == idle);
    }

    @Test
    void aReplyIsAsLongAsTheHostAllowsUpTo256KiB() {
        fixture.start(exports(1000));
        for (int allowed : new int[] {32_768, 16_777_215}) {
            ScsiHost host = discoverySession(TCP, "MaxRecvDataSegmentLength=" + allowed);
            List<IscsiPdu> replies = readAllReplies(host, askForAll(host));
            assertThat(replies.subList(0, replies.size() - 1))
                    .map(reply -> reply.data().length)
                    .containsOnly(Math.min(allowed, 262_144));
            assertLists(replies, 1000);
        }
    }

    @Test
    void aReloadDoesNotChangeAListingInProgress() {
        fixture.start(exports(100));
        ScsiHost host = discoverySession(TCP);
        IscsiPdu first = askForAll(host);
        fixture.reload(exports(120));
        assertLists(readAllReplies(host, first), 100);
    }

    @Test
    void overIserAListingComesInRepliesOf8KiB() {
        fixture.start(exports(100));
        ScsiHost host = discoverySession(ISER, "MaxRecvDataSegmentLength=262144");
        List<IscsiPdu> replies = readAllReplies(host, askForAll(host));
        assertThat(replies.getFirst().data()).hasSize(8192);
        assertLists(replies, 100);
    }
}
