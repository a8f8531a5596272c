package io.blockwire.target.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetTestBase;
import java.util.HexFormat;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests Get LBA Status against the bytes that the NVM Command Set specification gives. */
class LbaStatusTest extends TargetTestBase {
    private RawRdmaQueue admin;

    @BeforeEach
    void writeTwoRuns() {
        admin = fixture.serve("a.img,size=4M").admin();
        RawRdmaQueue io = admin.ioQueue(1, 128);
        for (long lba : new long[] {16, 4096}) {
            assertThat(io.writing(Capsule.write(lba, 8), RdmaProviderFixture.randomBytes(4096, 1))
                            .status())
                    .isZero();
        }
    }

    private static Capsule request(int slba, int descriptors, int actionType, int range) {
        return Capsule.of(0x86, 1, slba, 0, 1 + 4 * descriptors, actionType << 24 | range);
    }

    private String reply(int slba, int descriptors, int range) {
        return HexFormat.of()
                .formatHex(admin.reading(request(slba, descriptors, 2, range), 8 + 16 * descriptors)
                        .array());
    }

    @Test
    void theAllocatedRunsAreListedAndTheListSaysWhetherItIsComplete() {
        String first = "1000000000000000" + "07000000" + "00020000";
        String second = "0010000000000000" + "07000000" + "00020000";
        assertThat(reply(0, 3, 0)).isEqualTo("02000000" + "02000000" + first + second + "00".repeat(16));
        assertThat(reply(0, 1, 0)).isEqualTo("01000000" + "01000000" + first);
        assertThat(reply(24, 1, 4072)).isEqualTo("00000000" + "02000000" + "00".repeat(16));
    }

    @Test
    void anotherActionOrARangeBeyondTheEndIsRefused() {
        assertThat(admin.run(admin.withKeyedSgl(request(0, 1, 0x10, 0), 0, 24)).status())
                .isEqualTo(0x02);
        assertThat(admin.run(admin.withKeyedSgl(request(8191, 1, 2, 2), 0, 24)).status())
                .isEqualTo(0x80);
        assertThat(admin.run(admin.withKeyedSgl(request(0, 1, 2, 0).nsid(0), 0, 24))
                        .status())
                .isEqualTo(0x0B);
    }
}
