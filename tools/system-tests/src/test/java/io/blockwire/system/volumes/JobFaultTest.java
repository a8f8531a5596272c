package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.Initiator;
import io.blockwire.target.config.Limits;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Jobs whose disks fail, fill or stall, and jobs that are cancelled or compete. */
class JobFaultTest extends ManagedVolumeTestBase {
    @BeforeEach
    void createVolume() {
        start(STORAGES);
        api.createAndAllow("db", IN_A);
    }

    /** Runs a move under load, which must fail with the code, and checks that the host has lost nothing. */
    private void assertMoveFails(String code) throws IOException {
        try (BlockDevice disk = target.open("db");
                OrderedWrites load = new OrderedWrites(disk)) {
            load.progress();
            assertThat(api.send("POST", "volumes/db/move?wait=60", "{'to': 'b'}")
                            .code())
                    .isEqualTo(code);
            load.progress();
            load.close();
            load.verify(load.progress(), target.dataOf("db"));
        }
        disks = (_, _) -> HookedDisks.PASS;
        RunningTarget.waitUntil(() -> imagesIn("b").isEmpty());
        assertThat(api.get("volumes/db").path("storage").asText()).isEqualTo("a");
        assertThat(api.post("volumes/db/move", "{'to': 'b'}")
                        .at("/volume/storage")
                        .asText())
                .isEqualTo("b");
    }

    @ParameterizedTest
    @CsvSource({"WRITE, 28, no_space", "WRITE, 5, system", "SYNC, 5, system"})
    void aFullOrFailingDestinationCancelsTheMoveAndNoHostsWrite(DiskOp.Kind kind, int errno, String code)
            throws IOException {
        disks = (op, file) -> isIn("b", file) && op.kind() == kind ? errno : HookedDisks.PASS;
        assertMoveFails(code);
    }

    @Test
    @Tag("system")
    void aStalledDestinationCancelsTheMoveAndNoHostsWrite() throws IOException {
        AtomicInteger writes = new AtomicInteger();
        disks = (op, file) -> isIn("b", file) && op.kind() == DiskOp.Kind.WRITE && writes.incrementAndGet() > 1
                ? HookedDisks.STALL
                : HookedDisks.PASS;
        assertMoveFails("unavailable");
    }

    @Test
    void aFullStorageFailsOneSnapshotOrCloneAndLeavesNothing() throws IOException {
        target.write("db", 0, StorageContract.random(MIB, 1));
        api.snapshot("s", "db");
        List<String> before = VolumeInventory.of(api, folder);
        disks = (op, _) -> op.kind() == DiskOp.Kind.WRITE ? Errno.ENOSPC : HookedDisks.PASS;
        assumeFalse(
                api.send("PUT", "volumes/copy", "{'from': 'db@s'}").status() == 200, "this file system shares blocks");
        assertError(api.send("PUT", "volumes/copy", "{'from': 'db'}"), 507, "no_space");
        assertError(api.send("POST", "snapshots", CheckedApi.snapshotsBody("t", "db")), 507, "no_space");
        assertError(
                api.send("POST", "volumes/db/snapshots/s/rollback", "{'force': true}"), 507, "no_space", "storage a");
        assertThat(VolumeInventory.of(api, folder)).isEqualTo(before);
    }

    @Test
    void aPacedMoveShowsProgressLetsHostsBeChangedAndCanBeCancelled() throws IOException {
        api.post("volumes/db/resize", "{'size_bytes': 67108864}");
        target.write("db", 0, new byte[64 * MIB]);
        target.write("db", 0, StorageContract.random(MIB, 1));
        String move = "{'to': 'b', 'bandwidth': 1048576}";
        String job = api.start("POST", "volumes/db/move", move);
        RunningTarget.waitUntil(() -> api.get("jobs/" + job).path("done_bytes").asLong() > 0);
        assertThat(api.start("POST", "volumes/db/move", move))
                .as("the job of a repeated request")
                .isEqualTo(job);
        assertThat(api.deny("db").path("operation").asText()).isEqualTo("move");
        assertThat(target.require("job cancel " + job)).contains("failed", "the job was cancelled");
        assertThat(imagesIn("b")).isEmpty();
        assertThat(api.get("volumes/db").path("storage").asText()).isEqualTo("a");
    }

    @Test
    void movesThatSleepForTheirBandwidthDelayNoOtherCopy() throws IOException {
        target.write("db", 0, StorageContract.random(2 * MIB, 1));
        for (int i = 0; i < Limits.COPY_JOBS; i++) {
            api.change("PUT", "volumes/v" + i, "{'from': 'db'}");
            String job = api.start("POST", "volumes/v" + i + "/move", "{'to': 'b', 'bandwidth': 4096}");
            RunningTarget.waitUntil(
                    () -> api.get("jobs/" + job).path("done_bytes").asLong() > 0);
        }
        api.snapshot("s", "db");
        StorageContract.assertSame(api.dataOf("db", "s"), target.dataOf("db"));
    }

    @Test
    void undoingAMoveKeepsTheReservationsEvenIfTheSourceIsNotLoaded() throws IOException {
        try (BlockDevice disk = target.open("db")) {
            disk.write(0, StorageContract.random(2 * MIB, 1));
            disk.reservations().register(7);
        }
        disks = (op, file) -> isIn("b", file) ? HookedDisks.STALL : HookedDisks.PASS;
        api.start("POST", "volumes/db/move", "{'to': 'b'}");
        RunningTarget.waitUntil(() -> !imagesIn("b").isEmpty());
        Path record = folder.resolve("state/storage@b@db.record");
        byte[] interrupted = Files.readAllBytes(record);
        api.get("jobs").findValuesAsText("id").forEach(job -> api.send("POST", "jobs/" + job + "/cancel?wait=0", ""));
        stop();
        Files.write(record, interrupted);

        start(TargetFolder.storage("b", "b"));
        RunningTarget.waitUntil(
                () -> target.trace.toString().contains("an interrupted move has been finished or undone"));
        start(STORAGES);
        try (BlockDevice disk = target.open("db")) {
            assertThat(disk.reservations().report().registrants()).hasSize(1);
        }
    }

