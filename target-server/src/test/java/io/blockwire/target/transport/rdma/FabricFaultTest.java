package io.blockwire.target.transport.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.ResourceCounts;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * Tests the target's RDMA transport with lost devices, failed QPs, and changes of a listener's trust domain (a group of
 * listeners with its own buffer pool and PDs).
 */
class FabricFaultTest extends TargetTestBase {
    private static final InetAddress SECOND = InetAddress.ofLiteral("127.0.0.2");
    private static final String EXPORT = TargetFixture.export("default", "ram:1M");

    private SoftTestProvider provider() {
        return (SoftTestProvider) fixture.target.provider;
    }

    private List<String> labels(CounterSubject subject, String key) {
        return fixture.target.target.counters().rows(subject).stream()
                .map(row -> row.label(key))
                .toList();
    }

    @Test
    void aLostDeviceIsFreedWhileTheOtherServesAndItsListenerReturnsWithIt() {
        fixture.start("listen = ['nvme+rdma://127.0.0.1']\n" + EXPORT);
        provider().addDevice(SECOND, Numa.UNKNOWN);
        RawRdmaQueue kept = fixture.io();
        Map<ResourceCounts.Kind, Integer> withOneDevice =
                provider().resourceCounts().open();
        long queueBytes = fixture.target.total(CounterSubject.POOL, Counter.QUEUE_BYTES);
        fixture.reload(EXPORT);
        for (int round = 0; round < 3; round++) {
            RawRdmaQueue admin = fixture.admin("default", Capsule.HOST, 1);
            RawRdmaQueue lost = admin.ioQueue(1, 8);
            lost.send(lost.withKeyedSgl(Capsule.read(0, 64), 0, 32 << 10));
            provider().removeDevice(SECOND);
            fixture.passTimeUntil(() -> labels(CounterSubject.DEVICE, "device").size() == 1
                    && labels(CounterSubject.LISTENER, "problem").contains("its device was lost"));
            assertOk(kept.run(Capsule.flush()));
            lost.close();
            admin.close();
            assertThat(provider().resourceCounts().open()).isEqualTo(withOneDevice);
            assertThat(fixture.target.total(CounterSubject.POOL, Counter.QUEUE_BYTES))
                    .isEqualTo(queueBytes);

            provider().addDevice(SECOND, Numa.UNKNOWN);
            fixture.passTimeUntil(
                    () -> labels(CounterSubject.LISTENER, "problem").equals(List.of("", "")));
        }
    }

    @Test
    void aQpWithoutADrainedEventIsDestroyedAfter100Ms() {
        try (SteppedTarget target = new SteppedTarget(RdmaProviderFixture.soft(DeviceProfile.SIW), config -> config)) {
            RawRdmaQueue.controller(target).close();
            target.advance(Duration.ofMillis(99));
            assertThat(target.total(CounterSubject.DEVICE, Counter.QPS)).isOne();
            target.advance(Duration.ofMillis(1));
            assertThat(target.total(CounterSubject.DEVICE, Counter.QPS)).isZero();
        }
    }

    @Test
    void aFailedWorkRequestAndALostLinkAreCountedSeparately() {
        fixture.serve("ram:1M");
        RawRdmaQueue badKey = fixture.io();
        badKey.send(Capsule.read(0, 1).keyed(0x40, badKey.peer.base, 512, 0xBAD));
        badKey.awaitDisconnect();
        fixture.target.settle();
        assertThat(fixture.target.total(CounterSubject.DEVICE, Counter.FAILED_WORK_REQUESTS))
                .isOne();

        fixture.reload(EXPORT + "iops = 1\n");
        RawRdmaQueue cutOff = fixture.io();
        cutOff.send(Capsule.flush(), Capsule.flush());
        cutOff.next();
        fixture.target.faults().failQueuePair(cutOff.peer.qp.number());
        fixture.passTimeUntil(() -> fixture.target.total(CounterSubject.DEVICE, Counter.LOST_LINKS) == 1);
        assertThat(fixture.target.total(CounterSubject.DEVICE, Counter.FAILED_WORK_REQUESTS))
                .isOne();
    }

    @Test
    void aTrustDomainHasItsOwnPoolAndPdForAsLongAsAListenerNamesIt() {
        String twoDomains = "listen = ['nvme+rdma://127.0.0.1:4420',"
                + " { address = 'nvme+rdma://127.0.0.2:4420', domain = 'Blue' }]\n";
        fixture.start(EXPORT);
        assertThat(labels(CounterSubject.DEVICE, "domain")).containsExactly("default");
        RawRdmaQueue stays = fixture.io();
        RawRdmaQueue moved = fixture.admin("default", Capsule.HOST, 1);
        assertThat(fixture.reload(twoDomains + EXPORT))
                .singleElement()
                .asString()
                .contains("to domain blue");
        moved.awaitDisconnect();

        RawRdmaQueue blue = fixture.admin("default", Capsule.HOST, 1).ioQueue(1, 8);
        assertOk(blue.writing(Capsule.write(0, 64), filled(32 << 10, 5)));
        assertThat(stays.reading(Capsule.read(0, 64), 32 << 10).array()).containsOnly(5);
        assertThat(labels(CounterSubject.POOL, "domain")).containsExactlyInAnyOrder("default", "blue");
        assertThat(fixture.target.target.counters().rows(CounterSubject.DEVICE))
                .extracting(row -> List.of(
                        row.label("domain"),
                        row.get(Counter.PDS),
                        row.get(Counter.QPS) > 1,
                        row.get(Counter.RDMA_WRITES)))
                .containsExactlyInAnyOrder(List.of("default", 1L, true, 1L), List.of("blue", 1L, true, 0L));

        fixture.reload(EXPORT);
        fixture.passTimeUntil(() -> labels(CounterSubject.POOL, "domain").equals(List.of("default")));
        assertThat(fixture.target.total(CounterSubject.DEVICE, Counter.PDS)).isOne();
        assertOk(stays.run(Capsule.flush()));
    }
}
