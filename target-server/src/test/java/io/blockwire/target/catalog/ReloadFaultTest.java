package io.blockwire.target.catalog;

import static io.blockwire.target.testing.TestSettings.reloadTo;
import static io.blockwire.target.testing.TestSettings.withDiskTimeout;
import static io.blockwire.target.testing.TestSettings.withLimits;
import static io.blockwire.target.testing.TestSettings.withThreads;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.control.Reload;
import io.blockwire.target.core.HostAttachment;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.StallingExecutor;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests reloads while a disk or the state folder stalls or is full. */
class ReloadFaultTest extends TargetTestBase {
    private static final String KEPT = TargetFixture.export("default", "a.img,size=1M");

    private final StallingExecutor threads = new StallingExecutor();

    @BeforeEach
    void serve() {
        fixture.withEnvironment(environment ->
                        withLimits(withThreads(environment, _ -> threads), withDiskTimeout(environment.limits(), 0)))
                .start(KEPT);
    }

    private boolean isOpen(String name) {
        return Platform.list(Path.of("/proc/self/fd")).stream()
                .anyMatch(fd -> fixture.path(name).toFile().equals(TargetFixture.call(fd.toFile()::getCanonicalFile)));
    }

    private void assertStalls(String text) {
        assertThatThrownBy(() -> fixture.reload(text)).hasMessageContaining("does not answer");
    }

    @Test
    void aFileIsClosedOnlyWhenTheTaskThatGrowsItHasEnded() {
        fixture.resize("slow.img", 4096);
        threads.stallWhen(() -> isOpen("slow.img"));

        assertStalls(KEPT + TargetFixture.export("slow", "slow.img,size=64K"));
        assertThat(isOpen("slow.img")).isTrue();
        fixture.reload(KEPT + TargetFixture.export("next", "next.img,size=1M"));
        threads.resume();

        assertThat(fixture.path("next.img")).hasSize(1 << 20);
        assertThat(isOpen("slow.img")).isFalse();
    }

    @Test
    void aStalledResizeOfARemovedVolumeChangesNoOtherFile() {
        int[] tasks = {0};
        threads.stallWhen(() -> ++tasks[0] == 2); // the first task inspects the file

        assertStalls(TargetFixture.export("default", "a.img,size=2M"));
        fixture.forceReload(TargetFixture.export("other", "null:1M"));
        fixture.resize("next.img", 4096);
        fixture.forceReload(TargetFixture.export("other", "next.img"));

        assertThat(threads.resume()).isTrue();
        assertThat(fixture.path("next.img")).hasSize(4096);
    }

    @Test
    void aStalledCleanUpBlocksNeitherAReloadNorTheStop() {
        int[] tasks = {0};
        threads.stallWhen(() -> isOpen("new.img") && ++tasks[0] == 2); // the first task finds the missing folder

        assertThatThrownBy(() ->
                        fixture.reload(KEPT + TargetFixture.export("new", "new.img,size=1M", "no/such.img,size=1M")))
                .hasMessageContaining("does not exist");
        fixture.reload(KEPT + TargetFixture.export("next", "null:1M"));

        assertThat(fixture.path("new.img")).exists();
        assertThat(fixture.stop()).isTrue();
        threads.resume();
        assertThat(fixture.path("new.img")).doesNotExist();
    }

    @Test
    void aSaveThatCompletesAfterItsReloadFailedIsOverwritten() {
        int[] tasks = {0};
        threads.stallWhen(() -> isOpen("new.img") && ++tasks[0] == 2); // the first task grows the file

        assertThatThrownBy(() -> fixture.reload(KEPT + TargetFixture.export("new", "new.img,size=1M")))
                .hasMessageContaining("the state folder does not answer");
        threads.resume();

        assertThat(fixture.path("state/volumes")).content().contains("new.img");
        fixture.passTimeUntil(() -> !TargetFixture.call(() -> Files.readString(fixture.path("state/volumes")))
                .contains("new.img"));
    }

    @Test
    void aVolumeThatMustBeReopenedIsGrownBeforeTheCommit() throws IOException {
        Files.createDirectory(fixture.path("state/volumes.new"));

        assertThatThrownBy(() -> fixture.reload(TargetFixture.export("renamed", "a.img,size=2M")))
                .hasMessageContaining("cannot write");

        assertThat(fixture.path("a.img")).hasSize(2 << 20);
        assertOk(fixture.io().run(Capsule.flush()));
    }

    @Test
    void aSizeThatTheFileSystemCannotHoldFailsTheDryRunAndChangesNothing() {
        ServiceConfig tooLarge = fixture.configure(TargetFixture.export("renamed", "a.img,size=17T"));
        assumeTrue(
                TargetFixture.call(() -> Files.getFileStore(fixture.folder).type())
                        .equals("ext4"),
                "needs ext4");

        for (boolean dryRun : List.of(true, false)) {
            assertThatThrownBy(() -> fixture.reload(new Reload(tooLarge, dryRun, true, Set.of())))
                    .hasMessageContaining("cannot grow");
        }
        assertOk(fixture.io().run(Capsule.flush()));
    }

    @Test
    void aFullStateFolderKeepsOnlyNewVolumesOffline() throws IOException {
        fixture.close();
        Files.createDirectory(fixture.path("state/volumes.new"));

        fixture.start(KEPT + TargetFixture.export("new", "new.img,size=1M"));

        assertThat(fixture.volumeEntry("new/1").problem()).contains("cannot write");
        assertOk(fixture.io().run(Capsule.flush()));
        Files.delete(fixture.path("state/volumes.new"));
        fixture.passTimeUntil(() -> fixture.volumeEntry("new/1").volume() != null);
    }

    @Test
    void aReloadWithAMistypedHostNameSucceedsAndListsTheDisconnectedControllers() {
        String listed = KEPT.replace(
                "allow-any-host = true", "hosts = ['" + Capsule.HOST + "', '" + TargetFixture.OTHER_HOST + "']");
        fixture.reload(listed);
        List<RawRdmaQueue> ended = List.of(fixture.admin(), fixture.admin("default", Capsule.HOST, 1));
        fixture.admin("default", TargetFixture.OTHER_HOST, 0);

        Reload.Result result =
                fixture.target.target.reload(reloadTo(fixture.configure(listed.replace("test-host", "test-hots"))));

        assertThat(result.disconnected())
                .map(HostAttachment::toString)
                .satisfiesExactly(
                        line -> assertThat(line)
                                .startsWith("controller 1 from nvme+rdma://")
                                .contains(Capsule.HOST),
                        line -> assertThat(line).startsWith("controller 2 from nvme+rdma://"));
        ended.forEach(RawRdmaQueue::awaitDisconnect);
    }
}
