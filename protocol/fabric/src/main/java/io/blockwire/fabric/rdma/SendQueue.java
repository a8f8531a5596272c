package io.blockwire.fabric.rdma;

import jdk.internal.vm.annotation.Contended;

/**
 * The sending side of a QP. It builds work requests (WRs), posts them in batches, and counts the credits that they use:
 * send queue slots, CQ entries and RDMA Reads in flight. The thread that polls the QP's CQ owns this object.
 *
 * <p>A WR holds a send slot and a CQ entry until it or a later WR of the same queue has a signalled completion.
 * Adapters free slots no sooner, and after an error even unsignalled WRs produce completions. So the last WR of every
 * posted batch is signalled, which guarantees that a queue without credits has a completion pending.
 *
 * <p>A completion returns the credits of its own WR and of all earlier WRs, with one exception. siw, Linux's software
 * iWARP, can complete a Send or an RDMA Write ahead of an earlier RDMA Read whose data has not arrived. So only the
 * completion of a Read proves that Reads are done, and no WR after an outstanding Read counts as done. For that reason
 * the last Read of every posted batch is signalled too.
 *
 * <p>On iWARP every WR of 4 KiB or more is signalled. siw passes the pages of an unsignalled WR to TCP without copying.
 * TCP may still read them after later WRs have completed, and would then send whatever the buffer holds next.
 *
 * <p>A WR's id is its ticket (a 32-bit sequence number) plus a flag for Reads. The top bit is clear, because
 * {@link ReceiveBatch} uses that bit to mark receive WRs.
 */
@Contended
public final class SendQueue {
    private static final long READ_ID_FLAG = 1L << Integer.SIZE;

    /**
     * The smallest WR length, one page, at which siw (Linux's software iWARP) may pass a buffer to TCP without copying
     * it.
     */
    private static final int SIW_ZERO_COPY_MIN_BYTES = 4096;

    /** Callbacks that run before and after each batch of WRs is posted. */
    public interface Observer {
        /**
         * Runs just before a batch of send WRs is posted. This is the time to repost the receive WRs that the peer's
         * next messages will need.
         */
        void beforePost();

        /**
         * Runs after a batch of send WRs has been posted. {@code error} is 0, or the errno if posting failed. A failure
         * stops the send queue permanently.
         */
        void afterPost(int wrs, int rdmaReads, int rdmaWrites, int widestSges, int error);

        /** Runs once for a device, when its driver first refuses a Send with Invalidate and takes a plain Send. */
        default void onInvalidationRefused() {}
    }

    /**
     * The limits within which a send queue works.
     *
     * @param readSges the most SGEs in one RDMA Read
     * @param reads the most RDMA Reads in flight
     * @param reservedCqEntries the number of CQ entries that are reserved for this queue
     * @param spare the unreserved CQ entries, which this queue shares with the other queues of the CQ
     */
    public record Budget(
            SendQueueShape shape,
            int readSges,
            int reads,
            int reservedCqEntries,
            SharedCqCredits spare,
            boolean iwarp,
            RemoteInvalidation invalidation) {
        /**
         * Returns the limits for {@code qp}. The depth and the inline size are those that the device granted. The SGE
         * limit is the smaller of the requested and the granted value.
         */
        public static Budget of(
                QueuePair qp,
                SendQueueShape requested,
                RdmaDevice device,
                int reads,
                int reserved,
                SharedCqCredits spare) {
            SendQueueShape granted = qp.granted();
            int sges = Math.min(requested.sges(), granted.sges());
            SendQueueShape usable = new SendQueueShape(granted.depth(), sges, granted.inline());
            int readSges = Math.clamp(device.info().maxReadSges(), 1, sges);
            return new Budget(
                    usable, readSges, reads, reserved, spare, device.info().iwarp(), device.remoteInvalidation());
        }

        /** Returns these limits with at most {@code bytes} of inline data. */
        public Budget withInlineLimit(int bytes) {
            SendQueueShape limited = new SendQueueShape(shape.depth(), shape.sges(), Math.min(shape.inline(), bytes));
            return new Budget(limited, readSges, reads, reservedCqEntries, spare, iwarp, invalidation);
        }
    }

    private final QueuePair qp;
    private final WrStagingArea staging;
    private final Observer observer;
    private final SharedCqCredits spare;
    private final int depth;
    private final int maxSges;
    private final int maxReadSges;
    private final int maxInline;
    private final boolean iwarp;
    private final RemoteInvalidation invalidation;
    /**
     * A ring of the tickets (WR sequence numbers) of the outstanding RDMA Reads, oldest first. The array's length is
     * the limit on Reads in flight.
     */
    private final int[] readTickets;

    private final int reservedCqEntries;

    /** The ticket (sequence number) of the WR that was started last. */
    private int started;

