package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;

/** A memory region (MR): a range of memory that is registered with an RDMA device. Immutable. */
public interface MemoryRegion extends Resource {
    int lkey();

    int rkey();

    /** Returns the value that identifies this MR in a WR that binds a memory window. */
    long handle();
}
