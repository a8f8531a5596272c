package io.blockwire.target.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.control.Reload;
import io.blockwire.target.core.Attachment;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawQueue;
import io.blockwire.target.testing.Site;
import io.blockwire.target.testing.SiteTest;
import io.blockwire.target.testing.StallingThreads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Reloads while a disk or the state folder stalls or is full. */
class ReloadFaultTest extends SiteTest {
    private static final String KEPT = Site.export("default", "a.img,size=1M");

    private final StallingThreads threads = new StallingThreads();

    @BeforeEach
    void serve() {
        site.in(environment -> environment
                        .withThreads(_ -> threads)
                        .withLimits(environment.limits().withDiskTimeout(0)))
                .start(KEPT);
    }

    private boolean isOpen(String name) {
        return Platform.list(Path.of("/proc/self/fd")).stream()
                .anyMatch(fd -> site.path(name).toFile().equals(Site.call(fd.toFile()::getCanonicalFile)));
    }

    private void assertStalls(String text) {
        assertThatThrownBy(() -> site.reload(text)).hasMessageContaining("does not answer");
    }

    @Test
    void aFileIsClosedOnlyWhenTheTaskThatGrowsItHasEnded() {
        site.resize("slow.img", 4096);
        threads.stallWhen(() -> isOpen("slow.img"));

        assertStalls(KEPT + Site.export("slow", "slow.img,size=64K"));
        assertThat(isOpen("slow.img")).isTrue();
        site.reload(KEPT + Site.export("next", "next.img,size=1M"));
        threads.resume();

        assertThat(site.path("next.img")).hasSize(1 << 20);
        assertThat(isOpen("slow.img")).isFalse();
    }

    @Test
    void aLateGrowthOfAVolumeThatHasBeenRemovedReachesNoOtherFile() {
        int[] tasks = {0};
        threads.stallWhen(() -> ++tasks[0] == 2); // the first measures it

        assertStalls(Site.export("default", "a.img,size=2M"));
        site.force(Site.export("other", "null:1M"));
        site.resize("next.img", 4096);
        site.force(Site.export("other", "next.img"));

        assertThat(threads.resume()).isTrue();
        assertThat(site.path("next.img")).hasSize(4096);
    }

    @Test
    void aCleanUpThatStallsHoldsUpNeitherAReloadNorTheStop() {
        int[] tasks = {0};
        threads.stallWhen(() -> isOpen("new.img") && ++tasks[0] == 2); // the first looks for the missing folder

        assertThatThrownBy(() -> site.reload(KEPT + Site.export("new", "new.img,size=1M", "no/such.img,size=1M")))
                .hasMessageContaining("does not exist");
        site.reload(KEPT + Site.export("next", "null:1M"));

        assertThat(site.path("new.img")).exists();
        assertThat(site.stop()).isTrue();
        threads.resume();
        assertThat(site.path("new.img")).doesNotExist();
    }

    @Test
    void aSaveThatLandsAfterItsReloadFailedIsWrittenOver() {
        int[] tasks = {0};
        threads.stallWhen(() -> isOpen("new.img") && ++tasks[0] == 2); // the first grows it

        assertThatThrownBy(() -> site.reload(KEPT + Site.export("new", "new.img,size=1M")))
                .hasMessageContaining("the state folder does not answer");
        threads.resume();

        assertThat(site.path("state/volumes")).content().contains("new.img");
        site.passTimeUntil(() ->
                !Site.call(() -> Files.readString(site.path("state/volumes"))).contains("new.img"));
    }

    @Test
    void aVolumeThatMustBeOpenedAnewIsGrownBeforeTheCommit() throws IOException {
        Files.createDirectory(site.path("state/volumes.new"));

        assertThatThrownBy(() -> site.reload(Site.export("renamed", "a.img,size=2M")))
                .hasMessageContaining("cannot write");

        assertThat(site.path("a.img")).hasSize(2 << 20);
        assertOk(site.io().run(Capsule.flush()));
    }

    @Test
    void aSizeThatTheFileSystemCannotHoldFailsTheDryRunAndChangesNothing() {
        ServiceConfig tooLarge = site.configure(Site.export("renamed", "a.img,size=17T"));
        assumeTrue(Site.call(() -> Files.getFileStore(site.folder).type()).equals("ext4"), "needs ext4");

        for (boolean dryRun : List.of(true, false)) {
            assertThatThrownBy(() -> site.reload(new Reload(tooLarge, dryRun, true, Set.of())))
                    .hasMessageContaining("cannot grow");
        }
        assertOk(site.io().run(Capsule.flush()));
    }

    @Test
    void aFullStateFolderKeepsOnlyNewVolumesOffline() throws IOException {
        site.close();
        Files.createDirectory(site.path("state/volumes.new"));

        site.start(KEPT + Site.export("new", "new.img,size=1M"));

        assertThat(site.volumeEntry("new/1").problem()).contains("cannot write");
        assertOk(site.io().run(Capsule.flush()));
        Files.delete(site.path("state/volumes.new"));
        site.passTimeUntil(() -> site.volumeEntry("new/1").volume() != null);
    }

    @Test
    void aTypoInAHostsNameSucceedsAndNamesEachSessionThatItEnds() {
        String listed =
                KEPT.replace("allow-any-host = true", "hosts = ['" + Capsule.HOST + "', '" + Site.OTHER_HOST + "']");
        site.reload(listed);
        List<RawQueue> ended = List.of(site.admin(), site.admin("default", Capsule.HOST, 1));
        site.admin("default", Site.OTHER_HOST, 0);

        Reload.Result result =
                site.target.target.reload(Reload.to(site.configure(listed.replace("test-host", "test-hots"))));

        assertThat(result.ended())
                .map(Attachment::toString)
                .satisfiesExactly(
                        line -> assertThat(line)
                                .startsWith("controller 1 from nvme+rdma://")
                                .contains(Capsule.HOST),
                        line -> assertThat(line).startsWith("controller 2 from nvme+rdma://"));
        ended.forEach(RawQueue::awaitDisconnect);
    }
}
