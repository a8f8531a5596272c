package io.blockwire.fabric.rdma;

import io.blockwire.bindings.rdma.rdma_h;

/** The {@code ibv_access_flags} of an MR or a memory window. Local reads are always allowed. */
public final class AccessFlags {
    public static final int LOCAL_WRITE = rdma_h.IBV_ACCESS_LOCAL_WRITE();
    public static final int REMOTE_WRITE = rdma_h.IBV_ACCESS_REMOTE_WRITE();
    public static final int REMOTE_READ = rdma_h.IBV_ACCESS_REMOTE_READ();
    public static final int BIND_WINDOW = rdma_h.IBV_ACCESS_MW_BIND();

    /**
     * Lets the adapter reorder its PCIe writes to an MR, without which some CPUs fall far short of line rate. A
     * completion still arrives after its data. libibverbs drops the flag where the kernel does not know it.
     */
    public static final int RELAXED_ORDERING = rdma_h.IBV_ACCESS_RELAXED_ORDERING();

    private AccessFlags() {}
}
