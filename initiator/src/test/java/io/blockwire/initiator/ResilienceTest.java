package io.blockwire.initiator;

import static io.blockwire.target.testing.TestSettings.reloadTo;
import static io.blockwire.target.testing.TestSettings.withListen;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.Target;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.embedded.EmbeddedTarget;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the library when targets restart, paths fail and responses are corrupt. */
@Timeout(120)
@Tag("system")
class ResilienceTest {
    private static final int RECORD = 40 << 10;

    @AutoClose
    private final Closer resources = new Closer();

    private final EmbeddedTarget target = EmbeddedTarget.start(16 << 20);

    ResilienceTest() throws IOException {
        resources.defer(target::close);
    }

    private BlockDevice open(Initiator.Builder builder, String... uris) throws DeviceException {
        Initiator initiator = builder.build();
        resources.defer(initiator::close);
        return initiator.open(uris);
    }

    @Test
    void theFirstWriteOfADeviceWaitsForATargetThatHasBegunToStop() throws Exception {
        NvmeTcpProxy proxy = resources.add(new NvmeTcpProxy(target.uri()));
        try (BlockDevice disk = open(Initiator.builder(), proxy.uri())) {
            int port = proxy.stopListening();
            Future<Void> write = disk.writeAsync(0, new byte[512]);
            while (proxy.hasConnections() && !write.isDone()) {
                pause();
            }
            proxy.listen(port);
            assertThat(write).succeedsWithin(Duration.ofMinutes(1));
        }
    }

    private static void pause() {
        LockSupport.parkNanos(1_000_000);
    }

