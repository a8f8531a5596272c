package io.blockwire.target.managed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.config.Rate;
import io.blockwire.target.storage.ImageRef;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** Tests the stored form of a managed volume's record, which every later release must read. */
class StoredVolumeTest {
    private static StoredVolume decodeSeed(int index) {
        return VolumeRecordFuzzer.decode(new String(VolumeRecordFuzzer.seeds().get(index), UTF_8))
                .orElseThrow();
    }

    @Test
    void aRecordOfFormatOneIsReadWhole() {
        VolumeRecord record = decodeSeed(0).volume();
        assertThat(record.origin())
                .isEqualTo(new VolumeRecord.Origin(
                        UUID.fromString("7d444840-9dc0-41d1-b245-5ffdce74fad2"), 512, "a@s", Instant.ofEpochMilli(1)));
        assertThat(List.<Object>of(record.name(), record.image(), record.size(), record.rate()))
                .containsExactly("db", "db.1.img", 4096L, new Rate(5, 0));
        assertThat(record.grants().getFirst().security().credentials().host().reveal())
                .isEqualTo("twelve bytes");
        assertThat(record.snapshots().getFirst().image()).isEqualTo(new ImageRef("db.1", "s.2"));

        StoredVolume moving = decodeSeed(1);
        assertThat(moving.leftovers()).containsExactly(ImageRef.of("db.3.img"));
        assertThat(moving.isLockedFor(JobKind.MOVE)).isTrue();
        assertThat(moving.pending().next()).isEqualTo(moving.volume());
    }

    @Test
    void aRecordCannotNameAnImageOutsideItsStorage() {
        String rows = new String(VolumeRecordFuzzer.seeds().get(1), UTF_8).replace("db.3.img", "../other.img");
        assertThatThrownBy(() -> VolumeRecordFuzzer.decode(rows)).hasMessageContaining("is damaged");
    }
}
