package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.RecvWr;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SendWr;
import io.blockwire.fabric.rdma.WorkCompletion;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The soft provider's reliable connected QP: its send queue, its receive queue and its error state. The
 * {@link SoftFabric} executes the posted WRs. Several threads use a QP, under the lock that {@link SoftFabric#lockOf}
 * returns.
 */
class SoftQueuePair implements QueuePair {
    final SoftDevice device;
    final SoftProtectionDomain pd;
    final SoftCompletionQueue cq;
    final SendWrRing sends;
    /** The count of the memory windows that are bound on this QP. */
    final UseCount windows = new UseCount();
    /** The address of a copy of the {@link RecvWr} that the current incoming message has consumed. */
    final long receive;

    private final SoftFabric fabric;

    private final QueuePairSpec spec;
    private final SendQueueShape granted;
    private final int number;
    private final SoftProtectionDomain.@Nullable Srq srq;
    private final ReceiveWrRing receives;
    private final MemorySegment scratch;

    /** The TCP stream of an iWARP connection. */
    private @Nullable IwarpStream stream;
    /** The negotiated number of RDMA Reads that this QP may have in flight. */
    private int readDepth;

    /** Whether the QP is in the error state. */
    private boolean inErrorState;

    private volatile boolean closed;

    /** The last WR that {@link #postSend} tried to queue. */
    long refusedSend;

    private int posted;
    private int postedReads;
    private int finished;
    private int finishedReads;
    /**
     * How many WRs (low 32 bits) and RDMA Reads (high 32 bits) the application has seen complete by polling the CQ.
     * Only those WRs have freed their send queue slots.
     */
    private volatile long polled;

    SoftQueuePair(SoftDevice device, QueuePairSpec spec, SendQueueShape requested) {
        device.checkPresent("rdma_create_qp_ex");
        SendQueueShape shape = device.grant(requested, spec.windows());
        if (shape == null
                || spec.receiveDepth() > device.info().maxQueueDepth()
                || spec.receiveSges() > device.info().maxSges()) {
            throw Errno.failure("rdma_create_qp_ex", device.refusalErrno());
        }
        this.device = device;
        this.spec = spec;
        granted = shape;
        fabric = device.fabric;

        pd = (SoftProtectionDomain) spec.pd();
        cq = (SoftCompletionQueue) spec.cq();
        srq = (SoftProtectionDomain.Srq) spec.srq();
        receives = srq == null ? new ReceiveWrRing(spec.receiveDepth(), spec.receiveSges()) : srq.ring;
        sends = new SendWrRing(shape);
        scratch = Arena.ofAuto().allocate(WorkCompletion.SIZE + receives.entrySize(), Long.BYTES);
        receive = scratch.address() + WorkCompletion.SIZE;
        number = fabric.add(this);
        pd.users.add();
        cq.attach(this);
        if (srq != null) {
            srq.queuePairs.add();
        }
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public SendQueueShape granted() {
        return granted;
    }

    @Override
    public int postSend(long first) {
        synchronized (fabric.lockOf(this)) {
            int error = 0;
            for (long wr = first; wr != 0 && error == 0; wr = SendWr.next(wr)) {
                error = enqueue(wr);
                refusedSend = wr;
            }
            if (!inErrorState && isConnected()) {
                fabric.ringDoorbell(this);
            } else if (inErrorState && flushesPostsAfterError()) {
                flush();
            }
            return error;
        }
    }

    @Override
    public long refusedSend() {
        return refusedSend;
    }

    private int enqueue(long wr) {
        int opcode = SendWr.opcode(wr);
        boolean read = opcode == SendWr.READ;
        boolean local = opcode == SendWr.BIND_WINDOW || opcode == SendWr.LOCAL_INVALIDATE;
        boolean inline = (SendWr.flags(wr) & SendWr.INLINE) != 0;
        int maxSges = read ? Math.min(granted.sges(), device.info().maxReadSges()) : granted.sges();
        if (refusesOpcode(opcode)) {
            return Errno.EINVAL;
        }
        if (closed || !(isConnected() || inErrorState) || SendWr.sgeCount(wr) > maxSges || (local && !spec.windows())) {
            return Errno.EINVAL;
        }
        if (inline && (read || SgeList.length(SendWr.sges(wr), SendWr.sgeCount(wr)) > granted.inline())) {
            return Errno.EINVAL;
        }
        if (posted - (int) polled >= granted.depth()) {
            return Errno.ENOMEM;
        }
        if (read && ++postedReads - (int) (polled >>> Integer.SIZE) > readDepth()) {
            onExcessRead();
        }
        posted++;
        sends.add(wr);
        return 0;
    }

    @Override
    public int postReceive(long first) {
        int error = srq == null ? receives.post(first) : Errno.EINVAL;
        fabric.onReceivePosted();
        return error;
    }

    /** Connects this QP to an iWARP stream. The caller holds this QP's lock. */
    void connectIwarp(IwarpStream newStream, int negotiatedReadDepth) {
        stream = newStream;
        readDepth = negotiatedReadDepth;
    }

    @Nullable
    IwarpStream stream() {
        return stream;
    }

    int readDepth() {
        return readDepth;
    }

    boolean isConnected() {
        return stream != null;
    }

    boolean sharesReceives() {
        return srq != null;
    }

    boolean isInErrorState() {
        return inErrorState;
    }

    /**
     * Checks a WR's lkeys, and returns a completion status. A window bind or a local invalidate has no remote part, and
     * is executed here.
     */
    int checkLocally(long wr) {
        int opcode = SendWr.opcode(wr);
        if (opcode == SendWr.BIND_WINDOW) {
            return device.keys.bind(this, wr) ? WorkCompletion.SUCCESS : WorkCompletion.BIND_ERROR;
        }
        if (opcode == SendWr.LOCAL_INVALIDATE) {
            return device.keys.invalidate(this, SendWr.invalidateKey(wr))
                    ? WorkCompletion.SUCCESS
                    : WorkCompletion.LOCAL_OPERATION_ERROR;
        }

        if ((SendWr.flags(wr) & SendWr.INLINE) != 0) {
            return WorkCompletion.SUCCESS;
        }

        int access = opcode != SendWr.READ
                ? 0
                : AccessFlags.LOCAL_WRITE | (device.info().readNeedsRemoteWrite() ? AccessFlags.REMOTE_WRITE : 0);
        return device.keys.allowsAll(this, SendWr.sges(wr), SendWr.sgeCount(wr), access)
                ? WorkCompletion.SUCCESS
                : WorkCompletion.LOCAL_PROTECTION_ERROR;
    }

    /** Completes the oldest send WR. The CQ gets an entry only if the WR was signalled or has failed. */
    void finishSend(int status) {
        long wr = sends.at(0);
        finished++;
        if (SendWr.opcode(wr) == SendWr.READ) {
            finishedReads++;
        }
        if (status != WorkCompletion.SUCCESS || (SendWr.flags(wr) & SendWr.SIGNALED) != 0) {
            WorkCompletion.put(scratch.address(), SendWr.id(wr), status, number, 0);
            cq.add(scratch.address(), this, (long) finishedReads << Integer.SIZE | Integer.toUnsignedLong(finished));
        }
        sends.removeOldest();
    }

    /** Frees send queue slots, when the application has polled a completion. See {@link #polled} for the encoding. */
    void onPolled(long progress) {
        polled = progress;
    }

    /** Consumes a receive WR for an incoming message. Returns false if none is posted. */
    boolean takeReceive() {
        return receives.take(receive);
    }

    /**
     * Checks that the receive WR from {@link #takeReceive} has valid lkeys and can hold {@code length} bytes. Returns a
     * completion status.
     */
    int checkReceive(long length) {
        if (length > SgeList.length(RecvWr.sges(receive), RecvWr.sgeCount(receive))) {
            return WorkCompletion.LOCAL_LENGTH_ERROR;
        }
        return device.keys.allowsAll(this, RecvWr.sges(receive), RecvWr.sgeCount(receive), AccessFlags.LOCAL_WRITE)
                ? WorkCompletion.SUCCESS
                : WorkCompletion.LOCAL_PROTECTION_ERROR;
    }

    /**
     * Completes the receive WR from {@link #takeReceive}. {@code invalidatedKey} is 0 if the message invalidated no
     * rkey.
     */
    void finishReceive(int status, int length, int invalidatedKey) {
        WorkCompletion.put(scratch.address(), RecvWr.id(receive), status, number, length);
        if (invalidatedKey != 0) {

            WorkCompletion.putInvalidatedKey(scratch.address(), invalidatedKey, invalidateFlag());
        }
        cq.add(scratch.address(), null, 0);
    }

    /** Moves the QP to the error state, in which every outstanding WR completes with a flush error. */
    void enterErrorState() {
        if (!inErrorState) {
            inErrorState = true;
            if (stream != null) {
                stream.stop();
            }
            flush();
            if (srq != null && reportsDrained()) {
                raise(Event.DRAINED);
            }
        }
    }

    private void flush() {
        while (sends.size() > 0) {
            finishSend(WorkCompletion.FLUSHED);
        }
        while (srq == null && takeReceive()) {
            finishReceive(WorkCompletion.FLUSHED, 0, 0);
        }
    }

    /** Queues an asynchronous event for the QP's listener. The event is dropped if the QP is closed first. */
    void raise(Event event) {
        device.raise(() -> {
            if (!closed) {
                spec.listener().accept(event);
            }
        });
    }

    /** Test hook: returns whether the driver refuses to post a send WR with this opcode. */
    boolean refusesOpcode(int opcode) {
        return false;
    }

    /** Test hook: called when an RDMA Read is posted beyond the negotiated limit on Reads in flight. */
    void onExcessRead() {}

    /** Test hook: returns whether a WR that is posted in the error state completes at once with a flush error. */
    boolean flushesPostsAfterError() {
        return true;
    }

    /** Test hook: returns whether a QP with an SRQ raises {@link Event#DRAINED} on entering the error state. */
    boolean reportsDrained() {
        return true;
    }

    /** Test hook: returns whether destroying the QP removes its unpolled completions from the CQ. */
    boolean purgesCompletionsOnClose() {
        return false;
    }

    /** Test hook: returns the completion flag for a received Send that has invalidated an rkey. */
    int invalidateFlag() {
        return WorkCompletion.WITH_INVALIDATE;
    }

    @Override
    public void close() {
        synchronized (fabric.lockOf(this)) {
            windows.checkUnused("ibv_destroy_qp");
            if (stream != null) {
                stream.close();
            }
            closed = true;
            inErrorState = true;
            fabric.remove(this);
            cq.detach(this, purgesCompletionsOnClose());
            sends.close();
        }
        pd.users.remove();
        if (srq != null) {
            srq.queuePairs.remove();
        }
        device.finishDestroy("ibv_destroy_qp");
    }
}
