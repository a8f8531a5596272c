package io.blockwire.fabric.loop;

/** Work that is polled for. */
public interface DutyCycle {
    /** Does what can be done now without blocking, and returns how much that was. */
    int work();

    /** As {@link #work}, when the last call found none. Any one call may look in fewer places. */
    default int spin() {
        return work();
    }

    /** Blocks until there may be work again. It must not miss work that arrived since the last pass. */
    void sleep();

    /** Whether it waits for other threads of this process, from which spinning would take the CPU. */
    default boolean awaitsThreads() {
        return false;
    }

    /** Makes {@link #sleep} return. Any thread may call it. */
    void wake();
}
