package io.blockwire.target.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.HostFleet;
import io.blockwire.target.testing.IscsiQueueLoad;
import io.blockwire.target.testing.QueueLoad;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that TCP queues share their requests, and that they all make progress when there are too few. */
class SharedRequestsTest extends TargetTestBase {
    private static final String LISTEN = "listen = ['nvme+tcp://127.0.0.1:0', 'iscsi://127.0.0.1:0']\n";
    private static final int VOLUME_BYTES = 64 << 20;
    private static final int FULL_QUEUE = 127;

    /** A pool this small has memory for the queues of a few hosts, and for requests that fill a fraction of them. */
    private static final int SMALL_POOL = 16 << 20;

    private HostFleet hosts;

    private void start(long pool, String config) {
        fixture.withPool(pool).start(LISTEN + config);
        hosts = HostFleet.of(fixture.target);
    }

    @AfterEach
    void disconnect() {
        hosts.close();
    }

    private InetSocketAddress listener(int index) {
        return SocketAddresses.resolve(fixture.target.target.ports().get(index).address());
    }

    private void attachNvme(String export, int count) {
        IntStream.range(0, count)
                .forEach(i -> assertThat(hosts.attachNvme(listener(0), export, Capsule.HOST + i))
                        .isEqualTo(8));
    }

    private List<IscsiQueueLoad> attachIscsi(String export, int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> hosts.attachIscsi(listener(1), export, ScsiHost.NAME + i))
                .toList();
    }

    private long queueBytes() {
        return fixture.target.total(CounterSubject.POOL, Counter.QUEUE_BYTES);
    }

    @Test
    void requestsAreAddedUnderLoadAndFreedWhenTheQueuesAreIdleAgain() {
        start(256 << 20, TargetFixture.export("default", "a.img,size=64M"));
        attachNvme("default", 3);
        List<IscsiQueueLoad> sessions = attachIscsi("default", 8);
        long idle = queueBytes();
        assertThat(idle / hosts.queues().size())
                .as("bytes for each idle queue, with its part of the poller's first requests")
                .isLessThan(128 * 4096 / 2);

        hosts.runVerified(FULL_QUEUE, VOLUME_BYTES);
        assertThat(queueBytes()).isGreaterThan(2 * idle);
        assertThat(sessions).allMatch(session -> session.refusals() == 0);

        for (int tick = 0; tick < 250; tick++) {
            fixture.target.advance(Duration.ofMillis(100));
        }
        assertThat(queueBytes()).isEqualTo(idle);
    }

    @ParameterizedTest
    @ValueSource(strings = {"ram:64M", "a.img,size=64M"})
    void withMemoryShortHostsThatAllFillTheirQueuesAllFinish(String volume) {
        start(SMALL_POOL, TargetFixture.export("default", volume));
        attachNvme("default", 4);
        List<IscsiQueueLoad> sessions = attachIscsi("default", 8);
        hosts.runVerified(FULL_QUEUE, VOLUME_BYTES);
        assertThat(sessions)
                .as("sessions that were told to send a command again")
                .anyMatch(each -> each.refusals() > 0);
    }

    @Test
    void aHostsQueueDepthLimitDoesNotDeadlockAQueueThatIsNotBeingRead() {
        start(
                SMALL_POOL,
                TargetFixture.export("default", "a.img,size=64M")
                        + IntStream.range(0, 4)
                                .mapToObj(i -> "[host.h" + i + "]\nnqn = '" + Capsule.HOST + i + "'\nqueue-depth = 2\n")
                                .collect(Collectors.joining()));
        attachNvme("default", 4);
        hosts.runVerified(FULL_QUEUE, VOLUME_BYTES);
        assertThat(fixture.target.total(CounterSubject.CONNECTION, Counter.LIMIT_WAITS))
                .isPositive();
    }

    @Test
    void queuesThatAreFullOfCommandsForAStalledDiskStopNoOtherExport() {
        start(64 << 20, TargetFixture.export("slow", "slow.img,size=64M") + TargetFixture.export("fast", "ram:64M"));
        fixture.disks.hold(_ -> true);
        attachNvme("slow", 8);
        attachIscsi("slow", 16);
        List<QueueLoad> stalled = List.copyOf(hosts.queues());
        attachNvme("fast", 1);
        attachIscsi("fast", 1);
        List<QueueLoad> healthy =
                hosts.queues().subList(stalled.size(), hosts.queues().size());

        hosts.start(stalled, FULL_QUEUE, VOLUME_BYTES);
        for (int round = 0; round < 20; round++) {
            stalled.forEach(QueueLoad::poll);
            fixture.target.settle();
        }
        assertThat(queueBytes()).as("of 32 MiB").isGreaterThan(22 << 20);
        hosts.start(healthy, FULL_QUEUE, VOLUME_BYTES);
        hosts.finish(healthy);

        fixture.disks.release();
        hosts.finish(stalled);
    }

    @Test
    void pastTheBoundAHostIsRefusedAtOnceAndTheAttachedHostsGoOn() {
        start(SMALL_POOL, TargetFixture.export("default", "ram:64M"));
        long attached = IntStream.range(0, 100)
                .takeWhile(i -> hosts.attachNvme(listener(0), "default", Capsule.HOST + i) > 0)
                .count();
        assertThat(attached).isBetween(10L, 20L);
        assertThat(hosts.attachNvme(listener(0), "default", TargetFixture.OTHER_HOST))
                .isZero();
        hosts.runVerified(16, VOLUME_BYTES);
    }

    @Test
    void theUnreadWritesOfAQueueThatIsClosedAreDropped() {
        start(SMALL_POOL, TargetFixture.export("default", "a.img,size=64M"));
        fixture.disks.hold(_ -> true);
        attachNvme("default", 4);
        int connections =
                fixture.target.target.counters().rows(CounterSubject.CONNECTION).size();
        hosts.start(hosts.queues(), 40, VOLUME_BYTES);
        hosts.queues().forEach(QueueLoad::poll);
        fixture.target.settle();
        long started = fixture.target.total(CounterSubject.TRAFFIC, Counter.COMMANDS);

        hosts.close();
        fixture.target.settle();
        fixture.disks.release();
        fixture.target.awaitConnections(0);
        assertThat(started - connections).as("commands that had started").isLessThan(32 * 40);
        assertThat(fixture.target.total(CounterSubject.TRAFFIC, Counter.COMMANDS))
                .isEqualTo(started);
    }
}
