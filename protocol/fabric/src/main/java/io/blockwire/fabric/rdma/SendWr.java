package io.blockwire.fabric.rdma;

import io.blockwire.bindings.rdma.ibv_mw_bind_info;
import io.blockwire.bindings.rdma.ibv_send_wr;
import io.blockwire.bindings.rdma.rdma_h;
import io.blockwire.fabric.linux.Memory;

/** Accessors for a send work request, libibverbs' {@code struct ibv_send_wr}, at a native address. Stateless. */
public final class SendWr {
    public static final long SIZE = ibv_send_wr.sizeof();

    public static final int WRITE = rdma_h.IBV_WR_RDMA_WRITE();
    public static final int READ = rdma_h.IBV_WR_RDMA_READ();
    public static final int SEND = rdma_h.IBV_WR_SEND();
    public static final int SEND_WITH_INVALIDATE = rdma_h.IBV_WR_SEND_WITH_INV();
    public static final int BIND_WINDOW = rdma_h.IBV_WR_BIND_MW();
    public static final int LOCAL_INVALIDATE = rdma_h.IBV_WR_LOCAL_INV();

    public static final int SIGNALED = rdma_h.IBV_SEND_SIGNALED();
    public static final int INLINE = rdma_h.IBV_SEND_INLINE();

    private static final long ID = ibv_send_wr.wr_id$offset();
    private static final long NEXT = ibv_send_wr.next$offset();
    private static final long SGES = ibv_send_wr.sg_list$offset();
    private static final long SGE_COUNT = ibv_send_wr.num_sge$offset();
    private static final long OPCODE = ibv_send_wr.opcode$offset();
    private static final long FLAGS = ibv_send_wr.send_flags$offset();
    private static final long INVALIDATE_KEY = ibv_send_wr.invalidate_rkey$offset();
    private static final long RDMA = ibv_send_wr.wr$offset() + ibv_send_wr.wr.rdma$offset();
    private static final long REMOTE_ADDRESS = RDMA + ibv_send_wr.wr.rdma.remote_addr$offset();
    private static final long RKEY = RDMA + ibv_send_wr.wr.rdma.rkey$offset();
    private static final long BIND = ibv_send_wr.bind_mw$offset();
    private static final long BIND_WINDOW_HANDLE = BIND + ibv_send_wr.bind_mw.mw$offset();
    private static final long BIND_KEY = BIND + ibv_send_wr.bind_mw.rkey$offset();
    private static final long BIND_INFO = BIND + ibv_send_wr.bind_mw.bind_info$offset();
    private static final long BIND_REGION = BIND_INFO + ibv_mw_bind_info.mr$offset();
    private static final long BIND_ADDRESS = BIND_INFO + ibv_mw_bind_info.addr$offset();
    private static final long BIND_LENGTH = BIND_INFO + ibv_mw_bind_info.length$offset();
    private static final long BIND_ACCESS = BIND_INFO + ibv_mw_bind_info.mw_access_flags$offset();

    private SendWr() {}

    /** Initialises a WR, with an SGE count of 0 and no rkey to invalidate. */
    public static void start(long wr, long id, int opcode, int flags, long sges, long next) {
        Memory.putLong(wr + ID, id);
        Memory.putLong(wr + NEXT, next);
        Memory.putLong(wr + SGES, sges);
        Memory.putInt(wr + SGE_COUNT, 0);
        Memory.putInt(wr + OPCODE, opcode);
        Memory.putInt(wr + FLAGS, flags);
        Memory.putInt(wr + INVALIDATE_KEY, 0);
    }

    public static void putNext(long wr, long next) {
        Memory.putLong(wr + NEXT, next);
    }

    public static void putOpcode(long wr, int opcode) {
        Memory.putInt(wr + OPCODE, opcode);
    }

    public static void putSges(long wr, long sges) {
        Memory.putLong(wr + SGES, sges);
    }

    public static void putSgeCount(long wr, int count) {
        Memory.putInt(wr + SGE_COUNT, count);
    }

    public static void addFlags(long wr, int flags) {
        Memory.putInt(wr + FLAGS, flags(wr) | flags);
    }

    public static void putRemote(long wr, long address, int rkey) {
        Memory.putLong(wr + REMOTE_ADDRESS, address);
        Memory.putInt(wr + RKEY, rkey);
    }

    /**
     * Sets the rkey to invalidate. The rkey is also written to {@code wr.rdma.rkey}, because siw (Linux's software
     * iWARP) reads it from that field.
     */
    public static void putInvalidateKey(long wr, int key) {
        Memory.putInt(wr + INVALIDATE_KEY, key);
        Memory.putInt(wr + RKEY, key);
    }

    public static void putBind(long wr, long window, int key, long region, long address, int length, int access) {
        Memory.putLong(wr + BIND_WINDOW_HANDLE, window);
        Memory.putInt(wr + BIND_KEY, key);
        Memory.putLong(wr + BIND_REGION, region);
        Memory.putLong(wr + BIND_ADDRESS, address);
        Memory.putLong(wr + BIND_LENGTH, length);
        Memory.putInt(wr + BIND_ACCESS, access);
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

    public static int opcode(long wr) {
        return Memory.getInt(wr + OPCODE);
    }

    public static int flags(long wr) {
        return Memory.getInt(wr + FLAGS);
    }

    public static int invalidateKey(long wr) {
        return Memory.getInt(wr + INVALIDATE_KEY);
    }

    public static long remoteAddress(long wr) {
        return Memory.getLong(wr + REMOTE_ADDRESS);
    }

    public static int rkey(long wr) {
        return Memory.getInt(wr + RKEY);
    }

    public static long bindWindow(long wr) {
        return Memory.getLong(wr + BIND_WINDOW_HANDLE);
    }

    public static int bindKey(long wr) {
        return Memory.getInt(wr + BIND_KEY);
    }

    public static long bindRegion(long wr) {
        return Memory.getLong(wr + BIND_REGION);
    }

    public static long bindAddress(long wr) {
        return Memory.getLong(wr + BIND_ADDRESS);
    }

    public static long bindLength(long wr) {
        return Memory.getLong(wr + BIND_LENGTH);
    }

    public static int bindAccess(long wr) {
        return Memory.getInt(wr + BIND_ACCESS);
    }
}
