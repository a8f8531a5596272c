package io.blockwire.target.catalog;

import static io.blockwire.target.testing.TestSettings.withCores;
import static io.blockwire.target.testing.TestSettings.withDiskTimeout;
import static io.blockwire.target.testing.TestSettings.withLimits;
import static io.blockwire.target.testing.TestSettings.withThreads;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.StallingExecutor;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Tests a target with so many images that it does not look at each of them every second. It must still notice a change
 * as soon as a small target does.
 */
class ManyVolumesTest extends TargetTestBase {
    private static final int VOLUMES = FileSystemProbe.FEW_IMAGES + 6;

    private final StallingExecutor executor = new StallingExecutor();
    private int tasks;

    @BeforeEach
    void serveImages() throws IOException {
        Files.createDirectories(fixture.path("disk/images"));
        IntStream.rangeClosed(1, VOLUMES).forEach(number -> fixture.resize(image(number), 1 << 20));
        fixture.withEnvironment(environment ->
                        withThreads(withLimits(environment, withDiskTimeout(environment.limits(), 1)), _ -> task -> {
                            tasks++;
                            executor.execute(task);
                        }))
                .serve(IntStream.rangeClosed(1, VOLUMES)
                        .mapToObj(ManyVolumesTest::image)
                        .toArray(String[]::new));
    }

    private static String image(int number) {
        return "disk/images/" + number + ".img";
    }

    private void passSeconds(int seconds) {
        IntStream.range(0, 10 * seconds).forEach(_ -> fixture.target.advance(Duration.ofMillis(100)));
    }

    private void move(String from, String to) throws IOException {
        Files.move(fixture.path(from), fixture.path(to));
    }

    private List<Long> online() {
        return fixture.target.target.counters().rows(CounterSubject.VOLUME).stream()
                .filter(row -> row.label("state").equals("online"))
                .map(row -> row.get(Counter.NSID))
                .toList();
    }

    /** Restarts the target after moving a folder away, and waits until the target has nothing new to look at. */
    private void restartWithout(String folder) throws IOException {
        fixture.close();
        move(folder, "away");
        fixture.restart();
        passSeconds(3);
        assertThat(online()).isEmpty();
    }

    @Test
    void anIdleImageThatIsTruncatedOrDeletedIsReportedInASecond() throws IOException {
        passSeconds(3);

        fixture.resize(image(1), 0);
        Files.delete(fixture.path(image(2)));
        passSeconds(1);

        assertThat(online()).hasSize(VOLUMES - 1).doesNotContain(1L);
        assertThat(fixture.target.total(CounterSubject.VOLUME, Counter.IMAGE_DELETED))
                .isOne();
    }

    @Test
    void of32PollersOnlyTheOneThatServesAVolumeKeepsItsLatencies() {
        fixture.withDefaultsOn(limits -> withCores(limits, 64)).restart();
        assertThat(fixture.target.target.counters().rows(CounterSubject.POLLER)).hasSize(32);

        fixture.io().reading(Capsule.read(0, 1).nsid(7), 512);
        passSeconds(1);

        assertThat(fixture.target
                        .target
                        .exportTable()
                        .volumeEntries()
                        .mapToInt(entry -> entry.volume().activity().pollers())
                        .sum())
                .isOne();
        assertThat(fixture.target.target.counters().rows(CounterSubject.VOLUME))
                .filteredOn(row -> row.latency().commands() == 1)
                .extracting(row -> row.label("volume"))
                .containsExactly("default/7");
    }

    @Test
    void aFailedSyncAndItsAcceptanceAreReportedInASecond() {
        RawRdmaQueue io = fixture.io();
        passSeconds(3);

        fixture.disks.fail(DiskOp.Kind.SYNC, Errno.EIO);
        io.run(Capsule.flush());
        passSeconds(1);
        assertThat(fixture.target.total(CounterSubject.VOLUME, Counter.SYNC_FAILED))
                .isOne();

        passSeconds(12);
        fixture.acceptVolumes("default/1");
        passSeconds(1);
        assertThat(fixture.target.total(CounterSubject.VOLUME, Counter.SYNC_FAILED))
                .isZero();
    }

    @Test
    void fewMissingImagesAreRetriedUntilTheirFolderIsBackAndThenAllAre() throws IOException {
        restartWithout("disk");

        tasks = 0;
        passSeconds(1);
        assertThat(tasks).as("the round, its scan and its retries").isEqualTo(2 + OfflinePathMonitor.RETRIES_IN_TURN);

        move("away", "disk");
        passSeconds(1);
        assertThat(online()).hasSize(VOLUMES);
    }

    @Test
    void anImageIsOnlineASecondAfterItIsBackInItsFolderOrBehindItsLink() throws IOException {
        restartWithout("disk/images");
        Files.createDirectories(fixture.path("disk/images"));
        Files.createDirectories(fixture.path("elsewhere"));
        Files.createSymbolicLink(fixture.path(image(2)), fixture.path("elsewhere/2.img"));
        fixture.resize(image(3), 1 << 20); // another file
        passSeconds(3);

        move("away/2.img", "elsewhere/2.img");
        passSeconds(1);
        assertThat(online()).containsExactly(2L);

        move("away/1.img", image(1));
        Files.delete(fixture.path(image(3)));
        move("away/3.img", image(3));
        passSeconds(1);
        assertThat(online()).containsExactly(1L, 2L, 3L);
    }

    @Test
    void aStalledScanOfTheFoldersDelaysNoVolume() throws IOException {
        restartWithout("disk");
        tasks = 0;
        executor.stallWhen(() -> tasks == 2);
        passSeconds(1);

        move("away", "disk");
        passSeconds(1);

        assertThat(online()).hasSize(VOLUMES);
        assertThat(executor.resume()).isTrue();
    }

    @Test
    void aReloadThatRestoresTheBlockSizeBringsItsVolumesBackInASecond() {
        String original = TargetFixture.call(() -> Files.readString(fixture.path("blockwire.toml")));
        fixture.start(original.replace(".img'", ".img,block=4096'"));
        passSeconds(3);
        assertThat(online()).isEmpty();

        fixture.reload(original);
        passSeconds(1);

        assertThat(online()).hasSize(VOLUMES);
    }
}
