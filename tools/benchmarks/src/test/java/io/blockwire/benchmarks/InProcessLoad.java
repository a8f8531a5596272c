package io.blockwire.benchmarks;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.IntConsumer;
import org.HdrHistogram.Histogram;

/**
 * A load generator in the benchmarks' own JVM, for loads that {@code spdk_nvme_perf} cannot make: iSCSI, software RDMA
 * and flushes. Its compiled code outlasts a run, so it can measure a target's first seconds. It issues random I/O on
 * one connection, from a thread of its own. Immutable.
 */
record InProcessLoad(BiFunction<TargetProcess, LoadSpec, InProcessLoad.Link> connector) implements LoadGenerator {
    static final InProcessLoad NVME = new InProcessLoad(LibraryLink::new);
    static final InProcessLoad ISCSI = new InProcessLoad(IscsiLink::new);

    /** A connection to a target. Each I/O in flight has a slot, from 0 to the load's depth. */
    interface Link extends Resource {
        void submit(int slot, boolean read, long position);

        /** Sends what has been submitted, and reports the slots whose I/O has succeeded. Throws if one has failed. */
        void poll(IntConsumer onDone);
    }

    @Override
    public Run run(TargetProcess server, LoadSpec load, int seconds) {
        return CompletableFuture.supplyAsync(
                        () -> {
                            boolean _ = Numa.pin(BenchmarkContext.LOAD_CPU);
                            try (Link link = connector.apply(server, load)) {
                                return new Loop(link, load).run(seconds);
                            }
                        },
                        Thread.ofPlatform().daemon()::start)
                .join();
    }

    private static final class Loop implements IntConsumer {
        private static final long DRAIN_NS = TimeUnit.SECONDS.toNanos(30);

        private final Histogram latencies = new Histogram(DRAIN_NS, 2);
        private final SplittableRandom random = new SplittableRandom();
        private final Link link;
        private final long bytes;
        private final int readPercent;
        private final long[] submittedNs;
        private long endNs;
        private int outstanding;

        Loop(Link link, LoadSpec load) {
            this.link = link;
            bytes = (long) load.kib() << 10;
            readPercent = load.readPercent();
            submittedNs = new long[load.depth()];
        }

        Run run(int seconds) {
            long startNs = System.nanoTime();
            endNs = startNs + TimeUnit.SECONDS.toNanos(seconds);
            for (; outstanding < submittedNs.length; outstanding++) {
                submit(outstanding, startNs);
            }
            while (outstanding > 0) {
                poll();
            }
            return new Run(
                    latencies.getTotalCount() * 1e9 / (System.nanoTime() - startNs),
                    latencies.getValueAtPercentile(99.9) / 1e3,
                    1);
        }

        private void poll() {
            link.poll(this);
            if (System.nanoTime() - endNs > DRAIN_NS) {
                throw new FabricException("the target has stopped answering");
            }
        }

        private void submit(int slot, long nowNs) {
            submittedNs[slot] = nowNs;
            long position = random.nextLong(((long) TcpBenchmarks.VOLUME_MIB << 20) / bytes) * bytes;
            link.submit(slot, random.nextInt(100) < readPercent, position);
        }

        @Override
        public void accept(int slot) {
            long nowNs = System.nanoTime();
            latencies.recordValue(nowNs - submittedNs[slot]);
            if (nowNs - endNs < 0) {
                submit(slot, nowNs);
            } else {
                outstanding--;
            }
        }
    }
}
