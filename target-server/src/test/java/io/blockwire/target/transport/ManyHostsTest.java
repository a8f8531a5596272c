package io.blockwire.target.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.HostFleet;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RdmaHostFleet;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.target.testing.TestSettings;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests that thousands of queues fit the default settings, and do verified I/O. */
@Tag("system")
class ManyHostsTest extends TargetTestBase {
    private static final long GIB = 1L << 30;
    private static final String LISTEN = "listen = ['nvme+tcp://127.0.0.1:0', 'iscsi://127.0.0.1:0']\n";
    private static final int VOLUME_BYTES = 256 << 20;

    private HostFleet hosts;

    @AfterEach
    void disconnect() {
        if (hosts != null) {
            hosts.close();
        }
    }

    /** Starts the target as in a container of 2 GiB with eight cores, where the JVM's heap is a quarter of that. */
    private void startInContainer(String exports) {
        fixture.withDefaultsOn(limits -> TestSettings.withHeap(
                        TestSettings.withRam(TestSettings.withCores(limits, 8), 2 * GIB), GIB / 2))
                .start(LISTEN + exports);
        hosts = HostFleet.of(fixture.target);
    }

    private InetSocketAddress listener(int index) {
        return SocketAddresses.resolve(fixture.target.target.ports().get(index).address());
    }

    private long mappedBytes() {
        return fixture.target.total(CounterSubject.POOL, Counter.MAPPED_BYTES);
    }

    @Test
    void aThousandTcpHostsWithEightQueuesEach() {
        startInContainer(TargetFixture.export("default", "ram:256M"));
        long atStart = mappedBytes();
        assertThat(IntStream.range(0, 1000).map(i -> hosts.attachNvme(listener(0), "default", Capsule.HOST + i)))
                .containsOnly(8);
        hosts.runVerified(2, VOLUME_BYTES);
        assertThat(mappedBytes()).isBetween(2 * atStart, GIB);
    }

    @Test
    void twoThousandIscsiSessions() {
        startInContainer(TargetFixture.export("default", "ram:256M"));
        IntStream.range(0, 2000).forEach(i -> hosts.attachIscsi(listener(1), "default", ScsiHost.NAME + i));
        hosts.runVerified(8, VOLUME_BYTES);
        assertThat(mappedBytes()).isLessThan(GIB);
    }

    @Test
    void oneHostOnAThousandExports() {
        startInContainer(IntStream.range(0, 1000)
                .mapToObj(i -> TargetFixture.export("e" + i, "ram:192K"))
                .collect(Collectors.joining()));
        assertThat(IntStream.range(0, 1000).map(i -> hosts.attachNvme(listener(0), "e" + i, Capsule.HOST)))
                .containsOnly(8);
        hosts.runVerified(2, 192 << 10);
        assertThat(mappedBytes()).isLessThan(GIB);
    }

    @Test
    void twoHundredRdmaHostsWithEightQueuesEachOnOnePd() {
        fixture.withDefaultsOn(limits -> TestSettings.withHeap(
                        TestSettings.withRam(TestSettings.withCores(limits, 2), 12 * GIB), 3 * GIB))
                .serve("ram:256M");
        List<RawRdmaQueue> queues = RdmaHostFleet.attach(fixture.target, 200);
        RdmaHostFleet.runVerified(fixture.target, queues);

        assertThat(queues).hasSize(1600);
        assertThat(fixture.target.total(CounterSubject.DEVICE, Counter.PDS)).isOne();
        assertThat(fixture.target.total(CounterSubject.DEVICE, Counter.MRS)).isBetween(2L, 12L);
        assertThat(fixture.target.target.counters().rows(CounterSubject.CONNECTION))
                .filteredOn(row -> row.get(Counter.QID) != 0)
                .allMatch(row -> row.get(Counter.GRANTED_DEPTH) == 8192);
        assertThat(mappedBytes()).isLessThan(3 * GIB / 2);
    }
}
