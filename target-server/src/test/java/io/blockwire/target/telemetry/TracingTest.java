package io.blockwire.target.telemetry;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.Export;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.volume.VolumeChannel;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests a target's latency histograms and trace events. The test drives the target's clock, so the times are exact. */
class TracingTest extends ScsiTestBase {
    private List<String> texts(Trace.Kind kind) {
        return fixture.trace.stream()
                .filter(event -> event.kind() == kind)
                .map(Trace.Event::text)
                .toList();
    }

    private void advance(int ms) {
        IntStream.range(0, ms / 100).forEach(_ -> fixture.target.advance(Duration.ofMillis(100)));
    }

    private LatencySnapshot latencyOf(CounterSubject subject) {
        return fixture.target.target.counters().rows(subject).stream()
                .map(CounterTableSnapshot.Row::latency)
                .reduce(LatencySnapshot.NONE, LatencySnapshot::plus);
    }

    @Test
    void volumesConnectionsAndPollersCountTheSameCommandsOfBothProtocols() {
        fixture.start(exporting("ram:4M"));
        RawRdmaQueue io = fixture.io();
        io.reading(Capsule.read(0, 8), 4096);
        assertOk(io.writing(Capsule.write(0, 16), new byte[8192]));
        assertOk(io.run(Capsule.flush()));
        io.run(io.withKeyedSgl(Capsule.read(1 << 20, 8), 0, 4096));
        connectTo(TCP).login().readBlocks(0, 3 << 20);
        advance(100);
        for (CounterSubject subject :
                List.of(CounterSubject.VOLUME, CounterSubject.CONNECTION, CounterSubject.POLLER)) {
            LatencySnapshot latency = latencyOf(subject);
            assertThat(List.of(
                            latency.commands(),
                            latency.bytes(LatencyHistogram.Kind.READ),
                            latency.bytes(LatencyHistogram.Kind.WRITE)))
                    .as(subject.name())
                    .containsExactly(5L, 4096L + (3 << 20), 8192L);
        }
    }

    @Test
    void aSlowCommandsTimeIsSplitIntoQueueDiskAndNetwork() {
        fixture.start(exporting("disk.img,size=4M") + "iops = 2\n");
        RawRdmaQueue io = fixture.io();
        advance(1000);
        assertOk(io.run(Capsule.flush()));

        int targetQp = fixture.target.faults().queuePairs().getLast();
        fixture.disks.hold(_ -> true);
        io.send(io.withKeyedSgl(Capsule.read(0, 8), 0, 4096));
        advance(800);
        fixture.target.faults().setStalled(targetQp, true);
        fixture.disks.release();
        fixture.target.until(() -> fixture.volumeEntry("default/1").volume().total(VolumeChannel.Statistic.READS) == 1);
        advance(200);
        fixture.target.faults().setStalled(targetQp, false);
        io.next();
        advance(1100);

        assertThat(fixture.trace)
                .filteredOn(event -> event.kind() == Trace.Kind.SLOW)
                .singleElement()
                .satisfies(event -> assertThat(List.of(event.host(), event.volume(), event.text()))
                        .containsExactly(
                                Capsule.HOST,
                                "default/1",
                                "a read of 4 KiB took 1000.0 ms: queue 500.0, disk 300.0, network 200.0"));
        assertThat(latencyOf(CounterSubject.VOLUME).inBucket(LatencyHistogram.Kind.READ, 17))
                .as("from 0.66 to 1.31 s")
                .isOne();
    }

    @Test
    void stateChangesAreTracedWithTheirCauses() {
        fixture.start(exporting("ram:4M"));
        RawRdmaQueue.controller(fixture.target, Export.DEFAULT_NQN, 1000).ioQueue(1, 8);
        RawRdmaQueue.controller(fixture.target, Capsule.DISCOVERY, 0).close();
        advance(1600);
        assertThat(texts(Trace.Kind.CONTROLLER)).containsExactly("controller 1 is enabled", "controller 1 has ended");
        assertThat(texts(Trace.Kind.QUEUE))
                .anyMatch(text -> text.matches("controller 1 queue 1 connected from .*, on QP \\d+ of soft0"))
                .contains(
                        "controller 1 queue 0 is closing: no keep-alive for 1000 ms",
                        "controller 1 queue 1 is closing: its controller was reset, shut down or ended",
                        "controller 1 queue 1 has released all of its resources")
                .hasSize(8);
    }

    @Test
    void aLineOfTheLogThatRepeatsIsCounted() {
        fixture.start("[export.default]\n");
        IntStream.range(0, 5).forEach(_ -> fixture.connect("default", Capsule.HOST, 0));
        fixture.target.advance(Duration.ofSeconds(10));
        String line =
                "refused " + Capsule.HOST + " at " + Export.DEFAULT_NQN + ": the host is not among the allowed hosts";
        assertThat(texts(Trace.Kind.LOG)).containsExactly(line, line + " (4 more times)");
    }

    @ParameterizedTest
    @CsvSource({"0,0", "10000,0", "10001,1", "20000,1", "20001,2", "9223372036854775807,22"})
    void aBucketHoldsTimesUpToItsBound(long ns, int bucket) {
        LatencyHistogram latency = new LatencyHistogram();
        latency.add(LatencyHistogram.Kind.WRITE, ns, 0);
        assertThat(latency.read().inBucket(LatencyHistogram.Kind.WRITE, bucket)).isOne();
    }

    @Test
    void aSlowCommandWhoseHostDisconnectedIsTracedToo() {
        fixture.start(exporting("disk.img,size=4M"));
        RawRdmaQueue io = fixture.io();
        fixture.disks.hold(_ -> true);
        io.send(io.withKeyedSgl(Capsule.read(0, 8), 0, 4096));
        advance(500);
        io.close();
        advance(500);
        fixture.disks.release();
        fixture.passTimeUntil(() -> !texts(Trace.Kind.SLOW).isEmpty());
        assertThat(texts(Trace.Kind.SLOW).getFirst())
                .matches("a read of 4 KiB was dropped with its connection after (\\S+) ms:"
                        + " queue 0.0, disk \\1, network 0.0");
    }
}
