package io.blockwire.fabric.rdma;

import io.blockwire.bindings.rdma.ibv_sge;
import io.blockwire.fabric.linux.Memory;

/** Accessors for a scatter/gather element, libibverbs' {@code struct ibv_sge}, at a native address. Stateless. */
public final class Sge {
    public static final long SIZE = ibv_sge.sizeof();

    private static final long ADDRESS = ibv_sge.addr$offset();
    private static final long LENGTH = ibv_sge.length$offset();
    private static final long LKEY = ibv_sge.lkey$offset();

    private Sge() {}

    public static void put(long sge, long address, int length, int lkey) {
        Memory.putLong(sge + ADDRESS, address);
        Memory.putInt(sge + LENGTH, length);
        Memory.putInt(sge + LKEY, lkey);
    }

    public static long address(long sge) {
        return Memory.getLong(sge + ADDRESS);
    }

    public static int length(long sge) {
        return Memory.getInt(sge + LENGTH);
    }

    public static int lkey(long sge) {
        return Memory.getInt(sge + LKEY);
    }
}
