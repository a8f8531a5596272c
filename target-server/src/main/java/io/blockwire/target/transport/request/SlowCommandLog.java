package io.blockwire.target.transport.request;

import io.blockwire.target.core.Command;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.ConnectionTrace;
import io.blockwire.target.telemetry.LatencyHistogram;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.Sizes;
import java.util.Locale;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Passes one poller's slow commands to the trace: in each second, the slowest command of each host on each volume. The
 * poller fills in a batch that the conductor (control-plane) thread has allocated, so the poller allocates nothing.
 */
public final class SlowCommandLog {
    /** The most pairs of host and volume that a batch holds. Slow commands of further pairs are not traced. */
    private static final int SLOTS = 32;

    private static final double MILLISECOND_NS = 1e6;

    private final Poller poller;
    private Batch batch = new Batch();

    /** Whether the current batch holds a command. */
    private volatile boolean hasEntries;

    /** The slowest command of one host on one volume, and the number of that pair's slow commands. */
    private static final class Slot {
        @Nullable
        ConnectionTrace trace;

        @Nullable
        LatencyHistogram latency;

        LatencyHistogram.Kind kind = LatencyHistogram.Kind.OTHER;
        int count;
        boolean answered;
        long bytes;
        long endNs;
        long totalNs;
        long diskNs;
        long networkNs;
    }

    /** The slow commands of one second. Running a batch writes them to the event trace, on the conductor thread. */
    private static final class Batch implements Runnable {
        final Slot[] slots = Stream.generate(Slot::new).limit(SLOTS).toArray(Slot[]::new);

        @Override
        public void run() {
            for (Slot slot : slots) {
                if (slot.trace != null && slot.latency != null) {
                    slot.trace.slowCommand(slot.endNs, slot.latency.volume(), describe(slot));
                }
            }
        }
    }

    public SlowCommandLog(Poller poller) {
        this.poller = poller;
    }

    private static String describe(Slot slot) {
        return String.format(
                Locale.ROOT,
                "%s %s %.1f ms: queue %.1f, disk %.1f, network %.1f%s",
                slot.kind == LatencyHistogram.Kind.OTHER
                        ? "a command"
                        : "a " + EnumNames.name(slot.kind) + " of " + Sizes.format(slot.bytes),
                slot.answered ? "took" : "was dropped with its connection after",
                slot.totalNs / MILLISECOND_NS,
                (slot.totalNs - slot.diskNs - slot.networkNs) / MILLISECOND_NS,
                slot.diskNs / MILLISECOND_NS,
                slot.networkNs / MILLISECOND_NS,
                slot.count == 1 ? "" : "; the slowest of " + slot.count);
    }

    /** Records a slow command. The poller calls this. */
    void add(ConnectionTrace trace, LatencyHistogram latency, Command command, CommandTimer timer, boolean answered) {

        for (Slot slot : batch.slots) {
            if (slot.trace == null
                    || (latency.equals(slot.latency) && slot.trace.host().equals(trace.host()))) {
                slot.count++;
                if (timer.totalNs() > slot.totalNs) {
                    slot.trace = trace;
                    slot.latency = latency;
                    slot.answered = answered;
                    slot.kind = command.kind();
                    slot.bytes = command.bytes();
                    slot.endNs = timer.endNs();
                    slot.totalNs = timer.totalNs();
                    slot.diskNs = timer.diskNs();
                    slot.networkNs = timer.networkNs();
                }
                hasEntries = true;
                return;
            }
        }
    }

    /**
     * Writes the slow commands that the poller has recorded to the event trace, and gives the poller an empty batch.
     * The conductor (control-plane) thread calls this once a second.
     */
    public void collect(Executor conductor) {
        if (hasEntries) {
            hasEntries = false;
            Batch fresh = new Batch();
            poller.execute(() -> {
                conductor.execute(batch);
                batch = fresh;
            });
        }
    }
}
