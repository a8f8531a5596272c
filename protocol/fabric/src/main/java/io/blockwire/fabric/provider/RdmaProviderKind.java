package io.blockwire.fabric.provider;

import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.soft.IwarpProvider;
import io.blockwire.fabric.verbs.VerbsProvider;

/** The RDMA providers that {@code --rdma-provider} can select. */
public enum RdmaProviderKind {
    /** The provider that uses the kernel's RDMA devices, through libibverbs and librdmacm. */
    VERBS,
    /** Blockwire's own iWARP over TCP sockets, which needs no RDMA device. */
    SOFT;

    public RdmaProvider open() {
        return this == VERBS ? VerbsProvider.open() : new IwarpProvider(System::nanoTime);
    }
}
