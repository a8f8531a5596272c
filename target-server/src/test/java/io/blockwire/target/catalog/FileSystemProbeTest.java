package io.blockwire.target.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.FileStore;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.PollerContexts;
import io.blockwire.target.volume.SyncState;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.io.TempDirFactory;

/** Tests which of many open images each round probes. They are on a tmpfs, because that can always be watched. */
class FileSystemProbeTest {
    private static final int IMAGES = FileSystemProbe.FEW_IMAGES + 6;

    @TempDir(factory = OnTmpfs.class)
    private Path folder;

    private final Closer resources = new Closer();
    private final ResourceBudget descriptors = new ResourceBudget(1);
    private final FileSystemProbe probe = resources.add(new FileSystemProbe(descriptors));
    private List<Volume> volumes;

    static final class OnTmpfs implements TempDirFactory {
        @Override
        public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext extension)
                throws IOException {
            return Files.createTempDirectory(Path.of("/dev/shm"), "blockwire");
        }
    }

    @BeforeEach
    void openImages() {
        PollerContexts contexts = new PollerContexts(
                List.of(resources.add(new DiskContext(DiskQueue.onThreads(Runnable::run), Runnable::run))));
        VolumeStateStore records = new VolumeStateStore(StateStore.inMemory(), Runnable::run);
        volumes = IntStream.range(0, IMAGES)
                .mapToObj(index -> DiskFile.create(image(index), 1 << 20))
                .map(file -> new Volume(
                        resources.add(new FileStore(file, 512, file)),
                        WriteGuard.LOCAL,
                        UUID.randomUUID(),
                        512,
                        records.transientReservations(),
                        SyncState.withoutCache(),
                        contexts))
                .toList();
    }

    @AfterEach
    void closeImages() {
        resources.close();
    }

    private Path image(int index) {
        return folder.resolve(index + ".img");
    }

    private Store.Condition conditionOf(int index) {
        return volumes.get(index).store().condition();
    }

    private void watchAll() {
        probe.setVolumes(volumes);
        assertThat(probe.probe()).isEqualTo(IMAGES);
        assertThat(probe.probe()).isZero();
    }

    @Test
    void theNextRoundProbesJustTheImagesThatWereTruncatedDeletedOrReplaced() throws IOException {
        Files.write(image(0), new byte[512]); // before it has a watch
        watchAll();
        Path renamed = Files.move(
                image(1), Files.createDirectory(folder.resolve("other")).resolve("name"));

        Files.write(renamed, new byte[512]);
        Files.delete(image(2));
        Files.move(Files.createFile(folder.resolve("new")), image(3), StandardCopyOption.ATOMIC_MOVE);

        assertThat(probe.probe()).isEqualTo(3);
        assertThat(IntStream.range(0, IMAGES).filter(i -> conditionOf(i).truncated()))
                .containsExactly(0, 1);
        assertThat(IntStream.range(0, IMAGES).filter(i -> conditionOf(i).unlinked()))
                .containsExactly(2, 3);
    }

    @Test
    void aWrittenImageIsProbedInEveryRoundUntilItIsWatchedAgain() throws IOException {
        watchAll();

        Files.write(image(5), new byte[512], StandardOpenOption.WRITE);
        assertThat(IntStream.rangeClosed(0, FileSystemProbe.ROUNDS_BEFORE_WATCH).map(_ -> probe.probe()))
                .containsOnly(1);
        assertThat(probe.probe()).isZero();

        Files.write(image(5), new byte[512]);
        assertThat(probe.probe()).isOne();
        assertThat(conditionOf(5).truncated()).isTrue();
    }

    @Test
    void aRemovedVolumeIsNotProbedAndAnAddedOneIs() throws IOException {
        watchAll();

        probe.setVolumes(volumes.subList(1, IMAGES));
        Files.write(image(0), new byte[512]);
        assertThat(probe.probe()).isZero();

        probe.setVolumes(volumes);
        assertThat(probe.probe()).isOne();
        assertThat(conditionOf(0).truncated()).isTrue();
    }

    @Test
    void withoutInotifyEveryRoundProbesEveryImage() {
        assertThat(descriptors.tryReserve(1, 0)).isTrue();

        probe.setVolumes(volumes);

        assertThat(IntStream.range(0, 2 * FileSystemProbe.ROUNDS_BEFORE_WATCH).map(_ -> probe.probe()))
                .containsOnly(IMAGES);
    }

    @Test
    void closingGivesTheDescriptorBack() {
        watchAll();
        assertThat(descriptors.tryReserve(1, 0)).isFalse();

        probe.close();

        assertThat(descriptors.tryReserve(1, 0)).isTrue();
    }
}
