package io.blockwire.fabric.soft;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.fabric.rdma.QueuePair;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The base class of the code that executes the WRs of soft QPs: {@link IwarpFabric}, and an in-process fabric in the
 * tests. It also assigns QP numbers. A fabric has no thread of its own, and any thread may call it. {@link #lockOf}
 * gives the lock for each QP.
 */
abstract class SoftFabric {
    /** The existing QPs, by number. */
    final Map<Integer, SoftQueuePair> queuePairs = new ConcurrentHashMap<>();

    /**
     * The code that advances the work of one CQ's QPs. The provider has no thread, so each poll of the CQ runs this
     * code.
     */
    interface ProgressEngine extends Resource {
        void run();

        /**
         * Returns a descriptor that is readable when the CQ has a notification, or when {@link #run} has work to do.
         */
        int fd();
    }

    abstract ProgressEngine openProgressEngine(EventFd notification);

    /** Returns the lock that guards the state of {@code qp}. */
    abstract Object lockOf(SoftQueuePair qp);

    /** Tells the fabric that {@code qp} has send WRs to execute. The caller holds the QP's lock. */
    abstract void ringDoorbell(SoftQueuePair qp);

    /**
     * Test hook: called after a receive WR has been posted. iWARP needs no such call, because each poll of the CQ
     * retries a Send that is waiting for a receive WR.
     */
    void onReceivePosted() {}

    /**
     * Test hook: called when an RDMA object has been created. {@code type} is its interface, such as {@link QueuePair}.
     */
    void onCreated(Class<? extends Resource> type) {}

    /** Test hook: called when an RDMA object has been destroyed. */
    void onDestroyed(Class<? extends Resource> type) {}

    /**
     * Registers a QP and returns its number. The lowest free number is reused at once, which is the worst case that a
     * real device may present.
     */
    final int add(SoftQueuePair qp) {
        int number = 1;
        while (queuePairs.putIfAbsent(number, qp) != null) {
            number++;
        }
        onCreated(QueuePair.class);
        return number;
    }

    final void remove(SoftQueuePair qp) {
        queuePairs.remove(qp.number());
        onDestroyed(QueuePair.class);
    }
}
