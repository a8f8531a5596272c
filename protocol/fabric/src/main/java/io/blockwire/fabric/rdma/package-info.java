/**
 * The interface that the RDMA providers implement, and the batching of work requests (WRs) that the target and the
 * initiator share. Start with {@link RdmaProvider} for set-up and {@link SendQueue} for the data path. WRs and
 * completions have libibverbs' memory layout under every provider, so the verbs provider converts nothing.
 */
@NullMarked
package io.blockwire.fabric.rdma;

import org.jspecify.annotations.NullMarked;
