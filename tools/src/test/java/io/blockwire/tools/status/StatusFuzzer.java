package io.blockwire.tools.status;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The fuzz harness for printing a status, as text and as JSON, from {@link CounterTable} rows with arbitrary labels and
 * counters. It runs on one thread.
 */
public final class StatusFuzzer {
    /** One table serves all inputs, because a table takes megabytes. */
    private static final CounterTable TABLE = CounterTable.inMemory();

    private StatusFuzzer() {}

    /**
     * Runs one input, which is a sequence of {@link FuzzStep}s. The first step is the daemon's time in milliseconds,
     * and each later step is one row of the counter table.
     */
    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> {
            Instant time = Instant.ofEpochMilli(nextLong(steps.getFirst()));
            List<CounterRow> rows =
                    steps.stream().skip(1).map(StatusFuzzer::addRow).toList();
            try {
                DaemonStatus status = new DaemonStatus(DaemonStatus.State.DEAD, 1, time, time, time, TABLE.snapshot());
                PrintWriter out = new PrintWriter(Writer.nullWriter());
                StatusText.print(status, out);
                StatusJson.print(status, out);
            } finally {
                rows.forEach(TABLE::remove);
            }
        });
    }

    /**
     * Adds a row to the counter table. The step's bytes give the row's subject, the length of its labels, and the
     * labels as NUL-separated keys and values. Then come the number of counters, and each counter's ordinal and 8-byte
     * value.
     */
    private static CounterRow addRow(FuzzStep step) {
        CounterSubject subject = step.oneOf(CounterSubject.values());
        String[] words = new String(step.take(step.u8()), UTF_8).split("\0");
        Map<String, String> labels = new HashMap<>();
        for (int i = 0; i + 1 < words.length; i += 2) {
            labels.put(words[i], words[i + 1]);
        }
        CounterRow row = TABLE.add(subject, labels);
        for (int left = step.u8(); left > 0; left--) {
            row.set(step.oneOf(Counter.values()), nextLong(step));
        }
        return row;
    }

    private static long nextLong(FuzzStep step) {
        return ByteBuffer.wrap(step.take(Long.BYTES)).getLong();
    }

    public static List<byte[]> seeds() {
        byte[] labels = FuzzStep.of("device\0a\0problem\0b\0access\0c\0");
        Stream<byte[]> rows = Stream.of(CounterSubject.values())
                .map(subject -> FuzzStep.of(subject, labels.length, labels, 1, Counter.COMMANDS, new byte[6], 1, 1));
        return List.of(FuzzStep.join(
                Stream.concat(Stream.of(new byte[Long.BYTES]), rows).toArray(byte[][]::new)));
    }
}
