package io.blockwire.target.catalog;

import static io.blockwire.target.testing.TestSettings.reloadTo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.Export;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.ReservationType;
import io.blockwire.target.state.FileStateStore;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Tests the saved state across restarts: that each volume identity stays with its backing store, that a volume whose
 * store has changed stays offline, and that damaged state files are refused.
 */
@Isolated("a child process briefly shares the file locks of other tests")
class SavedStateTest extends TargetTestBase {
    @BeforeEach
    void serve() {
        fixture.serve("a.img,size=1M", "b.img,size=1M", "null:1M", "ram:1M");
    }

    private UUID identity(int number) {
        return fixture.volumeEntry("default/" + number).attributes().identity();
    }

    private void move(String from, String to) {
        TargetFixture.call(() -> Files.move(fixture.path(from), fixture.path(to)));
    }

    private void swap() {
        move("a.img", "spare");
        move("b.img", "a.img");
        move("spare", "b.img");
    }

    private String serial() {
        return new String(
                fixture.admin().reading(Capsule.of(0x06, 0, 1), 4096).array(), 4, 20, StandardCharsets.US_ASCII);
    }

    @Test
    void identitiesSurviveARestartAndDifferBetweenServers(@TempDir Path elsewhere) {
        List<Object> before = List.of(serial(), identity(1), identity(2), identity(3));
        UUID ram = identity(4);
        fixture.restart();
        assertThat(List.<Object>of(serial(), identity(1), identity(2), identity(3)))
                .isEqualTo(before)
                .doesNotHaveDuplicates();
        assertThat(identity(4)).isNotEqualTo(ram);
        fixture.close();
        fixture = new TargetFixture(elsewhere);
        serve();
        assertThat(List.<Object>of(serial(), identity(1), identity(2), identity(3)))
                .doesNotContainAnyElementsOf(before);
    }

    @Test
    void anIdentityFollowsItsFileToAnotherNameOrNumber() {
        List<UUID> before = List.of(identity(1), identity(2));
        fixture.close();
        move("a.img", "renamed.img");
        fixture.serve("b.img", "renamed.img", "new.img,size=1M");
        assertThat(List.of(identity(2), identity(1))).isEqualTo(before).doesNotContain(identity(3));
    }

    @Test
    void twoDisksThatSwappedNamesStayOfflineUntilTheyAreBack() {
        UUID first = identity(1);
        fixture.close();
        swap();
        RawRdmaQueue io = fixture.restart().io();
        assertThat(fixture.volumeEntry("default/1").problem())
                .contains("a.img' is not what was served there", "--accept default/1");
        assertThat(fixture.volumeEntry("default/2").volume()).isNull();
        assertStatus(io.run(Capsule.flush()), 0x302, false);
        assertOk(io.run(Capsule.flush().nsid(3)));

        swap();
        fixture.passTimeUntil(() -> fixture.target
                .target
                .exportTable()
                .volumeEntries()
                .allMatch(volumeEntry -> volumeEntry.volume() != null));
        assertOk(io.run(Capsule.flush()));
        assertThat(identity(1)).isEqualTo(first);
    }

    @Test
    void swappingThePathsInTheConfigurationAlsoBringsSwappedDisksOnline() {
        List<UUID> before = List.of(identity(1), identity(2));
        fixture.close();
        swap();
        fixture.serve("b.img", "a.img");
        assertThat(fixture.target.target.exportTable().volumeEntries())
                .allMatch(volumeEntry -> volumeEntry.volume() != null);
        assertThat(List.of(identity(1), identity(2))).isEqualTo(before);
    }

    @Test
    void aMissingFileThatWasServedIsNotRecreatedUntilItIsAccepted() throws IOException {
        UUID before = identity(1);
        fixture.close();
        Files.delete(fixture.path("a.img"));
        fixture.restart();
        assertThat(fixture.reload(reloadTo(fixture.service()))).isEmpty();
        assertThat(fixture.volumeEntry("default/1").problem()).contains("a.img' is gone");
        assertThat(fixture.path("a.img")).doesNotExist();

        fixture.acceptVolumes("default/1");
        assertThat(fixture.path("a.img")).hasSize(1 << 20);
        assertThat(identity(1)).isNotEqualTo(before);
        assertThat(fixture.restart().volumeEntry("default/1").problem()).isEmpty();
    }

