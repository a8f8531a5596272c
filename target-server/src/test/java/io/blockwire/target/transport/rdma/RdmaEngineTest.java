package io.blockwire.target.transport.rdma;

import static io.blockwire.target.testing.TestSettings.withListen;
import static io.blockwire.target.testing.TestSettings.withQueues;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.ResourceCounts;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.wire.text.Address;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Tests the protocol-independent half of the RDMA transport, on a {@link SteppedTarget} with the in-process fabric:
 * batching of WRs, send queue sizes, limits on buffers, CQ groups (QPs that share a CQ and an SRQ), and the checks of a
 * connect request.
 */
class RdmaEngineTest {
    private static final int MIB = 1 << 20;

    @AutoClose
    private SteppedTarget target;

    private RawRdmaQueue start(DeviceProfile profile, UnaryOperator<TargetConfig> change) {
        target = new SteppedTarget(RdmaProviderFixture.soft(profile), change);
        return RawRdmaQueue.controller(target);
    }

    private RawRdmaQueue queueOfHost(int number) {
        return RawRdmaQueue.controller(target, Export.DEFAULT_NQN, 0, Capsule.HOST + number, 0)
                .ioQueue(1, 8);
    }

    private static Capsule[] times(int count, Capsule command) {
        return Collections.nCopies(count, command).toArray(Capsule[]::new);
    }

    private Map<ResourceCounts.Kind, Integer> created() {
        return ((SoftTestProvider) target.provider).resourceCounts().everCreated();
    }

    /**
     * Returns the number of the target's QP for a queue. The fabric assigns the lowest free numbers, and the host's QP
     * is created just before the target's, so the target's number is one higher.
     */
    private static int targetQp(RawRdmaQueue queue) {
        return queue.peer.qp.number() + 1;
    }

    @ParameterizedTest
    @EnumSource(DeviceProfile.class)
    void queuedReadsArePostedInFullBatchesAndASingleReadInTheSamePass(DeviceProfile profile) {
        RawRdmaQueue io = start(profile, config -> config).ioQueue(1, 128);
        target.settle();
        CounterTableSnapshot.Row idle = target.connection(1);

        io.send(times(128, io.withKeyedSgl(Capsule.read(0, 8), 0, 4096)));
        target.until(() -> io.responses.size() == 128);
        target.settle();
        CounterTableSnapshot.Row loaded = target.connection(1);
        assertThat(loaded.get(Counter.WORK_REQUESTS) - idle.get(Counter.WORK_REQUESTS))
                .isEqualTo(256);
        assertThat(loaded.get(Counter.DOORBELLS) - idle.get(Counter.DOORBELLS)).isEqualTo(8);
        assertThat(loaded.get(Counter.SEND_COMPLETIONS) - idle.get(Counter.SEND_COMPLETIONS))
                .as("completions; on iWARP each RDMA Write of a page has its own")
                .isEqualTo(profile.isIwarp() ? 8 + 128 : 8);

        io.send(io.withKeyedSgl(Capsule.read(0, 8), 0, 4096));
        target.target.step();
        assertThat(target.connection(1).get(Counter.WORK_REQUESTS) - loaded.get(Counter.WORK_REQUESTS))
                .isEqualTo(2);
        assertThat(target.connection(1).get(Counter.DOORBELLS) - loaded.get(Counter.DOORBELLS))
                .isOne();
    }

    @ParameterizedTest
    @CsvSource({
        "SOFT_ROCE,NVMEOF,8192,32,16383,32,16",
        "CONNECTX,NVMEOF,8192,32,8192,14,16",
        "SIW,NVMEOF,8192,32,8192,6,16",
        "CONNECTX,LATENCY,2048,1,2730,1,4",
        "SIW,LATENCY,2048,1,2048,1,4",
        "CONNECTX,BULK,4096,16,6553,16,16",
        "CONNECTX,MANY_HOSTS,256,32,256,30,16"
    })
    void eachPresetGetsASendQueueThatFitsAndServesLargeTransfers(
            DeviceProfile profile,
            RdmaTuning.Preset preset,
            long askedDepth,
            long askedSges,
            long depth,
            long sges,
            long reads) {
        RawRdmaQueue io = start(profile, config -> withQueues(config, preset.tuning(), 128))
                .ioQueue(1, 128);
        assertThat(Stream.of(
                                Counter.ASKED_DEPTH,
                                Counter.ASKED_SGES,
                                Counter.GRANTED_DEPTH,
                                Counter.GRANTED_SGES,
                                Counter.READ_DEPTH)
                        .map(target.connection(1)::get))
                .containsExactly(askedDepth, askedSges, depth, sges, reads);
        assertThat(target.connection(0).get(Counter.ASKED_DEPTH))
                .as("the admin QP")
                .isEqualTo(64);
        byte[] data = RdmaProviderFixture.randomBytes(MIB, 1);
        io.writing(Capsule.write(0, 2048), data);
        assertThat(io.reading(Capsule.read(0, 2048), MIB).array()).isEqualTo(data);
    }

