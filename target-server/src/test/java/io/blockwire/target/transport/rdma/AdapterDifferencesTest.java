package io.blockwire.target.transport.rdma;

import static io.blockwire.target.testing.TestSettings.withCpus;
import static io.blockwire.target.testing.TestSettings.withListen;
import static io.blockwire.target.testing.TestSettings.withQueues;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.ResourceCounts;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.wire.text.Address;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Tests how the target copes with the ways in which RDMA adapters and their drivers differ. */
class AdapterDifferencesTest {
    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    /** The SGL type of a keyed data block whose key the host asks the target to invalidate. */
    private static final int KEYED_INVALIDATE = 0x4F;

    @AutoClose
    private SteppedTarget target;

    private RawRdmaQueue start(DeviceProfile profile, UnaryOperator<TargetConfig> change) {
        target = new SteppedTarget(RdmaProviderFixture.soft(profile), change);
        return RawRdmaQueue.controller(target);
    }

    private SoftTestProvider provider() {
        return (SoftTestProvider) target.provider;
    }

    private static TargetConfig tuned(TargetConfig config, int inline, PathSettings path) {
        return withQueues(config, new RdmaTuning(8192, 32, 32, 32, inline, 128, 12, 7, path), 128);
    }

    @ParameterizedTest
    @EnumSource(names = {"BROADCOM", "ERDMA"})
    void aHostThatAsksForInvalidationGetsPlainSendsWhereTheDriverHasNoOther(DeviceProfile profile) {
        RawRdmaQueue io = start(profile, config -> config).ioQueue(1, 16);
        byte[] data = RdmaProviderFixture.randomBytes(4096, 1);
        io.writing(Capsule.write(0, 8), data);
        for (int round = 0; round < 2; round++) { // before and after the device's first refusal
            io.peer.put(0, new byte[8 * 4096]);
            io.send(IntStream.range(0, 8)
                    .mapToObj(i -> Capsule.read(0, 8)
                            .cid(i)
                            .keyed(KEYED_INVALIDATE, io.peer.base + i * 4096L, 4096, io.peer.region.rkey()))
                    .toArray(Capsule[]::new));
            for (int i = 0; i < 8; i++) {
                assertThat(io.next())
                        .extracting(Capsule.Response::cid, Capsule.Response::status, Capsule.Response::invalidatedKey)
                        .containsExactly(i, 0, 0);
                assertThat(io.peer.get(i * 4096L, 4096)).isEqualTo(data);
            }
        }
        assertThat(provider().devices().getFirst().remoteInvalidation().isRefused())
                .isTrue();
        assertThat(target.connection(1).get(Counter.REMOTE_INVALIDATIONS)).isZero();
        assertThat(target.total(CounterSubject.DEVICE, Counter.FAILED_POSTS)).isZero();
    }

    @ParameterizedTest
    @CsvSource({"ERDMA,1", "CONNECTX,2"})
    void receiveBuffersDoNotOverlapAndTheirDataIsAlignedForDirectIo(DeviceProfile profile, int sges) {
        target = new SteppedTarget(RdmaProviderFixture.soft(profile), config -> config);
        DeviceInfo device = provider().devices().getFirst().info();
        CqGroupLayout layout = CqGroupLayout.of(new NvmeSizes(), device, 128);
        assertThat(layout.receiveSges()).isEqualTo(sges);
        BitSet used = new BitSet();
        for (int slot = 0; slot < layout.receives(); slot++) {
            int header = (int) (layout.headerOffset() + slot * layout.headerStride());
            int data = (int) (layout.dataOffset() + slot * layout.dataStride());
            assertThat(data % 4096).isZero();
            assertThat(header + 64 == data).as("header and data are adjacent").isEqualTo(sges == 1);
            used.set(header, header + 64);
            used.set(data, data + 4096);
        }
        assertThat(used.cardinality()).isEqualTo(layout.receives() * (64 + 4096));
        assertThat((long) used.length()).isEqualTo(layout.sharedOffset());
    }

    /** A protocol with the receive buffers of NVMe/RDMA, which takes no connections. */
    private static final class NvmeSizes implements UpperProtocol {
        @Override
        public ReceiveLayout receiveLayout() {
            return new ReceiveLayout(64, 4096, 2048, 0, 32);
        }

        @Override
        public ConnectDecision decide(ConnectParameters host) {
            throw new UnsupportedOperationException();
        }

        @Override
        public MemorySegment busyRejection(ConnectParameters host) {
            throw new UnsupportedOperationException();
        }

        @Override
        public ConnectionFactory newCqGroup(long memory, int receives) {
            throw new UnsupportedOperationException();
        }
    }

