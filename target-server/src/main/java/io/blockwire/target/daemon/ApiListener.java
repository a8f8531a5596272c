package io.blockwire.target.daemon;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.target.api.Api;
import io.blockwire.target.api.NetworkApi;
import io.blockwire.target.config.ApiConfig;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the API's network listener as the configuration's {@code [api]} table says. Thread-safe. */
final class ApiListener implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(ApiListener.class);

    private final Function<Executor, Api> routes;
    private @Nullable NetworkApi current;

    /** The settings whose address could not be bound at start-up, and is tried again. */
    private @Nullable ApiConfig awaited;

    /** {@code routes} gets the executor of the HTTP server's threads. */
    ApiListener(Function<Executor, Api> routes) {
        this.routes = routes;
    }

    /**
     * Starts to listen. If the address cannot be bound it throws, unless {@code awaitsAddress} has {@link #retry} try
     * again.
     */
    synchronized void start(@Nullable ApiConfig config, boolean awaitsAddress) {
        try {
            boolean _ = change(config, false, () -> true);
        } catch (FabricException e) {
            if (!awaitsAddress) {
                throw e;
            }
            LOG.warn("{}; trying again every second", e.getMessage());
            awaited = config;
        }
    }

    synchronized void retry() {
        try {
            boolean _ = awaited != null && change(awaited, false, () -> true);
        } catch (FabricException e) {
            // The address is still missing.
        }
    }

    /** Binds a new address, runs the rest of a reload, and changes the listener only if that succeeds. */
    synchronized <T> T change(@Nullable ApiConfig next, boolean dryRun, Supplier<T> rest) {
        if (next != null) {
            NetworkApi.check(next);
        }
        if (dryRun) {
            return rest.get();
        }
        NetworkApi old = current;
        if (old != null && next != null && old.config().address().equals(next.address())) {
            T result = rest.get();
            old.reconfigure(next);
            return result;
        }
        try (Closer undo = new Closer()) {
            NetworkApi bound = next == null ? null : undo.add(new NetworkApi(next, routes));
            T result = rest.get();
            if (bound != null) {
                bound.start();
            }
            if (old != null) {
                old.retire();
            }
            current = bound;
            awaited = null;
            Closer _ = undo.transfer();
            return result;
        }
    }

    synchronized Optional<String> url() {
        return current == null ? Optional.empty() : Optional.of(current.url());
    }

    @Override
    public synchronized void close() {
        awaited = null;
        if (current != null) {
            current.close();
        }
    }
}