    @Test
    void aFullSendQueueAndAnExhaustedReadDepthMakeCommandsWait() {
        RawRdmaQueue io = start(
                        DeviceProfile.SIW,
                        config -> withQueues(
                                config, new RdmaTuning(8, 1, 32, 32, 0, 2, 12, 7, PathSettings.DEFAULT), 128))
                .ioQueue(1, 128);
        io.send(times(64, io.withKeyedSgl(Capsule.write(0, 64), 0, 32768)));
        io.send(times(64, io.withKeyedSgl(Capsule.read(0, 200), MIB, 200 * 512)));
        target.until(() -> io.responses.size() == 128);
        assertThat(io.responses).allMatch(response -> response.status() == 0);
        assertThat(target.total(CounterSubject.DEVICE, Counter.FAILED_POSTS)).isZero();
        assertThat(target.faults().excessReads()).isZero();
    }

    @ParameterizedTest
    @EnumSource(value = DeviceProfile.class, mode = EnumSource.Mode.EXCLUDE, names = "E810") // whose queues hold 4063
    void aQueueOf4096FillsWithoutAFailedPostOrAMissingReceive(DeviceProfile profile) {
        RawRdmaQueue io = start(
                        profile,
                        config -> withQueues(config, config.tuning(), 4096).withPool(160 << 20))
                .ioQueue(1, 4096);
        target.settle();
        target.faults().setStalled(targetQp(io), true);
        io.send(times(4096, io.withKeyedSgl(Capsule.write(0, 16), 0, 8192)));
        target.settle();
        assertThat(target.connection(1).get(Counter.MAX_OUTSTANDING)).isGreaterThan(4000);
        target.faults().setStalled(targetQp(io), false);
        target.until(() -> io.responses.size() == 4096);
        assertThat(target.total(CounterSubject.DEVICE, Counter.FAILED_POSTS)
                        + target.faults().receiverNotReady())
                .isZero();
    }

    @Test
    void commandsWaitInOrderForBuffersThatOthersHold() {
        start(DeviceProfile.CONNECTX, config -> config);
        List<RawRdmaQueue> queues =
                IntStream.rangeClosed(1, 8).mapToObj(this::queueOfHost).toList();
        queues.forEach(io -> io.send(IntStream.range(0, 8)
                .mapToObj(cid -> io.withKeyedSgl(Capsule.read(0, 2048).cid(cid), 0, MIB))
                .toArray(Capsule[]::new)));
        target.until(() -> queues.stream().allMatch(io -> io.responses.size() == 8));
        assertThat(target.total(CounterSubject.POLLER, Counter.BUFFER_WAITS)).isPositive();
        queues.forEach(io -> assertThat(io.responses).map(Capsule.Response::cid).isSorted());
    }

    @Test
    void aConnectionThatStallsHoldsLimitedBuffersAndIsClosedAfter30Seconds() {
        RawRdmaQueue admin = start(DeviceProfile.SOFT_ROCE, config -> config);
        RawRdmaQueue stalled = admin.ioQueue(1, 128);
        RawRdmaQueue healthy = admin.ioQueue(2, 8);
        target.faults().setStalled(targetQp(stalled), true);
        stalled.send(times(128, stalled.withKeyedSgl(Capsule.write(0, 2048), 0, MIB)));
        target.advance(Duration.ofSeconds(1));
        assertThat(target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES)).isEqualTo(MIB);
        assertThat(healthy.writing(Capsule.write(0, 2048), new byte[MIB]).status())
                .isZero();

