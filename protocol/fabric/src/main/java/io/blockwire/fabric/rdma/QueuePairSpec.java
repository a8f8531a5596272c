package io.blockwire.fabric.rdma;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The attributes for creating a QP, except the {@link SendQueueShape}. Immutable.
 *
 * @param srq the SRQ, or null for a private receive queue sized by {@code receiveDepth} and {@code receiveSges}
 * @param windows whether the QP binds and invalidates memory windows, which enlarges every send queue entry on ConnectX
 *     adapters
 * @param listener receives the QP's asynchronous events, on the thread that calls {@link RdmaDevice#dispatchEvents}
 */
public record QueuePairSpec(
        ProtectionDomain pd,
        CompletionQueue cq,
        @Nullable SharedReceiveQueue srq,
        int receiveDepth,
        int receiveSges,
        boolean windows,
        Consumer<QueuePair.Event> listener) {}
