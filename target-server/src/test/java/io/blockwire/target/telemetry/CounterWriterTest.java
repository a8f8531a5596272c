package io.blockwire.target.telemetry;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.Limits;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests that the cost of the counter file follows the rows that are in use and change, not the table's capacity. */
class CounterWriterTest {
    private final CounterTable table = CounterTable.inMemory();
    private Path path;
    private CounterWriter writer;

    @BeforeEach
    void createWriter(@TempDir Path folder) {
        path = folder.resolve("counters");
        writer = new CounterWriter(path, table);
    }

    @AfterEach
    void closeWriter() {
        writer.close();
    }

    private List<CounterRow> connect(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> table.add(CounterSubject.CONNECTION, Map.of("peer", "host" + i)))
                .toList();
    }

    /** Writes until the file is up to date, and returns the number of rows written. */
    private int catchUp() {
        int rows = writer.write(0, false) + writer.write(0, false);
        assertThat(writer.isBehind()).isFalse();
        return rows;
    }

    private List<CounterTableSnapshot.Row> connectionsInFile() throws IOException {
        try (FileChannel file = FileChannel.open(path);
                Arena arena = Arena.ofConfined()) {
            return CounterFile.tableIn(file.map(FileChannel.MapMode.READ_ONLY, 0, CounterFile.SIZE, arena))
                    .snapshot()
                    .rows(CounterSubject.CONNECTION);
        }
    }

    @Test
    void theTableHasARowForEveryConnectionButOnlyUsedAndSpareRowsAreWritten() {
        assertThat(CounterTable.ROWS).isGreaterThan(Limits.CONNECTIONS + Limits.VOLUMES);

        assertThat(catchUp()).isEqualTo(CounterWriter.SPARE_ROWS);
    }

    @Test
    void amongTenThousandConnectionsOnlyThoseThatChangeAreWrittenEachTwice() throws IOException {
        List<CounterRow> rows = connect(10_000);
        catchUp();
        assertThat(catchUp()).isZero();

        rows.get(0).add(Counter.COMMANDS, 7);
        rows.get(4096).latency.add(LatencyHistogram.Kind.READ, 1000, 512);
        table.relabel(rows.get(5000), Map.of("peer", "renamed"));
        table.remove(rows.get(9999));

        assertThat(writer.isBehind()).isTrue();
        assertThat(catchUp()).isEqualTo(2 * 4);
        List<CounterTableSnapshot.Row> written = connectionsInFile();
        assertThat(written).hasSize(9999);
        assertThat(written.get(0).get(Counter.COMMANDS)).isEqualTo(7);
        assertThat(written.get(4096).latency().bytes()).isEqualTo(512);
        assertThat(written.get(5000).label("peer")).isEqualTo("renamed");
    }

    @Test
    void everyChangedRowIsWrittenWhenNeighboursShareAWrite() throws IOException {
        List<CounterRow> rows = connect(500);
        catchUp();

        IntStream.range(0, 500).filter(i -> i % 7 < 5).forEach(i -> rows.get(i).set(Counter.COMMANDS, i));
        writer.write(0, false);

        assertThat(connectionsInFile().stream().map(row -> row.get(Counter.COMMANDS)))
                .containsExactlyElementsOf(IntStream.range(0, 500)
                        .mapToObj(i -> i % 7 < 5 ? (long) i : 0L)
                        .toList());
    }
}
