package io.blockwire.target.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Tests that {@link LogQueue} drops and counts lines, instead of blocking, while nothing reads the log. */
@Timeout(60)
class LogQueueTest {
    @Test
    void whileNobodyReadsLinesAreDroppedAndCountedAndTheRestArriveInOrder() throws IOException {
        String filler = " " + "x".repeat(10_000);
        int count = 2 * LogQueue.MAX_BYTES / filler.length();
        Pipe pipe = Pipe.open();
        try (Pipe.SinkChannel sink = pipe.sink();
                BufferedReader reader = new BufferedReader(Channels.newReader(pipe.source(), UTF_8))) {
            LogQueue queue = new LogQueue(new PrintStream(Channels.newOutputStream(sink), false, UTF_8));
            PrintStream log = new PrintStream(queue, false, UTF_8);

            IntStream.range(0, count).forEach(i -> log.println(i + filler));

            List<Integer> arrived = reader.lines()
                    .takeWhile(line -> !line.startsWith("WARN " + queue.dropped() + " lines of the log were dropped"))
                    .map(line -> Integer.valueOf(line.replace(filler, "")))
                    .toList();
            assertThat(queue.dropped()).isPositive();
            assertThat(arrived).isSorted().hasSize(count - (int) queue.dropped());
        }
    }
}
