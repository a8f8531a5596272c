package io.blockwire.target.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.config.Export;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Tests the limits that an operator sets on hosts and volumes: rates, queue depth, connections and read-only access.
 * The test drives the target's clock, so the rates are exact.
 */
class HostAndVolumeLimitsTest extends ScsiTestBase {
    private static final String CONFIG = exporting("ram:4M");

    private static void flood(RawRdmaQueue queue, int count, int blocks) {
        queue.send(Stream.generate(() -> queue.withKeyedSgl(Capsule.read(0, blocks), 0, blocks * 512))
                .limit(count)
                .toArray(Capsule[]::new));
    }

    /**
     * Lets the burst that a rate limit allows at the start go by, and returns how many responses the queues then get in
     * one second.
     */
    private int answersInASecond(RawRdmaQueue... queues) {
        fixture.target.settle();
        Stream.of(queues).forEach(queue -> queue.responses.clear());
        for (int i = 0; i < 100; i++) {
            fixture.target.advance(Duration.ofMillis(10));
        }
        return Stream.of(queues).mapToInt(queue -> queue.responses.size()).sum();
    }

    @Test
    void aHostsQueuesShareItsRateLimitWhichDelaysNoOtherHostAndHoldsNoBuffer() {
        fixture.start(CONFIG + Secrets.HOST_TABLE + "iops = 50\n");
        RawRdmaQueue one = fixture.io();
        RawRdmaQueue two = fixture.io();
        flood(one, 100, 8);
        flood(two, 100, 8);
        assertThat(answersInASecond(one, two)).isEqualTo(50);
        assertThat(fixture.target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES))
                .isZero();
        assertOk(fixture.admin("default", TargetFixture.OTHER_HOST, 0)
                .ioQueue(1, 8)
                .run(Capsule.flush()));

