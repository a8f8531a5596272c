package io.blockwire.target.transport.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.nvme.Sqe;

/**
 * A ring of the submission queue entries of an NVMe/TCP queue that wait for a request object. Only commands without
 * in-capsule data wait here. The connection's poller owns it.
 */
final class DeferredCommands {
    private final long memory;
    private final int capacity;
    private int first;
    private int size;

    /** {@code memory} is the address of {@link #memoryFor} bytes. */
    DeferredCommands(long memory, int capacity) {
        this.memory = memory;
        this.capacity = capacity;
    }

    static int memoryFor(int capacity) {
        return capacity * Sqe.LENGTH;
    }

    int size() {
        return size;
    }

    /** Adds a copy of the entry at {@code sqe}. The ring must not be full. */
    void add(long sqe) {
        Memory.copy(sqe, memory + memoryFor((first + size++) % capacity), Sqe.LENGTH);
    }

    /** Removes the oldest entry, and returns its address. The entry stays there until the next {@link #add}. */
    long remove() {
        long sqe = memory + memoryFor(first);
        first = (first + 1) % capacity;
        size--;
        return sqe;
    }
}
