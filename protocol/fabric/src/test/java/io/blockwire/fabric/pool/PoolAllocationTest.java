package io.blockwire.fabric.pool;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.Numa;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

/** Tests the allocation of data buffers by {@link SegmentAllocator}, and of queue memory by {@link ExtentAllocator}. */
class PoolAllocationTest {
    private static final Extent MEMORY = new Extent(1L << 32, 4 << 20);

    /**
     * Runs a random list of steps. A positive step allocates that many bytes. Any other step, or a failed allocation,
     * frees a buffer.
     */
    @Property(seed = "1", tries = 200)
    void chainsAreAlignedExactAndNeverOverlap(@ForAll List<@IntRange(min = -600_000, max = 1 << 20) Integer> steps) {
        SegmentAllocator allocator = new SegmentAllocator(MEMORY);
        List<Segment> held = new ArrayList<>();
        for (int step : steps) {
            Segment chain = step > 0 ? allocator.allocate(step) : null;
            if (chain != null) {
                assertThat(segments(chain))
                        .hasSizeLessThanOrEqualTo(32)
                        .allMatch(segment -> segment.address() % 4096 == 0);
                assertThat(segments(chain).stream().mapToInt(Segment::length).sum())
                        .isEqualTo(step);
                held.add(chain);
            } else if (!held.isEmpty()) {
                allocator.free(held.remove(Math.abs(step) % held.size()));
            }
            long end = MEMORY.address();
            for (Segment segment : held.stream()
                    .flatMap(each -> segments(each).stream())
                    .sorted(Comparator.comparingLong(Segment::address))
                    .toList()) {
                assertThat(segment.address()).isGreaterThanOrEqualTo(end);
                end = segment.address() + segment.length();
            }
            assertThat(end).isLessThanOrEqualTo(MEMORY.end());
        }
        held.forEach(allocator::free);
        assertThat(allocator.bytesInUse()).isZero();
        assertThat(segments(allocator.allocate(3 << 20)))
                .as("every large segment, whole again")
                .hasSize(96)
                .allMatch(segment -> segment.length() == 32768);
    }

    private static List<Segment> segments(Segment chain) {
        return Stream.iterate(chain, Objects::nonNull, Segment::next).toList();
    }

    @Test
    void extentsCoalesceWhenReleasedButNeverAcrossTwoPieces() {
        ExtentAllocator queues = new ExtentAllocator();
        queues.add(MEMORY);
        queues.add(new Extent(MEMORY.end(), 1 << 20));
        List<Extent> parts =
                Stream.generate(() -> queues.reserve(1 << 20)).limit(5).toList();
        assertThat(queues.reserve(1)).isNull();
        assertThat(queues.pieceOf(parts.get(3))).isEqualTo(MEMORY);
        IntStream.of(0, 2, 4, 3, 1).forEach(i -> queues.release(parts.get(i)));
        assertThat(queues.reservedBytes()).isZero();
        assertThat(queues.reserve(5 << 20)).isNull();
        assertThat(queues.reserve(4 << 20)).isEqualTo(MEMORY);
    }

    @Test
    void aPoolsQueueMemoryPrecedesItsBuffersAndCanGrow() {
        try (PoolMemory pool = new PoolMemory(2 << 20, 4 << 20, Numa.UNKNOWN)) {
            Extent first = pool.queues().reserve(2 << 20);
            assertThat(first.end()).isEqualTo(pool.outbound().address());
            assertThat(pool.inbound()).isEqualTo(new Extent(pool.firstRegion().end() - (2 << 20), 2 << 20));
            assertThat(pool.queues().reserve(1)).isNull();
            pool.addQueueMemory(4 << 20);
            assertThat(pool.queues().countReservable(1 << 20, _ -> true)).isEqualTo(4);
            pool.queues().release(first);
            assertThat(pool.queues().reserve(2 << 20))
                    .as("the oldest piece is used first")
                    .isEqualTo(first);
        }
    }
}
