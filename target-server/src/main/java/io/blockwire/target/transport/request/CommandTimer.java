package io.blockwire.target.transport.request;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.telemetry.LatencyHistogram;

/**
 * Measures one request's latency, and how much of it was spent on the disk and on the network. The rest was spent in
 * queues. It is part of a {@link Request}, and belongs to the same poller.
 */
final class CommandTimer {
    private long arrivedNs;

    /** The time at which the current phase began; once the request has ended, the time of its end. */
    private long markNs;

    private long diskNs;
    private long networkNs;

    /** Whether the current phase counts as network time. */
    private boolean awaitsHost;

    void onArrived(long nowNs) {
        arrivedNs = nowNs;
        markNs = nowNs;
        diskNs = 0;
        networkNs = 0;
    }

    /** Starts a phase in which data or the response crosses the network. */
    void startTransfer(long nowNs) {
        markNs = nowNs;
        awaitsHost = true;
    }

    /** Ends the current phase, which counts as network time if {@link #startTransfer} began it. */
    void endPhase(long nowNs) {
        networkNs += awaitsHost ? nowNs - markNs : 0;
        markNs = nowNs;
        awaitsHost = false;
    }

    /** Ends the current phase, and counts it as disk time. */
    void endExecution(long nowNs) {
        diskNs += nowNs - markNs;
        markNs = nowNs;
    }

    long totalNs() {
        return markNs - arrivedNs;
    }

    long endNs() {
        return markNs;
    }

    long diskNs() {
        return diskNs;
    }

    long networkNs() {
        return networkNs;
    }

    /** Adds an answered I/O command to the histograms of its volume, its connection and its poller thread. */
    void recordAnswered(Command command, Connection.Context context) {
        LatencyHistogram volume = command.latency();
        if (volume == null) {
            return;
        }
        long ns = totalNs();
        LatencyHistogram.Kind kind = command.kind();
        long bytes = command.failed() || kind == LatencyHistogram.Kind.OTHER ? 0 : command.bytes();
        volume.add(kind, ns, bytes);
        context.counters().latency.add(kind, ns, bytes);
        context.traffic().latency.add(kind, ns, bytes);
        if (ns >= Limits.SLOW_COMMAND_NS) {
            context.slowCommands().add(context.trace(), volume, command, this, true);
        }
    }

    /**
     * Traces an unanswered I/O command if it was slow. The slowest commands often go unanswered, because their hosts
     * time out and disconnect.
     */
    void recordUnanswered(Command command, Connection.Context context) {
        LatencyHistogram volume = command.latency();
        if (volume != null && totalNs() >= Limits.SLOW_COMMAND_NS) {
            context.slowCommands().add(context.trace(), volume, command, this, false);
        }
    }
}
