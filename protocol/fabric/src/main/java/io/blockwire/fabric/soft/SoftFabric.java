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

/**
 * The base class of the two ways to execute the WRs of soft QPs: {@link InProcessFabric} copies memory, and
 * {@link IwarpFabric} uses TCP. It also assigns QP numbers. It has no thread, and any thread may call it;
 * {@link #lockOf} gives the lock for each QP.
 */
abstract class SoftFabric {
    final ResourceCounts resourceCounts = new ResourceCounts();
    final FaultInjector faults = new FaultInjector(this);

    private final Map<Integer, SoftQueuePair> queuePairs = new ConcurrentHashMap<>();

    /** The code that advances the work of one CQ's QPs. The fabric has no thread, so each poll of the CQ runs it. */
    interface ProgressEngine extends Resource {
        void run();

        /**
         * Returns a descriptor that is readable when the CQ has a notification, or when {@link #run} has work to do.
         */
        int fd();
    }

    abstract ConnectionManager openManager(SoftProvider provider);

    abstract ProgressEngine openProgressEngine(EventFd notification);

    /** Returns the lock that guards the state of {@code qp}. */
    abstract Object lockOf(SoftQueuePair qp);

    /** Tells the fabric that {@code qp} has send WRs to execute. The caller holds the QP's lock. */
    abstract void ringDoorbell(SoftQueuePair qp);

    abstract void onReceivePosted();

    /**
     * Registers a QP and returns its number. The lowest free number is reused at once, which is the worst case that a
     * real device may present.
     */
    final int add(SoftQueuePair qp) {
        int number = 1;
        while (queuePairs.putIfAbsent(number, qp) != null) {
            number++;
        }
        resourceCounts.add(ResourceCounts.Kind.QP);
        return number;
    }

    final void remove(SoftQueuePair qp) {
        queuePairs.remove(qp.number());
        resourceCounts.remove(ResourceCounts.Kind.QP);
    }

    /** Puts every matching QP in the error state, and raises its failure event. */
    final void failQueuePairs(Predicate<SoftQueuePair> which) {
        for (SoftQueuePair qp : new TreeMap<>(queuePairs).values()) {
            synchronized (lockOf(qp)) {
                if (which.test(qp) && !qp.isInErrorState()) {
                    qp.raise(QueuePair.Event.FAILED);
                    qp.enterErrorState();
                }
            }
        }
    }

    final Set<Integer> numbers() {
        return new TreeSet<>(queuePairs.keySet());
    }

    final void setStalled(int number, boolean stalled) {
        SoftQueuePair qp = requireNonNull(queuePairs.get(number));
        synchronized (lockOf(qp)) {
            qp.stalled = stalled;
            ringDoorbell(qp);
        }
    }
}