        assertThat(fixture.reload(CONFIG + Secrets.HOST_TABLE + "iops = 20\n"))
                .anyMatch(change -> change.contains("20 IOPS"));
        fixture.target.advance(Duration.ofMillis(2));
        assertThat(answersInASecond(one, two)).isEqualTo(20);
        fixture.reload(CONFIG);
        assertThat(one.responses.size() + two.responses.size()).isGreaterThan(120);
    }

    @Test
    void rateLimitedCommandsAreReleasedInBatches() {
        fixture.start(CONFIG + "iops = 2000\n");
        RawRdmaQueue io = fixture.io();
        fixture.target.advance(Duration.ofSeconds(1));
        flood(io, 120, 8);
        fixture.target.advance(Duration.ofMillis(2));
        List<Integer> batches = Stream.generate(() -> {
                    io.responses.clear();
                    fixture.target.advance(Duration.ofMillis(1));
                    return io.responses.size();
                })
                .limit(12)
                .toList();
        assertThat(batches.subList(4, 12)).containsOnly(0, 4);
    }

    @Test
    void aVolumesBandwidthIsSharedByAllOfItsHostsAndProtocols() {
        fixture.start(CONFIG + "bandwidth = '2M'\n");
        RawRdmaQueue one = fixture.io();
        RawRdmaQueue two = fixture.admin("default", TargetFixture.OTHER_HOST, 0).ioQueue(1, 128);
        ScsiHost scsi = connectTo(TCP).login();
        flood(one, 40, 128);
        flood(two, 40, 128);
        assertThat(answersInASecond(one, two)).isEqualTo(32);
        one.close();
        two.close();
        fixture.target.advance(Duration.ofSeconds(1));

        scsi.start(IscsiPdu.command(0, ScsiHost.cdb("8f00", 0, 8), 0x80, 0), new byte[0]);
        scsi.finish().goodData();
        long waits = fixture.target.total(CounterSubject.POLLER, Counter.LIMIT_WAITS);
        scsi.readBlocks(0, 1 << 20);
        scsi.start(IscsiPdu.command(0, ScsiHost.cdb("8800", 0, 8), ScsiHost.READS, 4096), new byte[0]);
        fixture.target.until(() -> fixture.target.total(CounterSubject.POLLER, Counter.LIMIT_WAITS) > waits);
        fixture.target.advance(Duration.ofMillis(500));
        assertThat(scsi.finish().goodData().array()).hasSize(4096);
    }

    @Test
    void commandsThatAreAbortedWhileTheyWaitDoNotCountAgainstTheRateLimit() {
        fixture.start(CONFIG + "bandwidth = '1M'\n");
        RawRdmaQueue admin = fixture.admin();
        RawRdmaQueue io = admin.ioQueue(1, 8);
        io.reading(Capsule.read(0, 2048), 1 << 20);
        for (int i = 0; i < 20; i++) {
            io.send(io.withKeyedSgl(Capsule.read(0, 2048).cid(7), 0, 1 << 20));
            fixture.target.settle();
            assertOk(admin.run(Capsule.of(0x08, 0, 7 << 16 | 1)));
            assertThat(io.next().status()).isNotZero();
        }
        flood(io, 1, 8);
        fixture.target.advance(Duration.ofSeconds(1));
        assertThat(io.responses).hasSize(1);
    }

    @Test
    void aHostThatIsMadeReadOnlyCanStillReleaseItsReservation() {
        fixture.start(CONFIG);
        RawRdmaQueue holder = fixture.io();
        assertOk(holder.run(Capsule.of(0x0D, 1).withInCapsuleData(filled(16, 1))));
        assertOk(holder.run(Capsule.of(0x11, 1, 0x100).withInCapsuleData(filled(16, 1))));
        fixture.forceReload(CONFIG.replace("= true", "= true\nread-only-hosts = ['h']") + Secrets.HOST_TABLE);
        assertStatus(holder.run(Capsule.of(0x15, 1, 0x101).withInCapsuleData(filled(8, 1))), 0x020, true);
        assertOk(holder.run(Capsule.of(0x15, 1, 0x100).withInCapsuleData(filled(8, 1))));
        loginAnotherHost("2", TCP).writeBlocks(0, filled(512, 7)).goodData();
    }

    @Test
    void aQueueHasNoMoreCommandsInFlightThanItsHostsQueueDepth() {
        String config = exporting("disk.img,size=4M") + Secrets.HOST_TABLE;
        fixture.start(config + "queue-depth = 3\n");
        RawRdmaQueue io = fixture.io();
        fixture.disks.hold(_ -> true);
        flood(io, 20, 8);
        fixture.target.settle();
        assertThat(fixture.disks.held()).isEqualTo(3);
        fixture.reload(config + "queue-depth = 5\n");
        fixture.disks.release();
        fixture.disks.hold(_ -> true);
        fixture.target.until(() -> io.responses.size() == 3);
        fixture.target.settle();
        assertThat(fixture.disks.held()).isEqualTo(5);
        fixture.disks.release();
        fixture.target.until(() -> io.responses.size() == 20);
    }

    @Test
    void aHostsConnectionsAreCountedOverBothProtocols() {
        fixture.start(CONFIG + Secrets.HOST_TABLE + "connections = 3\n");
        ScsiHost scsi = connectTo(TCP).login();
        RawRdmaQueue admin = fixture.admin();
        assertThat(admin.run(Capsule.of(0x09, 0, 0x07, 0x7_0007)).result())
                .as("the 0's based number of I/O queues")
                .isZero();
        admin.ioQueue(1, 8);
        assertStatus(fixture.connect("default", Capsule.HOST, 0), 0x181, false);
        assertThat(connectTo(ISER)
                        .tryLogin(
                                2,
                                "InitiatorName=" + ScsiHost.NAME,
                                "TargetName=" + Export.DEFAULT_IQN,
                                "RDMAExtensions=Yes")
                        .loginStatus())
                .isEqualTo(0x0302);
        assertOk(fixture.connect("default", TargetFixture.OTHER_HOST, 0));
        scsi.close();
        fixture.target.advance(Duration.ofSeconds(1));
        assertStatus(
                fixture.connect("default", Capsule.HOST, 0), 0x181, false); // no connection is left for an I/O queue
        connectTo(TCP).login();
    }

    @Test
    void aReadOnlyHostChangesNothingThatAnotherCouldNotice() {
        String readOnly = CONFIG.replace("allow-any-host = true", "allow-any-host = true\nread-only-hosts = ['h']")
                + Secrets.HOST_TABLE;
        fixture.start(CONFIG);
        RawRdmaQueue admin = fixture.admin();
        RawRdmaQueue nvme = admin.ioQueue(1, 8);
        ScsiHost scsi = connectTo(TCP).login();
        ScsiHost writer = loginAnotherHost("2", TCP);
        assertThatThrownBy(() -> fixture.reload(readOnly)).hasMessageContaining("read-only for");
        fixture.forceReload(readOnly);
        writer.writeBlocks(0, filled(512, 7)).goodData();

        assertThat(admin.reading(Capsule.of(0x06, 1, 0), 4096).get(99))
                .as("NSATTR")
                .isEqualTo((byte) 1);
        for (Capsule change : List.of(
                Capsule.write(0, 1).withInCapsuleData(new byte[512]),
                Capsule.writeZeroes(0, 1),
                Capsule.discard(0, 1),
                Capsule.copy(0, 8, 1),
                Capsule.of(0x0D, 1).withInCapsuleData(filled(16, 1)))) {
            assertStatus(nvme.run(change), 0x020, true);
        }
        assertThat(scsi.unitAttentions(0)).containsExactly(0x06_2A01);
        assertThat(scsi.reading(0, "1a 08 08 00 ff 00", 255).goodData().get(2))
                .as("WP")
                .isNegative();
        assertThat(List.of(
                        scsi.writeBlocks(0, new byte[512]),
                        scsi.run(0, "16 0000000000"),
                        scsi.writing(0, "15 10 0000 04 00", new byte[4])))
                .allMatch(result -> result.code() == 0x07_2700);
        scsi.exchange(ScsiHost.taskManagement(7, 0, IscsiPdu.NO_TAG));
        assertThat(writer.unitAttentions(0)).isEmpty();
        assertThat(nvme.reading(Capsule.read(0, 1), 512).array()).containsOnly(7);
    }
}
