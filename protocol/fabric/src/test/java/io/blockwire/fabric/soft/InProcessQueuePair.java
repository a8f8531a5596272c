package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SendWr;
import io.blockwire.fabric.rdma.WorkCompletion;
import org.jspecify.annotations.Nullable;

/**
 * A soft QP whose peer is another QP in the same process, with the quirks of the device that its {@link DeviceProfile}
 * imitates. The lock of the {@link InProcessFabric} guards its state.
 */
final class InProcessQueuePair extends SoftQueuePair {
    private final InProcessFabric fabric;
    private final DeviceProfile profile;
    private final boolean siw;

    private @Nullable InProcessQueuePair peer;
    /** The negotiated number of RDMA Reads that this QP may have in flight. */
    private int readDepth;
    /** Whether a SEND that finds no receive WR at the peer is retried (RNR retry), instead of failing. */
    private boolean retriesWhenNotReady;
    /**
     * Whether the QP is in one of the {@link InProcessFabric}'s queues: ready to run, or waiting for a receive WR. Only
     * the fabric writes this field.
     */
    boolean scheduled;
    /** Whether a test has stalled the send queue. Only the fabric writes this field. */
    boolean stalled;

    InProcessQueuePair(InProcessDevice device, QueuePairSpec spec, SendQueueShape requested) {
        super(device, spec, requested);
        fabric = (InProcessFabric) device.fabric;
        profile = device.profile;
        siw = profile == DeviceProfile.SIW;
    }

    /** Connects this QP to its peer. The caller holds the fabric's lock. */
    void connect(@Nullable InProcessQueuePair remote, int negotiatedReadDepth, boolean rnrRetry) {
        peer = remote;
        readDepth = negotiatedReadDepth;
        retriesWhenNotReady = rnrRetry;
    }

    @Nullable
    InProcessQueuePair peer() {
        return peer;
    }

    boolean retriesWhenNotReady() {
        return retriesWhenNotReady;
    }

    @Override
    boolean isConnected() {
        return peer != null;
    }

    @Override
    int readDepth() {
        return readDepth;
    }

    /** Posts a list of WRs, unless an injected fault or the QP's state makes the call fail. */
    @Override
    public int postSend(long first) {
        synchronized (fabric) {
            boolean fails = FaultInjector.consume(fabric.faults.failingPosts) || refusesPosts();
            refusedSend = first;
            int result = super.postSend(fails ? 0 : first); // an empty list still rings the doorbell
            return withDriversSign(fails ? Errno.EINVAL : result);
        }
    }

    @Override
    public int postReceive(long first) {
        synchronized (fabric) {
            if (fabric.faults.breaksOnReceive.compareAndSet(number(), 0)) {
                enterErrorState();
            }
            return withDriversSign(refusesPosts() ? Errno.EINVAL : super.postReceive(first));
        }
    }

    private boolean refusesPosts() {
        return isInErrorState() && profile.has(DriverQuirk.REFUSES_POSTS_AFTER_ERROR);
    }

    private int withDriversSign(int errno) {
        return profile.has(DriverQuirk.NEGATIVE_ERRNO) ? -errno : errno;
    }

    @Override
    boolean refusesOpcode(int opcode) {
        return opcode == SendWr.SEND_WITH_INVALIDATE && profile.has(DriverQuirk.REFUSES_SEND_WITH_INVALIDATE);
    }

    /**
     * Checks a WR as the base class does. When imitating siw, also fails a SEND with Invalidate that has inline data.
     */
    @Override
    int checkLocally(long wr) {
        return siw && SendWr.opcode(wr) == SendWr.SEND_WITH_INVALIDATE && (SendWr.flags(wr) & SendWr.INLINE) != 0
                ? WorkCompletion.LOCAL_OPERATION_ERROR
                : super.checkLocally(wr);
    }

    /**
     * Returns the rkey that a SEND with Invalidate names. siw reads it from {@code wr.rdma.rkey}, unlike other devices.
     */
    int keyToInvalidate(long wr) {
        return siw ? SendWr.rkey(wr) : SendWr.invalidateKey(wr);
    }

    @Override
    void onExcessRead() {
        fabric.faults.excessReads.incrementAndGet();
    }

    @Override
    boolean flushesPostsAfterError() {
        return !siw;
    }

    @Override
    boolean reportsDrained() {
        return !profile.has(DriverQuirk.NEVER_REPORTS_DRAINED);
    }

    @Override
    boolean purgesCompletionsOnClose() {
        return profile.has(DriverQuirk.PURGES_COMPLETIONS);
    }

    @Override
    int invalidateFlag() {
        return profile == DeviceProfile.SOFT_ROCE ? WorkCompletion.SOFT_ROCE_WITH_INVALIDATE : super.invalidateFlag();
    }
}
