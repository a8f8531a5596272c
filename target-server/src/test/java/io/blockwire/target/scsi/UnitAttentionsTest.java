package io.blockwire.target.scsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.scsi.Sense;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the pending unit attentions of one nexus, over the whole range of LUNs. */
class UnitAttentionsTest {
    @ParameterizedTest
    @ValueSource(ints = {0, 63, 64, Limits.VOLUMES - 1})
    void aConditionIsReportedOnceAndOnlyByItsLun(int lun) {
        UnitAttentions attentions = new UnitAttentions();

        attentions.raise(lun, Sense.CAPACITY_CHANGED);

        assertThat(IntStream.range(0, Limits.VOLUMES).filter(each -> attentions.take(each) != Sense.NONE))
                .containsExactly(lun);
        assertThat(attentions.take(lun)).isEqualTo(Sense.NONE);
    }
}
