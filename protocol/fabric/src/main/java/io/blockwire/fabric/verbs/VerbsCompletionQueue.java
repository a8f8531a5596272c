package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.ibv_comp_channel;
import io.blockwire.bindings.rdma.ibv_context_ops;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Descriptors;
import io.blockwire.fabric.linux.LockedMemory;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.CompletionQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** An {@code ibv_cq} with a completion channel of its own. */
final class VerbsCompletionQueue implements CompletionQueue {
    final long cq;
    private final VerbsDevice device;
    private final long channel;
    private final int fd;
    private final MemorySegment poll;
    private final MemorySegment notify;
    private final MemorySegment scratch = Arena.ofAuto().allocate(ValueLayout.ADDRESS, 2);

    VerbsCompletionQueue(VerbsDevice device, int entries) {
        this.device = device;
        long context = device.context;
        poll = FastPath.pointer(context, ibv_context_ops.poll_cq$offset());
        notify = FastPath.pointer(context, ibv_context_ops.req_notify_cq$offset());
        channel = Ibv.CREATE_COMP_CHANNEL.pointer(context);
        fd = Memory.getInt(channel + ibv_comp_channel.fd$offset());
        try {
            Descriptors.makeNonBlocking(fd);
            cq = LockedMemory.pinning("create a CQ", Ibv.CREATE_CQ.call(context, entries, 0, channel, 0));
        } catch (FabricException e) {
            Ibv.DESTROY_COMP_CHANNEL.call(channel);
            throw e;
        }
    }

    /** A CQ that cannot be polled has broken, which reaches its QPs as an event of the device. */
    @Override
    public int poll(long completions, int max) {
        return Math.max(0, FastPath.pollCq(poll, cq, max, completions));
    }

    @Override
    public void arm() {
        FastPath.notifyCq(notify, cq);
    }

    @Override
    public int fd() {
        return fd;
    }

    @Override
    public void acknowledge() {
        FastPath.takeCqEvent(channel, cq, scratch.address());
    }

    @Override
    public void close() {
        Ibv.DESTROY_CQ.status(cq);
        Ibv.DESTROY_COMP_CHANNEL.status(channel);
        Devices.release(device);
    }
}
