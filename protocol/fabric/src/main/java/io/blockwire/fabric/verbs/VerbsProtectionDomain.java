package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.ibv_context_ops;
import io.blockwire.bindings.rdma.ibv_mr;
import io.blockwire.bindings.rdma.ibv_mw;
import io.blockwire.bindings.rdma.ibv_srq_attr;
import io.blockwire.bindings.rdma.ibv_srq_init_attr;
import io.blockwire.bindings.rdma.rdma_h;
import io.blockwire.fabric.linux.MemlockLimit;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.MemoryRegion;
import io.blockwire.fabric.rdma.MemoryWindow;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import io.blockwire.wire.text.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_pd}, with the MRs, memory windows and SRQs that are created in it. Thread-safe. */
final class VerbsProtectionDomain implements ProtectionDomain {
    final long pd;
    private final VerbsDevice device;
    private @Nullable WindowCalls windowCalls;

    private record WindowCalls(NativeFunction allocate, NativeFunction free) {}

    VerbsProtectionDomain(VerbsDevice device) {
        this.device = device;
        pd = Libibverbs.ALLOC_PD.pointer(device.context);
        OptionalLong _ = MemlockLimit.raiseLimit();
    }

    @Override
    public MemoryRegion register(Extent memory, int access) {
        String what = "register " + Sizes.format(memory.length()) + " with "
                + device.info().name();
        long handle = MemlockLimit.checkPointer(
                what,
                Libibverbs.REG_MR.call(pd, memory.address(), memory.length(), access | AccessFlags.RELAXED_ORDERING));
        MemorySegment mr = Memory.view(handle, ibv_mr.sizeof());
        return new Region(handle, ibv_mr.lkey(mr), ibv_mr.rkey(mr));
    }

    @Override
    public void checkPinningIsUnlimited() {
        MemlockLimit.checkUnlimited();
    }

    @Override
    public SharedReceiveQueue createSrq(int depth, int sges) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment request = ibv_srq_init_attr.allocate(arena);
            ibv_srq_attr.max_wr(ibv_srq_init_attr.attr(request), depth);
            ibv_srq_attr.max_sge(ibv_srq_init_attr.attr(request), sges);
            return new Srq(
                    MemlockLimit.checkPointer("create an SRQ", Libibverbs.CREATE_SRQ.call(pd, request.address())),
                    DataPathVerbs.pointer(device.context, ibv_context_ops.post_srq_recv$offset()),
                    Arena.ofAuto().allocate(ValueLayout.ADDRESS));
        }
    }

    @Override
    public synchronized MemoryWindow allocateWindow() {
        if (windowCalls == null) {
            windowCalls = new WindowCalls(
                    NativeFunction.of(
                            "ibv_alloc_mw",
                            DataPathVerbs.pointer(device.context, ibv_context_ops.alloc_mw$offset()),
                            ibv_context_ops.alloc_mw.descriptor()),
                    NativeFunction.of(
                            "ibv_dealloc_mw",
                            DataPathVerbs.pointer(device.context, ibv_context_ops.dealloc_mw$offset()),
                            ibv_context_ops.dealloc_mw.descriptor()));
        }
        return new Window(windowCalls.allocate.pointer(pd, rdma_h.IBV_MW_TYPE_2()), windowCalls.free);
    }

    @Override
    public void close() {
        Libibverbs.destroy(Libibverbs.DEALLOC_PD, pd);
        VerbsDeviceRegistry.release(device);
    }

    private record Region(long handle, int lkey, int rkey) implements MemoryRegion {
        @Override
        public void close() {
            Libibverbs.destroy(Libibverbs.DEREG_MR, handle);
        }
    }

    record Srq(long srq, MemorySegment post, MemorySegment badWr) implements SharedReceiveQueue {
        @Override
        public int postReceive(long first) {
            return DataPathVerbs.post(post, srq, first, badWr.address());
        }

        @Override
        public void close() {
            Libibverbs.destroy(Libibverbs.DESTROY_SRQ, srq);
        }
    }

    private static final class Window implements MemoryWindow {
        private static final long RKEY = ibv_mw.rkey$offset();

        private final long mw;
        private final NativeFunction free;
        private int key;

        Window(long mw, NativeFunction free) {
            this.mw = mw;
            this.free = free;
            key = Memory.getInt(mw + RKEY);
        }

        /**
         * Returns the rkey for the next bind. A bind WR identifies the window by the current rkey in its
         * {@code ibv_mw}. libibverbs does not update that field for a type 2 window, so this method first stores the
         * current rkey there.
         */
        @Override
        public int nextKey() {
            Memory.putInt(mw + RKEY, key);
            key = MemoryWindow.successor(key);
            return key;
        }

        @Override
        public long handle() {
            return mw;
        }

        @Override
        public void close() {
            Libibverbs.destroy(free, mw);
        }
    }
}
