package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An RDMA connection manager, like an rdma_cm event channel: it listens for connections and initiates them. One thread
 * at a time uses the manager and its endpoints. Close the endpoints before the manager.
 */
public interface ConnectionManager extends Resource {
    /** A bound, listening address. */
    interface Listener extends Resource {
        /** Returns the bound address. If port 0 was requested, the address has the port that was assigned. */
        InetSocketAddress address();

        /** Returns the RDMA device that has the bound address, or null if the listener accepts on every device. */
        @Nullable
        RdmaDevice device();

        /** Sets a callback that receives the reason whenever an error keeps connection requests from being accepted. */
        default void onAcceptError(Consumer<String> listener) {}

        /**
         * Returns why this listener can no longer receive connection requests and must be recreated. Returns empty
         * while its RDMA device is present and still has the IP address.
         */
        default Optional<String> failureReason() {
            return Optional.empty();
        }
    }

    /**
     * Listens on {@code address}. {@code onRequest} receives a new endpoint for each connection request. The callback
     * must accept or reject the request, and eventually close the endpoint.
     */
    Listener listen(InetSocketAddress address, BiConsumer<CmEndpoint, ConnectParameters> onRequest);

    /**
     * Starts address and route resolution for {@code remote}. The endpoint then reports {@link CmEndpoint.Resolved} or
     * {@link CmEndpoint.Closed}.
     */
    CmEndpoint resolve(InetSocketAddress remote, int timeoutMs);

    /** Returns a file descriptor that is readable while there are events to {@link #dispatch}. */
    int fd();

    /**
     * Passes a bounded number of pending events to their callbacks, and returns that number. This method also checks
     * timeouts, so call it periodically even if {@link #fd} is not readable.
     */
    int dispatch();
}
