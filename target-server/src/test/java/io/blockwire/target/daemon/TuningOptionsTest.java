package io.blockwire.target.daemon;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.wire.text.InputException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

/** Tests the {@code --rdma-*} options of {@code serve} that have no plain number as their default. */
class TuningOptionsTest {
    private static RdmaTuning parse(String... options) {
        return CommandLine.populateCommand(new TuningOptions(), options).tuning();
    }

    @Test
    void theTosIsLeftToTheKernelUnlessItIsGiven() {
        assertThat(parse().path()).isEqualTo(PathSettings.DEFAULT);
        assertThat(parse("--rdma-tos=0").path().tos()).isZero();
        assertThat(parse("--rdma-tos=106").path().tos()).isEqualTo(106);
    }

    @Test
    void noInlineDataIsAskedForAndAllThatIsGrantedIsUsedUnlessASizeIsGiven() {
        assertThat(parse().ioShape(128).inline()).isZero();
        assertThat(parse().inlineLimit()).isEqualTo(512);
        assertThat(parse("--rdma-inline=0").inlineLimit()).isZero();
        assertThat(parse("--rdma-inline=64").ioShape(128).inline()).isEqualTo(64);
    }

    @ParameterizedTest
    @ValueSource(strings = {"--rdma-tos=-1", "--rdma-tos=256", "--rdma-inline=-1", "--rdma-inline=513"})
    void aValueOutOfRangeIsRefused(String option) {
        assertThatThrownBy(() -> parse(option)).isInstanceOf(InputException.class);
    }
}
