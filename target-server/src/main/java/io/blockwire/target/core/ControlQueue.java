package io.blockwire.target.core;

import io.blockwire.fabric.loop.Fifo;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many commands of one connection are at the conductor at a time, so that a deep queue cannot flood the
 * conductor's mailbox. The others wait here in order. The connection's poller owns it.
 */
public final class ControlQueue {
    /** One command's place in a queue. The command owns it and reuses it. */
    public static final class Entry extends Fifo.Member<Entry> {
        private final Runnable start;
        private @Nullable ControlQueue startedBy;

        /** {@code start} sends the command to the conductor. */
        public Entry(Runnable start) {
            this.start = start;
        }

        /** If a queue has started this command, frees the command's place and starts the next waiting command. */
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