    @Test
    void aWildcardListenerMakesACqAndAnSrqOnlyWhereAHostConnects() {
        RdmaProviderFixture manyDevices = new RdmaProviderFixture(
                "41 devices",
                () -> {
                    SoftTestProvider provider = new SoftTestProvider(DeviceProfile.CONNECTX);
                    IntStream.range(2, 42)
                            .forEach(i -> provider.addDevice(InetAddress.ofLiteral("127.0.0." + i), Numa.UNKNOWN));
                    return provider;
                },
                "127.0.0.1");
        target = new SteppedTarget(
                manyDevices, config -> withListen(config, List.of(Address.parse("nvme+rdma://0.0.0.0:0"))));
        assertThat(provider().resourceCounts().everCreated())
                .doesNotContainKeys(ResourceCounts.Kind.CQ, ResourceCounts.Kind.SRQ);
        assertThat(target.total(CounterSubject.POOL, Counter.QUEUE_BYTES)).isZero();

        RawRdmaQueue.controller(target).ioQueue(1, 8);
        assertThat(List.of(Counter.CQS, Counter.SRQS))
                .map(counter -> target.total(CounterSubject.DEVICE, counter))
                .containsExactly(1L, 1L);
    }

    @ParameterizedTest
    @EnumSource(names = {"CHELSIO", "ERDMA"})
    void aReceiveThatABrokenQpRefusesFailsOnlyThatConnection(DeviceProfile profile) {
        RawRdmaQueue admin = start(profile, config -> config);
        RawRdmaQueue broken = admin.ioQueue(1, 8);
        RawRdmaQueue healthy = admin.ioQueue(2, 8);
        target.settle();
        broken.send(Capsule.of(0x00, 1));
        healthy.send(Capsule.of(0x00, 1));
        target.faults().breakQueuePairOnNextReceive(broken.peer.qp.number() + 1);
        assertThat(healthy.next().status()).isZero();
        broken.awaitDisconnect();
        target.awaitConnections(2);
        assertThat(healthy.run(Capsule.of(0x00, 1)).status()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"-1,1", "16,1", "8,0", "0,0"})
    void aResponseUsesTheInlineSpaceThatWasGrantedUnlessTheOperatorLimitsIt(int inline, int inlineSends) {
        RawRdmaQueue io = start(DeviceProfile.CONNECTX, config -> tuned(config, inline, PathSettings.DEFAULT))
                .ioQueue(1, 8);
        assertThat(target.connection(1).get(Counter.GRANTED_INLINE)).isEqualTo(220);
        int before = target.faults().inlineSends();
        io.reading(Capsule.read(0, 8), 4096);
        assertThat(target.faults().inlineSends() - before).isEqualTo(inlineSends);
    }

    @Test
    void eachPollersCqHasAnInterruptVectorOfItsOwn() {
        List<Integer> cpus = Numa.allowedCpus().stream().limit(2).toList();
        assumeTrue(cpus.size() == 2, "two pollers need two CPUs");
        RawRdmaQueue admin =
                start(DeviceProfile.CONNECTX, config -> withCpus(config, cpus).withPool(96 << 20));
        IntStream.rangeClosed(1, 2).forEach(qid -> admin.ioQueue(qid, 8));
        // The three queues of the test's host all use vector 0.
        assertThat(provider().cqVectors(LOOPBACK)).containsExactlyInAnyOrder(0, 0, 0, 0, 1);
    }

    @Test
    void theListenersGetTheTypeOfService() {
        PathSettings path = PathSettings.DEFAULT.withTos(106);
        start(DeviceProfile.CHELSIO, config -> tuned(config, 0, path));
        assertThat(provider().paths()).containsOnlyOnce(path);
    }

    @Test
    void aQueueThatIsDeeperThanTheDeviceAllowsIsRefused() {
        start(
                DeviceProfile.E810,
                config -> withQueues(config, config.tuning(), 4096).withPool(96 << 20));
        RawRdmaQueue tooDeep = new RawRdmaQueue(target, 0, RawRdmaQueue.privateData(0, 1, 4063, 4062), 16, 8);
        assertThat(tooDeep.rejection()).as("No Resources").isEqualTo(6);
        RawRdmaQueue deepest = new RawRdmaQueue(target, 0, RawRdmaQueue.privateData(0, 1, 4062, 4061), 16, 8);
        assertThat(deepest.rejection()).isZero();
    }

    @ParameterizedTest
    @EnumSource(DeviceProfile.class)
    void everythingIsFreedAfterADeviceIsLostThoughEachDestroyGivesEio(DeviceProfile profile) {
        start(profile, config -> config).ioQueue(1, 8);
        provider().removeDevice(LOOPBACK);
        List.copyOf(target.queues).forEach(RawRdmaQueue::close);
        target.awaitConnections(0);
        RdmaProviderFixture.until(
                () -> provider().resourceCounts().open().isEmpty(), () -> target.advance(Duration.ofMillis(100)));
        assertThat(target.total(CounterSubject.POOL, Counter.QUEUE_BYTES)).isZero();
    }
}