    @Test
    void aMissingFileIsNotRecreatedUnderAnotherPathToItsFolder() throws IOException {
        fixture.close();
        move("a.img", "away");
        Files.createSymbolicLink(fixture.path("link"), fixture.folder);
        for (String spelling :
                List.of("link/a.img", "../" + fixture.folder.getFileName() + "/a.img", "state/../a.img")) {
            assertThat(fixture.serve(spelling + ",size=1M")
                            .volumeEntry("default/1")
                            .problem())
                    .contains("is gone");
        }
        assertThat(fixture.path("a.img")).doesNotExist();
    }

    @Test
    void aShorterFileOrAnotherBlockSizeStaysOffline() {
        fixture.close();
        fixture.resize("a.img", 4096);
        fixture.serve("a.img,size=1M", "b.img,block=4096");
        assertThat(fixture.volumeEntry("default/1").problem()).contains("has shrunk from 1048576 to 4096 bytes");
        assertThat(fixture.volumeEntry("default/2").problem()).contains("was served with 512-byte blocks");
        assertThat(fixture.path("a.img")).hasSize(4096);
        assertStatus(fixture.connect("default", Capsule.HOST, 0), 0x181, false);
    }

    @Test
    void aDiskMissingAtStartIsInaccessibleUntilItAppearsAndHostsAreNotified() throws IOException {
        fixture.close();
        move("a.img", "away");
        fixture.serve("a.img,size=1M", "mount/c.img,size=1M", "null:1M");
        RawRdmaQueue admin = fixture.admin();
        RawRdmaQueue io = admin.ioQueue(1, 4);
        assertThat(admin.reading(Capsule.of(0x06, 0, 2), 4096).getLong(0))
                .as("a volume that has never been served is not listed")
                .isEqualTo(1 | 3L << 32);
        assertThat(admin.reading(Capsule.of(0x06, 1, 0), 4096).getLong(0)).isEqualTo(2048);
        assertThat(admin.reading(Capsule.log(0x0C, 88), 88).get(52 + 16))
                .as("the state of the offline volume's ANA group")
                .isEqualTo((byte) 3);
        assertStatus(io.run(Capsule.flush().nsid(2)), 0x082, false);
        assertThat(fixture.path("mount")).doesNotExist();

        admin.run(Capsule.of(0x09, 0, 0x0B, 1 << 11));
        admin.send(Capsule.of(0x0C, 0));
        move("away", "a.img");
        Files.createDirectory(fixture.path("mount"));
        fixture.passTimeUntil(() ->
                !admin.responses.isEmpty() && fixture.volumeEntry("default/2").volume() != null);
        assertThat(admin.next().result()).isEqualTo(0x0C_0302);
        assertThat(List.of(
                        io.run(Capsule.flush()).status(),
                        io.run(Capsule.flush().nsid(2)).status()))
                .containsOnly(0);
    }

    @Test
    void everyTruncationAndFlippedByteOfAStateFileIsRefusedWithTheFilesName() throws IOException {
        fixture.close();
        Path file = fixture.path("state/volumes");
        byte[] good = Files.readAllBytes(file);
        for (int at = 0; at < good.length; at++) {
            byte[] flipped = good.clone();
            flipped[at] ^= 0x10;
            for (byte[] bad : List.of(Arrays.copyOf(good, at), flipped)) {
                Files.write(file, bad);
                assertThatThrownBy(() -> IdentityStore.load(new FileStateStore(fixture.path("state"))))
                        .isInstanceOf(FabricException.class)
                        .hasMessageContaining(file + "' is damaged");
            }
        }
        fixture.write("state/volumes", "blockwire-state 2 volumes\nwhatever comes next\n");
        assertThatThrownBy(fixture::restart).hasMessageContainingAll(file.toString(), "has format 2");
        assertThat(file).content().endsWith("whatever comes next\n");
    }

