package io.blockwire.fabric.rdma;

/**
 * Builds work requests, links them into posts, and counts the credits that they take.
 *
 * <p>A request takes a send slot and a CQ entry until a later signalled one of the same queue completes: adapters
 * free slots no sooner, and after an error even unsignalled requests complete. So the last request of every post is
 * signalled, and a queue that has run out always has a completion coming.
 *
 * <p>A completion returns every credit up to its request at once, with one exception. siw completes a SEND or WRITE
 * ahead of an earlier READ whose data has not come, so only a READ's completion vouches for READs, and nothing behind
 * an open READ counts as done. For that reason the last READ of every post is signalled too.
 *
 * <p>On iWARP every request of a page or more is signalled. siw lends an unsignalled one's memory to TCP, which may
 * still read it after later requests have completed, and so would send whatever the buffer holds next.
 *
 * <p>A completion's id is its request's ticket and a READ flag. Its top bit is clear; {@link ReceiveBatch} sets that.
 */
public final class SendQueue {
    private static final long READ_ID = 1L << Integer.SIZE;
    private static final int SMALLEST_LOAN = 4096;

    /** Told of each post. */
    public interface Observer {
        /** Runs before the doorbell: the place to repost the receives that the peer's answers will need. */
        void beforePost();

        /** {@code error} is 0, or the reason why the queue has stopped for good. */
        void afterPost(int wrs, int rdmaReads, int rdmaWrites, int widestSges, int error);
    }

    /**
     * What a queue may use.
     *
     * @param reservedCqEntries CQ entries that are this queue's alone
     */
    public record Budget(
            QueueShape shape, int readSges, int reads, int reservedCqEntries, CqRoom spare, boolean iwarp) {
        /** Within both what was asked for and what the device granted. */
        public static Budget of(
                QueuePair qp, QueueShape asked, DeviceInfo device, int reads, int reserved, CqRoom spare) {
            QueueShape granted = qp.granted();
            int sges = Math.min(asked.sges(), granted.sges());
            QueueShape usable = new QueueShape(granted.depth(), sges, Math.min(asked.inline(), granted.inline()));
            return new Budget(
                    usable, Math.clamp(device.maxReadSges(), 1, sges), reads, reserved, spare, device.iwarp());
        }
    }

    private final QueuePair qp;
    private final SendStaging staging;
    private final Observer observer;
    private final CqRoom spare;
    private final int depth;
    private final int maxSges;
    private final int maxReadSges;
    private final int maxInline;
    private final boolean iwarp;
    /** The tickets of the open READs: a ring, with room for as many as may be in flight. */
    private final int[] reads;

    private final int reservedCqEntries;

    private int started;
    private int completed;
    private int newestCompleted;
    private int firstRead;
    private int readCount;
    private int borrowed;
    private boolean failed;

    private int staged;
    private int stagedReads;
    private int stagedWrites;
    private int widest;
    private int unsignalled;
    private long wr;
    private long lastRead;
    private long nextSge;
    private int sgeCount;
    private int sgeLimit;
    private long bytes;

    public SendQueue(QueuePair qp, SendStaging staging, Budget budget, Observer observer) {
        this.qp = qp;
        this.staging = staging;
        this.observer = observer;
        spare = budget.spare();
        depth = budget.shape().depth();
        maxSges = budget.shape().sges();
        maxReadSges = budget.readSges();
        maxInline = budget.shape().inline();
        iwarp = budget.iwarp();
        reads = new int[budget.reads()];
        reservedCqEntries = budget.reservedCqEntries();
    }

    /** How many more requests may be started now. */
    public int room() {
        return failed ? 0 : Math.min(depth, reservedCqEntries + borrowed + spare.free) - inFlight();
    }

    /** How many more READs may be started now. */
    public int readRoom() {
        return Math.min(room(), reads.length - readCount);
    }

    public int inFlight() {
        return started - completed;
    }

    public int sgesPerRequest(boolean read) {
        return read ? maxReadSges : maxSges;
    }

    /** Posts what is staged if the next {@code count} requests would otherwise be parted between two posts. */
    public void keepTogether(int count) {
        if (staged + count > staging.batch) {
            flush();
        }
    }

