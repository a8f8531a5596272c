package io.blockwire.target.admission;

/**
 * Limits the bytes that one poller has in flight on one volume. Requests wait here before they take buffers, so that a
 * stalled disk cannot hold the buffers that other volumes need. The poller owns it.
 */
public final class InflightLimit {
    private final WaitQueue<Waiter> waiters = new WaitQueue<>(this::fits, this::wake);

    /** The bytes in flight. */
    private long bytes;

    /**
     * While waiting requests are being woken: the in-flight limit in bytes, and how many more bytes of requests may be
     * woken. A woken write is added to {@code bytes} only once its data has arrived, so checking {@code bytes} alone
     * would wake every waiting write.
     */
    private long wakeUpLimit;

    private long wakeUpBytesLeft;

    /**
     * Whether a request may start. If {@code isNew}, it has not passed this limit before, and may not overtake the
     * requests that already wait.
     */
    boolean allows(Waiter waiter, long limit, boolean isNew) {
        return bytes == 0 || (bytes + waiter.footprint() <= limit && (!isNew || waiters.isEmpty()));
    }

    void enqueue(Waiter waiter) {
        waiters.add(waiter);
    }

    void withdraw(Waiter waiter) {
        waiters.remove(waiter);
    }

    void onStarted(Waiter waiter) {
        bytes += waiter.footprint();
    }

    void onFinished(Waiter waiter, long limit) {
        bytes -= waiter.footprint();
        if (!waiters.isWakingUp()) {
            wakeUpLimit = limit;
            wakeUpBytesLeft = limit - bytes;
            waiters.wakeUp();
        }
    }

    /**
     * Whether a waiting request may be woken. With nothing in flight it always may, since no later completion would
     * wake it.
     */
    private boolean fits(Waiter waiter) {
        return bytes == 0 || waiter.footprint() <= wakeUpBytesLeft;
    }

    private void wake(Waiter waiter) {
        wakeUpBytesLeft -= waiter.footprint();
        waiter.resume();
        wakeUpBytesLeft = Math.min(wakeUpBytesLeft, wakeUpLimit - bytes);
    }
}
