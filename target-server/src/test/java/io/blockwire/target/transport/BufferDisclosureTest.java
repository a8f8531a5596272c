package io.blockwire.target.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.config.Export;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.target.testing.ScsiInitiator;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that no short, failed or oversized read discloses stale buffer data, on any protocol. The target's buffer pool
 * is filled with a marker byte, which stands for another host's data, and no host may ever receive the marker.
 */
class BufferDisclosureTest extends TargetTestBase {
    private static final int MARKER = 0xA5;
    private static final byte[] MARKER_RUN = filled(4, MARKER);
    private static final int[] LENGTHS = {4, 100, 512, 1024, 4096, 4100, 36 << 10, 1 << 20, (1 << 20) + 512};

    private int answers;

    /** Runs a command with a host buffer of that length, and returns every byte that reached the host. */
    private interface Reader {
        byte[] read(Capsule command, int bufferLength);
    }

    @BeforeEach
    void serve() {

        fixture.withPool(48 << 20)
                .start("listen = ['nvme+rdma://127.0.0.1', 'nvme+tcp://127.0.0.1:0',"
                        + " 'iscsi://127.0.0.1:0', 'iser://127.0.0.1', 'srp://127.0.0.1']\n"
                        + TargetFixture.export("default", "disk.img,size=4M", "ram:4M", "null:4M"));
        CounterTableSnapshot.Row pool = pool();
        // The whole pool can be overwritten: its RDMA receive buffers are posted, but hold no message yet.
        Memory.view(Long.parseLong(pool.label("address"), 16), pool.get(Counter.SIZE_BYTES))
                .fill((byte) MARKER);
    }

    /** Fills the read buffers with the marker again, because each read leaves zeroes in the buffers that it used. */
    private void refillWithMarker() {
        fixture.target.settle();
        CounterTableSnapshot.Row pool = pool();
        long size = pool.get(Counter.SIZE_BYTES);
        Memory.view(Long.parseLong(pool.label("address"), 16) + size / 2, size / 4)
                .fill((byte) MARKER);
    }

    private CounterTableSnapshot.Row pool() {
        return fixture.target.target.counters().rows(CounterSubject.POOL).getFirst();
    }

    private void assertNoMarker(byte[] seen) {
        answers += seen.length > 0 ? 1 : 0;
        assertThat(new String(seen, StandardCharsets.ISO_8859_1)
                        .indexOf(new String(MARKER_RUN, StandardCharsets.ISO_8859_1)))
                .as("the offset of the marker")
                .isNegative();
    }

    /**
     * Runs the reads on a healthy disk, a disk that returns short reads, a failing disk, and a disk that has shrunk.
     */
    private void onEveryDisk(Runnable reads) {
        reads.run();
        fixture.disks.shortenTo(512);
        reads.run();
        fixture.disks.shortenTo(Long.MAX_VALUE);
        fixture.disks.fail(DiskOp.Kind.READ, Errno.EIO);
        reads.run();
        fixture.disks.fail(DiskOp.Kind.READ, 0);
        fixture.resize("disk.img", 2048);
        reads.run();
        assertThat(answers).isGreaterThan(40);
    }

    private void readByNvme(Reader admin, Reader io) {
        for (int bufferLength : LENGTHS) {
            refillWithMarker();
            IntStream.of(0, 1, 2, 3, 6, 0xFF)
                    .forEach(cns -> assertNoMarker(admin.read(Capsule.of(0x06, 1, cns), bufferLength)));
            IntStream.of(1, 2, 3, 4, 5, 0x0C, 0x70, 0x80)
                    .forEach(page -> assertNoMarker(admin.read(Capsule.log(page, bufferLength), bufferLength)));
            assertNoMarker(admin.read(Capsule.of(0x0A, 0, 0x81, 1), bufferLength));
            assertNoMarker(admin.read(Capsule.of(0x7F, 0x06, 0xE901_0100, bufferLength), bufferLength));
            assertNoMarker(io.read(Capsule.of(0x0E, 1, bufferLength / 4 - 1, 1), bufferLength));
        }
        onEveryDisk(() -> {
            for (int bufferLength : LENGTHS) {
                for (int nsid = 1; nsid <= 4; nsid++) {
                    refillWithMarker();
                    assertNoMarker(io.read(
                            Capsule.read(8191, Math.ceilDiv(bufferLength, 512) + 1)
                                    .nsid(nsid),
                            bufferLength));
                    assertNoMarker(io.read(Capsule.read(0, 1).nsid(nsid), bufferLength));
                    assertNoMarker(io.read(
                            Capsule.read(0, Math.ceilDiv(bufferLength, 512)).nsid(nsid), bufferLength));
                }
            }
        });
    }

