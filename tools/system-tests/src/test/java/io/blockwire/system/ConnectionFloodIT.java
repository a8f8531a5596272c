package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.target.config.Export;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests a daemon whose memory the kernel limits, under more misbehaving connections than it can hold. */
@Tag("system")
class ConnectionFloodIT extends PackagedCommandTestBase {
    private static final int PEERS = 2000;
    private static final int MAX_ROUNDS = 5000;

    /** The limit on private mappings. About 180 MiB of it is for rows of the counter table that are never touched. */
    private static final int CAP_MIB = 384 + 180;

    private static final int MIB = 1 << 20;

    private JsonNode status() throws IOException, InterruptedException {
        return new ObjectMapper().readTree(run("status", "--json").out());
    }

    /**
     * Returns the daemon's resource use, which must fall back to its earlier level after the flood: connections, queue
     * memory, buffers and descriptors.
     */
    private List<Long> resourceUsage(Process daemon) throws IOException, InterruptedException {
        JsonNode status = status();
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/" + daemon.pid() + "/fd"))) {
            return List.of(
                    (long) status.get("connections").size(),
                    status.at("/pools/0/queue_bytes").asLong(),
                    status.get("pollers")
                            .valueStream()
                            .mapToLong(poller -> poller.get("buffer_bytes").asLong())
                            .sum(),
                    descriptors.count());
        }
    }

    private long liveHeapBytes(Process daemon) throws IOException, InterruptedException {
        String jcmd = System.getProperty("java.home") + "/bin/jcmd";
        ProcessBuilder classHistogram = new ProcessBuilder(jcmd, Long.toString(daemon.pid()), "GC.class_histogram");
        run(classHistogram); // an object with a Cleaner is freed only by the second collection
        String histogram = run(classHistogram).out();
        return Long.parseLong(histogram.strip().replaceAll("(?s).*\\s", ""));
    }

    private static void writeAndReadBack(BlockDevice disk, int seed) throws DeviceException {
        byte[] data = RdmaProviderFixture.randomBytes(MIB, seed);
        byte[] found = new byte[MIB];
        disk.write(0, MemorySegment.ofArray(data));
        disk.read(0, MemorySegment.ofArray(found));
        assertThat(found).isEqualTo(data);
    }

    @Test
    void oldAndNewHostsAreServedDuringAFloodAndItsMemoryIsFreed() throws Exception {
        RunningDaemon daemon = awaitReady(withLogFile(processBuilder(Stream.of(
                        "prlimit",
                        "--data=" + CAP_MIB * MIB,
                        ROOT.resolve("blockwire").toString(),
                        "serve",
                        "--listen=nvme+tcp://127.0.0.1:0",
                        "--pool-size=64M",
                        "ram:16M")))
                .start());
        String address = daemon.addresses().getFirst();
        String uri = address + "/" + Export.DEFAULT_NQN + "/1";
        try (Initiator initiator = Initiator.builder().build();
                BlockDevice early = initiator.open(uri)) {
            writeAndReadBack(early, 0);
            long heap = liveHeapBytes(daemon.process());
            List<Long> before = resourceUsage(daemon.process());
            try (MisbehavingPeers peers =
                    new MisbehavingPeers(Address.parse(address).port(), PEERS)) {
                // Repeat until every kind of peer has connected. A full target accepts few discovery controllers at a
                // time, so the peers that use discovery may need longer.
                for (int i = 1; i <= 3 || !peers.haveAllConnected(); i++) {
                    assertThat(i)
                            .as("rounds, with connections %s", peers.connections)
                            .isLessThan(MAX_ROUNDS);
                    writeAndReadBack(early, i);
                    try (BlockDevice late = initiator.open(uri)) {
                        writeAndReadBack(late, -i);
                    }
                }
            }
            for (int i = 0; i < 40 && !resourceUsage(daemon.process()).equals(before); i++) {
                writeAndReadBack(early, i);
            }
            assertThat(resourceUsage(daemon.process())).isEqualTo(before);
            assertThat(liveHeapBytes(daemon.process())).isLessThan(heap + 2 * MIB);
            assertThat(log())
                    .contains("was not warmed up")
                    .doesNotContain(
                            "ERROR",
                            "controller 1 of " + Export.DEFAULT_NQN + " for " + initiator.hostNqn() + " has ended");
        }
    }
}
