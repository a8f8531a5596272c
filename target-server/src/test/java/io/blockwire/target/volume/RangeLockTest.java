package io.blockwire.target.volume;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Resumable;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the range lock against a model that compares every pair of operations, and under threads. */
class RangeLockTest {
    private static final int BLOCK = 32 << 10;
    private static final int BLOCKS = 512;

    /** The smallest table that keeps one operation's regions apart. Unrelated ranges often share its buckets. */
    private final RangeTable table = new RangeTable(64, true);

    private final List<RangeLock> locks = List.of(new RangeLock(table, 0), new RangeLock(table, 7));

    /** A random range of blocks on one of two volumes. One in eight is a long range, and some cover everything. */
    private final class RangeOperation extends Resumable {
        final RangeLock.Entry entry = new RangeLock.Entry(this);
        final DiskContext poller;
        final int volume;
        final int first;
        final int end;
        final boolean exclusive;
        boolean holds;

        RangeOperation(SplittableRandom random, DiskContext poller) {
            this.poller = poller;
            volume = random.nextInt(locks.size());
            int blocks = 1 + random.nextInt(random.nextInt(8) == 0 ? 2 * BLOCKS : random.nextBoolean() ? 32 : 2);
            first = random.nextInt(Math.max(1, BLOCKS - blocks));
            end = Math.min(BLOCKS, first + blocks);
            exclusive = random.nextInt(3) == 0;
        }

        void enter(RangeLock.NodePool pool) {
            holds = entry.setRange(locks.get(volume), (long) first * BLOCK, (long) end * BLOCK, exclusive)
                    .enter(pool);
        }

        boolean conflictsWith(RangeOperation other) {
            return volume == other.volume && first < other.end && other.first < end && (exclusive || other.exclusive);
        }

        @Override
        protected DiskContext context() {
            return poller;
        }

        @Override
        protected void resume() {
            assertThat(holds).as("resumed twice").isFalse();
            holds = true;
        }
    }

    private static DiskContext newPoller() {
        return new DiskContext(DiskQueue.onThreads(Runnable::run), _ -> {});
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 12, 60})
    void anOperationHoldsItsRangeExactlyWhenNoEarlierOperationConflicts(int depth) {
        SplittableRandom random = new SplittableRandom(depth);
        RangeLock.NodePool pool = new RangeLock.NodePool();
        List<RangeOperation> present = new ArrayList<>();
        try (DiskContext poller = newPoller()) {
            for (int step = 0; step < 20_000 || !present.isEmpty(); step++) {
                if (step < 20_000 && random.nextInt(2 * depth) >= present.size()) {
                    present.add(new RangeOperation(random, poller));
                    present.getLast().enter(pool);
                } else {
                    RangeOperation leaving = present.remove(random.nextInt(present.size()));
                    assertThat(locks.get(leaving.volume).withdraw(leaving.entry, pool))
                            .isNotEqualTo(leaving.holds);
                    if (leaving.holds) {
                        locks.get(leaving.volume).leave(leaving.entry, pool);
                    }
                }
                poller.poll();
                assertThat(IntStream.range(0, present.size())
                                .allMatch(i -> present.get(i).holds
                                        == present.subList(0, i).stream().noneMatch(present.get(i)::conflictsWith)))
                        .as("step %d", step)
                        .isTrue();
            }
        }
        assertThat(IntStream.range(0, table.buckets())).allMatch(table::isIdle);
    }

    @Test
    void threadsNeverHoldConflictingRangesAndNoneWaitsForEver() throws Exception {
        AtomicIntegerArray holders = new AtomicIntegerArray(locks.size() * BLOCKS);
        try (ExecutorService threads = Executors.newFixedThreadPool(3)) {
            List<Future<?>> results = IntStream.range(0, 3)
                    .<Future<?>>mapToObj(seed -> threads.submit(() -> work(new SplittableRandom(seed), holders)))
                    .toList();
            for (Future<?> result : results) {
                result.get();
            }
        }
        assertThat(IntStream.range(0, table.buckets())).allMatch(table::isIdle);
    }

    /** Runs operations, and counts each block's holders: 1 for a shared range, and 1000 for an exclusive one. */
    private void work(SplittableRandom random, AtomicIntegerArray holders) {
        RangeLock.NodePool pool = new RangeLock.NodePool();
        try (DiskContext poller = newPoller()) {
            for (int i = 0; i < 20_000; i++) {
                RangeOperation operation = new RangeOperation(random, poller);
                RangeLock lock = locks.get(operation.volume);
                operation.enter(pool);
                if (random.nextInt(4) == 0 && lock.withdraw(operation.entry, pool)) {
                    continue;
                }
                RdmaProviderFixture.until(() -> operation.holds, poller::poll);
                int weight = operation.exclusive ? 1000 : 1;
                int base = operation.volume * BLOCKS;
                int most = IntStream.range(base + operation.first, base + operation.end)
                        .map(block -> holders.getAndAdd(block, weight))
                        .max()
                        .orElseThrow();
                IntStream.range(base + operation.first, base + operation.end)
                        .forEach(block -> holders.addAndGet(block, -weight));
                lock.leave(operation.entry, pool);
                assertThat(most).isLessThan(operation.exclusive ? 1 : 1000);
            }
        }
    }
}
