package io.blockwire.target.admission;

import io.blockwire.fabric.loop.PollSource;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import jdk.internal.vm.annotation.Contended;

/**
 * The counters that all of one poller's {@link BufferPool}s share. The bytes in use change twice for each command, so
 * they are published once, at the end of each iteration of the poller's loop. The poller owns it.
 */
@Contended
public final class BufferCounters implements PollSource {
    private final CounterRow counters;
    private long bytesInUse;
    private long published;

    public BufferCounters(CounterRow counters) {
        this.counters = counters;
    }

    void addBytesInUse(long change) {
        bytesInUse += change;
    }

    void countWait() {
        counters.add(Counter.BUFFER_WAITS, 1);
    }

    @Override
    public int poll() {
        return 0;
    }

    @Override
    public int flush() {
        if (published != bytesInUse) {
            published = bytesInUse;
            counters.set(Counter.BUFFER_BYTES, bytesInUse);
        }
        return 0;
    }
}
