package io.blockwire.target.telemetry;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the counter and trace files, also when they are deleted, truncated or unwritable while the daemon runs. */
class TelemetryTest {
    @TempDir
    private Path folder;

    private Telemetry start() {
        return new Telemetry(folder.resolve("counters"), folder.resolve("trace"));
    }

    private List<String> traced() throws IOException {
        return TraceFile.read(folder.resolve("trace")).stream()
                .map(Trace.Event::text)
                .toList();
    }

    /** Reads the counter file without Chronicle, which needs JVM options that the test's JVM lacks. */
    private List<CounterTableSnapshot.Row> volumes() throws IOException {
        try (FileChannel file = FileChannel.open(folder.resolve("counters"));
                Arena arena = Arena.ofConfined()) {
            MemorySegment all = file.map(FileChannel.MapMode.READ_ONLY, 0, CounterFile.SIZE, arena);
            return CounterFile.tableIn(all).snapshot().rows(CounterSubject.VOLUME);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void filesThatAreEmptiedOrDeletedAreWrittenAgain(boolean deletes) throws IOException {
        try (Telemetry telemetry = start()) {
            CounterRow row = telemetry.table().add(CounterSubject.VOLUME, Map.of("volume", "db/1"));
            telemetry.flush();
            for (Path file : List.of(folder.resolve("counters"), folder.resolve("trace"))) {
                Files.write(file, new byte[0]);
                if (deletes) {
                    Files.delete(file);
                }
            }

            row.set(Counter.ERRORS, 7);
            telemetry.add(Trace.Kind.DAEMON, "afterwards");

            telemetry.flush();

            assertThat(traced()).containsExactly("afterwards");
            assertThat(volumes().getFirst().get(Counter.ERRORS)).isEqualTo(7);
        }
    }

    @Test
    void aRestartKeepsTheTraceAndShowsNoRowOfTheEarlierRun() throws IOException {
        try (Telemetry first = start()) {
            IntStream.range(0, 200)
                    .forEach(i -> first.table().add(CounterSubject.VOLUME, Map.of("volume", "old/" + i)));
            first.add(Trace.Kind.DAEMON, "first");
        }
        assertThat(volumes()).hasSize(200);

        try (Telemetry second = start()) {
            IntStream.range(0, 64)
                    .forEach(i -> second.table().add(CounterSubject.VOLUME, Map.of("volume", "new/" + i)));
            second.add(Trace.Kind.DAEMON, "second");
        }

        assertThat(volumes()).hasSize(64).allMatch(row -> row.label("volume").startsWith("new/"));
        assertThat(traced()).containsExactly("first", "second");
    }

    @Test
    void countersInMemoryStillWorkWhenTheFilesCannotBeWritten() throws IOException {
        Files.createDirectory(folder.resolve("counters"));
        Files.createDirectory(folder.resolve("trace"));

        try (Telemetry telemetry = start()) {
            telemetry.table().add(CounterSubject.VOLUME, Map.of()).set(Counter.ERRORS, 7);
            telemetry.add(Trace.Kind.DAEMON, "lost");
            assertThat(telemetry.table().snapshot().total(CounterSubject.VOLUME, Counter.ERRORS))
                    .isEqualTo(7);
        }
    }

    @Test
    void noCounterOverlapsTheHistogramAndAFullTableAcceptsRowsWithoutPublishingThem() {
        CounterTable table = new CounterTable(Arena.ofAuto().allocate(3L * CounterTable.ROW_BYTES, Long.BYTES));
        CounterRow first = table.add(CounterSubject.VOLUME, Map.of());
        Stream.of(Counter.values()).forEach(counter -> first.set(counter, 1));
        assertThat(first.latency.read()).isSameAs(LatencySnapshot.NONE);

        IntStream.range(1, 3).forEach(_ -> table.add(CounterSubject.LISTENER, Map.of()));
        CounterRow unpublished = table.add(CounterSubject.VOLUME, Map.of());
        unpublished.set(Counter.ERRORS, 5);
        table.remove(unpublished);

        assertThat(table.snapshot().total(CounterSubject.VOLUME, Counter.ERRORS))
                .isOne();
    }
}
