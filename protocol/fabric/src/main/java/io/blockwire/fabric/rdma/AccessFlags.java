package io.blockwire.fabric.rdma;

import io.blockwire.bindings.rdma.rdma_h;

/** The {@code ibv_access_flags} of an MR or a memory window. Local reads are always allowed. */
public final class AccessFlags {
    public static final int LOCAL_WRITE = rdma_h.IBV_ACCESS_LOCAL_WRITE();
    public static final int REMOTE_WRITE = rdma_h.IBV_ACCESS_REMOTE_WRITE();
    public static final int REMOTE_READ = rdma_h.IBV_ACCESS_REMOTE_READ();
    public static final int BIND_WINDOW = rdma_h.IBV_ACCESS_MW_BIND();

    private AccessFlags() {}
}
