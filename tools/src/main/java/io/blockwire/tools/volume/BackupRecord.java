package io.blockwire.tools.volume;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.tools.text.Json;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Optional;

/**
 * The JSON file beside a backup that names the snapshot which the backup holds. docs/snapshots.md gives its keys.
 * Immutable.
 *
 * @param complete false from before the first write until the last is durable
 * @param baseUuid for an update, the snapshot that the file held before; otherwise empty
 * @param doneBytes the offset up to which the file has the snapshot's data durably
 * @param modifiedMs the file's modification time when the record was written, which shows whether it has been written
 *     since
 */
record BackupRecord(
        int format,
        boolean complete,
        String snapshot,
        String uuid,
        @JsonProperty("base_uuid") String baseUuid,
        @JsonProperty("size_bytes") long sizeBytes,
        @JsonProperty("done_bytes") long doneBytes,
        @JsonProperty("modified_ms") long modifiedMs) {
    static final String SUFFIX = ".blockwire.json";
    static final int FORMAT = 1;

    private static final int MAX_BYTES = 64 << 10;
    private static final ObjectMapper MAPPER = JsonMapper.builder()
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .enable(
                    DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES,
                    DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
            .build();

    static Path pathFor(Path backup) {
        return backup.resolveSibling(backup.getFileName() + SUFFIX);
    }

    /** Parses a record. Returns empty if it is damaged or of a newer format, so that nothing is known of the backup. */
    static Optional<BackupRecord> parse(byte[] bytes) {
        try {
            return Optional.ofNullable(MAPPER.readValue(bytes, BackupRecord.class))
                    .filter(record ->
                            record.format == FORMAT && record.doneBytes >= 0 && record.doneBytes <= record.sizeBytes);
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    static Optional<BackupRecord> readFor(Path backup) throws IOException {
        try (InputStream in = Files.newInputStream(pathFor(backup))) {
            return parse(in.readNBytes(MAX_BYTES));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    /** Replaces a backup's record, atomically and durably. */
    void writeFor(Path backup) throws IOException {
        Path temporary = Path.of(pathFor(backup) + ".new");
        Files.deleteIfExists(temporary);
        Files.writeString(temporary, Json.format(this) + "\n", StandardOpenOption.CREATE_NEW, StandardOpenOption.DSYNC);
        Files.move(temporary, pathFor(backup), StandardCopyOption.ATOMIC_MOVE);
        DiskFile.syncFolder(requireNonNull(backup.getParent()));
    }
}
