package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.tools.text.Json;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The record of a backup, and the copying of a volume that has holes. */
class BackupTest extends ManagedVolumeTestBase {
    private Path file;

    @BeforeEach
    void backUpTheFirstSnapshot() throws IOException {
        start(STORAGES);
        file = folder.resolve("db.backup");
        api.createAndAllow("db", IN_A);
        target.write("db", 0, StorageContract.random(3 * MIB, 1));
        api.snapshot("old", "db");
        target.write("db", MIB, StorageContract.random(3 * MIB, 2));
        api.snapshot("new", "db");
        target.require("snapshot backup db@old " + file);
    }

    private String record() throws IOException {
        return Files.readString(Path.of(file + ".blockwire.json"));
    }

    @Test
    void anInterruptedUpdateIsMarkedRefusedAsABaseAndFinishedByRepeatingIt() throws IOException {
        String update = "snapshot backup db@new " + file + " --since old";
        AtomicInteger reads = new AtomicInteger();
        // The comparison reads the last MiB first, and the copy second.
        disks = (op, image) -> op.kind() == DiskOp.Kind.READ
                        && image.toString().contains("@new")
                        && op.offset() == 3 * MIB
                        && reads.incrementAndGet() == 2
                ? Errno.EIO
                : HookedDisks.PASS;
        assertThat(target.run(update).err()).contains("incomplete", "repeat the command");
        assertThat(record()).containsIgnoringWhitespaces("\"complete\": false");
        assertThat(target.run("snapshot backup db@old " + file + " --since new").err())
                .contains("unfinished backup");
        target.require(update);
        assertThat(record())
                .containsIgnoringWhitespaces("\"complete\": true")
                .contains(api.get("volumes/db/snapshots/new").path("uuid").asText());
        assertThat(file).hasBinaryContent(target.dataOf("db"));
        assertThat(target.require(update)).contains("copied 0 B");
    }

    @Test
    void aFileThatWasWrittenSinceOrHasNoRecordIsNoBaseAndIsOverwrittenOnlyByForce() throws IOException {
        String update = "snapshot backup db@new " + file + " --since old";
        Files.setLastModifiedTime(file, FileTime.fromMillis(1000));
        assertThat(target.run(update).err()).contains("has been changed");
        Files.delete(Path.of(file + ".blockwire.json"));
        assertThat(target.run(update).err()).contains("no valid record");
        assertThat(target.run("snapshot backup db@new " + file).err()).contains("--force");
        assertThat(file).hasBinaryContent(api.dataOf("db", "old"));
        target.require("snapshot backup db@new " + file + " --force");
        assertThat(file).hasBinaryContent(target.dataOf("db"));
    }

    @Test
    void copyDoesNotReadAVolumesHoles() throws IOException {
        api.post("volumes/db/resize", "{'size_bytes': 1073741824}");
        target.write("db", 700 * MIB + 512, StorageContract.random(512, 3));
        AtomicLong read = new AtomicLong();
        disks = (op, _) -> {
            read.addAndGet(op.kind() == DiskOp.Kind.READ ? op.length() : 0);
            return HookedDisks.PASS;
        };
        Path copy = folder.resolve("copy.img");
        RunningTarget.Outcome outcome =
                RunningTarget.runPlain("copy --host-nqn=" + TargetFolder.HOST + " " + target.uriOf("db") + " " + copy);
        assertThat(outcome.status()).as(outcome.err()).isZero();
        assertThat(read.get()).isBetween(4L * MIB, 32L * MIB);
        assertThat(copy).hasSize(1L << 30);
        try (InputStream in = Files.newInputStream(copy)) {
            StorageContract.assertSame(in.readNBytes(4 * MIB), api.dataOf("db", "new"));
            in.skipNBytes(696 * MIB + 512);
            assertThat(in.readNBytes(512)).isEqualTo(StorageContract.random(512, 3));
        }
    }

    @Test
    void aWholeBackupThatFailsLeavesTheEarlierOneAndIsFinishedByRepeatingIt() throws IOException {
        String whole = "snapshot backup db@new " + file;
        String before = record();
        for (long failing : new long[] {0, 2 * MIB}) {
            disks = (op, _) -> op.kind() == DiskOp.Kind.READ && op.offset() == failing ? Errno.EIO : HookedDisks.PASS;
            assertThat(target.run(whole).status()).isEqualTo(1);
            assertThat(record()).isEqualTo(before);
        }
        disks = (_, _) -> HookedDisks.PASS;
        assertThat(file).hasBinaryContent(api.dataOf("db", "old"));

        target.require(whole);
        assertThat(file).hasBinaryContent(api.dataOf("db", "new"));
        assertThat(folder.toFile().list()).noneMatch(name -> name.contains("partial"));
        target.require("snapshot backup db@old " + file + " --since new");
        assertThat(file).hasBinaryContent(api.dataOf("db", "old"));
    }

    @Test
    void anotherVolumesBackupIsOverwrittenOnlyByForce() {
        api.change("PUT", "volumes/d", IN_A);
        target.require("snapshot create d@s");
        assertThat(target.require("snapshot create d@s")).contains("no new snapshot was taken");
        assertThat(target.run("snapshot backup d@s " + file).err()).contains("is a backup of db@old", "--force");
        target.require("snapshot backup d@s --force " + file);
        assertThat(file).hasBinaryContent(new byte[4 * MIB]);
    }

    @Test
    void anInterruptedUpdateStartsAgainIfItsFileHasBeenRestored() throws IOException {
        Files.writeString(
                Path.of(file + ".blockwire.json"),
                Json.format(Json.object(
                        "format",
                        1,
                        "complete",
                        false,
                        "snapshot",
                        "db@new",
                        "uuid",
                        api.get("volumes/db/snapshots/new").path("uuid"),
                        "base_uuid",
                        api.get("volumes/db/snapshots/old").path("uuid"),
                        "size_bytes",
                        4 * MIB,
                        "done_bytes",
                        3 * MIB,
                        "modified_ms",
                        file.toFile().lastModified() + 1)));
        target.require("snapshot backup db@new " + file + " --since old");
        assertThat(file).hasBinaryContent(api.dataOf("db", "new"));
    }
}
