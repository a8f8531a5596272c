package io.blockwire.target.control;

import static io.blockwire.target.testing.TargetFixture.export;
import static io.blockwire.target.testing.TestSettings.withDiskTimeout;
import static io.blockwire.target.testing.TestSettings.withLimits;
import static io.blockwire.target.testing.TestSettings.withThreads;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.catalog.VolumeChange;
import io.blockwire.target.catalog.VolumeRef;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.StallingExecutor;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.util.List;
import java.util.Set;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests what a program sees of a reload: the types and data of its changes, and the codes of its failures. */
class ReconfigurationTest extends TargetTestBase {
    private static final int MIB = 1 << 20;
    private static final String SERVED = export("default", "a.img,size=1M", "ram:1M");
    private static final VolumeRef FIRST = new VolumeRef("default/1", Export.DEFAULT_NQN);
    private static final VolumeRef SECOND = new VolumeRef("default/2", Export.DEFAULT_NQN);

    private final StallingExecutor threads = new StallingExecutor();

    @BeforeEach
    void serveOneHost() {
        fixture.withEnvironment(environment ->
                        withLimits(withThreads(environment, _ -> threads), withDiskTimeout(environment.limits(), 0)))
                .start(SERVED)
                .io();
    }

    private List<Reload.Change> dryRun(String text) {
        return fixture.target
                .target
                .reload(new Reload(fixture.configure(text), true, false, Set.of()))
                .changes();
    }

    private List<Change> changesTo(String text) {
        return dryRun(text).stream().map(Reload.Change::change).toList();
    }

    private List<VolumeChange> volumeChangesTo(String text) {
        return dryRun(text).stream()
                .map(each -> ((Change.VolumeChanged) each.change()).change())
                .toList();
    }

    private static void assertFailsWith(ErrorCode code, ThrowingCallable reload) {
        assertThatThrownBy(reload)
                .isInstanceOfSatisfying(
                        TargetException.class,
                        e -> assertThat(e.code()).as(e.getMessage()).isEqualTo(code));
    }

    @Test
    void listenerChangesCarryTheirAddressesAndStates() {
        List<Address> old = fixture.service().addresses();
        List<Change> changes = changesTo("listen = [{ address = 'nvme+rdma://127.0.0.1:4420', ana = 'inaccessible' }, "
                + "'nvme+rdma://127.0.0.3:4420']\n" + SERVED);

        assertThat(changes)
                .containsExactly(
                        new Change.ListenerStateChanged(old.getFirst(), PathState.OPTIMIZED, PathState.INACCESSIBLE),
                        new Change.ListenerAdded(fixture.service().addresses().getLast()),
                        new Change.ListenerRemoved(old.getLast()));
    }

    @Test
    void exportChangesCarryTheirNamesAndHosts() {
        String listed = SERVED.replace("allow-any-host = true", "hosts = ['" + TargetFixture.OTHER_HOST + "']");

        assertThat(changesTo(listed + export("new")))
                .containsExactly(
                        new Change.AnyHostChanged("default", false),
                        new Change.HostAllowed("default", TargetFixture.OTHER_HOST),
                        new Change.ExportAdded("new", Export.NQN_PREFIX + "new"));
    }

    @Test
    void aChangeOfAHostsRulesCarriesTheOldAndTheNewRules() {
        assertThat(changesTo(SERVED + "[host.me]\nnqn = '" + Capsule.HOST + "'\niops = 20\n"))
                .singleElement()
                .isInstanceOfSatisfying(Change.HostSettingsChanged.class, change -> {
                    assertThat(change.host()).isEqualTo(Capsule.HOST);
                    assertThat(change.before().isDefault()).isTrue();
                    assertThat(change.after().rate()).isEqualTo(new Rate(20, 0));
                });
    }

    @Test
    void volumeChangesCarryTheirVolumesAndSizes() {
        assertThat(volumeChangesTo(export("default", "a.img,size=2M", "ram:1M,ro", "ram:4M")))
                .containsExactly(
                        new VolumeChange.Grown(FIRST, MIB, 2 * MIB),
                        new VolumeChange.MadeReadOnly(SECOND),
                        new VolumeChange.Added(
                                new VolumeRef("default/3", Export.DEFAULT_NQN), VolumeSpec.ram(4 * MIB)));
        assertThat(volumeChangesTo(export("default", "a.img,size=1M", "ram:1M,block=4096")))
                .containsExactly(new VolumeChange.BlockSizeChanged(SECOND, 512, 4096));
        assertThat(volumeChangesTo(export("default", "a.img,size=1M")))
                .containsExactly(new VolumeChange.Removed(SECOND, VolumeSpec.ram(MIB)));
    }

    @Test
    void onlyADestructiveChangeNeedsForce() {
        List<Reload.Change> changes = dryRun(export("default", "a.img,size=2M"));

        assertThat(changes).map(Reload.Change::needsForce).containsExactly(true, false);
        assertThat(changes).allSatisfy(change -> assertThat(change.hosts()).containsExactly(Capsule.HOST));
        assertFailsWith(ErrorCode.NEEDS_FORCE, () -> fixture.reload(export("default", "a.img,size=2M")));
    }

    @Test
    void aStoreThatAnotherVolumeHasOpenIsInUse() throws IOException {
        Files.createSymbolicLink(fixture.path("link.img"), fixture.path("a.img"));

        assertFailsWith(ErrorCode.IN_USE, () -> fixture.reload(SERVED + export("new", "link.img")));
    }

    @Test
    void aPortThatAnotherProgramHasBoundIsInUse() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String listen = "listen = ['nvme+tcp://127.0.0.1:" + taken.getLocalPort() + "']\n";

            assertFailsWith(ErrorCode.IN_USE, () -> fixture.reload(listen + SERVED));
        }
    }

    @Test
    void aMissingFileOrFolderIsNotFound() {
        assertFailsWith(ErrorCode.NOT_FOUND, () -> fixture.reload(SERVED + export("new", "missing.img")));
        assertFailsWith(ErrorCode.NOT_FOUND, () -> fixture.reload(SERVED + export("new", "no/such.img,size=1M")));
    }

    @Test
    void aFolderOrAFileSmallerThanABlockIsInvalid() {
        fixture.resize("tiny.img", 100);

        assertFailsWith(ErrorCode.INVALID, () -> fixture.reload(SERVED + export("new", "tiny.img")));
        assertFailsWith(ErrorCode.INVALID, () -> fixture.reload(SERVED + export("new", "state")));
    }

    @Test
    void aTruncatedFileIsAChangedStore() {
        fixture.resize("a.img", 0);

        assertFailsWith(ErrorCode.STORE_CHANGED, () -> fixture.reload(export("default", "a.img,size=2M", "ram:1M")));
    }

    @Test
    void aStalledDiskIsUnavailable() {
        threads.stallWhen(() -> true);

        assertFailsWith(ErrorCode.UNAVAILABLE, () -> fixture.reload(export("default", "a.img,size=2M", "ram:1M")));
        assertThat(threads.resume()).isTrue();
    }

    @Test
    void aMistakeInTheRequestIsAnInputError() {
        assertThatThrownBy(() -> fixture.acceptVolumes("default/9")).isInstanceOf(InputException.class);
        assertThatThrownBy(() -> fixture.reload(export("default", "a.img,size=512", "ram:1M")))
                .isInstanceOf(InputException.class);
    }
}
