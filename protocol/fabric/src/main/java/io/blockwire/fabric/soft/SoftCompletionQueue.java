package io.blockwire.fabric.soft;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.WorkCompletion;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The CQ of the soft (pure Java) RDMA provider. The provider has no thread, so polling a CQ is also what executes the
 * WRs of its QPs. One thread at a time polls the CQ. Any thread may add a completion, under the CQ's lock.
 */
final class SoftCompletionQueue implements CompletionQueue {
    final SoftFabric.ProgressEngine progressEngine;

    private final SoftDevice device;
    private final int capacity;
    private final MemorySegment entries;
    /**
     * For each CQ entry, the QP whose send queue slots are freed when the entry is polled. Null for a receive
     * completion, and for an unused entry, which would otherwise keep a closed connection on the heap.
     */
    private final @Nullable SoftQueuePair[] senders;
    /**
     * For each CQ entry, how many WRs (low 32 bits) and RDMA Reads (high 32 bits) the entry's QP had finished when the
     * entry was added.
     */
    private final long[] progress;

    private final EventFd notification = new EventFd();
    private final Set<SoftQueuePair> queuePairs = ConcurrentHashMap.newKeySet();
    private int head;
    private volatile int count;
    private volatile boolean armed;
    private boolean overflowed;

    SoftCompletionQueue(SoftDevice device, int capacity) {
        this.device = device;
        this.capacity = capacity;
        entries = MemoryMapping.sparse(capacity * WorkCompletion.SIZE);
        senders = new SoftQueuePair[capacity];
        progress = new long[capacity];
        try {
            progressEngine = device.fabric.openProgressEngine(notification);
        } catch (FabricException e) {
            notification.close();
            throw e;
        }
        device.fabric.onCreated(CompletionQueue.class);
    }

    void attach(SoftQueuePair qp) {
        queuePairs.add(qp);
    }

    /**
     * Detaches a QP that is being destroyed. With {@code purge}, the QP's unpolled completions are removed, as on a
     * ConnectX adapter.
     */
    synchronized void detach(SoftQueuePair qp, boolean purge) {
        queuePairs.remove(qp);
        int kept = 0;
        for (int i = 0; i < count; i++) {
            int from = (head + i) % capacity;
            SoftQueuePair sender = senders[from];
            senders[from] = null;
            if (!purge || WorkCompletion.qp(entry(from)) != qp.number()) {
                int to = (head + kept++) % capacity;
                Memory.copy(entry(from), entry(to), WorkCompletion.SIZE);
                senders[to] = sender;
                progress[to] = progress[from];
            }
        }
        count = kept;
    }

    /**
     * Adds a copy of the completion at {@code wc}. If the CQ overflows, this completion and all later ones are lost,
     * and every attached QP reports a failure.
     */
    synchronized void add(long wc, @Nullable SoftQueuePair sender, long senderProgress) {
        if (count == capacity && !overflowed) {
            overflowed = true;
            queuePairs.forEach(qp -> qp.raise(QueuePair.Event.FAILED));
        }
        if (overflowed) {
            return;
        }
        int tail = (head + count) % capacity;
        Memory.copy(wc, entry(tail), WorkCompletion.SIZE);
        senders[tail] = sender;
        progress[tail] = senderProgress;
        count = count + 1;
        if (armed) {
            armed = false;
            notification.signal();
        }
    }

    @Override
    public int poll(long completions, int max) {
        progressEngine.run();
        return count == 0 ? 0 : take(completions, max);
    }

    private synchronized int take(long completions, int max) {
        int taken = Math.min(count, max);
        for (int i = 0; i < taken; i++) {
            Memory.copy(entry(head), completions + i * WorkCompletion.SIZE, WorkCompletion.SIZE);
            SoftQueuePair sender = senders[head];
            if (sender != null) {
                senders[head] = null;
                sender.onPolled(progress[head]);
            }
            head = (head + 1) % capacity;
        }
        count = count - taken;
        return taken;
    }

    private long entry(int index) {
        return entries.address() + index * WorkCompletion.SIZE;
    }

    /** Test hook: returns how many entries refer to a QP. */
    synchronized long sendersHeld() {
        return Stream.of(senders).filter(Objects::nonNull).count();
    }

    /** Test hook: returns whether the CQ is armed, in which case the thread that polls it may be asleep. */
    boolean isArmed() {
        return armed;
    }

    @Override
    public void arm() {
        armed = true;
        progressEngine.run();
    }

    @Override
    public int fd() {
        return progressEngine.fd();
    }

    @Override
    public void acknowledge() {
        notification.clear();
    }

    @Override
    public void close() {
        if (!queuePairs.isEmpty()) {
            throw Errno.failure("ibv_destroy_cq", Errno.EBUSY);
        }
        progressEngine.close();
        notification.close();
        device.fabric.onDestroyed(CompletionQueue.class);
        device.finishDestroy("ibv_destroy_cq");
    }
}
