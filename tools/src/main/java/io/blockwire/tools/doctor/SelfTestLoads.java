package io.blockwire.tools.doctor;

import static java.util.Objects.requireNonNullElse;

import io.blockwire.fabric.FabricException;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.tools.bench.BenchRunner;
import io.blockwire.tools.bench.result.JobResult;
import io.blockwire.wire.text.Sizes;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;

/** The loads of the self-test. Each writes data through the adapter, and reads it back. They run on the main thread. */
record SelfTestLoads(SelfTestRig rig) {
    private static final int KIB = 1 << 10;
    private static final int MIB = 1 << 20;
    private static final int RECONNECTS = 10;
    private static final int RESTARTS = 2;

    /** The writes before a reconnect or a restart. They are too large for a capsule, so RDMA moves them. */
    private static final int WRITES = 16;

    private static final int WRITE_BYTES = 64 * KIB;

    /** One load, which returns what it verified, or throws. */
    interface Load {
        String run() throws DeviceException;
    }

    /** Returns the loads by name, in the order in which to run them. */
    SequencedMap<String, Load> all() {
        SequencedMap<String, Load> loads = new LinkedHashMap<>();
        addBench(loads, "randwrite", 4 * KIB, 1, 1, MIB); // in-capsule data, and a CQ that sleeps between commands
        addBench(loads, "randwrite", 512, 32, 1, MIB);
        addBench(loads, "randwrite", 4 * KIB, 128, 1, 8 * MIB); // a full queue
        addBench(loads, "randwrite", 36 * KIB, 16, 1, 9 * MIB); // more than one of the target's buffers
        addBench(loads, "randwrite", 128 * KIB, 32, 1, 16 * MIB); // more RDMA Reads than most adapters have in flight
        addBench(loads, "write", MIB, 8, 1, SelfTestRig.VOLUME_BYTES); // more SGEs than one WR holds
        addBench(loads, "randrw", 8 * KIB, 32, 4, 2 * MIB); // several QPs on one CQ
        loads.put(RECONNECTS + " reconnects", this::reconnects);
        loads.put(RESTARTS + " restarts of the target", this::restarts);
        return loads;
    }

    private void addBench(SequencedMap<String, Load> loads, String mode, int bytes, int depth, int jobs, int size) {
        String name = Sizes.format(bytes) + " " + mode + ", depth " + depth + (jobs > 1 ? ", " + jobs + " jobs" : "");
        loads.put(name, () -> {
            JobResult result = BenchRunner.run(
                            rig.initiator,
                            "--filename=" + rig.uri(),
                            "--rw=" + mode,
                            "--bs=" + bytes,
                            "--iodepth=" + depth,
                            "--numjobs=" + jobs,
                            "--size=" + size,
                            "--verify=crc32c",
                            "--group_reporting")
                    .getFirst();
            if (result.retries() + result.reconnects() > 0 || result.verified() == 0) {
                throw new FabricException(result.verified() + " blocks verified, but only after " + result.reconnects()
                        + " reconnects and " + result.retries() + " retries");
            }
            checkTargetSawNoFailure();
            return result.verified() + " blocks verified";
        });
    }

    /** Throws if a work request of the target has failed, which the initiator would hide by reconnecting. */
    private void checkTargetSawNoFailure() {
        CounterTableSnapshot counters = rig.counters();
        long failed = counters.total(CounterSubject.TRAFFIC, Counter.FAILED_POSTS)
                + counters.total(CounterSubject.TRAFFIC, Counter.FAILED_WORK_REQUESTS);
        if (failed > 0) {
            throw new FabricException(failed + " work requests of the target failed; the warnings above say how");
        }
    }

    /** Writes through one connection, and reads back through the next. */
    private String reconnects() throws DeviceException {
        for (int round = 0; round <= RECONNECTS; round++) {
            try (BlockDevice device = rig.initiator.open(rig.uri())) {
                if (round > 0) {
                    verify(device, round - 1);
                }
                await(startWrites(device, round));
            }
        }
        checkTargetSawNoFailure();
        return RECONNECTS * WRITES + " blocks verified";
    }

    /**
     * Restarts the target just after starting writes. The initiator must complete them, and read on new connections.
     */
    private String restarts() throws DeviceException {
        try (BlockDevice device = rig.initiator.open(rig.uri())) {
            for (int round = 1; round <= RESTARTS; round++) {
                List<CompletableFuture<Void>> writes = startWrites(device, -round);
                rig.restartTarget();
                await(writes);
                verify(device, -round);
            }
        }
        return RESTARTS * WRITES + " blocks verified";
    }

    private static List<CompletableFuture<Void>> startWrites(BlockDevice device, int round) {
        return IntStream.range(0, WRITES)
                .mapToObj(block -> device.writeAsync((long) block * WRITE_BYTES, pattern(round, block)))
                .toList();
    }

    private static void await(List<CompletableFuture<Void>> writes) {
        try {
            writes.forEach(CompletableFuture::join);
        } catch (CompletionException e) {
            throw new FabricException(
                    "a write failed: " + requireNonNullElse(e.getCause(), e).getMessage());
        }
    }

    private static void verify(BlockDevice device, int round) throws DeviceException {
        byte[] found = new byte[WRITE_BYTES];
        for (int block = 0; block < WRITES; block++) {
            device.read((long) block * WRITE_BYTES, found);
            int differs = Arrays.mismatch(found, pattern(round, block));
            if (differs >= 0) {
                throw new FabricException("byte " + (block * WRITE_BYTES + differs) + " did not read back as written");
            }
        }
    }

    private static byte[] pattern(int round, int block) {
        byte[] bytes = new byte[WRITE_BYTES];
        new SplittableRandom((long) round * WRITES + block).nextBytes(bytes);
        return bytes;
    }
}
