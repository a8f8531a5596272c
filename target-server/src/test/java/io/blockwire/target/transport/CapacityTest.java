package io.blockwire.target.transport;

import static io.blockwire.target.testing.TestSettings.withHeap;
import static io.blockwire.target.testing.TestSettings.withLimits;
import static io.blockwire.target.testing.TestSettings.withRam;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that a target which runs short of buffer pool memory, heap or file descriptors offers a host only as many I/O
 * queues as it can accept.
 */
class CapacityTest extends TargetTestBase {
    private static final String TCP = "listen = ['nvme+tcp://127.0.0.1:0']\n";
    private static final String VOLUME = TargetFixture.export("default", "null:1M");
    private static final Capsule ASK_FOR_64 = Capsule.askForQueues(64);
    private static final int BUSY = 0x181;

    @AutoClose
    private final Closer sockets = new Closer();

    private int listener;

    /** A controller, and the number of I/O queues that it was offered. */
    private record Offer(String host, int cntlid, int queues) {}

    @AfterEach
    void closeSockets() {
        sockets.close();
    }

    private RawTcpQueue dial() {
        return openSilentSocket().initialise();
    }

    private RawTcpQueue openSilentSocket() {
        fixture.target.advance(Duration.ofMillis(1)); // the accept rate is limited
        InetSocketAddress address = SocketAddresses.resolve(
                fixture.target.target.ports().get(listener).address());
        return sockets.add(new RawTcpQueue(fixture.target, address, RawPdus.PLAIN));
    }

    private static Capsule connect(String host, int cntlid, int qid) {
        return Capsule.connect(qid, qid == 0 ? 31 : 127, 0)
                .withInCapsuleData(Capsule.connectData(cntlid, Export.DEFAULT_NQN, host));
    }

