package io.blockwire.target.core;

import io.blockwire.target.telemetry.RecentRows;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * What a core needs from the target that runs it.
 *
 * @param authExecutor for cryptography, which is too slow for the control plane
 * @param identities gives the lasting identity that goes with a name
 */
public record CoreContext(
        Executor conductor,
        Executor authExecutor,
        LongSupplier clock,
        Consumer<String> log,
        RecentRows refusals,
        Function<String, UUID> identities,
        ReservationCoordinator reservationCoordinator,
        HostRegistry hostRegistry,
        int pollers) {
    /** Logs that a host was turned away, and lists it in the status. */
    public void refused(ConnectionHandle connection, String host, String target, String cause) {
        log.accept("refused " + host + " at " + target + ": " + cause);
        // The address has no port, so that a host's retries share a row.
        refusals.count(Map.of(
                "host",
                host,
                "subsystem",
                target,
                "peer",
                connection.remoteAddress().host(),
                "cause",
                cause));
    }
}