    @Test
    void damagedReservationsKeepOnlyTheirVolumeOffline() {
        Path file = fixture.write("state/reservations-" + identity(1), "blockwire-state 1 reserv");
        fixture.restart();
        assertThat(fixture.volumeEntry("default/1").problem()).contains(file + "' is damaged");
        assertThat(fixture.volumeEntry("default/2").problem()).isEmpty();
    }

    /** These texts are state files in format 1. Later releases must read them too, so never edit them. */
    @Test
    void format1StillOpens() {
        fixture.close();
        fixture.write("state/volumes", """
                blockwire-state 1 volumes
                server identity=0b0e5a44-21c5-4c8e-9d55-1f2a3b4c5d6e
                volume identity=7d444840-9dc0-41d1-b245-5ffdce74fad2 slot=nqn.2026-12.io.blockwire:default/2 \
                path=/srv/disk+%C3%A9.img fingerprint=inode+12 block=4096 size=8192 retired=false
                crc32c 822ddf79
                """);
        fixture.write("state/reservations-3653f016-312e-332f-8102-7d98f41fbd1a", """
                blockwire-state 1 reservations-3653f016-312e-332f-8102-7d98f41fbd1a
                reservation generation=4294967295 type=exclusive-access \
                holder=nvme:00000000-0000-0000-0000-000000000001 persistent=true boot=x
                registrant host=nvme:00000000-0000-0000-0000-000000000001 key=18446744073709551615
                crc32c 11ddf70d
                """);
        fixture.write("state/sync-7d444840-9dc0-41d1-b245-5ffdce74fad2", """
                blockwire-state 1 sync-7d444840-9dc0-41d1-b245-5ffdce74fad2
                sync failed=true
                crc32c bb0ff5d5
                """);
        assertThat(new VolumeStateStore(new FileStateStore(fixture.path("state")), Runnable::run)
                        .syncs(UUID.fromString("7d444840-9dc0-41d1-b245-5ffdce74fad2"))
                        .hasFailed())
                .isTrue();
        fixture.serve("null:1M");
        assertThat(serial()).isEqualTo("0a59a3b663713d35949d");
        assertThat(IdentityStore.load(new FileStateStore(fixture.path("state"))).atPath("/srv/disk é.img"))
                .contains(new IdentityRecord(
                        UUID.fromString("7d444840-9dc0-41d1-b245-5ffdce74fad2"),
                        Export.DEFAULT_NQN + "/2",
                        "/srv/disk é.img",
                        "inode 12",
                        4096,
                        8192,
                        false));
        String holder = "nvme:00000000-0000-0000-0000-000000000001";
        assertThat(fixture.volumeEntry("default/1").volume().reservations().current())
                .isEqualTo(
                        new ReservationState(-1, Map.of(holder, -1L), ReservationType.EXCLUSIVE_ACCESS, holder, true));
    }

    @Test
    void aStoreIsOpenedOnceAndTheRefusalNamesItsHolder() throws Exception {
        Files.createSymbolicLink(fixture.path("link.img"), fixture.path("b.img"));
        fixture.resize("locked.img", 4096);
        Process holder = new ProcessBuilder(
                        "flock", fixture.path("locked.img").toString(), "sh", "-c", "echo held; cat")
                .start();
        try (OutputStream _ = holder.getOutputStream()) {
            assertThat(holder.inputReader().readLine()).isEqualTo("held");
            fixture.start(TargetFixture.export("aaa", "link.img", "locked.img", ".")
                    + TargetFixture.export("default", "a.img", "b.img"));
            assertThat(fixture.volumeEntry("aaa/1").problem()).endsWith("is in use by volume default/2 of this target");
            assertThat(fixture.volumeEntry("aaa/2").problem())
                    .contains("is in use by flock (pid " + holder.pid() + ")");
            assertThat(fixture.volumeEntry("aaa/3").problem()).endsWith("is neither a file nor a block device");
        }
        fixture.passTimeUntil(() -> fixture.volumeEntry("aaa/2").volume() != null);
    }
}
