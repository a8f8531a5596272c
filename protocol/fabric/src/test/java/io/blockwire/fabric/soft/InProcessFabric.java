package io.blockwire.fabric.soft;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.RecvWr;
import io.blockwire.fabric.rdma.SendWr;
import io.blockwire.fabric.rdma.Sge;
import io.blockwire.fabric.rdma.WorkCompletion;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * The fabric that executes the WRs of QPs connected within one process, by copying memory. Any thread may call it. The
 * fabric's own monitor is the lock for all its QPs and endpoints.
 *
 * <p>A WR is executed when any CQ is next polled, and not when it is posted. Code that reuses a buffer before its
 * completion therefore sends the wrong bytes, as it would on an adapter. A WR is executed at once only if the CQ at
 * either end is armed, since that CQ's thread may be asleep.
 */
final class InProcessFabric extends SoftFabric {
    /**
     * A result of {@link #execute} that is not a completion status: the SEND stays queued until a receive WR is posted.
     */
    private static final int RECEIVER_NOT_READY = -1;

    final Map<InetSocketAddress, InProcessConnectionManager.InProcessListener> listeners = new HashMap<>();

    final FaultInjector faults = new FaultInjector(this);

    private final ResourceCounts resourceCounts;
    private final Queue<InProcessQueuePair> runnable = new ArrayDeque<>();
    private final Queue<InProcessQueuePair> awaitingReceive = new ArrayDeque<>();
    private volatile boolean hasWork;
    private volatile boolean hasWaiters;

    InProcessFabric(ResourceCounts resourceCounts) {
        this.resourceCounts = resourceCounts;
    }

    @Override
    void onCreated(Class<? extends Resource> type) {
        resourceCounts.add(type);
    }

    @Override
    void onDestroyed(Class<? extends Resource> type) {
        resourceCounts.remove(type);
    }

    /** Puts every matching QP in the error state, in the order of their numbers, and raises its failure event. */
    synchronized void failQueuePairs(Predicate<SoftQueuePair> which) {
        for (SoftQueuePair qp : new TreeMap<>(queuePairs).values()) {
            if (which.test(qp) && !qp.isInErrorState()) {
                qp.raise(QueuePair.Event.FAILED);
                qp.enterErrorState();
            }
        }
    }

    synchronized void setStalled(int number, boolean stalled) {
        InProcessQueuePair qp = (InProcessQueuePair) requireNonNull(queuePairs.get(number));
        qp.stalled = stalled;
        ringDoorbell(qp);
    }

    @Override
    ProgressEngine openProgressEngine(EventFd notification) {
        return new ProgressEngine() {
            @Override
            public void run() {
                progress();
            }

            @Override
            public int fd() {
                return notification.fd();
            }

            @Override
            public void close() {}
        };
    }

    @Override
    Object lockOf(SoftQueuePair qp) {
        return this;
    }

    @Override
    synchronized void ringDoorbell(SoftQueuePair posted) {
        InProcessQueuePair qp = (InProcessQueuePair) posted;
        if (!qp.scheduled) {
            qp.scheduled = true;
            runnable.add(qp);
        }
        hasWork = true;
        InProcessQueuePair peer = qp.peer();
        if (qp.cq.isArmed() || (peer != null && peer.cq.isArmed())) {
            progress();
        }
    }

    @Override
    void onReceivePosted() {
        if (hasWaiters) {
            synchronized (this) {
                hasWaiters = false;
                while (!awaitingReceive.isEmpty()) {
                    runnable.add(awaitingReceive.remove());
                }
                runAll();
            }
        }
    }

    private void progress() {
        if (hasWork) {
            runAll();
        }
    }

    /** Executes the queued WRs of every runnable QP. */
    private synchronized void runAll() {
        for (InProcessQueuePair qp = runnable.poll(); qp != null; qp = runnable.poll()) {
            qp.scheduled = false;
            run(qp);
        }
        hasWork = false;
    }

    private void run(InProcessQueuePair qp) {
        while (!qp.isInErrorState() && !qp.stalled && qp.sends.size() > 0) {
            int status = execute(qp, requireNonNull(qp.peer()), qp.sends.at(0));
            if (status == RECEIVER_NOT_READY) {
                qp.scheduled = true;
                awaitingReceive.add(qp);
                return;
            }
            qp.finishSend(status);
            if (status != WorkCompletion.SUCCESS) {
                qp.enterErrorState();
            }
        }
    }

