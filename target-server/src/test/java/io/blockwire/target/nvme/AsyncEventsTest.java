package io.blockwire.target.nvme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Tests the asynchronous events, and their log pages, that hosts get when the configuration changes. */
class AsyncEventsTest extends TargetTestBase {
    private static final String ONE_VOLUME = TargetFixture.export("default", "ram:1M");

    /**
     * Enables the asynchronous events whose bits are set in {@code events}, and submits three Asynchronous Event
     * Requests.
     */
    private static RawRdmaQueue awaitingEvents(RawRdmaQueue admin, int events) {
        admin.run(Capsule.of(0x09, 0, 0x0B, events));
        admin.send(Capsule.of(0x0C, 0), Capsule.of(0x0C, 0), Capsule.of(0x0C, 0));
        return admin;
    }

    private static String ana(RawRdmaQueue admin, int length) {
        return HexFormat.of()
                .formatHex(admin.reading(Capsule.log(0x0C, length), length).array());
    }

    private static String listeners(String secondState) {
        return "listen = ['nvme+rdma://127.0.0.1:4420', { address = 'nvme+rdma://127.0.0.2:4420', ana = '" + secondState
                + "' }]\n";
    }

    @Test
    void aNamespaceNoticeComesOnceUntilItsLogIsRead() {
        RawRdmaQueue admin = awaitingEvents(fixture.start(ONE_VOLUME).admin(), 1 << 8);
        fixture.reload(TargetFixture.export("default", "ram:1M", "null:1M", "null:1M"));
        assertThat(admin.next().result()).isEqualTo(0x04_0002);
        fixture.reload(TargetFixture.export("default", "ram:2M", "null:1M", "null:1M"));
        assertThat(admin.responses).isEmpty();
        assertThat(admin.reading(Capsule.log(0x04, 4096).u8(41, 0x80), 4096).getInt(0))
                .as("retained")
                .isOne();
        assertThat(Arrays.copyOf(admin.reading(Capsule.log(0x04, 4096), 4096).array(), 13))
                .containsExactly(1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 0);
        assertThat(admin.reading(Capsule.of(0x06, 1, 0), 4096).getLong(0)).isEqualTo(4096);

        fixture.forceReload(TargetFixture.export("default", "ram:2M", "null:1M"));
        assertThat(admin.next().result()).isEqualTo(0x04_0002);
        assertThat(admin.reading(Capsule.log(0x04, 4096), 4096).getLong(0)).isEqualTo(3);
    }

    @Test
    void moreThanAPageOfChangesIsReportedAsAllNamespaces() {
        RawRdmaQueue admin = fixture.start(ONE_VOLUME).admin();
        fixture.reload(TargetFixture.export(
                "default",
                Stream.concat(
                                Stream.of("ram:1M"),
                                Stream.generate(() -> "null:1M").limit(1025))
                        .toArray(String[]::new)));
        assertThat(admin.reading(Capsule.log(0x04, 4096), 4096).getLong(0)).isEqualTo(0xFFFF_FFFFL);
        assertThat(admin.reading(Capsule.of(0x06, 1024, 2), 4096).getLong(0)).isEqualTo(1025 | 1026L << 32);
    }

    @Test
    void aListenersAnaStateChangesOnlyForItsOwnHosts() {
        fixture.start(listeners("Non-Optimized") + ONE_VOLUME);
        RawRdmaQueue first = awaitingEvents(fixture.admin(), 1 << 11);
        RawRdmaQueue second = awaitingEvents(fixture.admin("default", Capsule.HOST, 1), 1 << 11);
        RawRdmaQueue io = second.ioQueue(1, 4);
        assertThat(ana(second, 52))
                .matches("0{16}01" + "0{14}" + "01000000" + "01000000" + "010{14}" + "020{30}" + "01000000");
        assertOk(io.run(Capsule.flush()));

        assertThat(fixture.reload(listeners("inaccessible") + ONE_VOLUME))
                .containsExactly(
                        "listener nvme+rdma://127.0.0.2:4420: ANA state changed from non-optimized to inaccessible"
                                + "; affects attached host " + Capsule.HOST);
        assertThat(second.next().result()).isEqualTo(0x0C_0302);
        assertThat(ana(second, 36)).startsWith("01").endsWith("03000000");
        assertStatus(io.run(Capsule.flush()), 0x302, false);
        assertThat(first.responses).isEmpty();
        assertThat(ana(first, 36)).endsWith("01000000");

        fixture.reload(listeners("optimized") + ONE_VOLUME);
        assertThat(second.next().result()).isEqualTo(0x0C_0302);
        assertOk(io.run(Capsule.flush()));
    }

    @Test
    void aChangeBeforeEventsAreEnabledIsNotLost() {
        RawRdmaQueue admin = fixture.start(listeners("optimized") + ONE_VOLUME).admin("default", Capsule.HOST, 1);
        fixture.reload(listeners("inaccessible") + ONE_VOLUME);
        assertThat(awaitingEvents(admin, 1 << 11).next().result()).isEqualTo(0x0C_0302);
    }

    @Test
    void discoveryNotifiesOnlyTheHostsWhoseLogHasChanged() {
        fixture.start(ONE_VOLUME);
        RawRdmaQueue notified = awaitingEvents(RawRdmaQueue.controller(fixture.target, Capsule.DISCOVERY, 0), 1 << 31);
        RawRdmaQueue other = awaitingEvents(
                RawRdmaQueue.controller(fixture.target, Capsule.DISCOVERY, 0, TargetFixture.OTHER_HOST, 0), 1 << 31);
        long generation = notified.reading(Capsule.log(0x70, 16), 16).getLong(0);
        fixture.reload(
                ONE_VOLUME + "[export.db]\nhosts = ['" + Capsule.HOST + "']\nlisten = ['nvme+rdma://127.0.0.2']\n");
        assertThat(notified.next().result()).isEqualTo(0x70_F002);
        ByteBuffer log = notified.reading(Capsule.log(0x70, 4096), 4096);
        assertThat(List.of(log.getLong(0), log.getLong(8))).containsExactly(generation + 1, 4L);
        assertThat(new String(log.array(), 3072 + 256, 512, StandardCharsets.UTF_8))
                .matches("nqn.*:db\0+127.0.0.2 +");
        assertThat(other.responses).isEmpty();
        assertThat(other.reading(Capsule.log(0x70, 16), 16).getLong(8)).isEqualTo(3);
    }

    @Test
    void anEventRequestCanBeAborted() {
        RawRdmaQueue admin = fixture.start(ONE_VOLUME).admin();
        admin.send(Capsule.of(0x0C, 0).cid(9), Capsule.of(0x08, 0, 9 << 16).cid(10));
        assertThat(List.of(admin.next(), admin.next()))
                .extracting(Capsule.Response::cid, Capsule.Response::status, Capsule.Response::result)
                .containsExactly(tuple(9, 0x007, 0L), tuple(10, 0, 0L));
    }
}
