package io.blockwire.fabric.soft;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.QueuePair;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** What carries the work of soft QPs: the process itself, or TCP. */
abstract class SoftFabric {
    final Census census = new Census();
    final Faults faults = new Faults(this);

    private final Map<Integer, SoftQueuePair> queuePairs = new ConcurrentHashMap<>();

    /** Makes a CQ's QPs do their work. The fabric has no thread, so polling the CQ runs this. */
    interface Pump extends Resource {
        void run();

        /** Readable when the CQ has notified, or when running would do something. */
        int fd();
    }

    abstract ConnectionManager openManager(SoftProvider provider);

    abstract Pump openPump(EventFd notification);

    /** What guards a QP's state. */
    abstract Object lockOf(SoftQueuePair qp);

    /** A QP's doorbell, rung under its lock. */
    abstract void ring(SoftQueuePair qp);

    abstract void onReceivePosted();

    /** Returns the QP's number. The lowest free one is reused at once, as the least forgiving device would. */
    final int add(SoftQueuePair qp) {
        int number = 1;
        while (queuePairs.putIfAbsent(number, qp) != null) {
            number++;
        }
        census.add(Census.Kind.QP);
        return number;
    }

    final void remove(SoftQueuePair qp) {
        queuePairs.remove(qp.number());
        census.remove(Census.Kind.QP);
    }

    final void breakAll(Predicate<SoftQueuePair> which) {
        for (SoftQueuePair qp : new TreeMap<>(queuePairs).values()) {
            synchronized (lockOf(qp)) {
                if (which.test(qp) && !qp.isBroken()) {
                    qp.raise(QueuePair.Event.FAILED);
                    qp.breakDown();
                }
            }
        }
    }

    final Set<Integer> numbers() {
        return new TreeSet<>(queuePairs.keySet());
    }

    final void hold(int number, boolean held) {
        SoftQueuePair qp = requireNonNull(queuePairs.get(number));
        synchronized (lockOf(qp)) {
            qp.held = held;
            ring(qp);
        }
    }
}
