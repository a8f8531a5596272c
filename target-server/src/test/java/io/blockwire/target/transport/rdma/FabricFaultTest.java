package io.blockwire.target.transport.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.ResourceCounts;
import io.blockwire.fabric.soft.SoftProvider;
import io.blockwire.fabric.testing.ProviderFixture;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawQueue;
import io.blockwire.target.testing.Site;
import io.blockwire.target.testing.SiteTest;
import io.blockwire.target.testing.SteppedTarget;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FabricFaultTest extends SiteTest {
    private static final InetAddress SECOND = InetAddress.ofLiteral("127.0.0.2");
    private static final String EXPORT = Site.export("default", "ram:1M");

    private SoftProvider provider() {
        return (SoftProvider) site.target.provider;
    }

    private List<String> labels(Subject subject, String key) {
        return site.target.target.counters().rows(subject).stream()
                .map(row -> row.label(key))
                .toList();
    }

    @Test
    void aLostDeviceIsFreedWhileTheOtherServesAndItsListenerReturnsWithIt() {
        site.start("listen = ['nvme+rdma://127.0.0.1']\n" + EXPORT);
        provider().addDevice(SECOND, Numa.UNKNOWN);
        RawQueue kept = site.io();
        Map<ResourceCounts.Kind, Integer> alone = provider().resourceCounts().open();
        long queueBytes = site.target.total(Subject.POOL, Counter.QUEUE_BYTES);
        site.reload(EXPORT);
        for (int round = 0; round < 3; round++) {
            RawQueue admin = site.admin("default", Capsule.HOST, 1);
            RawQueue lost = admin.ioQueue(1, 8);
            lost.send(lost.at(Capsule.read(0, 64), 0, 32 << 10));
            provider().removeDevice(SECOND);
            site.passTimeUntil(() -> labels(Subject.DEVICE, "device").size() == 1
                    && labels(Subject.LISTENER, "problem").contains("its device was lost"));
            assertOk(kept.run(Capsule.flush()));
            lost.close();
            admin.close();
            assertThat(provider().resourceCounts().open()).isEqualTo(alone);
            assertThat(site.target.total(Subject.POOL, Counter.QUEUE_BYTES)).isEqualTo(queueBytes);

            provider().addDevice(SECOND, Numa.UNKNOWN);
            site.passTimeUntil(() -> labels(Subject.LISTENER, "problem").equals(List.of("", "")));
        }
    }

    @Test
    void aQpThatNeverSaysThatItHasDrainedIsDestroyedAfterATenthOfASecond() {
        try (SteppedTarget target = new SteppedTarget(ProviderFixture.soft(DeviceProfile.SIW), config -> config)) {
            RawQueue.controller(target).close();
            target.advance(Duration.ofMillis(99));
            assertThat(target.total(Subject.DEVICE, Counter.QPS)).isOne();
            target.advance(Duration.ofMillis(1));
            assertThat(target.total(Subject.DEVICE, Counter.QPS)).isZero();
        }
    }

    @Test
    void aFailedWorkRequestAndALostLinkAreCountedApart() {
        site.serve("ram:1M");
        RawQueue badKey = site.io();
        badKey.send(Capsule.read(0, 1).keyed(0x40, badKey.peer.base, 512, 0xBAD));
        badKey.awaitDisconnect();
        site.target.settle();
        assertThat(site.target.total(Subject.DEVICE, Counter.FAILED_WORK_REQUESTS))
                .isOne();

        site.reload(EXPORT + "iops = 1\n");
        RawQueue cutOff = site.io();
        cutOff.send(Capsule.flush(), Capsule.flush());
        cutOff.next();
        site.target.faults().failQueuePair(cutOff.peer.qp.number());
        site.passTimeUntil(() -> site.target.total(Subject.DEVICE, Counter.LOST_LINKS) == 1);
        assertThat(site.target.total(Subject.DEVICE, Counter.FAILED_WORK_REQUESTS))
                .isOne();
    }

    @Test
    void aTrustDomainHasItsOwnPoolAndPdForAsLongAsAListenerNamesIt() {
        String apart = "listen = ['nvme+rdma://127.0.0.1:4420',"
                + " { address = 'nvme+rdma://127.0.0.2:4420', domain = 'Blue' }]\n";
        site.start(EXPORT);
        assertThat(labels(Subject.DEVICE, "domain")).containsExactly("default");
        RawQueue stays = site.io();
        RawQueue moved = site.admin("default", Capsule.HOST, 1);
        assertThat(site.reload(apart + EXPORT)).singleElement().asString().contains("to domain blue");
        moved.awaitDisconnect();

        RawQueue blue = site.admin("default", Capsule.HOST, 1).ioQueue(1, 8);
        assertOk(blue.writing(Capsule.write(0, 64), filled(32 << 10, 5)));
        assertThat(stays.reading(Capsule.read(0, 64), 32 << 10).array()).containsOnly(5);
        assertThat(labels(Subject.POOL, "domain")).containsExactlyInAnyOrder("default", "blue");
        assertThat(site.target.target.counters().rows(Subject.DEVICE))
                .extracting(row -> List.of(
                        row.label("domain"),
                        row.get(Counter.PDS),
                        row.get(Counter.QPS) > 1,
                        row.get(Counter.RDMA_WRITES)))
                .containsExactlyInAnyOrder(List.of("default", 1L, true, 1L), List.of("blue", 1L, true, 0L));

        site.reload(EXPORT);
        site.passTimeUntil(() -> labels(Subject.POOL, "domain").equals(List.of("default")));
        assertThat(site.target.total(Subject.DEVICE, Counter.PDS)).isOne();
        assertOk(stays.run(Capsule.flush()));
    }
}