    /** Executes one WR, and returns its completion status or {@link #RECEIVER_NOT_READY}. */
    private int execute(InProcessQueuePair qp, InProcessQueuePair peer, long wr) {
        int opcode = SendWr.opcode(wr);
        int status = qp.checkLocally(wr);
        if (status != WorkCompletion.SUCCESS || opcode == SendWr.BIND_WINDOW || opcode == SendWr.LOCAL_INVALIDATE) {
            return status;
        }
        if (peer.isInErrorState()) {
            return WorkCompletion.RETRIES_EXCEEDED;
        }
        if ((SendWr.flags(wr) & SendWr.INLINE) != 0) {
            faults.inlineSends.incrementAndGet();
        }
        long length = SgeList.length(SendWr.sges(wr), SendWr.sgeCount(wr));
        if (opcode != SendWr.READ && opcode != SendWr.WRITE) {
            return send(qp, peer, wr, length);
        }
        boolean read = opcode == SendWr.READ;
        if (read && qp.readDepth() == 0) {
            return refuse(peer, WorkCompletion.REMOTE_INVALID_REQUEST);
        }
        long remote = SendWr.remoteAddress(wr);
        MemoryKeyTable keys = peer.device.keys;
        synchronized (keys) { // so that the memory cannot be deregistered during the copy
            if (keys.checkRemoteAccess(
                            peer,
                            SendWr.rkey(wr),
                            remote,
                            length,
                            read ? AccessFlags.REMOTE_READ : AccessFlags.REMOTE_WRITE)
                    != MemoryKeyTable.AccessResult.ALLOWED) {
                return refuse(peer, WorkCompletion.REMOTE_ACCESS_ERROR);
            } else if (read) {
                SgeList.scatter(remote, length, SendWr.sges(wr), 0);
            } else if (faults.failingWriteLength.compareAndSet((int) length, -1)) {
                return WorkCompletion.REMOTE_ACCESS_ERROR;
            } else {
                SgeList.gather(SendWr.sges(wr), 0, remote, length);
                if (length == faults.corruptedWriteLength.get()) {
                    long lastWord = remote + length - Integer.BYTES;
                    Memory.putInt(lastWord, ~Memory.getInt(lastWord));
                }
            }
        }
        return WorkCompletion.SUCCESS;
    }

    private int send(InProcessQueuePair qp, InProcessQueuePair peer, long wr, long length) {
        if (!peer.takeReceive()) {
            hasWaiters = true; // set before the second attempt, so that a receive WR posted meanwhile is noticed
            if (!peer.takeReceive()) {
                faults.receiverNotReady.incrementAndGet();
                return qp.retriesWhenNotReady()
                        ? RECEIVER_NOT_READY
                        : refuse(peer, WorkCompletion.RNR_RETRIES_EXCEEDED);
            }
        }
        if (FaultInjector.consume(faults.interruptedSends)) {
            return refuse(peer, WorkCompletion.RETRIES_EXCEEDED);
        }
        boolean invalidates = SendWr.opcode(wr) == SendWr.SEND_WITH_INVALIDATE;
        int status = peer.checkReceive(length);
        if (status == WorkCompletion.SUCCESS
                && invalidates
                && !peer.device.keys.invalidate(peer, qp.keyToInvalidate(wr))) {
            status = WorkCompletion.REMOTE_INVALID_REQUEST;
        }
        if (status != WorkCompletion.SUCCESS) {
            peer.finishReceive(status, 0, 0);
            return refuse(peer, WorkCompletion.REMOTE_INVALID_REQUEST);
        }
        long offset = 0;
        for (int i = 0; i < SendWr.sgeCount(wr); i++) {
            long sge = SendWr.sges(wr) + i * Sge.SIZE;
            SgeList.scatter(Sge.address(sge), Sge.length(sge), RecvWr.sges(peer.receive), offset);
            offset += Sge.length(sge);
        }
        peer.finishReceive(WorkCompletion.SUCCESS, (int) length, invalidates ? qp.keyToInvalidate(wr) : 0);
        return WorkCompletion.SUCCESS;
    }

    /**
     * Puts the responder's QP in the error state, as refusing a request does, and returns {@code status}, for the
     * requester's completion.
     */
    private static int refuse(InProcessQueuePair responder, int status) {
        responder.raise(QueuePair.Event.FAILED);
        responder.enterErrorState();
        return status;
    }
}
