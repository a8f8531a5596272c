package io.blockwire.target.admission;

/**
 * Limits the bytes that one poller has in flight on one volume to the {@link BufferPool#headroom headroom} of the
 * buffer pool. So a volume gets half of an otherwise idle pool, and each stalled disk leaves the other volumes half of
 * what it found. Requests wait here before they take buffers. The poller owns it.
 */
public final class InflightLimit {
    private final WaitQueue<Waiter> waiters = new WaitQueue<>(this::fits, this::wake);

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
     * Whether the limit would also hold if this write, and all writes that wait for their data, were executing. Those
     * writes cannot count in {@link #allows}, or a host that sends no data would hold up the volume.
     */
    boolean hasRoomForWrite(Waiter waiter) {
        return bytes + awaitedBytes + waiter.charge() <= waiter.headroom();
    }

    void addAwaitedBytes(int change) {
        awaitedBytes += change;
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
