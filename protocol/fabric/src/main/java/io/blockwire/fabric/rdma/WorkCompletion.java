package io.blockwire.fabric.rdma;

import io.blockwire.bindings.rdma.ibv_wc;
import io.blockwire.bindings.rdma.rdma_h;
import io.blockwire.fabric.linux.Memory;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Accessors for a work completion, libibverbs' {@code struct ibv_wc}, at a native address. In a failed completion only
 * the WR id, the status and the QP number are valid. Stateless.
 */
public final class WorkCompletion {
    public static final long SIZE = ibv_wc.sizeof();

    public static final int SUCCESS = rdma_h.IBV_WC_SUCCESS();
    public static final int LOCAL_LENGTH_ERROR = rdma_h.IBV_WC_LOC_LEN_ERR();
    public static final int LOCAL_OPERATION_ERROR = rdma_h.IBV_WC_LOC_QP_OP_ERR();
    public static final int LOCAL_PROTECTION_ERROR = rdma_h.IBV_WC_LOC_PROT_ERR();
    public static final int FLUSHED = rdma_h.IBV_WC_WR_FLUSH_ERR();
    public static final int BIND_ERROR = rdma_h.IBV_WC_MW_BIND_ERR();
    public static final int REMOTE_INVALID_REQUEST = rdma_h.IBV_WC_REM_INV_REQ_ERR();
    public static final int REMOTE_ACCESS_ERROR = rdma_h.IBV_WC_REM_ACCESS_ERR();
    public static final int REMOTE_OPERATION_ERROR = rdma_h.IBV_WC_REM_OP_ERR();
    public static final int RETRIES_EXCEEDED = rdma_h.IBV_WC_RETRY_EXC_ERR();
    public static final int RNR_RETRIES_EXCEEDED = rdma_h.IBV_WC_RNR_RETRY_EXC_ERR();

    /** The flag which says that a received Send invalidated an rkey. */
    public static final int WITH_INVALIDATE = rdma_h.IBV_WC_WITH_INV();
    /**
     * The flag that Soft-RoCE sets in place of {@link #WITH_INVALIDATE}. Soft-RoCE passes on the kernel's bit value,
     * which in user space is a checksum flag that RC QPs never use. If this flag were ignored, the initiator would
     * invalidate the memory window a second time, which crashes Linux 6.12.
     */
    public static final int SOFT_ROCE_WITH_INVALIDATE = rdma_h.IBV_WC_IP_CSUM_OK();

    private static final long ID = ibv_wc.wr_id$offset();
    private static final long STATUS = ibv_wc.status$offset();
    private static final long LENGTH = ibv_wc.byte_len$offset();
    private static final long INVALIDATED_KEY = ibv_wc.invalidated_rkey$offset();
    private static final long QP = ibv_wc.qp_num$offset();
    private static final long FLAGS = ibv_wc.wc_flags$offset();

    private static final Map<Integer, String> DESCRIPTIONS = Map.of(
            LOCAL_LENGTH_ERROR, "a message longer than its receive buffer",
            LOCAL_OPERATION_ERROR, "local QP operation error",
            LOCAL_PROTECTION_ERROR, "local protection error",
            FLUSHED, "work flushed from a broken QP",
            BIND_ERROR, "memory window bind error",
            REMOTE_INVALID_REQUEST, "the peer found a request invalid",
            REMOTE_ACCESS_ERROR, "the peer refused a key or a range",
            REMOTE_OPERATION_ERROR, "remote operation error",
            RETRIES_EXCEEDED, "the peer stopped answering",
            RNR_RETRIES_EXCEEDED, "the peer posted no receive");

    /** The label of each error status: its {@code IBV_WC_} name in lower case. */
    private static final Map<Integer, String> LABELS = Map.of(
            LOCAL_LENGTH_ERROR,
            "loc_len_err",
            LOCAL_OPERATION_ERROR,
            "loc_qp_op_err",
            LOCAL_PROTECTION_ERROR,
            "loc_prot_err",
            REMOTE_INVALID_REQUEST,
            "rem_inv_req_err",
            REMOTE_ACCESS_ERROR,
            "rem_access_err",
            REMOTE_OPERATION_ERROR,
            "rem_op_err",
            RETRIES_EXCEEDED,
            "retry_exc_err",
            RNR_RETRIES_EXCEEDED,
            "rnr_retry_exc_err");

    private static final String OTHER = "other";

    private WorkCompletion() {}

    /** Returns the machine-readable label of an error status, as used in the counters. */
    public static String statusLabel(int status) {
        return LABELS.getOrDefault(status, OTHER);
    }

    public static List<String> errorLabels() {
        return Stream.concat(LABELS.values().stream(), Stream.of(OTHER))
                .sorted()
                .toList();
    }

    public static long id(long wc) {
        return Memory.getLong(wc + ID);
    }

    public static int status(long wc) {
        return Memory.getInt(wc + STATUS);
    }

    public static int length(long wc) {
        return Memory.getInt(wc + LENGTH);
    }

    public static int qp(long wc) {
        return Memory.getInt(wc + QP);
    }

    /** Returns whether the received Send invalidated an rkey. siw, Linux's software iWARP, never reports this. */
    public static boolean invalidated(long wc) {
        return (Memory.getInt(wc + FLAGS) & (WITH_INVALIDATE | SOFT_ROCE_WITH_INVALIDATE)) != 0;
    }

    public static int invalidatedKey(long wc) {
        return Memory.getInt(wc + INVALIDATED_KEY);
    }

    public static void put(long wc, long id, int status, int qp, int length) {
        Memory.putLong(wc + ID, id);
        Memory.putInt(wc + STATUS, status);
        Memory.putInt(wc + QP, qp);
        Memory.putInt(wc + LENGTH, length);
        Memory.putInt(wc + FLAGS, 0);
    }

    public static void putInvalidatedKey(long wc, int key, int flag) {
        Memory.putInt(wc + INVALIDATED_KEY, key);
        Memory.putInt(wc + FLAGS, flag);
    }

    /** Returns a description of an error status, for messages. */
    public static String describe(int status) {
        return DESCRIPTIONS.getOrDefault(status, "RDMA error") + " (completion status " + status + ")";
    }
}
