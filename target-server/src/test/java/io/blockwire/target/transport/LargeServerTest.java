package io.blockwire.target.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.FaultyDisks;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.target.testing.TestSettings;
import io.blockwire.wire.text.Address;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the default settings on machines with many cores. */
class LargeServerTest extends TargetTestBase {
    private static final int MIB = 1 << 20;

    private void start(int pollers, String... sources) {
        fixture.withDefaultsOn(limits -> TestSettings.withCores(limits, 2 * pollers))
                .serve(sources);
        assertThat(fixture.target.target.counters().rows(CounterSubject.POLLER)).hasSize(pollers);
    }

    private int heldAtDisks() {
        fixture.target.settle();
        return fixture.allDisks.stream().mapToInt(FaultyDisks::held).sum();
    }

    private static void sendLarge(RawRdmaQueue io, int nsid, int count, boolean read) {
        IntStream.range(0, count)
                .mapToObj(i -> read ? Capsule.read(2048L * i, 2048) : Capsule.write(2048L * i, 2048))
                .forEach(command -> io.send(io.withKeyedSgl(command.nsid(nsid), 0, MIB)));
    }

    @ParameterizedTest
    @CsvSource({"1,true,false", "4,true,false", "32,true,false", "4,false,false", "32,false,false", "4,true,true"})
    void oneConnectionHas32TransfersOfOneMibAtTheDisk(int pollers, boolean read, boolean withoutIoUring) {
        fixture.withoutIoUring(withoutIoUring);
        start(pollers, "a.img,size=64M");
        fixture.allDisks.forEach(disks -> disks.hold(_ -> true));
        RawRdmaQueue io = fixture.io();
        sendLarge(io, 1, 32, read);
        assertThat(heldAtDisks()).isEqualTo(32);

        fixture.allDisks.forEach(FaultyDisks::release);
        IntStream.range(0, 32).forEach(_ -> assertOk(io.next()));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aQueueKeepsWorkingWhileFiveOfItsVolumesAreStalled(boolean read) {
        start(4, "1.img,size=64M", "2.img,size=64M", "3.img,size=64M", "4.img,size=64M", "5.img,size=64M", "ram:1M");
        fixture.allDisks.forEach(disks -> disks.hold(_ -> true));
        RawRdmaQueue io = fixture.io();
        for (int nsid = 1; nsid <= 5; nsid++) {
            sendLarge(io, nsid, nsid == 1 ? 40 : 20, read);
            fixture.target.settle();
        }
        assertThat(heldAtDisks()).as("of 120 transfers").isBetween(60, 68);
        assertOk(io.writing(Capsule.write(0, 2048).nsid(6), filled(MIB, 7)));
        assertThat(io.reading(Capsule.read(0, 2048).nsid(6), MIB).array()).isEqualTo(filled(MIB, 7));
    }

    @Test
    void overlappingWritesOnDifferentPollersKeepTheirOrderBehindAStalledOne() {
        start(4, "a.img,size=64M");
        fixture.allDisks.forEach(disks -> disks.hold(_ -> true));
        RawRdmaQueue admin = fixture.admin();
        List<RawRdmaQueue> queues = IntStream.rangeClosed(1, 4)
                .mapToObj(qid -> admin.ioQueue(qid, 16))
                .toList();
        for (int i = 0; i < 4; i++) {
            // Each queue writes twice in one pass, across the boundary of two of the range lock's regions.
            queues.get(i)
                    .send(
                            Capsule.write(252, 8).withInCapsuleData(filled(4096, 9)),
                            Capsule.write(252 + i, 8 - i).withInCapsuleData(filled(4096 - 512 * i, i + 1)));
            assertThat(heldAtDisks()).isOne();
        }

        fixture.allDisks.forEach(FaultyDisks::release);
        queues.forEach(io -> IntStream.range(0, 2).forEach(_ -> assertOk(io.next())));
        assertThat(fixture.bytesOf("a.img", 252 * 512, 3 * 512)).containsOnly(9);
        assertThat(fixture.bytesOf("a.img", 255 * 512, 5 * 512)).containsOnly(4);
    }

    @Test
    void aWriteWhoseConnectionFailsInThePassOfItsArrivalIsDropped() {
        start(4, "a.img,size=64M");
        RawRdmaQueue io = fixture.io();
        io.send(Capsule.write(0, 8).withInCapsuleData(filled(4096, 9)));
        io.sendBytes(new byte[1]);
        io.awaitDisconnect();
        fixture.target.awaitConnections(1);
        assertThat(fixture.bytesOf("a.img", 0, 4096)).containsOnly(0);
    }

    @Test
    void eachHostsQueuesAreSpreadOverThePollersWhileOtherHostsConnect() {
        fixture.withDefaultsOn(limits -> TestSettings.withCores(limits, 8))
                .start("listen = ['nvme+tcp://0.0.0.0:0']\n" + TargetFixture.export("default", "null:1M"));
        int port = fixture.target.target.ports().getFirst().address().port();
        try (Closer sockets = new Closer()) {
            // Four hosts open their sockets in turn, as after a restart. A host is known by its address.
            for (int i = 0; i < 16; i++) {
                InetAddress host = InetAddress.ofLiteral("127.0.0." + (1 + i % 4));
                Socket socket = TargetFixture.call(() -> new Socket(InetAddress.getLoopbackAddress(), port, host, 0));
                sockets.defer(() -> TargetFixture.call(() -> {
                    socket.close();
                    return null;
                }));
                fixture.target.awaitConnections(i + 1);
            }
            assertThat(fixture.target.target.counters().rows(CounterSubject.CONNECTION))
                    .map(row -> Address.parse(row.label("peer")).host() + " on " + row.get(Counter.POLLER))
                    .hasSize(16)
                    .doesNotHaveDuplicates();
        }
    }
}
