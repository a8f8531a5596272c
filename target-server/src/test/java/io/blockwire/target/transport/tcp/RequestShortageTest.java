package io.blockwire.target.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.HostFleet;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Tests what one queue sees, PDU by PDU, while other queues hold its poller's shared requests or buffers. */
class RequestShortageTest extends TargetTestBase {
    private static final int MIB = 1 << 20;
    private static final int SMALL_POOL = 16 << 20;

    @AutoClose
    private final Closer sockets = new Closer();

    private int hosts;

    @AfterEach
    void closeSockets() {
        sockets.close();
    }

    /** Starts a target whose files are stalled. The export {@code both} has a file and then a RAM volume. */
    private void start(long pool) {
        fixture.withPool(pool)
                .start("listen = ['nvme+tcp://127.0.0.1:0', 'iscsi://127.0.0.1:0']\n"
                        + TargetFixture.export("slow", "slow.img,size=256M")
                        + TargetFixture.export("fast", "ram:16M")
                        + TargetFixture.export("both", "b.img,size=16M", "ram:16M"));
        fixture.disks.hold(_ -> true);
    }

    /** Attaches hosts, and returns their I/O queues. */
    private List<RawTcpQueue> nvmeQueues(String export, int count) {
        HostFleet fleet = sockets.add(HostFleet.of(fixture.target));
        InetSocketAddress address =
                SocketAddresses.resolve(fixture.target.target.ports().getFirst().address());
        IntStream.range(0, count).forEach(_ -> fleet.attachNvme(address, export, Capsule.HOST + hosts++));
        return fleet.nvmeQueues();
    }

    /** Returns a queue that can borrow no request, because other hosts' reads of a stalled disk have them all. */
    private RawTcpQueue queueWithoutSharedRequests(String export) {
        start(SMALL_POOL);
        RawTcpQueue io = nvmeQueues(export, 1).getFirst();
        for (RawTcpQueue other : nvmeQueues("slow", 4)) {
            other.socket.write(
                    Collections.nCopies(127, other.encode(Capsule.read(0, 1).sgl(0x5A, 0, 512)))
                            .toArray(byte[][]::new));
            fixture.target.settle();
        }
        return io;
    }

    private static void send(RawTcpQueue io, Capsule... commands) {
        io.socket.write(Stream.of(commands).map(io::encode).toArray(byte[][]::new));
    }

    @Test
    void writeZeroesIsNotOvertakenByALaterWrite() {
        RawTcpQueue io = queueWithoutSharedRequests("fast");
        send(io, Capsule.flush(), Capsule.writeZeroes(0, 8), Capsule.write(0, 8).withInCapsuleData(filled(4096, 7)));
        IntStream.range(0, 3).forEach(_ -> assertOk(io.response()));
        assertThat(io.reading(Capsule.read(0, 8), 4096).data()).containsOnly(7);
    }

    @Test
    void aFusedPairRunsWithInCapsuleDataAndWithoutItMayBeRetried() {
        RawTcpQueue io = queueWithoutSharedRequests("fast");
        send(
                io,
                Capsule.flush(),
                Capsule.flush(),
                Capsule.compare(0, 1).withInCapsuleData(filled(512, 0)).u8(1, 0x41),
                Capsule.write(0, 1).withInCapsuleData(filled(512, 7)).u8(1, 0x42));
        IntStream.range(0, 4).forEach(_ -> assertOk(io.response()));

        send(
                io,
                Capsule.compare(0, 1).sgl(0x5A, 0, 512).u8(1, 0x41),
                Capsule.write(0, 1).sgl(0x5A, 0, 512).u8(1, 0x42),
                Capsule.write(8, 8).withInCapsuleData(filled(4096, 7)));
        IntStream.range(0, 2).forEach(_ -> assertStatus(io.response(), 0x082, false));
        assertOk(io.response());
    }

    @Test
    void aHostIsNotDisconnectedForDataThatTheTargetDoesNotRead() {
        RawTcpQueue io = queueWithoutSharedRequests("both");
        send(io, Capsule.write(0, 32).nsid(2).cid(9).sgl(0x5A, 0, 16384));
        IntStream.range(0, 3).forEach(i -> send(io, Capsule.write(8L * i, 8).withInCapsuleData(filled(4096, 7))));
        int tag = io.pdus.read(io.socket).header().getChar(10);
        io.socket.write(io.pdus.transfer(6, 4, 9, tag, 0, 16384, new byte[16384]));
        IntStream.range(0, 65).forEach(_ -> fixture.target.advance(Duration.ofSeconds(1)));

        fixture.disks.release();
        IntStream.range(0, 4).forEach(_ -> assertOk(io.response()));
    }

    @Test
    void aScsiCommandGetsTaskSetFullOnABusyUnitAndBusyOnAnIdleOneAndAPathCheckRuns() {
        start(SMALL_POOL);
        ScsiHost host = ScsiHost.connectTo(fixture.target, 1).login(ScsiHost.NAME, "both");
        host.unitAttentions(1);
        IscsiPdu read = IscsiPdu.command(0, ScsiHost.cdb("8800", 0, 1), ScsiHost.READS, 512);
        List<ScsiHost> others = IntStream.range(0, 16)
                .mapToObj(i -> ScsiHost.connectTo(fixture.target, 1).login(ScsiHost.NAME + i, "slow"))
                .toList();
        for (ScsiHost other : others) {
            IntStream.range(0, 120).forEach(_ -> other.send(read));
            fixture.target.settle();
        }

        host.send(read);
        assertThat(host.reading(0, ScsiHost.cdb("8800", 0, 1), 512).code()).isEqualTo(0x28);
        assertThat(host.reading(1, ScsiHost.cdb("8800", 0, 1), 512).code()).isEqualTo(0x08);
        assertThat(host.run(1, ScsiHost.TEST_UNIT_READY).code()).isZero();
    }

    @Test
    void aBurstOfWritesToAStalledDiskFromManyQueuesLeavesBuffersForOtherVolumes() {
        start(128 << 20);
        RawTcpQueue healthy = nvmeQueues("fast", 1).getFirst();
        List<RawTcpQueue> writers = nvmeQueues("slow", 6);
        writers.forEach(each -> send(each, Capsule.write(0, 2048).sgl(0x5A, 0, MIB)));
        fixture.target.settle();
        assertThat(fixture.target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES))
                .as("of 24 MiB")
                .isBetween(15L * MIB, 18L * MIB);

        int tag = healthy.solicit(MIB);
        healthy.socket.write(healthy.pdus.transfer(6, 4, 7, tag, 0, MIB, new byte[MIB]));
        assertOk(healthy.response());
    }
}
