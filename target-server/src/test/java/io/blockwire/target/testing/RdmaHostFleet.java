package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Attaches many NVMe/RDMA hosts to a stepped target, and runs a verified load on them. Stateless. */
public final class RdmaHostFleet {
    private static final int BYTES = 16 << 10;

    private RdmaHostFleet() {}

    /** Connects each host with every I/O queue that it is granted, at the default depth. Returns the I/O queues. */
    public static List<RawRdmaQueue> attach(SteppedTarget target, int hosts) {
        List<RawRdmaQueue> all = new ArrayList<>();
        List<RawRdmaQueue> ioQueues = new ArrayList<>();
        for (int i = 0; i < hosts; i++) {
            target.skip(Duration.ofMillis(10)); // the accept rate is limited
            RawRdmaQueue admin = RawRdmaQueue.controller(target, Export.DEFAULT_NQN, 0, Capsule.HOST + i, 0);
            int granted = (short) admin.run(Capsule.askForQueues(64)).result() + 1;
            IntStream.rangeClosed(1, granted)
                    .forEach(qid -> ioQueues.add(admin.ioQueue(qid, Limits.DEFAULT_QUEUE_DEPTH)));
            // Each step polls every queue in the target's list, so idle hosts are left out of it until all are
            // attached.
            all.addAll(target.queues);
            target.queues.clear();
        }
        target.queues.addAll(all);
        return ioQueues;
    }

    /** Has all queues write at once, each to its own part of the volume, and then read that part back. */
    public static void runVerified(SteppedTarget target, List<RawRdmaQueue> queues) {
        for (boolean read : new boolean[] {false, true}) {
            for (int i = 0; i < queues.size(); i++) {
                RawRdmaQueue io = queues.get(i);
                long lba = (long) i * BYTES / 512;
                io.peer.put(0, read ? new byte[BYTES] : RdmaProviderFixture.randomBytes(BYTES, i));
                io.send(io.withKeyedSgl(
                        read ? Capsule.read(lba, BYTES / 512) : Capsule.write(lba, BYTES / 512), 0, BYTES));
            }
            target.until(() -> queues.stream().noneMatch(io -> io.responses.isEmpty()));
            assertThat(queues).allMatch(io -> io.next().status() == 0);
        }
        assertThat(IntStream.range(0, queues.size()))
                .allMatch(i ->
                        Arrays.equals(queues.get(i).peer.get(0, BYTES), RdmaProviderFixture.randomBytes(BYTES, i)));
    }
}