    /** Connects hosts, and asks for their queues, until a host gets Controller Busy. No I/O queue is connected yet. */
    private List<Offer> askUntilRefused(IntFunction<String> names) {
        List<Offer> offers = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            RawTcpQueue admin = dial();
            Capsule.Response connected = admin.run(connect(names.apply(i), 0xFFFF, 0));
            if (connected.status() != 0) {
                assertStatus(connected, BUSY, false);
                return offers;
            }
            offers.add(askForQueues(admin, names.apply(i), connected));
        }
        throw new AssertionError("no host was refused");
    }

    private static Offer askForQueues(RawTcpQueue admin, String host, Capsule.Response connected) {
        assertOk(connected);
        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE));
        return new Offer(
                host, (int) connected.result(), (short) admin.run(ASK_FOR_64).result() + 1);
    }

    private static Offer connectAndAskForQueues(RawTcpQueue admin, String host) {
        return askForQueues(admin, host, admin.run(connect(host, 0xFFFF, 0)));
    }

    /** Connects every offered queue. As Linux does, each host opens all of its sockets before it sends a Connect. */
    private void connectAll(List<Offer> offers) {
        offers.forEach(offer -> connectAll(offer, dialAll(offer)));
    }

    private List<RawTcpQueue> dialAll(Offer offer) {
        return Stream.generate(this::dial).limit(offer.queues).toList();
    }

    private static void connectAll(Offer offer, List<RawTcpQueue> queues) {
        for (int qid = 1; qid <= offer.queues; qid++) {
            assertOk(queues.get(qid - 1).run(connect(offer.host, offer.cntlid, qid)));
        }
    }

    private String lastRefusal() {
        return fixture.target
                .target
                .counters()
                .rows(CounterSubject.REFUSAL)
                .getLast()
                .label("cause");
    }

    @ParameterizedTest
    @CsvSource({"16,4096,100000,--pool-size", "256,20,100000,-Xmx", "256,4096,120,ulimit -n"})
    void hostsThatAllAskFirstGetEveryQueueThatTheyWereOffered(
            int poolMib, long heapMib, int descriptors, String remedy) {
        fixture.withPool(poolMib << 20)
                .withEnvironment(environment -> withLimits(
                        environment,
                        withHeap(environment.limits(), heapMib << 20).withDescriptors(descriptors)))
                .start(TCP + VOLUME);

        List<Offer> offers = askUntilRefused(i -> Capsule.HOST + i);

        assertThat(offers.getFirst().queues).isEqualTo(8);
        assertThat(offers).hasSizeBetween(3, 16);
        assertThat(lastRefusal()).contains(remedy);
        connectAll(offers);
    }

    @Test
    void theSocketsOfReservedQueuesAreNotClosedWhenCapacityIsShort() {
        fixture.withPool(16 << 20).start(TCP + VOLUME);
        List<Offer> offers = askUntilRefused(i -> Capsule.HOST + i);

        List<List<RawTcpQueue>> opened = offers.stream().map(this::dialAll).toList();
        fixture.target.advance(Duration.ofSeconds(3));

        assertThat(opened.stream().mapToInt(List::size).sum()).isGreaterThan(Limits.UNATTACHED_UNDER_PRESSURE);
        IntStream.range(0, offers.size()).forEach(i -> connectAll(offers.get(i), opened.get(i)));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 3})
    void silentConnectionsLeaveCapacityForANewHostAndTheReservedQueues(int earlierHosts) {
        fixture.withPool(64 << 20).start(TCP + VOLUME);
        IntStream.range(0, earlierHosts).forEach(i -> connectAndAskForQueues(dial(), Capsule.HOST + i));
        RawTcpQueue admin = dial();
        RawTcpQueue first = dial();

        IntStream.range(0, 700).forEach(_ -> openSilentSocket()); // more than the target accepts with this pool

        assertThat(fixture.target.target.counters().rows(CounterSubject.CONNECTION))
                .hasSizeBetween(100, 699);
        Offer offer = connectAndAskForQueues(admin, TargetFixture.OTHER_HOST);
        assertOk(first.run(connect(offer.host, offer.cntlid, 1)));
    }

    @Test
    void twoTrustDomainsAreNotOfferedTheSameHeap() {
        fixture.withEnvironment(environment -> withLimits(environment, withHeap(environment.limits(), 20 << 20)))
                .start("listen = ['nvme+tcp://127.0.0.1:0', { address = 'nvme+tcp://127.0.0.2:0', domain = 'b' }]\n"
                        + VOLUME);
        List<Offer> first = askUntilRefused(i -> Capsule.HOST + i);
        listener = 1;
        List<Offer> second = askUntilRefused(i -> TargetFixture.OTHER_HOST + i);

        connectAll(second);
        listener = 0;
        connectAll(first);
    }

    @Test
    void aReloadOpensAServedImageAgainWhileHostsHaveTheOtherDescriptors() {
        fixture.withEnvironment(environment ->
                        withLimits(environment, environment.limits().withDescriptors(120)))
                .start(TCP + TargetFixture.export("default", "null:1M", "a.img,size=4K"));
        connectAll(askUntilRefused(i -> Capsule.HOST + i));

        fixture.forceReload(TCP + VOLUME + TargetFixture.export("renamed", "a.img,size=4K"));

        assertThat(fixture.volumeEntry("renamed/1").problem()).isEmpty();
    }

    @Test
    void aHostsOwnLimitsCountTheQueuesThatItWasOffered() {
        fixture.start(TCP + VOLUME + Secrets.HOST_TABLE + "connections = 12\n");

        List<Offer> offers = askUntilRefused(_ -> Capsule.HOST);

        assertThat(offers).map(Offer::queues).containsExactly(8, 2);
        connectAll(offers);
    }

    @Test
    void reservedQueuesAreFreedWhenTheirHostDisconnects() {
        fixture.withPool(16 << 20).start(TCP + VOLUME);
        List<Integer> first = askUntilRefused(i -> Capsule.HOST + i).stream()
                .map(Offer::queues)
                .toList();
        sockets.close();
        fixture.target.awaitConnections(0);

        assertThat(askUntilRefused(i -> Capsule.HOST + i)).map(Offer::queues).isEqualTo(first);
    }

    /** Connects hosts over RDMA until one is refused. Maps each admin queue to the number of I/O queues offered. */
    private Map<RawRdmaQueue, Integer> askOverRdmaUntilRefused() {
        Map<RawRdmaQueue, Integer> offers = new LinkedHashMap<>();
        for (int i = 0;
                i < 100 && fixture.connect("default", Capsule.HOST + i, 0).status() == 0;
                i++) {
            fixture.target.awaitConnections(offers.size());
            RawRdmaQueue admin = fixture.admin("default", Capsule.HOST + i, 0);
            offers.put(admin, (short) admin.run(ASK_FOR_64).result() + 1);
        }
        return offers;
    }

    private static void connectAllOverRdma(Map<RawRdmaQueue, Integer> offers) {
        offers.forEach((admin, queues) -> IntStream.rangeClosed(1, queues).forEach(qid -> admin.ioQueue(qid, 128)));
    }

    @Test
    void rdmaHostsGetEveryQueueThatTheyWereOffered() {
        fixture.withPool(48 << 20).start(VOLUME);

        Map<RawRdmaQueue, Integer> offers = askOverRdmaUntilRefused();

        assertThat(offers).hasSizeBetween(3, 12);
        connectAllOverRdma(offers);
    }

    @Test
    void exhaustedSendQueueMemoryLimitsOffersOverRdmaAndNotOverTcp() {
        fixture.withPool(80 << 20)
                .withEnvironment(environment -> withLimits(environment, withRam(environment.limits(), 320 << 20)))
                .start("listen = ['nvme+rdma://127.0.0.1:4420', 'nvme+tcp://127.0.0.1:0']\n" + VOLUME);
        Map<RawRdmaQueue, Integer> overRdma = askOverRdmaUntilRefused();
        assertThat(lastRefusal()).contains("--rdma-preset many-hosts");

        listener = 1;
        List<Offer> overTcp = askUntilRefused(i -> TargetFixture.OTHER_HOST + i);

        assertThat(overTcp).map(Offer::queues).startsWith(8, 8, 8);
        connectAll(overTcp);
        connectAllOverRdma(overRdma);
    }

    @Test
    void volumesLeaveDescriptorsForHostsAndForAReloadThatRemovesSome() {
        String[] files =
                IntStream.range(0, 40).mapToObj(i -> i + ".img,size=4K").toArray(String[]::new);
        fixture.withEnvironment(environment ->
                        withLimits(environment, environment.limits().withDescriptors(100)))
                .start(TCP + TargetFixture.export("default", files));

        assertThat(fixture.volumeEntry("default/40").problem()).contains("kept for hosts", "ulimit -n");
        connectAll(askUntilRefused(i -> Capsule.HOST + i));
        fixture.forceReload(TCP + TargetFixture.export("default", files[0]));
        assertThat(fixture.target.target.exportTable().volumeEntries())
                .singleElement()
                .matches(volumeEntry -> volumeEntry.volume() != null);
    }
}
