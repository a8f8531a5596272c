package io.blockwire.target.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.target.ram.OverlayPool;
import io.blockwire.target.testing.FaultyDisks;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks that zeroing a range of a {@link RamStore} changes that range alone, whatever the kernel's page size. */
class RamStoreTest {
    private static final int SIZE = 2 << 20;

    /** Starts and ends of ranges that are long enough to be dropped: on a block, and on a page of each size. */
    private static final int[] STARTS = {0, 512, 4 << 10, 16 << 10, 60 << 10, 64 << 10};

    private static final int[] ENDS = {512 << 10, (512 << 10) + 512, 516 << 10, 528 << 10, 572 << 10, SIZE};

    @Test
    void zeroingChangesOnlyItsRangeOnThisKernel() {
        try (RamStore store = new RamStore("default/1", SIZE, new OverlayPool(1))) {
            zeroEachRange(store, MemoryMapping.KERNEL_PAGE, _ -> false);
        }
    }

    /** The disk queue here does as madvise(2): it refuses a start within a page, and rounds the length up. */
    @ParameterizedTest
    @ValueSource(ints = {4 << 10, 16 << 10, 64 << 10})
    void zeroingChangesOnlyItsRangeWithPagesOf(int pageBytes) {
        try (RamStore store = new RamStore("default/1", SIZE, new OverlayPool(1), pageBytes)) {
            zeroEachRange(store, pageBytes, drop -> {
                assertThat(drop.offset() % pageBytes).isZero();
                Memory.zero(drop.offset(), Memory.alignUp(drop.length(), pageBytes));
                drop.onResult(0);
                return true;
            });
        }
    }

    /** {@code imitate} sees each request to drop pages, and returns false to leave the request to the kernel. */
    private static void zeroEachRange(RamStore store, int pageBytes, Predicate<DiskOp> imitate) {
        MemorySegment bytes = Memory.view(store.addressOf(0, SIZE), SIZE);
        FaultyDisks disks = new FaultyDisks(DiskQueue.onThreads(Runnable::run));
        disks.hold(imitate);
        try (DiskContext context = new DiskContext(disks, Runnable::run)) {
            for (int start : STARTS) {
                for (int end : ENDS) {
                    bytes.fill((byte) 0x5A);
                    List<Integer> results = new ArrayList<>();
                    new StoreOp(results::add)
                            .prepare(context, StoreOp.Action.DISCARD, start, end - start, null)
                            .startOn(store);
                    context.flush();
                    context.poll();

                    byte[] expected = new byte[SIZE];
                    Arrays.fill(expected, 0, start, (byte) 0x5A);
                    Arrays.fill(expected, end, SIZE, (byte) 0x5A);
                    assertThat(results).containsExactly(0);
                    assertThat(bytes.mismatch(MemorySegment.ofArray(expected)))
                            .as("the first wrong byte after zeroing %d to %d, on pages of %d", start, end, pageBytes)
                            .isEqualTo(-1);
                }
            }
        }
        assertThat(disks.log).hasSize(STARTS.length * ENDS.length).containsOnly(DiskOp.Kind.DROP_PAGES);
    }
}
