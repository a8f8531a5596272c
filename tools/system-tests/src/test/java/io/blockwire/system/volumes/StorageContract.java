package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Reservations;
import io.blockwire.initiator.core.AllocationMap;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * What every kind of storage must do. The storage under test is named main, and a plain folder is named other. The
 * system property {@code blockwire.test.snapshots} sets the number of snapshots under load.
 */
@Timeout(600)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class StorageContract {
    static final int MIB = 1 << 20;

    private static final int SNAPSHOTS = Integer.getInteger("blockwire.test.snapshots", 5);
    private static final String IN_MAIN = "{'storage': 'main', 'size_bytes': 4194304}";

    final Closer resources = new Closer();
    Path folder;
    RunningTarget target;
    CheckedApi api;

    /** Prepares the storage, and returns the TOML that names it main. */
    abstract String prepareStorage();

    /** Returns the storage's images and snapshots. */
    List<String> images() {
        return TargetFolder.imagesIn(folder.resolve("main"));
    }

    @BeforeAll
    void start(@TempDir Path temporary) {
        folder = temporary;
        TargetFolder.configure(folder, prepareStorage() + TargetFolder.storage("other", "other"));
        restart();
        resources.defer(() -> target.close());
    }

    private void restart() {
        if (target != null) {
            target.close();
        }
        target = new RunningTarget(folder);
        api = target.api;
    }

    @AfterAll
    void stop() {
        resources.close();
    }

    @AfterEach
    void deletingAllVolumesLeavesNothing() {
        api.get("volumes")
                .path("volumes")
                .forEach(volume -> api.delete(volume.path("name").asText()));
        assertThat(images()).isEmpty();
        assertThat(TargetFolder.imagesIn(folder.resolve("other"))).isEmpty();
        assertThat(folder.resolve("state").toFile().list()).noneMatch(name -> name.matches(".*(record|reserv).*"));
    }

    static byte[] random(int length, long seed) {
        return RdmaProviderFixture.randomBytes(length, seed);
    }

    /** Compares large arrays, with a short message. */
    static void assertSame(byte[] actual, byte[] expected) {
        assertThat(Arrays.mismatch(actual, expected))
                .as("the first offset that differs")
                .isEqualTo(-1);
    }

    @Test
    void keptSnapshotsOutliveTheirVolumeAndHoldItsName() throws IOException {
        api.createAndAllow("db", IN_MAIN);
        byte[] data = random(4 * MIB, 20);
        target.write("db", 0, data);
        api.snapshot("first", "db");
        api.snapshot("second", "db");
        target.write("db", 0, random(MIB, 21));

        target.require("volume delete db --force --keep-snapshots");
        restart();

        assertThat(api.change("DELETE", "volumes/db?keep_snapshots=true", "")
                        .path("changed")
                        .asBoolean())
                .isFalse();
        assertThat(api.get("volumes").path("volumes")).isEmpty();
        assertThat(api.get("storages").findValuesAsText("provisioned_bytes")).containsOnly("0");
        assertThat(api.get("snapshots?name=first").findValuesAsText("volume")).containsExactly("db");
        assertThat(Stream.of(
                        api.send("GET", "volumes/db", ""),
                        api.send("POST", "volumes/db/allow", ManagedVolumeTestBase.HOST),
                        api.send("POST", "volumes/db/resize", "{'size_bytes': 8388608}"),
                        api.send("POST", "volumes/db/move", "{'to': 'other'}"),
                        api.send("POST", "volumes/db/snapshots/first/rollback", "{}"),
                        api.send("POST", "snapshots", CheckedApi.snapshotsBody("third", "db")),
                        api.send("PUT", "volumes/copy", "{'from': 'db'}")))
                .extracting(CheckedApi.Response::code)
                .containsOnly("not_found");
        assertThat(api.send("PUT", "volumes/db", IN_MAIN).message()).contains("still has snapshots");
        assertThat(api.send("DELETE", "volumes/db", "").code()).isEqualTo("needs_force");
        api.change("DELETE", "volumes/db/snapshots/second", "");
        api.createAndAllow("restored", "{'from': 'db@first'}");
        api.change("DELETE", "volumes/db/snapshots/first", "");
        assertSame(target.dataOf("restored"), data);
        api.change("PUT", "volumes/db", IN_MAIN);
    }

    @Test
    void aVolumeAdmitsOnlyAllowedHostsAndGrowsInUse() throws IOException {
        assertThat(api.change("PUT", "volumes/db", IN_MAIN).path("changed").asBoolean())
                .isTrue();
        assertThat(api.change("PUT", "volumes/db", IN_MAIN).path("changed").asBoolean())
                .isFalse();
        assertThatThrownBy(() -> target.open("db")).isInstanceOf(DeviceException.class);
        JsonNode identifiers = api.allow("db").path("identifiers");
        try (BlockDevice disk = target.open("db")) {
            assertThat(disk.info().identity()).contains(identifiers.path("uuid").asText());
            assertThat(disk.info().serial())
                    .isEqualTo(identifiers.path("nvme_serial").asText());
            api.post("volumes/db/resize", "{'size_bytes': 8388608}");
            RunningTarget.waitUntil(() -> disk.info().size() == 8 * MIB);
            disk.write(7 * MIB, random(MIB, 1));
        }
        assertThat(api.send("POST", "volumes/db/resize", "{'size_bytes': 4194304}")
                        .message())
                .contains("never shrinks");
        api.deny("db");
        assertThatThrownBy(() -> target.open("db")).isInstanceOf(DeviceException.class);
    }

    @Test
    void aDeletedVolumesNameComesBackWithNoneOfItsDataOrIdentity() throws IOException {
        JsonNode old = api.createAndAllow("db", IN_MAIN);
        try (BlockDevice disk = target.open("db")) {
            disk.write(0, random(MIB, 2));
            disk.reservations().register(7);
        }
        api.snapshot("s", "db");
        assertThat(api.send("DELETE", "volumes/db", "").code()).isEqualTo("needs_force");
        api.delete("db");
        assertThat(images()).isEmpty();
        JsonNode again = api.createAndAllow("db", IN_MAIN);
        for (String key : List.of("uuid", "nguid", "naa", "nvme_serial", "scsi_serial")) {
            assertThat(again.path("identifiers").path(key))
                    .isNotEqualTo(old.path("identifiers").path(key));
        }
        assertSame(target.dataOf("db"), new byte[4 * MIB]);
        assertThat(registrantsOf("db")).isZero();
        assertThat(api.get("snapshots?volume=db").path("snapshots")).isEmpty();
    }

    private int registrantsOf(String volume) throws DeviceException {
        try (BlockDevice disk = target.open(volume)) {
            return disk.reservations().report().registrants().size();
        }
    }

    @Test
    void aCloneHasItsOwnIdentityAndOutlivesItsSource() throws IOException {
        JsonNode source = api.createAndAllow("db", "{'storage': 'main', 'size_bytes': 4194304, 'block_size': 4096}");
        byte[] data = Arrays.copyOf(random(3 * MIB, 3), 4 * MIB);
        try (BlockDevice disk = target.open("db")) {
            disk.write(0, data);
            disk.reservations().register(7);
        }
        api.snapshot("s", "db");
        JsonNode clone = api.createAndAllow("copy", "{'from': 'db@s', 'size_bytes': 5242880}");
        api.createAndAllow("live", "{'from': 'db'}");
        api.createAndAllow("far", "{'from': 'db@s', 'storage': 'other'}");
        target.write("db", 0, random(MIB, 4));
        api.delete("db");
        assertThat(clone.at("/identifiers/uuid")).isNotEqualTo(source.at("/identifiers/uuid"));
        assertThat(clone.path("block_size").asInt()).isEqualTo(4096);
        assertThat(registrantsOf("copy")).isZero();
        assertSame(target.dataOf("copy"), Arrays.copyOf(data, 5 * MIB));
        assertSame(target.dataOf("live"), data);
        assertSame(target.dataOf("far"), data);
    }

    @Test
    void aRollbackNeedsAllHostsDeniedAndKeepsTheSizeAndLaterSnapshots() throws IOException {
        JsonNode volume = api.createAndAllow("db", IN_MAIN);
        target.write("db", 0, random(MIB, 5));
        api.snapshot("old", "db");
        api.post("volumes/db/resize", "{'size_bytes': 5242880}");
        target.write("db", 0, random(5 * MIB, 6));
        api.snapshot("new", "db");
        assertThat(api.send("POST", "volumes/db/snapshots/old/rollback", "").code())
                .isEqualTo("needs_force");
        assertThat(api.post("volumes/db/snapshots/old/rollback", "{'force': true}")
                        .at("/volume/hosts"))
                .isEmpty();
        assertThat(api.allow("db").path("identifiers")).isEqualTo(volume.path("identifiers"));
        assertSame(target.dataOf("db"), Arrays.copyOf(random(MIB, 5), 5 * MIB));
        assertSame(api.dataOf("db", "new"), random(5 * MIB, 6));
    }

    @Test
    void eachSnapshotOfOneVolumeUnderLoadIsWhatACutOfPowerCouldLeave() throws IOException {
        takeSnapshotsUnderLoad("a");
    }

    @Test
    void eachSnapshotOfTwoVolumesUnderLoadIsWhatACutOfPowerCouldLeave() throws IOException {
        takeSnapshotsUnderLoad("a", "b");
    }

    private void takeSnapshotsUnderLoad(String... volumes) throws IOException {
        try (Closer open = new Closer()) {
            List<BlockDevice> disks = new ArrayList<>();
            for (String volume : volumes) {
                api.createAndAllow(volume, IN_MAIN);
                disks.add(target.open(volume));
                open.defer(disks.getLast()::close);
            }
            OrderedWrites load = open.add(new OrderedWrites(disks.toArray(BlockDevice[]::new)));
            List<long[]> acknowledged = new ArrayList<>();
            for (int i = 0; i < SNAPSHOTS; i++) {
                acknowledged.add(load.progress());
                api.snapshot("s" + i, volumes);
            }
            load.close();
            for (int i = 0; i < SNAPSHOTS; i++) {
                String name = "s" + i;
                load.verify(
                        acknowledged.get(i),
                        Stream.of(volumes)
                                .map(volume -> api.dataOf(volume, name))
                                .toArray(byte[][]::new));
            }
        }
    }

    @Test
    void aDiffNamesExactlyTheChangedPages() throws IOException {
        api.createAndAllow("db", IN_MAIN);
        target.write("db", 0, random(2 * MIB, 7));
        api.snapshot("old", "db");
        try (BlockDevice disk = target.open("db")) {
            disk.write(8192 + 512, random(512, 8));
            disk.discard(MIB, MIB);
            disk.write(3 * MIB, random(8192, 9));
        }
        api.snapshot("new", "db");
        assertThat(target.require("snapshot diff db@old db@new --json"))
                .isEqualToIgnoringWhitespace("{\"extents\": [{\"offset\": 8192, \"length\": 4096},"
                        + " {\"offset\": 1048576, \"length\": 1048576},"
                        + " {\"offset\": 3145728, \"length\": 8192}]}");
    }

    @Test
    void aChainOfIncrementalBackupsEqualsTheLastSnapshot(@TempDir Path backups) throws IOException {
        Path file = backups.resolve("db.img");
        api.createAndAllow("db", IN_MAIN);
        target.write("db", 0, random(3 * MIB, 10));
        backUp("s0", "", file);
        try (BlockDevice disk = target.open("db")) {
            disk.discard(MIB, MIB);
            disk.writeZeroes(512, 1024);
        }
        backUp("s1", "s0", file);
        api.post("volumes/db/resize", "{'size_bytes': 6291968}");
        target.write("db", 6 * MIB - 512, random(1024, 11));
        backUp("s2", "s1", file);
        api.post("volumes/db/snapshots/s0/rollback", "{'force': true}");
        api.allow("db");
        backUp("s3", "s2", file);
        api.change("DELETE", "volumes/db/snapshots/s1", "");
        target.write("db", 4096, random(4096, 12));
        assertThat(backUp("s1", "s3", file)).contains("copied 4 KiB");

        api.change("DELETE", "volumes/db/snapshots/s1", "");
        target.write("db", 0, random(4096, 13));
        api.snapshot("s1", "db");
        api.snapshot("s4", "db");
        assertThat(target.run("snapshot backup db@s4 " + file + " --since s1").err())
                .contains("holds db@s1", "make a whole backup");
    }

    /** Takes a snapshot, backs it up, and checks that the file then equals the volume. */
    private String backUp(String name, String since, Path file) throws IOException {
        api.snapshot(name, "db");
        String out = target.require(
                "snapshot backup db@" + name + " " + file + (since.isEmpty() ? "" : " --since " + since));
        assertSame(Files.readAllBytes(file), target.dataOf("db"));
        return out;
    }

    @Test
    void aMoveOutAndBackUnderLoadKeepsDataIdentityReservationsAndSnapshots() throws IOException {
        JsonNode before = api.createAndAllow("db", IN_MAIN);
        try (BlockDevice disk = target.open("db");
                OrderedWrites load = new OrderedWrites(disk)) {
            disk.reservations().register(7);
            disk.reservations().acquire(7, Reservations.Type.WRITE_EXCLUSIVE);
            List<byte[]> snapshots = new ArrayList<>();
            for (String storage : List.of("other", "main")) {
                load.progress();
                api.snapshot(storage, "db");
                snapshots.add(api.dataOf("db", storage));
                JsonNode moved =
                        api.post("volumes/db/move", "{'to': '" + storage + "'}").path("volume");
                assertThat(moved.path("storage").asText()).isEqualTo(storage);
                assertThat(moved.path("identifiers")).isEqualTo(before.path("identifiers"));
                assertThat(storage.equals("main") ? TargetFolder.imagesIn(folder.resolve("other")) : images())
                        .isEmpty();
                api.snapshot("after", "db"); // shows a write that the move has lost, before the load overwrites it
                load.verify(new long[4], api.dataOf("db", "after"));
                api.change("DELETE", "volumes/db/snapshots/after", "");
            }
            load.close();
            load.verify(load.progress(), target.dataOf("db"));
            assertSame(api.dataOf("db", "other"), snapshots.get(0));
            assertSame(api.dataOf("db", "main"), snapshots.get(1));
        }
        restart();
        try (BlockDevice disk = target.open("db")) {
            assertThat(disk.reservations().report().type()).contains(Reservations.Type.WRITE_EXCLUSIVE);
        }
    }

    /** SCSI hosts ask about both only once, and the volume may move to any other storage. */
    @Test
    void hostsAreToldOfAWriteCacheAndOfDiscardsThatZero() {
        api.change("PUT", "volumes/db", IN_MAIN);
        Store store = target.target
                .volumes()
                .directory()
                .volume(ApiToken.OWNER, "db")
                .entry()
                .volume()
                .store();
        assertThat(List.of(store.reportsCache(), store.discardZeroes())).containsOnly(true);
    }

    @Test
    void aRestartKeepsVolumesHostsLimitsAndSnapshots() throws IOException {
        api.createAndAllow("db", IN_MAIN);
        target.write("db", 0, random(4 * MIB, 14));
        api.snapshot("s", "db");
        JsonNode before = api.post("volumes/db/limit", "{'iops': 5000}").path("volume");
        JsonNode snapshots = api.get("snapshots");
        restart();
        for (String key : List.of("state", "size_bytes", "hosts", "limits", "identifiers", "created")) {
            assertThat(api.get("volumes/db").path(key)).isEqualTo(before.path(key));
        }
        assertThat(api.get("snapshots")).isEqualTo(snapshots);
        assertSame(target.dataOf("db"), random(4 * MIB, 14));
    }

    @Test
    void theAllocationFollowsWritesAndDiscards() throws IOException {
        api.createAndAllow("db", "{'storage': 'main', 'size_bytes': 1073741824}");
        LongSupplier allocated =
                () -> api.get("volumes/db").path("allocated_bytes").asLong(-1);
        assertThat(allocated.getAsLong()).isZero();
        try (BlockDevice disk = target.open("db")) {
            disk.write(512 * MIB, random(8 * MIB, 15));
            disk.flush();
            RunningTarget.waitUntil(() -> allocated.getAsLong() / MIB == 8);
            AllocationMap map = new AllocationMap(disk);
            assertThat(List.of(map.nextData(0), map.nextData(513 * MIB), map.nextData(520 * MIB)))
                    .containsExactly(512L * MIB, 513L * MIB, 1024L * MIB);
            disk.discard(512 * MIB, 4 * MIB);
            disk.flush();
            RunningTarget.waitUntil(() -> allocated.getAsLong() / MIB == 4);
        }
        assertThat(api.get("storages").at("/storages/0/provisioned_bytes").asLong())
                .isEqualTo(1L << 30);
    }
}
