package io.blockwire.target.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests volumes whose image file another program truncates or deletes while it is served. */
@Isolated("a child process briefly shares the file locks of other tests")
class ImageFaultTest extends TargetTestBase {
    private static final int MIB = 1 << 20;
    private static final int LAST_BLOCK = MIB / 512 - 1;
    private static final int INACCESSIBLE = 0x302;

    private RawRdmaQueue io;
    private UUID identity;

    @BeforeEach
    void serveFlushedData() {
        io = fixture.serve("a.img,size=1M", "b.img,size=1M").io();
        identity = fixture.volumeEntry("default/1").attributes().identity();
        assertOk(io.writing(Capsule.write(100, 1), filled(512, 7)));
        assertOk(io.run(Capsule.flush()));
    }

    private CounterTableSnapshot.Row row() {
        return fixture.target.target.counters().rows(CounterSubject.VOLUME).stream()
                .filter(row -> row.label("volume").equals("default/1"))
                .findFirst()
                .orElseThrow();
    }

    private void awaitOffline() {
        fixture.passTimeUntil(() -> row().label("state").equals("offline"));
    }

    /** The commands that may be the first to run after a truncation. */
    static Stream<Capsule> firstCommands() {
        return Stream.of(
                Capsule.write(LAST_BLOCK, 1).withInCapsuleData(new byte[512]),
                Capsule.write(200, 1).withInCapsuleData(new byte[512]),
                Capsule.writeZeroes(200, 1),
                Capsule.discard(200, 1),
                Capsule.flush());
    }

    @ParameterizedTest
    @MethodSource("firstCommands")
    void afterATruncationNoCommandSucceedsAndNoneRestoresTheLength(Capsule first) {
        fixture.resize("a.img", 0);

        assertStatus(io.run(first), INACCESSIBLE, false);
        assertStatus(io.run(io.withKeyedSgl(Capsule.read(100, 1), 0, 512)), INACCESSIBLE, false);
        assertStatus(io.run(Capsule.write(LAST_BLOCK, 1).withInCapsuleData(new byte[512])), INACCESSIBLE, false);
        assertThat(fixture.path("a.img").toFile().length()).isLessThan(MIB);
        assertOk(io.run(Capsule.flush().nsid(2)));
    }

    @Test
    void aTruncatedIdleVolumeStaysOfflineUntilAcceptedEvenIfItsLengthIsRestored() {
        fixture.resize("a.img", MIB - 512);
        awaitOffline();
        fixture.resize("a.img", MIB);

        assertThat(fixture.restart().volumeEntry("default/1").problem())
                .contains("was truncated", "--accept default/1");
        fixture.acceptVolumes("default/1");
        assertThat(fixture.restart().volumeEntry("default/1").volume().identity())
                .isNotEqualTo(identity);
    }

    @Test
    void aReloadDoesNotGrowATruncatedImage() {
        fixture.resize("a.img", 0);

        assertThatThrownBy(() -> fixture.reload(TargetFixture.export("default", "a.img,size=2M", "b.img,size=1M")))
                .hasMessageContaining("truncated");
        assertThat(fixture.path("a.img")).isEmptyFile();
    }

    @Test
    void aReadFailsIfALaterWriteHasExtendedTheTruncatedFile() {
        fixture.resize("a.img", 0);
        fixture.resize("a.img", 201 * 512); // as if by a write whose completion the target has not seen yet

        assertStatus(io.run(io.withKeyedSgl(Capsule.read(100, 1), 0, 512)), INACCESSIBLE, false);
    }

    @Test
    void aReloadThatReopensTheImageDoesNotForgetItsTruncation() {
        fixture.resize("a.img", 0);
        assertStatus(io.run(Capsule.flush()), INACCESSIBLE, false);
        fixture.resize("a.img", MIB);

        fixture.forceReload(TargetFixture.export("renamed", "a.img"));

        assertThat(fixture.restart().volumeEntry("renamed/1").problem()).contains("was truncated");
    }

