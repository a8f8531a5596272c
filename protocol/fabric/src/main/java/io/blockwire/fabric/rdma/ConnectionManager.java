package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Listens and connects. It and its endpoints are used by one thread at a time, and are closed before it is. */
public interface ConnectionManager extends Resource {
    /** A bound, listening address. */
    interface Listener extends Resource {
        /** With the real port, if port 0 was asked for. */
        InetSocketAddress address();

        /** Null if it listens on every device. */
        @Nullable
        RdmaDevice device();

        /** {@code listener} is told why, whenever something keeps requests from arriving. */
        default void onTrouble(Consumer<String> listener) {}

        /** Why no request can arrive any more, so that it must be made anew. Empty while its device has its address. */
        default Optional<String> loss() {
            return Optional.empty();
        }
    }

    /** {@code onRequest} owns the endpoint that it is given: it accepts or rejects, and closes. */
    Listener listen(InetSocketAddress address, BiConsumer<Endpoint, ConnectParameters> onRequest);

    /** Starts looking for a way to {@code remote}. The endpoint reports {@code Resolved} or {@code Closed}. */
    Endpoint resolve(InetSocketAddress remote, int timeoutMs);

    /** Readable while there are events to {@link #dispatch}. */
    int fd();

    /**
     * Passes a bounded number of waiting events to their listeners, and returns how many. Call it now and then even if
     * the descriptor is not readable: it also runs timeouts.
     */
    int dispatch();
}
