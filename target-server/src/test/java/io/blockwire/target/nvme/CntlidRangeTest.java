package io.blockwire.target.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Tests the assignment of controller ids. */
class CntlidRangeTest {
    private final CntlidRange range = new CntlidRange(10, 3);

    @Test
    void idsAreAssignedInACycleThatSkipsThoseInUse() {
        assertThat(IntStream.range(0, 4).map(_ -> range.next(id -> id == 11).orElseThrow()))
                .containsExactly(10, 12, 10, 12);
    }

    @Test
    void aFullRangeHasNoIdUntilOneIsFree() {
        assertThat(range.next(_ -> true)).isEmpty();
        assertThat(range.next(id -> id != 12)).hasValue(12);
    }
}