    @Test
    void aTruncationJustBeforeTheStopIsReportedAndRemembered() {
        fixture.resize("a.img", 0);

        assertThat(fixture.stop()).isFalse();
        fixture.resize("a.img", MIB);
        assertThat(fixture.restart().volumeEntry("default/1").problem()).contains("was truncated");
    }

    @Test
    void aTruncationFoundAtStartIsRememberedToo() {
        fixture.close();
        fixture.resize("a.img", 4096);
        fixture.restart().resize("a.img", MIB);

        assertThat(fixture.restart().volumeEntry("default/1").problem()).contains("was truncated");
    }

    @Test
    void aDeletedImageIsStillServedAndCanBeSavedAsTheStatusSays() throws Exception {
        Files.delete(fixture.path("a.img"));
        fixture.passTimeUntil(() -> row().get(Counter.IMAGE_DELETED) == 1);

        assertThat(row().label("state")).isEqualTo("online");
        assertOk(io.writing(Capsule.write(101, 1), filled(512, 7)));
        assertThat(fixture.trace).anyMatch(event -> event.text().contains("has been deleted"));
        String command = row().label("problem").replaceFirst(".*`(.*)`", "$1");
        assertThat(new ProcessBuilder("sh", "-c", command).start().waitFor()).isZero();
        assertThat(fixture.bytesOf("a.img.rescued", 100 * 512, 1024)).containsOnly(7);
        assertThat(fixture.stop()).as("whether all data is safe").isFalse();
    }

    private String withSourceAndOldUuid(String source) {
        return TargetFixture.export("default", source) + "uuid = '" + identity + "'\n";
    }

    @Test
    void aDeletedImageIsNotReplacedByACopyThatIsMissingOrShort() throws IOException {
        Files.delete(fixture.path("a.img"));
        fixture.passTimeUntil(() -> row().get(Counter.IMAGE_DELETED) == 1);
        fixture.resize("short.img", 4096);
        fixture.resize("whole.img", MIB);

        for (String source : List.of("missing.img,size=1M", "short.img,size=1M", "short.img")) {
            assertThatThrownBy(() -> fixture.forceReload(withSourceAndOldUuid(source)))
                    .hasMessageContaining("the only whole copy");
        }
        assertThat(io.reading(Capsule.read(100, 1), 512).array()).containsOnly(7);
        assertThat(fixture.forceReload(withSourceAndOldUuid("whole.img")))
                .anyMatch(change -> change.startsWith("volume default/1: deleted image closed"));
    }

    @Test
    void aBlankImageWithTheOldUuidGetsAWarning() {
        assertThat(fixture.forceReload(withSourceAndOldUuid("typo.img,size=1M")))
                .anyMatch(change -> change.matches(
                        "volume default/1: UUID kept, .*typo.img' has only 0 B of the volume's 1 MiB.*"));
    }

    @Test
    void anImageThatWasOnlyRenamedOrIsNoLongerConfiguredLeavesTheStopClean() throws IOException {
        Files.move(fixture.path("a.img"), fixture.path("c.img"));
        Files.delete(fixture.path("b.img"));
        fixture.forceReload(TargetFixture.export("default", "a.img,size=1M"));

        assertThat(fixture.stop()).isTrue();
    }

    @Test
    void theStatusShowsTheUuidThatHostsSeeAndTheIqn() {
        fixture.start(TargetFixture.export("VM_100", "a.img") + "uuid = '11111111-2222-3333-4444-555555555555'\n");

        assertThat(fixture.target
                        .target
                        .counters()
                        .rows(CounterSubject.VOLUME)
                        .getFirst()
                        .labels())
                .containsEntry("uuid", "11111111-2222-3333-4444-555555555555")
                .containsEntry("identity", identity.toString())
                .containsEntry("iqn", "iqn.2026-12.io.blockwire:vm-100");
    }
}
