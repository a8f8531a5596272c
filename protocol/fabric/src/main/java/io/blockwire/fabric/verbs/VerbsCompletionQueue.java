package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.ibv_comp_channel;
import io.blockwire.bindings.rdma.ibv_context_ops;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.FileDescriptors;
import io.blockwire.fabric.linux.MemlockLimit;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.CompletionQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** An {@code ibv_cq} with its own completion channel. One thread at a time polls it. */
final class VerbsCompletionQueue implements CompletionQueue {
    final long cq;
    private final VerbsDevice device;
    private final long channel;
    private final int fd;
    private final MemorySegment poll;
    private final MemorySegment notify;
    private final MemorySegment scratch = Arena.ofAuto().allocate(ValueLayout.ADDRESS, 2);

    VerbsCompletionQueue(VerbsDevice device, int entries, int vector) {
        this.device = device;
        long context = device.context;
        poll = DataPathVerbs.pointer(context, ibv_context_ops.poll_cq$offset());
        notify = DataPathVerbs.pointer(context, ibv_context_ops.req_notify_cq$offset());
        channel = Libibverbs.CREATE_COMP_CHANNEL.pointer(context);
        fd = Memory.getInt(channel + ibv_comp_channel.fd$offset());
        try {
            FileDescriptors.makeNonBlocking(fd);
            cq = MemlockLimit.checkPointer(
                    "create a CQ", Libibverbs.CREATE_CQ.call(context, entries, 0, channel, vector));
        } catch (FabricException e) {
            Libibverbs.DESTROY_COMP_CHANNEL.call(channel);
            throw e;
        }
    }

    /**
     * Polls the CQ, and returns the number of completions, or 0 if polling fails. The CQ is then in error, which an
     * asynchronous event reports to the CQ's QPs.
     */
    @Override
    public int poll(long completions, int max) {
        return Math.max(0, DataPathVerbs.pollCq(poll, cq, max, completions));
    }

    @Override
    public void arm() {
        DataPathVerbs.notifyCq(notify, cq);
    }

    @Override
    public int fd() {
        return fd;
    }

    @Override
    public void acknowledge() {
        DataPathVerbs.takeCqEvent(channel, cq, scratch.address());
    }

    @Override
    public void close() {
        Libibverbs.destroy(Libibverbs.DESTROY_CQ, cq);
        // If the kernel destroyed the CQ with its device, libibverbs still counts the CQ as a user of the channel, and
        // would refuse to close the channel's descriptor.
        Memory.putInt(channel + ibv_comp_channel.refcnt$offset(), 0);
        Libibverbs.destroy(Libibverbs.DESTROY_COMP_CHANNEL, channel);
        VerbsDeviceRegistry.release(device);
    }
}