    @Test
    void denyIsAnsweredOnlyWhenTheHostsWritesHaveEnded() throws IOException {
        AtomicBoolean stalled = new AtomicBoolean();
        // Closing the disk waits until the denied write has timed out.
        try (Initiator host = Initiator.builder()
                        .hostNqn(TargetFolder.HOST)
                        .timeout(Duration.ofSeconds(4))
                        .build();
                BlockDevice disk = host.open(target.uriOf("db"))) {
            disks = (_, _) -> {
                stalled.set(true);
                return HookedDisks.STALL;
            };
            CompletableFuture<?> _ = disk.writeAsync(0, MemorySegment.ofArray(StorageContract.random(4096, 1)));
            RunningTarget.waitUntil(stalled::get);
            CheckedApi.Response waiting = api.send("POST", "volumes/db/deny?wait=1", HOST);
            assertThat(waiting.status()).isEqualTo(202);
            disks = (_, _) -> HookedDisks.PASS;
            assertThat(api.await(waiting.json().path("id").asText())
                            .path("state")
                            .asText())
                    .isEqualTo("done");
            assertThat(VolumeInventory.dataOf(api.get("volumes/db"))).startsWith(StorageContract.random(4096, 1));
        }
    }

    @Test
    void copiesThatUseUpATokensJobsLeaveItFreeToDenyAndAllow() throws IOException {
        target.write("db", 0, StorageContract.random(4096, 1));
        api.snapshot("s", "db");
        disks = (op, file) -> isIn("b", file) ? HookedDisks.STALL : HookedDisks.PASS;
        String clone = "{'from': 'db@s', 'storage': 'b'}";
        List<String> jobs = IntStream.range(0, 64)
                .mapToObj(i -> api.start("PUT", "volumes/copy" + i, clone))
                .toList();
        assertError(api.send("PUT", "volumes/further", clone), 429, "too_many_requests");
        assertThat(api.send("POST", "volumes/db/deny", HOST).status()).isEqualTo(200);
        assertThat(api.send("POST", "volumes/db/allow", HOST).status()).isEqualTo(200);
        disks = (_, _) -> HookedDisks.PASS;
        jobs.forEach(api::await);
    }

    @Test
    void aDamagedRecordOrAMissingImageCostsOnlyItsOwnVolume() throws IOException {
        api.createAndAllow("damaged", IN_A);
        Path image = Path.of(api.createAndAllow("missing", IN_A).path("source").asText());
        stop();
        Files.writeString(folder.resolve("state/storage@a@damaged.record"), "nonsense\n");
        Files.move(image, folder.resolve("away"));
        start(STORAGES);
        assertError(api.send("PUT", "volumes/damaged", IN_A), 500, "bad_state", "storage@a@damaged.record");
        assertThat(api.get("volumes/missing").path("problem").asText()).contains("is gone");
        assertThat(imagesIn("a")).anyMatch(name -> name.startsWith("damaged."));
        api.createAndAllow("new", IN_A);
        assertThat(target.dataOf("db")).hasSize(4 * MIB);
        Files.move(folder.resolve("away"), image);
        RunningTarget.waitUntil(
                () -> api.get("volumes/missing").path("state").asText().equals("online"));
    }

    @Test
    void aVolumeThatIsHiddenByAnothersNameIsReported() throws IOException {
        Path record = folder.resolve("state/storage@a@db.record");
        stop();
        Files.move(record, folder.resolve("away"));
        start(STORAGES);
        api.change("PUT", "volumes/db", IN_A.replace("'a'", "'b'"));
        stop();
        Files.move(folder.resolve("away"), record);
        start(STORAGES);
        assertThat(api.get("storages").findValuesAsText("problem"))
                .filteredOn(text -> text.contains("volume db is not served here"))
                .hasSize(1);
    }

    @Test
    void anEmptyMountPointIsNotTakenForTheStorage() throws IOException {
        stop();
        Files.move(folder.resolve("a"), folder.resolve("unmounted"));
        Files.createDirectory(folder.resolve("a"));
        start(STORAGES);
        assertError(api.send("PUT", "volumes/new", IN_A), 503, "unavailable", "mount");
        assertError(api.send("DELETE", "volumes/db?force=true", ""), 503, "unavailable");
        assertThat(folder.resolve("a")).isEmptyDirectory();
    }

    @Test
    void ofManyRequestsForOneNameInTwoStoragesAtMostOneVolumeComes() {
        for (int i = 0; i < 10; i++) {
            String path = "volumes/v" + i;
            Stream.of(IN_A, IN_A.replace("'a'", "'b'"))
                    .map(body ->
                            CompletableFuture.supplyAsync(() -> api.send("PUT", path, body), Thread.ofVirtual()::start))
                    .toList()
                    .forEach(CompletableFuture::join);
            String prefix = "v" + i + ".";
            assertThat(Stream.concat(imagesIn("a").stream(), imagesIn("b").stream())
                            .filter(name -> name.startsWith(prefix)))
                    .hasSizeLessThan(2);
        }
    }
}