        target.advance(Duration.ofSeconds(28));
        assertThat(stalled.peer.wasClosed()).isFalse();
        target.advance(Duration.ofSeconds(3));
        stalled.awaitDisconnect();
        target.awaitConnections(2);
        assertThat(target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES)).isZero();
    }

    @Test
    void twoControllersOfAHungHostLeaveBuffersForAnother() {
        start(DeviceProfile.SOFT_ROCE, config -> config.withPool(256 << 20));
        RawRdmaQueue healthy = queueOfHost(2);
        for (RawRdmaQueue admin : List.of(RawRdmaQueue.controller(target), RawRdmaQueue.controller(target))) {
            for (RawRdmaQueue hung : IntStream.rangeClosed(1, 8)
                    .mapToObj(qid -> admin.ioQueue(qid, 8))
                    .toList()) {
                target.faults().setStalled(targetQp(hung), true);
                hung.send(times(8, hung.withKeyedSgl(Capsule.read(0, 2048), 0, MIB)));
            }
        }
        target.settle();
        assertThat(healthy.reading(Capsule.read(0, 2048), MIB).array()).containsOnly(0);
        assertThat(target.total(CounterSubject.POLLER, Counter.BUFFER_WAITS)).isZero();
    }

    @Test
    void discoveryConnectionsThatStallLeaveBuffersForIo() {
        RawRdmaQueue io = start(DeviceProfile.SOFT_ROCE, config -> config).ioQueue(1, 8);
        List<RawRdmaQueue> discoveryQueues = Stream.generate(
                        () -> RawRdmaQueue.controller(target, Capsule.DISCOVERY, 0))
                .limit(16)
                .toList();
        for (RawRdmaQueue discovery : discoveryQueues) {
            target.faults().setStalled(targetQp(discovery), true);
            discovery.send(times(4, discovery.withKeyedSgl(Capsule.of(0x02, 0, 0xFFFF_0070, 3), 0, MIB)));
        }
        target.settle();
        assertThat(target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES))
                .as("buffers that all discovery connections hold")
                .isEqualTo(MIB);
        assertThat(io.reading(Capsule.read(0, 2048), MIB).array()).containsOnly(0);
    }

    @Test
    void aReconnectCreatesAQpAndNothingElse() {
        start(DeviceProfile.CONNECTX, config -> config).close();
        target.awaitConnections(0);
        Map<ResourceCounts.Kind, Integer> before = created();
        for (int i = 0; i < 20; i++) {
            RawRdmaQueue.controller(target).close();
            target.awaitConnections(0);
        }
        // The test's host makes a PD, an MR, a window, a CQ and a QP each time.
        Map<ResourceCounts.Kind, Integer> expected = new EnumMap<>(before);
        Map.of(
                        ResourceCounts.Kind.PD,
                        20,
                        ResourceCounts.Kind.MR,
                        20,
                        ResourceCounts.Kind.MW,
                        20,
                        ResourceCounts.Kind.CQ,
                        20,
                        ResourceCounts.Kind.QP,
                        40)
                .forEach((kind, more) -> expected.merge(kind, more, Integer::sum));
        assertThat(created()).isEqualTo(expected);
    }

    @Test
    void cqGroupsAreAddedAsTheyFillUntilThePoolIsExhausted() {
        RawRdmaQueue admin = start(
                DeviceProfile.SOFT_ROCE,
                config -> withQueues(config, config.tuning(), 1000).withPool(40 << 20));
        List<RawRdmaQueue> queues = IntStream.rangeClosed(1, 4)
                .mapToObj(qid -> admin.ioQueue(qid, 1000))
                .toList();
        assertThat(List.of(Counter.SRQS, Counter.CQS, Counter.PDS, Counter.MRS))
                .map(counter -> target.total(CounterSubject.DEVICE, counter))
                .containsExactly(2L, 2L, 1L, 1L);
        assertThat(RawRdmaQueue.accepted(target, 5, 1000).rejection())
                .as("No Resources")
                .isEqualTo(6);

        queues.forEach(RawRdmaQueue::close);
        target.awaitConnections(1);
        int srqs = created().get(ResourceCounts.Kind.SRQ);
        IntStream.rangeClosed(1, 4).forEach(qid -> admin.ioQueue(qid, 1000));
        assertThat(created()).as("the empty CQ group was kept").containsEntry(ResourceCounts.Kind.SRQ, srqs);
        List.copyOf(target.queues).forEach(RawRdmaQueue::close);
        target.awaitConnections(0);
        assertThat(target.total(CounterSubject.DEVICE, Counter.SRQS)).isOne();
    }

    @Test
    void receivesThatFailedQpsNeverCompletedDoNotStarveAnotherHost() {
        RawRdmaQueue admin = start(
                DeviceProfile.SOFT_ROCE,
                config -> withQueues(config, config.tuning(), 2000).withPool(48 << 20));
        for (int i = 0; i < 100; i++) {
            try (RawRdmaQueue torn = RawRdmaQueue.accepted(target, 1, 2)) {
                target.faults().interruptNextSend();
                torn.send(Capsule.of(0x00, 1));
                torn.awaitDisconnect();
            }
            admin.run(Capsule.of(0x18, 0));
            target.awaitConnections(1);
        }
        RawRdmaQueue io = admin.ioQueue(1, 2000);
        assertThat(target.total(CounterSubject.DEVICE, Counter.SRQS))
                .as("the first SRQ no longer has 2000 receives to grant")
                .isEqualTo(2);
        io.send(times(2000, Capsule.of(0x00, 1)));
        target.until(() -> io.responses.size() == 2000);
        assertThat(target.faults().receiverNotReady()).isZero();
    }

    @Test
    void aFailedPostClosesThatConnection() {
        RawRdmaQueue admin = start(DeviceProfile.CONNECTX, config -> config);
        RawRdmaQueue io = admin.ioQueue(1, 128);
        io.send(times(100, io.withKeyedSgl(Capsule.read(0, 8), 0, 4096)));
        target.faults().failNextPost();
        io.awaitDisconnect();
        assertThat(target.total(CounterSubject.DEVICE, Counter.FAILED_POSTS)).isOne();
        assertThat(admin.run(Capsule.of(0x18, 0)).status()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"CONNECTX,1", "SIW,2"})
    void noHostCanWriteIntoThePool(DeviceProfile profile, long regions) {
        start(profile, config -> config);
        assertThat(target.total(CounterSubject.DEVICE, Counter.MRS))
                .as("iWARP has one more MR, as the destination of READs")
                .isEqualTo(regions);
        long pool = Long.parseLong(
                target.target.counters().rows(CounterSubject.POOL).getFirst().label("address"), 16);
        RawRdmaQueue host = RawRdmaQueue.accepted(target, 0, 32);
        host.peer.sends.startRdma(false, pool, 1 << 8); // the first rkey that the device gave out
        host.peer.add(0, 512);
        host.peer.sends.flush();
        RdmaProviderFixture.until(() -> !host.peer.completions.isEmpty(), host.peer::poll);
        assertThat(host.peer.completions.getFirst().status()).isEqualTo(WorkCompletion.REMOTE_ACCESS_ERROR);
    }

    @Test
    void eachDeviceHasOnePd() {
        RdmaProviderFixture twoDevices = new RdmaProviderFixture(
                "two devices",
                () -> {
                    SoftTestProvider provider = new SoftTestProvider(DeviceProfile.CONNECTX);
                    provider.addDevice(InetAddress.ofLiteral("127.0.0.2"), Numa.UNKNOWN);
                    return provider;
                },
                "127.0.0.1");
        List<Address> listen = List.of(twoDevices.address(), Address.parse("nvme+rdma://127.0.0.2:0"));
        target = new SteppedTarget(
                twoDevices, config -> withListen(config, listen).withPool(48 << 20));
        for (int i = 0; i < 6; i++) {
            assertThat(new RawRdmaQueue(target, i % 2, RawRdmaQueue.privateData(0, 0, 32, 31), 1, 32).rejection())
                    .isZero();
        }
        assertThat(target.target.counters().rows(CounterSubject.DEVICE))
                .map(row -> List.of(row.get(Counter.PDS), row.get(Counter.MRS), row.get(Counter.QPS)))
                .containsExactly(List.of(1L, 1L, 3L), List.of(1L, 1L, 3L));
    }

    @ParameterizedTest
    @CsvSource({
        "31,0,0,32,31,1,1",
        "32,1,0,32,31,1,2",
        "32,0,9,32,31,1,3",
        "32,0,0,257,256,1,4",
        "32,0,1,129,128,1,4",
        "32,0,1,1,0,1,4",
        "32,0,1,8,127,1,5",
        "32,0,0,32,31,0,7"
    })
    void aMalformedConnectRequestIsRejectedWithItsStatus(
            int length, int recfmt, int qid, int hrqsize, int hsqsize, int reads, int status) {
        start(DeviceProfile.SIW, config -> config);
        byte[] data = Arrays.copyOf(RawRdmaQueue.privateData(recfmt, qid, hrqsize, hsqsize), length);
        assertThat(new RawRdmaQueue(target, 0, data, reads, 4).rejection()).isEqualTo(status);
        assertThat(target.total(CounterSubject.DEVICE, Counter.REFUSED)).isOne();
    }
}