    /**
     * The ticket (sequence number) up to which every WR is done. It lags {@link #newestCompleted} while an earlier RDMA
     * Read is outstanding.
     */
    private int completed;

    private int newestCompleted;
    private int firstRead;
    private int readCount;

    /** The number of CQ entries that this queue has borrowed from {@link #spare}, beyond those reserved for it. */
    private int spareEntriesHeld;

    private boolean failed;
    private long invalidationsSent;

    /** The number of WRs that are built but not yet posted. The fields below describe those WRs and the current WR. */
    private int staged;

    private int stagedReads;
    private int stagedWrites;
    private int maxStagedSges;
    private int unsignalled;
    private long wr;
    private long lastReadWr;
    private long nextSge;
    private int sgeCount;
    private int sgeLimit;
    private long wrBytes;

    public SendQueue(QueuePair qp, WrStagingArea staging, Budget budget, Observer observer) {
        this.qp = qp;
        this.staging = staging;
        this.observer = observer;
        spare = budget.spare();
        depth = budget.shape().depth();
        maxSges = budget.shape().sges();
        maxReadSges = budget.readSges();
        maxInline = budget.shape().inline();
        iwarp = budget.iwarp();
        invalidation = budget.invalidation();
        readTickets = new int[budget.reads()];
        reservedCqEntries = budget.reservedCqEntries();
    }

    /** Returns how many more WRs may be started now. */
    public int availableWrs() {
        return failed ? 0 : Math.min(depth, reservedCqEntries + spareEntriesHeld + spare.free()) - inFlight();
    }

    /** Returns how many more RDMA Reads may be started now. */
    public int availableReads() {
        return Math.min(availableWrs(), readTickets.length - readCount);
    }

    public int inFlight() {
        return started - completed;
    }

    public int sgesPerWr(boolean read) {
        return read ? maxReadSges : maxSges;
    }

    /**
     * Makes sure that the next {@code count} WRs are posted in one batch. If they would not fit in the current batch,
     * that batch is posted now.
     */
    public void keepTogether(int count) {
        if (staged + count > staging.batch) {
            flush();
        }
    }

    /** Starts an RDMA Read or RDMA Write. Call {@link #add} next for the local buffers. */
    public void startRdma(boolean read, long remoteAddress, int rkey) {
        start(read ? SendWr.READ : SendWr.WRITE);
        SendWr.putRemote(wr, remoteAddress, rkey);
        sgeLimit = sgesPerWr(read);
        if (read) {
            stagedReads++;
            lastReadWr = wr;
            readTickets[(firstRead + readCount++) % readTickets.length] = started;
        } else {
            stagedWrites++;
        }
    }

    /** Starts a Send. Call {@link #add} next for the payload. */
    public void startSend() {
        start(SendWr.SEND);
    }

    /**
     * Starts a Send with Invalidate, or a plain Send if the device's driver refuses those. NVMe/RDMA and iSER both
     * allow that: the peer sees that its rkey is still valid, and invalidates it itself.
     */
    public void startSendWithInvalidate(int key) {
        if (invalidation.isRefused()) {
            startSend();
            return;
        }
        start(SendWr.SEND_WITH_INVALIDATE);
        SendWr.putInvalidateKey(wr, key);
        invalidationsSent++;
    }

    /** Returns the number of Sends with Invalidate so far, without those that became plain Sends. */
    public long invalidationsSent() {
        return invalidationsSent;
    }

    /** Adds to the batch a WR that binds a memory window, and returns the window's new rkey. */
    public int bind(MemoryWindow window, MemoryRegion region, long address, int length, int access) {
        start(SendWr.BIND_WINDOW);
        int key = window.nextKey();
        SendWr.putBind(wr, window.handle(), key, region.handle(), address, length, access);
        return key;
    }

    /** Adds to the batch a Local Invalidate of a memory window's rkey. */
    public void invalidate(int key) {
        start(SendWr.LOCAL_INVALIDATE);
        SendWr.putInvalidateKey(wr, key);
    }

    /**
     * Adds a buffer to the current WR. The buffer is merged into the last SGE if it directly follows that SGE in memory
     * and has the same lkey. Returns false if the buffer needs a new SGE and the WR has none left.
     */
    public boolean add(long address, int length, int lkey) {
        long last = nextSge - Sge.SIZE;
        if (sgeCount > 0 && Sge.address(last) + Sge.length(last) == address && Sge.lkey(last) == lkey) {
            Sge.put(last, Sge.address(last), Sge.length(last) + length, lkey);
        } else if (sgeCount == sgeLimit) {
            return false;
        } else {
            Sge.put(nextSge, address, length, lkey);
            nextSge += Sge.SIZE;
            SendWr.putSgeCount(wr, ++sgeCount);
            maxStagedSges = Math.max(maxStagedSges, sgeCount);
        }
        wrBytes += length;
        if (iwarp && wrBytes >= SIW_ZERO_COPY_MIN_BYTES) {
            signal();
        }
        return true;
    }