    /** Starts an RDMA Read or Write, to be followed by {@link #add}. */
    public void rdma(boolean read, long remoteAddress, int rkey) {

        start(read ? SendWr.READ : SendWr.WRITE);
        SendWr.putRemote(wr, remoteAddress, rkey);
        sgeLimit = sgesPerRequest(read);
        if (read) {
            stagedReads++;
            lastRead = wr;
            reads[(firstRead + readCount++) % reads.length] = started;
        } else {
            stagedWrites++;
        }
    }

    /** Starts a SEND, to be followed by {@link #add}. */
    public void send() {
        start(SendWr.SEND);
    }

    public void sendWithInvalidate(int key) {
        start(SendWr.SEND_WITH_INVALIDATE);
        SendWr.putInvalidateKey(wr, key);
    }

    /** Binds a window, and returns its new key. */
    public int bind(MemoryWindow window, MemoryRegion region, long address, int length, int access) {
        start(SendWr.BIND_WINDOW);
        int key = window.nextKey();
        SendWr.putBind(wr, window.handle(), key, region.handle(), address, length, access);
        return key;
    }

    public void invalidate(int key) {
        start(SendWr.LOCAL_INVALIDATE);
        SendWr.putInvalidateKey(wr, key);
    }

    /** Adds bytes to the request, merged with the last SGE if they follow it. False if it has no SGE left. */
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
            widest = Math.max(widest, sgeCount);
        }
        bytes += length;
        if (iwarp && bytes >= SMALLEST_LOAN) {
            signal();
        }
        return true;
    }

    /** Has the request's {@code length} bytes copied into the queue, if it was made with room for them. */
    public void inlineIfFits(int length) {
        if (length <= maxInline) {
            SendWr.addFlags(wr, SendWr.INLINE);
        }
    }

    /** Asks for the request's own completion. */
    public void signal() {
        SendWr.addFlags(wr, SendWr.SIGNALED);
        unsignalled = 0;
    }

    /** Names the request that was started last, for {@link #isDone}. */
    public int ticket() {
        return started;
    }

    public boolean isDone(int ticket) {
        return completed - ticket >= 0;
    }

    /** Rings the doorbell for whatever is staged. */
    public void flush() {
        if (staged == 0) {
            return;
        }
        if (!failed) {
            signal();
            if (stagedReads > 0) {
                SendWr.addFlags(lastRead, SendWr.SIGNALED);
            }
            SendWr.putNext(wr, 0);
            observer.beforePost();
            int error = qp.postSend(staging.wrs);
            failed = error != 0;
            observer.afterPost(staged, stagedReads, stagedWrites, widest, Math.abs(error));
        }
        staged = 0;
        stagedReads = 0;
        stagedWrites = 0;
        widest = 0;
    }

    /** Takes the id of a successful completion of this queue. */
    public void onCompletion(long id) {
        int ticket = (int) id;
        newestCompleted += Math.max(0, ticket - newestCompleted);
        while ((id & READ_ID) != 0 && readCount > 0 && ticket - reads[firstRead] >= 0) {
            firstRead = (firstRead + 1) % reads.length;
            readCount--;
        }
        completed = readCount > 0 && newestCompleted - reads[firstRead] >= 0 ? reads[firstRead] - 1 : newestCompleted;
        int needed = Math.max(0, inFlight() - reservedCqEntries);
        spare.free += borrowed - needed;
        borrowed = needed;
    }

    /** Returns the CQ entries that it borrowed, once its QP is gone and the CQ is rid of its completions. */
    public void release() {
        spare.free += borrowed;
        borrowed = 0;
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
            spare.free--;
            borrowed++;
        }
        started++;
        wr = staging.wrs + staged++ * SendWr.SIZE;
        long id = (opcode == SendWr.READ ? READ_ID : 0) | Integer.toUnsignedLong(started);
        SendWr.start(wr, id, opcode, 0, nextSge, wr + SendWr.SIZE);
        sgeCount = 0;
        bytes = 0;
        sgeLimit = maxSges;
        if (++unsignalled == staging.signalInterval) {
            signal();
        }
    }
}
