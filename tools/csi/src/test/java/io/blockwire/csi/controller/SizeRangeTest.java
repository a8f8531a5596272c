package io.blockwire.csi.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.spec.CapacityRange;
import io.grpc.Status;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SizeRangeTest {
    @ParameterizedTest
    @CsvSource({
        "0, 0, 1, 1073741824",
        "1000000000, 0, 1, 1000341504", // 1G becomes 954Mi
        "1000000000, 1000100000, 1, 1000001536",
        "0, 20000000, 1, 19996672",
        "1048576, 0, 335544320, 335544320"
    })
    void aSizeIsRoundedUpWithinItsRange(long required, long limit, long least, long expected) {
        assertThat(rangeOf(required, limit).chooseForEmpty(least)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"4097, 8191, 1", "0, 100, 1", "1, 1048576, 335544320", "9223372036854775807, 0, 1"})
    void aRangeWithoutAPossibleSizeIsOutOfRange(long required, long limit, long least) {
        assertThatThrownBy(() -> rangeOf(required, limit).chooseForEmpty(least))
                .isInstanceOfSatisfying(
                        CsiException.class, e -> assertThat(e.code()).isEqualTo(Status.Code.OUT_OF_RANGE));
    }

    private static SizeRange rangeOf(long required, long limit) {
        return SizeRange.of(CapacityRange.newBuilder()
                .setRequiredBytes(required)
                .setLimitBytes(limit)
                .build());
    }
}