    /**
     * Marks the current WR as inline if it is one buffer within the QP's inline limit, which saves the adapter a DMA
     * read. On iWARP a Send with Invalidate is never inline, because siw fails such a WR.
     */
    public void inlineIfFits() {
        if (wrBytes <= maxInline && sgeCount == 1 && !(iwarp && SendWr.opcode(wr) == SendWr.SEND_WITH_INVALIDATE)) {
            SendWr.addFlags(wr, SendWr.INLINE);
        }
    }

    /** Marks the current WR as signalled, so that it produces a completion of its own. */
    public void signal() {
        SendWr.addFlags(wr, SendWr.SIGNALED);
        unsignalled = 0;
    }

    /** Returns the ticket (sequence number) of the WR that was started last, to pass to {@link #isDone}. */
    public int ticket() {
        return started;
    }

    public boolean isDone(int ticket) {
        return completed - ticket >= 0;
    }

    /**
     * Posts the WRs built so far, with one doorbell. If an earlier posting has failed or {@link #release} has been
     * called, the WRs are discarded instead.
     */
    public void flush() {
        if (staged == 0) {
            return;
        }
        if (!failed) {
            signal();
            if (stagedReads > 0) {
                SendWr.addFlags(lastReadWr, SendWr.SIGNALED);
            }
            SendWr.putNext(wr, 0);
            observer.beforePost();
            int error = Math.abs(qp.postSend(staging.wrs));
            if (error != 0 && SendWr.opcode(qp.refusedSend()) == SendWr.SEND_WITH_INVALIDATE) {
                error = repostAsPlainSends(qp.refusedSend());
            }
            failed = error != 0;
            observer.afterPost(staged, stagedReads, stagedWrites, maxStagedSges, error);
        }
        staged = 0;
        stagedReads = 0;
        stagedWrites = 0;
        maxStagedSges = 0;
    }

    /**
     * Posts the rest of a batch again, from the Send with Invalidate that was refused, with plain Sends in place of all
     * such WRs. Returns 0 or an errno. Only success proves that the opcode was the reason, and not a broken QP.
     */
    private int repostAsPlainSends(long refused) {
        for (long next = refused; next != 0; next = SendWr.next(next)) {
            if (SendWr.opcode(next) == SendWr.SEND_WITH_INVALIDATE) {
                SendWr.putOpcode(next, SendWr.SEND);
                SendWr.putInvalidateKey(next, 0);
                invalidationsSent--;
            }
        }
        int error = Math.abs(qp.postSend(refused));
        if (error == 0 && invalidation.markRefused()) {
            observer.onInvalidationRefused();
        }
        return error;
    }

    /**
     * Handles a successful completion: frees the send queue slots, CQ entries and RDMA Read credits of the WRs that are
     * now done. {@code id} is the completion's WR id.
     */
    public void onCompletion(long id) {
        int ticket = (int) id;
        newestCompleted += Math.max(0, ticket - newestCompleted);
        while ((id & READ_ID_FLAG) != 0 && readCount > 0 && ticket - readTickets[firstRead] >= 0) {
            firstRead = (firstRead + 1) % readTickets.length;
            readCount--;
        }
        completed = readCount > 0 && newestCompleted - readTickets[firstRead] >= 0
                ? readTickets[firstRead] - 1
                : newestCompleted;
        int needed = Math.max(0, inFlight() - reservedCqEntries);
        spare.release(spareEntriesHeld - needed);
        spareEntriesHeld = needed;
    }

    /**
     * Stops the queue, and gives back the shared CQ entries that it has borrowed. Call this once the QP is destroyed
     * and the CQ contains none of the QP's completions.
     */
    public void release() {
        spare.release(spareEntriesHeld);
        spareEntriesHeld = 0;
        failed = true;
    }

    private void start(int opcode) {
        if (staged == staging.batch) {
            flush();
        }
        if (staged == 0) {
            nextSge = staging.sges;
        }
        if (inFlight() >= reservedCqEntries) {
            spare.take();
            spareEntriesHeld++;
        }
        started++;
        wr = staging.wrs + staged++ * SendWr.SIZE;
        long id = (opcode == SendWr.READ ? READ_ID_FLAG : 0) | Integer.toUnsignedLong(started);
        SendWr.start(wr, id, opcode, 0, nextSge, wr + SendWr.SIZE);
        sgeCount = 0;
        wrBytes = 0;
        sgeLimit = maxSges;
        if (++unsignalled == staging.signalInterval) {
            signal();
        }
    }
}
