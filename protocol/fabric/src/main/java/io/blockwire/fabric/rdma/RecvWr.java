package io.blockwire.fabric.rdma;

import io.blockwire.bindings.rdma.ibv_recv_wr;
import io.blockwire.fabric.linux.Memory;

/** Accessors for a receive work request, libibverbs' {@code struct ibv_recv_wr}, at a native address. Stateless. */
public final class RecvWr {
    public static final long SIZE = ibv_recv_wr.sizeof();

    private static final long ID = ibv_recv_wr.wr_id$offset();
    private static final long NEXT = ibv_recv_wr.next$offset();
    private static final long SGES = ibv_recv_wr.sg_list$offset();
    private static final long SGE_COUNT = ibv_recv_wr.num_sge$offset();

    private RecvWr() {}

    public static void put(long wr, long id, long sges, int sgeCount, long next) {
        Memory.putLong(wr + ID, id);
        Memory.putLong(wr + NEXT, next);
        Memory.putLong(wr + SGES, sges);
        Memory.putInt(wr + SGE_COUNT, sgeCount);
    }

    public static void putNext(long wr, long next) {
        Memory.putLong(wr + NEXT, next);
    }

    public static long id(long wr) {
        return Memory.getLong(wr + ID);
    }

    public static long next(long wr) {
        return Memory.getLong(wr + NEXT);
    }

    public static long sges(long wr) {
        return Memory.getLong(wr + SGES);
    }

    public static int sgeCount(long wr) {
        return Memory.getInt(wr + SGE_COUNT);
    }
}
