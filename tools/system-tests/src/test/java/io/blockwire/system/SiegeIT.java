package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.fabric.testing.ProviderFixture;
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

/** A daemon whose memory the kernel caps, under more bad connections than it has room for. */
@Tag("system")
class SiegeIT extends Commands {
    private static final int CROWD = 2000;
    private static final int MAX_ROUNDS = 200;
    private static final int CAP_MIB = 384;
    private static final int MIB = 1 << 20;

    private JsonNode status() throws IOException, InterruptedException {
        return new ObjectMapper().readTree(run("status", "--json").out());
    }

    /** What must come back exactly. */
    private List<Long> holdings(Process daemon) throws IOException, InterruptedException {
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
        ProcessBuilder census = new ProcessBuilder(jcmd, Long.toString(daemon.pid()), "GC.class_histogram");
        run(census); // what has a cleaner goes in the second collection
        String histogram = run(census).out();
        return Long.parseLong(histogram.strip().replaceAll("(?s).*\\s", ""));
    }

    private static void writeAndReadBack(BlockDevice disk, int seed) throws DeviceException {
        byte[] data = ProviderFixture.randomBytes(MIB, seed);
        byte[] found = new byte[MIB];
        disk.write(0, MemorySegment.ofArray(data));
        disk.read(0, MemorySegment.ofArray(found));
        assertThat(found).isEqualTo(data);
    }

    @Test
    void goodHostsGoOnAndComeInAndTheMemoryReturns() throws Exception {
        Served served = awaitReady(logged(configured(Stream.of(
                        "prlimit",
                        "--data=" + CAP_MIB * MIB,
                        ROOT.resolve("blockwire").toString(),
                        "serve",
                        "--listen=nvme+tcp://127.0.0.1:0",
                        "--pool-size=64M",
                        "ram:16M")))
                .start());
        String address = served.addresses().getFirst();
        String uri = address + "/" + Export.DEFAULT_NQN + "/1";
        try (Initiator initiator = Initiator.builder().build();
                BlockDevice early = initiator.open(uri)) {
            writeAndReadBack(early, 0);
            long heap = liveHeapBytes(served.process());
            List<Long> before = holdings(served.process());
            try (Crowd crowd = new Crowd(Address.parse(address).port(), CROWD)) {
                // A crowded target takes few discovery controllers at a time, so those peers may be the last to arrive.
                for (int i = 1; i <= 3 || !crowd.hasArrived(); i++) {
                    assertThat(i).as("rounds, with arrivals %s", crowd.arrivals).isLessThan(MAX_ROUNDS);
                    writeAndReadBack(early, i);
                    try (BlockDevice late = initiator.open(uri)) {
                        writeAndReadBack(late, -i);
                    }
                }
            }
            for (int i = 0; i < 40 && !holdings(served.process()).equals(before); i++) {
                writeAndReadBack(early, i);
            }
            assertThat(holdings(served.process())).isEqualTo(before);
            assertThat(liveHeapBytes(served.process())).isLessThan(heap + 2 * MIB);
            assertThat(log())
                    .doesNotContain(
                            "ERROR",
                            "controller 1 of " + Export.DEFAULT_NQN + " for " + initiator.hostNqn() + " has ended");
        }
    }
}