    @Test
    void noStaleDataReachesAnNvmeRdmaHost() {
        RawRdmaQueue admin = fixture.admin();
        readByNvme(over(admin), over(admin.ioQueue(1, 8)));
    }

    private static Reader over(RawRdmaQueue queue) {
        return (command, bufferLength) -> {
            queue.run(queue.withKeyedSgl(command, 0, bufferLength));
            return queue.peer.get(0, bufferLength);
        };
    }

    @Test
    void noStaleDataReachesAnNvmeTcpHost() {
        InetSocketAddress address =
                SocketAddresses.resolve(fixture.target.target.ports().get(1).address());
        try (RawTcpQueue admin = new RawTcpQueue(fixture.target, address, new RawPdus(3, 128)).initialise();
                RawTcpQueue io = new RawTcpQueue(fixture.target, address, new RawPdus(3, 128)).initialise()) {
            int cntlid = admin.connect(Capsule.connect(0, 31, 0), 0xFFFF, Export.DEFAULT_NQN);
            admin.run(Capsule.setCc(RawRdmaQueue.ENABLE).sgl(0x5A, 0, 0));
            io.connect(Capsule.connect(1, 7, 0), cntlid, Export.DEFAULT_NQN);
            readByNvme(over(admin), over(io));
        }
    }

    private static Reader over(RawTcpQueue queue) {
        return (command, bufferLength) -> {
            queue.socket.write(queue.encode(command.sgl(0x5A, 0, bufferLength)));
            RawPdus.Received first = queue.pdus.read(queue.socket);
            return RawSocket.join(
                    first.header().array(),
                    first.data(),
                    first.type() == 7 ? queue.pdus.read(queue.socket).header().array() : new byte[0]);
        };
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4})
    void noStaleDataReachesAScsiHost(int port) {
        ScsiInitiator host = ScsiInitiator.loggedInTo(fixture.target, port);
        IntStream.of(1, 2).forEach(host::unitAttentions);
        List<String> reports = List.of(
                "12 00 00 ffff 00",
                "12 01 83 ffff 00",
                "03 00 0000 ff 00",
                "5a 00 3f 00 000000 ffff 00",
                "5e 03 0000000000 ffff 00",
                "a0 00 00 000000 00ffffff 00 00",
                "a3 0c 00 00 0000 00ffffff 00 00",
                "9e 12 0000000000000000 00ffffff 00 00",
                "9e 10 0000000000000000 00ffffff 00 00",
                "ff 0000000000");
        onEveryDisk(() -> {
            for (int bufferLength : LENGTHS) {
                refillWithMarker();
                reports.forEach(cdb -> assertNoMarker(host.reading(0, cdb, bufferLength)));
                for (int lun = 0; lun < 4; lun++) {
                    for (int blocks : new int[] {1, Math.ceilDiv(bufferLength, 512), 2050, 9000}) {
                        assertNoMarker(host.reading(lun, ScsiInitiator.cdb("8800", 0, blocks), bufferLength));
                    }
                    refillWithMarker();
                }
            }
        });
    }

    private void assertNoMarker(ScsiInitiator.Result result) {
        assertNoMarker(result.data().array());
        byte[] sense = new byte[result.sense().remaining()];
        result.sense().get(0, sense);
        assertNoMarker(sense);
    }
}
