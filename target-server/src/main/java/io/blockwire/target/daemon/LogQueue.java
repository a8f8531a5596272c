package io.blockwire.target.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.Resource;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;

/**
 * A bounded queue of log lines in front of the daemon's standard error, so that a slow log reader blocks no other
 * thread. The {@code bw-log} thread writes the lines. While the queue is full, new lines are dropped and counted.
 * Thread-safe.
 */
final class LogQueue extends OutputStream {
    /** The queue's capacity. It is enough for the log of a start or reload with the maximum number of volumes. */
    static final int MAX_BYTES = 2 << 20;

    private static final long DRAIN_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(1);

    private final PrintStream out;
    private final ByteArrayOutputStream partialLine = new ByteArrayOutputStream();
    private final Deque<byte[]> lines = new ArrayDeque<>();
    private final ThreadLocal<Boolean> muted = new InheritableThreadLocal<>();
    private int queuedBytes;
    private long dropped;
    private long droppedAndReported;

    LogQueue(PrintStream out) {
        this.out = out;
        Thread.ofPlatform().name("bw-log").daemon().start(this::run);
    }

    @Override
    public synchronized void write(int value) {
        if (muted.get() != null) {
            return;
        }
        partialLine.write(value);
        if (value == '\n') {
            if (queuedBytes + partialLine.size() > MAX_BYTES) {
                dropped++;
            } else {
                add(partialLine.toByteArray());
            }
            partialLine.reset();
        }
    }

    @Override
    public synchronized void write(byte[] text, int offset, int length) {
        for (int i = offset; muted.get() == null && i < offset + length; i++) {
            write(text[i]);
        }
    }

    /** Drops what the calling thread writes until the result is closed, and all that the threads it starts write. */
    Resource mute() {
        muted.set(true);
        return muted::remove;
    }

    private void add(byte[] text) {
        lines.add(text);
        queuedBytes += text.length;
        notifyAll();
    }

    synchronized long dropped() {
        return dropped;
    }

    private void run() {
        try {
            while (true) {
                out.writeBytes(awaitFirst());
                out.flush();
                removeFirst();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized byte[] awaitFirst() throws InterruptedException {
        while (lines.isEmpty()) {
            wait();
        }
        return lines.getFirst();
    }

    private synchronized void removeFirst() {
        queuedBytes -= lines.removeFirst().length;
        if (lines.isEmpty() && dropped > droppedAndReported) {
            add(("WARN " + (dropped - droppedAndReported)
                            + " lines of the log were dropped, because the log's reader was too slow\n")
                    .getBytes(UTF_8));
            droppedAndReported = dropped;
        }
        notifyAll();
    }

    /** Waits until all queued lines have been written, for at most one second. */
    synchronized void drain() {
        long endNs = System.nanoTime() + DRAIN_TIMEOUT_NS;
        try {
            while (!lines.isEmpty() && endNs - System.nanoTime() > 0) {
                TimeUnit.NANOSECONDS.timedWait(this, endNs - System.nanoTime());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
