package io.blockwire.tools.volume;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.tools.text.Json;
import java.util.List;

/** The fuzz harness for the record beside a backup. An input is the file's bytes. The harness runs on one thread. */
public final class BackupRecordFuzzer {
    private BackupRecordFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(
                data,
                _ -> BackupRecord.parse(data).ifPresent(record -> {
                    assertThat(record.doneBytes()).isBetween(0L, record.sizeBytes());
                    assertThat(List.of(record.snapshot(), record.uuid(), record.baseUuid()))
                            .doesNotContainNull();
                }));
    }

    public static List<byte[]> seeds() {
        return List.of(FuzzStep.of(Json.format(new BackupRecord(1, true, "db@s", "a", "", 4096, 4096, 1))));
    }
}