    private static void assertFails(DeviceException.Reason reason, String text, ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        DeviceException.class, e -> assertThat(e.reason()).isEqualTo(reason))
                .hasMessageContaining(text);
    }

    /**
     * Runs {@code disruption} several times under a load of eight threads, each of which repeatedly writes 40 KiB and
     * reads that back. Every thread must make progress between any two disruptions.
     */
    private static void underLoad(BlockDevice disk, int disruptions, Callable<?> disruption) throws Exception {
        AtomicLongArray rounds = new AtomicLongArray(8);
        AtomicBoolean over = new AtomicBoolean();
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Object>> loads = IntStream.range(0, 8)
                    .mapToObj(i -> threads.submit((Callable<Object>) () -> {
                        byte[] seen = new byte[RECORD];
                        while (!over.get()) {
                            byte[] record = RdmaProviderFixture.randomBytes(RECORD, 8 * rounds.get(i) + i);
                            disk.write((long) i * RECORD, record);
                            disk.read((long) i * RECORD, seen);
                            assertThat(Arrays.mismatch(seen, record)).isEqualTo(-1);
                            rounds.incrementAndGet(i);
                        }
                        return i;
                    }))
                    .toList();
            try (Resource _ = () -> over.set(true)) {
                for (int i = 0; i <= disruptions; i++) {
                    Object _ = i == 0 ? null : disruption.call();
                    long[] before = IntStream.range(0, 8).mapToLong(rounds::get).toArray();
                    RdmaProviderFixture.until(
                            () -> IntStream.range(0, 8)
                                    .allMatch(load -> rounds.get(load) > before[load] + 1
                                            || loads.get(load).isDone()),
                            ResilienceTest::pause);
                }
            }
            for (Future<Object> load : loads) {
                load.get();
            }
        }
    }

    @Test
    void aVerifiedLoadSurvives50Restarts() throws Exception {
        underLoad(open(Initiator.builder(), target.uri()), 50, () -> {
            target.restart();
            return null;
        });
    }

    @Test
    void aVerifiedLoadSurvives50LossesOfItsActivePath() throws Exception {
        List<NvmeTcpProxy> proxies =
                List.of(resources.add(new NvmeTcpProxy(target.uri())), resources.add(new NvmeTcpProxy(target.uri())));
        AtomicReference<NvmeTcpProxy> activePath = new AtomicReference<>(proxies.getFirst());
        proxies.forEach(proxy -> proxy.responseFilter = pdu -> {
            activePath.set(pdu.capacity() > RECORD ? proxy : activePath.get());
            return true;
        });
        Set<NvmeTcpProxy> lost = new HashSet<>();
        underLoad(
                open(
                        Initiator.builder(),
                        proxies.get(0).uri() + "," + proxies.get(1).uri()),
                50,
                () -> {
                    lost.add(activePath.get());
                    activePath.get().dropConnections();
                    return null;
                });
        assertThat(lost).hasSize(2);
    }

    @Test
    void ioMovesOffAPathThatStopsResponding() throws Exception {
        List<NvmeTcpProxy> proxies =
                List.of(resources.add(new NvmeTcpProxy(target.uri())), resources.add(new NvmeTcpProxy(target.uri())));
        underLoad(
                open(
                        Initiator.builder().keepAlive(Duration.ofSeconds(1)),
                        proxies.get(0).uri(),
                        proxies.get(1).uri()),
                1,
                () -> proxies.getFirst().silent = true);
        proxies.getFirst().close(); // or closing the device would wait for that path
    }

    @Test
    void aQueueThatIsOpenedOnAnUnresponsivePathUsesAnotherPath() throws Exception {
        List<NvmeTcpProxy> proxies =
                List.of(resources.add(new NvmeTcpProxy(target.uri())), resources.add(new NvmeTcpProxy(target.uri())));
        BlockDevice disk = open(
                Initiator.builder().keepAlive(Duration.ofSeconds(1)),
                proxies.get(0).uri(),
                proxies.get(1).uri());
        proxies.getFirst().silent = true;
        try (PolledQueue queue = disk.openQueue(1, 4096)) {
            queue.read(0, 0, 4096, 0);
            assertThat(queue.await((_, status) -> assertThat(status).isZero())).isOne();
        }
        proxies.getFirst().close(); // or closing the device would wait for that path
    }

    @Test
    @Timeout(20)
    void callsThatAreStillQueuedTimeOutToo() throws Exception {
        NvmeTcpProxy proxy = resources.add(new NvmeTcpProxy(target.uri()));
        BlockDevice disk = open(Initiator.builder().timeout(Duration.ofSeconds(1)), proxy.uri());
        proxy.silent = true;
        MemorySegment memory = MemorySegment.ofArray(new byte[256 << 10]);
        IntStream.range(0, 1000)
                .mapToObj(_ -> disk.readAsync(0, memory))
                .toList()
                .forEach(call -> assertThatThrownBy(call::join).hasMessageContaining("timed out"));
    }

    @Test
    void aDeviceFollowsAnaStatesAndGrowth() throws Exception {
        List<Address> addresses =
                List.of(Address.parse("nvme+tcp://127.0.0.1:0"), Address.parse("nvme+tcp://127.0.0.2:0"));
        TargetConfig config = withListen(
                        TargetConfig.embedded(addresses.getFirst(), VolumeSpec.ram(1 << 20)), addresses)
                .withPool(32 << 20);
        Target two = resources.add(Target.start(config, null));
        BlockDevice disk = open(
                Initiator.builder(),
                two.ports().stream().map(port -> port.address().toString()).toArray(String[]::new));
        AtomicInteger round = new AtomicInteger();
        underLoad(disk, 8, () -> {
            int best = round.incrementAndGet() % 2;
            PathState worse = round.get() > 4 ? PathState.NON_OPTIMIZED : PathState.INACCESSIBLE;
            two.reload(reloadTo(new ServiceConfig(
                    List.of(
                            new ListenerConfig(addresses.get(best), PathState.OPTIMIZED),
                            new ListenerConfig(addresses.get(1 - best), worse)),
                    TargetConfig.embedded(addresses.getFirst(), VolumeSpec.ram((1L + round.get()) << 20))
                            .service()
                            .exports())));
            RdmaProviderFixture.until(
                    () -> two.counters().rows(CounterSubject.CONNECTION).stream()
                            .filter(row -> row.get(Counter.QID) > 0)
                            .map(row -> row.label("address"))
                            .toList()
                            .equals(List.of(two.ports().getFirst().address().toString())),
                    ResilienceTest::pause);
            return null;
        });
        RdmaProviderFixture.until(() -> disk.info().size() == 9 << 20, ResilienceTest::pause);
    }

    @Test
    void aDifferentNamespaceAtTheSameAddressGetsNoWrite() throws Exception {
        TargetConfig config = TargetConfig.embedded(Address.parse("nvme+tcp://127.0.0.1:0"), VolumeSpec.ram(1 << 20))
                .withPool(32 << 20);
        Target first = resources.add(Target.start(config, null));
        Address address = first.ports().getFirst().address();
        assertFails(
                DeviceException.Reason.NAMESPACE_CHANGED,
                "different namespaces",
                () -> open(Initiator.builder(), address.toString(), target.uri()));
        BlockDevice disk = open(Initiator.builder(), address.toString());
        disk.flush();
        first.close();
        resources.add(Target.start(withListen(config, List.of(address)), null));
        assertFails(
                DeviceException.Reason.NAMESPACE_CHANGED,
                "its identity is",
                () -> disk.write(0, RdmaProviderFixture.randomBytes(512, 1)));
        byte[] there = new byte[512];
        open(Initiator.builder(), address.toString()).read(0, there);
        assertThat(there).containsOnly(0);
    }

    @Test
    void aCompareAndWriteWhoseResponseIsLostIsNotRetried() throws Exception {
        NvmeTcpProxy proxy = resources.add(new NvmeTcpProxy(target.uri()));
        BlockDevice disk = open(Initiator.builder(), proxy.uri());
        disk.flush();
        proxy.responseFilter = pdu -> {
            if (pdu.get(0) == 5 && pdu.getShort(18) != 0) { // a response on an I/O queue
                proxy.responseFilter = _ -> true;
                proxy.dropConnections();
            }
            return true;
        };
        byte[] update = RdmaProviderFixture.randomBytes(512, 1);
        assertFails(
                DeviceException.Reason.OUTCOME_UNKNOWN,
                "may or may not",
                () -> disk.compareAndWrite(0, new byte[512], update));
        assertThat(disk.compareAndWrite(0, update, update))
                .as("the first command took effect")
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource({"another id,8", "a wrong offset,12", "a wrong length,16", "no data,0", "silence,0"})
    void aCorruptReadResponseGivesAnExceptionAndLeavesHostMemoryUntouched(String corruption, int field)
            throws Exception {
        NvmeTcpProxy proxy = resources.add(new NvmeTcpProxy(target.uri()));
        BlockDevice disk = open(Initiator.builder().timeout(Duration.ofSeconds(1)), proxy.uri());
        MemorySegment memory = disk.allocate(3 * RECORD).segment().fill((byte) 1);
        proxy.responseFilter = pdu -> {
            if (pdu.capacity() < RECORD) {
                return true;
            } else if (field != 0) {
                pdu.putInt(field, pdu.getInt(field) + 4096);
            } else {
                pdu.put(0, (byte) 5)
                        .put(1, (byte) 0)
                        .put(3, (byte) 0)
                        .putInt(4, 24)
                        .putShort(20, pdu.getShort(8))
                        .putShort(22, (short) 0);
            }
            return !corruption.equals("silence");
        };
        assertThatThrownBy(() -> disk.read(0, memory.asSlice(RECORD, RECORD))).isInstanceOf(DeviceException.class);
        assertThat(memory.toArray(ValueLayout.JAVA_BYTE)).containsOnly(1);
    }

    @Test
    void aDiscoveryLogCostsNoMemoryForEntriesThatNeverCome() throws Exception {
        NvmeTcpProxy proxy = resources.add(new NvmeTcpProxy(target.uri()));
        proxy.responseFilter = pdu -> {
            if (pdu.capacity() == 24 + 1024) {
                pdu.putLong(24 + 8, 65_536); // NUMREC
            }
            return true;
        };
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (Initiator host = Initiator.builder().build()) {
            long before = threads.getCurrentThreadAllocatedBytes();
            assertThatThrownBy(() ->
                            host.discover(VolumeUri.parse(proxy.uri()).address().toString()))
                    .isInstanceOf(DeviceException.class)
                    .hasMessageContaining("Get Log Page failed");
            assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(32 << 20);
        }
    }

    @Test
    void theEmbeddedTargetFailsStallsAndStopsOnRequestAndLeavesNothing() throws Exception {
        target.close();
        Set<Thread> threads = Thread.getAllStackTraces().keySet();
        EmbeddedTarget own = EmbeddedTarget.start(1 << 20, 4096);
        try (own;
                Initiator initiator =
                        Initiator.builder().timeout(Duration.ofSeconds(1)).build()) {
            BlockDevice disk = initiator.open(own.uri());
            own.setFault(EmbeddedTarget.Fault.READ_ERROR);
            assertFails(DeviceException.Reason.STATUS, "Unrecovered Read Error", () -> disk.read(0, new byte[4096]));
            own.setFault(EmbeddedTarget.Fault.WRITE_ERROR);
            assertFails(DeviceException.Reason.STATUS, "Write Fault", () -> disk.write(0, new byte[4096]));
            own.setFault(EmbeddedTarget.Fault.DISK_FULL);
            assertFails(DeviceException.Reason.STATUS, "Capacity Exceeded", () -> disk.write(0, new byte[4096]));
            own.setFault(EmbeddedTarget.Fault.STALL);
            assertFails(DeviceException.Reason.TIMED_OUT, "timed out", () -> disk.read(0, new byte[4096]));
            own.stop();
            assertFails(DeviceException.Reason.TIMED_OUT, "cannot connect", disk::flush);
            assertFails(
                    DeviceException.Reason.UNREACHABLE, "check that a target listens", () -> initiator.open(own.uri()));
        }
        assertThat(own.image()).doesNotExist();
        RdmaProviderFixture.until(
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().startsWith("bw-") && !threads.contains(thread)),
                ResilienceTest::pause);
    }
}
