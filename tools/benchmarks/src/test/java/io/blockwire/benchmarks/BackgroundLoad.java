package io.blockwire.benchmarks;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.BlockDevice;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.atomic.LongAdder;

/**
 * Random 4 KiB I/O that runs on a volume until it is closed, and is measured while the main thread does something else.
 * The main thread owns it, and each I/O's completion starts the next.
 */
final class BackgroundLoad implements Resource {
    private static final int PAGE = 4096;

    private final BlockDevice disk;
    private final int readPercent;
    private final int stride;
    private final LongAdder completed = new LongAdder();
    private final LongAccumulator longestNs = new LongAccumulator(Math::max, 0);
    private final List<CompletableFuture<?>> slots = new ArrayList<>();
    private volatile boolean stopping;

    record Sample(double iops, double longestMs) {}

    /** Starts the load. Each I/O is at a multiple of {@code stride} bytes. */
    BackgroundLoad(BlockDevice disk, int depth, int readPercent, int stride) {
        this.disk = disk;
        this.readPercent = readPercent;
        this.stride = stride;
        for (int i = 0; i < depth; i++) {
            CompletableFuture<Void> slot = new CompletableFuture<>();
            slots.add(slot);
            submit(Arena.ofAuto().allocate(PAGE, PAGE).fill((byte) 1), slot);
        }
    }

    private void submit(MemorySegment buffer, CompletableFuture<Void> slot) {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        long position = random.nextLong(disk.info().size() / stride) * stride;
        long startNs = System.nanoTime();
        CompletableFuture<?> io = random.nextInt(100) < readPercent
                ? disk.readAsync(position, buffer)
                : disk.writeAsync(position, buffer);
        io.whenComplete((_, failure) -> {
            longestNs.accumulate(System.nanoTime() - startNs);
            completed.increment();
            if (failure != null) {
                slot.completeExceptionally(failure);
            } else if (stopping) {
                slot.complete(null);
            } else {
                submit(buffer, slot);
            }
        });
    }

    /**
     * Measures the load while {@code meanwhile} runs. The longest I/O may be one that was still in flight at its end.
     */
    Sample during(Runnable meanwhile) {
        longestNs.reset();
        long before = completed.sum();
        long startNs = System.nanoTime();
        meanwhile.run();
        long after = completed.sum();
        double iops = (after - before) * 1e9 / (System.nanoTime() - startNs);
        RdmaProviderFixture.until(() -> completed.sum() > after + slots.size(), Thread::yield);
        return new Sample(iops, longestNs.get() / 1e6);
    }

    /** Ends the load. Throws if an I/O has failed. */
    @Override
    public void close() {
        stopping = true;
        slots.forEach(CompletableFuture::join);
    }
}
