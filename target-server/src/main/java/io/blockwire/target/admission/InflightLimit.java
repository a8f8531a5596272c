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
     * During a wake-up: the limit, and the bytes that may still be woken. A woken write counts as in flight only once
     * its data has arrived, so {@code bytes} alone would let every waiting write through.
     */
    private long wakeUpLimit;

    private long wakeUpBytesLeft;

    /** Whether a request may start. A request that {@code isNew} may not pass the requests that already wait. */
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

    /** With nothing in flight a request is always woken, since no later completion would wake it. */
    private boolean fits(Waiter waiter) {
        return bytes == 0 || waiter.footprint() <= wakeUpBytesLeft;
    }

    private void wake(Waiter waiter) {
        wakeUpBytesLeft -= waiter.footprint();
        waiter.resume();
        wakeUpBytesLeft = Math.min(wakeUpBytesLeft, wakeUpLimit - bytes);
    }
}
