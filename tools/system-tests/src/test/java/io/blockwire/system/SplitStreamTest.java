package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.testing.TransportFixture;
import io.blockwire.target.Target;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.tools.bench.BenchRunner;
import io.blockwire.wire.nvme.VolumeUri;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Tests NVMe/TCP and iWARP through a relay that splits and merges both byte streams at random. */
class SplitStreamTest {
    @Property(seed = "4", tries = 8)
    void nvmeTcpSurvivesAnySplitting(@ForAll long seed, @ForAll boolean headerDigest, @ForAll boolean dataDigest)
            throws IOException {
        verifyThroughRelay(new TransportFixture(null, headerDigest, dataDigest), seed);
    }

    @Property(seed = "6", tries = 4)
    void tlsSurvivesAnySplitting(@ForAll long seed, @ForAll boolean digests) throws IOException {
        verifyThroughRelay(new TransportFixture(null, digests, digests, true), seed);
    }

    @Property(seed = "5", tries = 6)
    void iwarpSurvivesAnySplitting(@ForAll long seed) throws IOException {
        verifyThroughRelay(new TransportFixture(RdmaProviderFixture.iwarp(), false, false), seed);
    }

    private static void verifyThroughRelay(TransportFixture transport, long seed) throws IOException {
        SplittableRandom random = new SplittableRandom(seed);
        try (Closer resources = new Closer();
                ServerSocket relay = new ServerSocket(0, 16, InetAddress.getLoopbackAddress())) {
            RdmaProvider provider = transport.openProvider(resources);
            Target target = resources.add(Target.start(
                    transport.targetConfig(VolumeSpec.parse("ram:4M")).withPool(24 << 20), provider));
            Host initiator = transport.newInitiator(provider, resources);
            SplittableRandom cuts = random.split();
            Thread.ofPlatform()
                    .daemon()
                    .start(() ->
                            accept(relay, target.ports().getFirst().address().port(), cuts));
            VolumeUri uri = new VolumeUri(transport.address().withPort(relay.getLocalPort()), Export.DEFAULT_NQN, 1);
            for (int blockSize : new int[] {512 * random.nextInt(1, 9), 512 * random.nextInt(9, 200)}) {
                assertThat(BenchRunner.run(
                                        initiator,
                                        "--filename=" + uri,
                                        "--rw=randwrite",
                                        "--bs=" + blockSize,
                                        "--iodepth=8",
                                        "--size=" + 24 * blockSize,
                                        "--verify=crc32c")
                                .getFirst()
                                .verified())
                        .isEqualTo(24);
            }
        }
    }

    private static void accept(ServerSocket relay, int port, SplittableRandom random) {
        try {
            while (!relay.isClosed()) {
                Socket host = relay.accept();
                Socket target = new Socket(InetAddress.getLoopbackAddress(), port);
                for (List<Socket> direction : List.of(List.of(host, target), List.of(target, host))) {
                    SplittableRandom own = random.split();
                    Thread.ofPlatform().daemon().start(() -> forward(direction.getFirst(), direction.getLast(), own));
                }
            }
        } catch (IOException e) {
            // The test is over, and has closed the relay.
        }
    }

    /**
     * Forwards a stream in pieces of 1 byte to 64 KiB, spread over every order of magnitude. The pause after each piece
     * lets a small piece arrive alone, while more data queues up behind it.
     */
    private static void forward(Socket from, Socket to, SplittableRandom random) {
        byte[] piece = new byte[1 << 16];
        try (from;
                to) {
            to.setTcpNoDelay(true);
            for (int length;
                    (length = from.getInputStream().read(piece, 0, 1 + random.nextInt(1 << random.nextInt(17))))
                            > 0; ) {
                to.getOutputStream().write(piece, 0, length);
                LockSupport.parkNanos(20_000);
            }
        } catch (IOException e) {
            // One socket has closed, and the try statement has closed the other.
        }
    }
}
