package io.blockwire.target.core;

import io.blockwire.fabric.loop.Fifo;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many commands of one connection are with the conductor (control-plane) thread at a time, so that a host
 * with a deep queue cannot flood that thread. The other commands wait here in order. The connection's poller owns it.
 */
public final class ControlQueue {
    /** One command's entry in a {@link ControlQueue}. The command owns the entry and reuses it. */
    public static final class Entry extends Fifo.Member<Entry> {
        private final Runnable start;
        private @Nullable ControlQueue startedBy;

        /** {@code start} sends the command to the conductor (control-plane) thread. */
        public Entry(Runnable start) {
            this.start = start;
        }

        /**
         * Reports that the command has finished, so that its queue can start the next one. Does nothing if no queue has
         * started the command.
         */
        public void finish() {
            ControlQueue queue = startedBy;
            if (queue != null) {
                startedBy = null;
                queue.onFinished();
            }
        }
    }

    private final Fifo<Entry> waiting = new Fifo<>();
    private final int limit;
    private int started;

    public ControlQueue(int limit) {
        this.limit = limit;
    }

    /** Starts the command now, or when enough earlier ones have {@link Entry#finish finished}. */
    public void submit(Entry entry) {
        if (started >= limit) {
            waiting.add(entry);
        } else {
            started++;
            entry.startedBy = this;
            entry.start.run();
        }
    }

    /** Removes a command that has not started. Returns false if it is not waiting here. */
    public boolean withdraw(Entry entry) {
        return waiting.remove(entry);
    }

    private void onFinished() {
        started--;
        Entry next = waiting.poll();
        if (next != null) {
            submit(next);
        }
    }
}
