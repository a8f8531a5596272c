package io.blockwire.target.admission;

import jdk.internal.vm.annotation.Contended;

/**
 * Limits the bytes that one poller has in flight on one volume to the {@link BufferPool#headroom headroom} of the
 * buffer pool. So a volume gets half of an otherwise idle pool, and each stalled disk leaves the other volumes half of
 * what it found. Requests wait here before they take buffers. The poller owns it.
 */
@Contended
public final class InflightLimit {
    /**
     * A connection's first write may bring the volume's bytes, with those of writes that wait for their data, to this
     * multiple of the headroom. That is three quarters of an idle pool: more than one silent host can hold, and little
     * enough that a burst of writes to a stalled disk leaves buffers for other volumes.
     */
    private static final int HEADROOMS_FOR_FIRST_WRITES = 3;

    private final WaitQueue<Waiter> waiters = new WaitQueue<>(this::fits, this::wake);

    /** The writes that wait to ask for their data. They have a queue of their own, so that they hold up no read. */
    final WaitQueue<Waiter> writes = new WaitQueue<>(this::fitsWithAwaited, Waiter::resume);

    /** The bytes of the commands that are executing. */
    private long bytes;

    /** The bytes of the writes that have buffers and wait for their data. */
    private long awaitedBytes;

    /**
     * While waiting requests are being woken: the bytes of those that have been woken and are not executing yet. A
     * write executes only once its data has arrived, so checking {@link #bytes} alone would wake every waiting write.
     */
    private long wokenBytes;

    /**
     * Whether a request may start. If {@code isNew}, it has not passed this limit before, and may not overtake the
     * requests that already wait.
     */
    boolean allows(Waiter waiter, boolean isNew) {
        return bytes == 0 || (bytes + waiter.charge() <= waiter.headroom() && (!isNew || waiters.isEmpty()));
    }

    /**
     * Whether the limit would also hold if this write, and all writes that wait for their data, were executing. A
     * connection that already waits for its host must pass this test.
     */
    boolean hasRoomForWrite(Waiter waiter) {
        return bytes + awaitedBytes + waiter.charge() <= waiter.headroom();
    }

    /** Whether a write may take buffers and ask for its data. Writes that already wait go first. */
    boolean allowsFetch(Waiter waiter) {
        return fitsWithAwaited(waiter) && (writes.isEmpty() || writes.isWakingUp());
    }

    private boolean fitsWithAwaited(Waiter waiter) {
        long all = bytes + awaitedBytes;
        return all == 0 || all + waiter.charge() <= HEADROOMS_FOR_FIRST_WRITES * waiter.headroom();
    }

    void addAwaitedBytes(int change) {
        awaitedBytes += change;
        if (change < 0) {
            writes.wakeUp();
        }
    }

    void enqueue(Waiter waiter) {
        waiters.add(waiter);
    }

    void withdraw(Waiter waiter) {
        waiters.remove(waiter);
    }

    void onStarted(Waiter waiter) {
        bytes += waiter.charge();
    }

    void onFinished(Waiter waiter) {
        bytes -= waiter.charge();
        if (!waiters.isWakingUp()) {
            wokenBytes = 0;
            waiters.wakeUp();
        }
        writes.wakeUp();
    }

    /**
     * Whether a waiting request may be woken. With nothing in flight it always may, since no later completion would
     * wake it.
     */
    private boolean fits(Waiter waiter) {
        return bytes == 0 || bytes + wokenBytes + waiter.charge() <= waiter.headroom();
    }

    private void wake(Waiter waiter) {
        long ifStarted = bytes + waiter.charge();
        waiter.resume();
        wokenBytes += ifStarted - bytes;
    }
}
