package io.blockwire.target.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests the saving of state files on a full disk, and their repair when they are deleted while the daemon runs. */
class FileStateStoreTest {
    @TempDir
    private Path folder;

    private FileStateStore records;

    @BeforeEach
    void prepare() throws IOException {
        records = new FileStateStore(folder);
        records.prepare();
    }

    /** Saves a state file whose temporary file is a link to /dev/full, so that writing that file fails with ENOSPC. */
    private void writeOnAFullDisk(String name, String value) throws IOException {
        Files.createSymbolicLink(folder.resolve(name + ".new"), Path.of("/dev/full"));
        records.write(name, List.of(StateRow.of("row", "value", value)));
    }

    private String read(String name) {
        return new FileStateStore(folder)
                .read(name, rows -> rows.getFirst().text("value"))
                .orElseThrow();
    }

    @Test
    void aRecordCanBeChangedMoreOftenThanThereAreSpares() throws IOException {
        for (int i = 0; i <= DiskSpaceReserve.COUNT + 1; i++) {
            writeOnAFullDisk("record", "v" + i);
            assertThat(read("record")).isEqualTo("v" + i);
        }
        assertThat(folder).isDirectoryNotContaining("glob:**.new");
    }

    @Test
    void whenTheSparesAreUsedUpASaveFailsCleanlyUntilTheyAreReplaced() throws IOException {
        for (int i = 0; i < DiskSpaceReserve.COUNT; i++) {
            writeOnAFullDisk("record" + i, "first");
        }

        assertThatThrownBy(() -> writeOnAFullDisk("record0", "second")).hasMessageContaining("No space left");
        assertThat(read("record0")).isEqualTo("first");
        assertThat(folder).isDirectoryNotContaining("glob:**.new");
        records.repair();
        writeOnAFullDisk("record0", "second");
        assertThat(read("record0")).isEqualTo("second");
    }

    @Test
    void aBackupMadeOfHardLinksIsNotOverwritten() throws IOException {
        writeOnAFullDisk("record", "backed-up");
        Path backup = Files.createLink(folder.resolve("backup"), folder.resolve("record"));

        writeOnAFullDisk("record", "second");
        writeOnAFullDisk("record", "third");

        assertThat(backup).content().contains("backed-up");
    }

    @Test
    void startUpRemovesHalfWrittenStateFilesAndNoOtherFiles() throws IOException {
        Path halfWritten = Files.createFile(folder.resolve("counters.new"));
        Path operatorsFile = Files.createFile(folder.resolve("disk.img.new"));

        records.prepare();

        assertThat(halfWritten).doesNotExist();
        assertThat(operatorsFile).exists();
    }

    @Test
    void aRecordThatWasDeletedIsWrittenAgain() throws IOException {
        records.write("record", List.of(StateRow.of("row", "value", "kept")));
        Files.delete(folder.resolve("record"));

        records.repair();

        assertThat(read("record")).isEqualTo("kept");
    }

    @Test
    void aRecordThatWasEmptiedIsWrittenAgainButOneThatWasReplacedIsNot() throws IOException {
        records.write("emptied", List.of(StateRow.of("row", "value", "kept")));
        records.write("replaced", List.of(StateRow.of("row", "value", "the daemon's")));
        Files.write(folder.resolve("emptied"), new byte[0]);
        new FileStateStore(folder).write("replaced", List.of(StateRow.of("row", "value", "backup")));

        records.repair();

        assertThat(List.of(read("emptied"), read("replaced"))).containsExactly("kept", "backup");
    }

    @Test
    void theErrorForAFolderThatHoldsIdentitiesDoesNotSuggestAnotherFolder() throws IOException {
        Files.createFile(folder.resolve("volumes"));

        assertThat(StateDirectory.of(folder).failure(new IOException("No space left on device")))
                .hasMessageContaining("identities")
                .hasMessageNotContaining("--state-dir");
    }
}
