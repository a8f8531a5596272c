package io.blockwire.target.volume;

import io.blockwire.target.config.PathState;
import io.blockwire.target.store.Resumable;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether this target may read or change a volume now. A volume that only this target serves has
 * {@link #LOCAL}, which always allows both. A volume that several gateways serve has a guard that allows writes on one
 * gateway at a time. An implementation is thread-safe. The default methods are those of the local form.
 */
public interface WriteGuard {
    /** The guard of a volume that no other target serves. */
    WriteGuard LOCAL = new WriteGuard() {};

    /**
     * Identifies this target among the gateways that serve a volume.
     *
     * @param cluster identifies the group of gateways, and is the same on all of them
     * @param id this gateway's number within the group, from 1
     */
    record GatewayId(String cluster, int id) {}

    /** Whether other gateways may serve the volume too. */
    default boolean isShared() {
        return false;
    }

    /** Empty unless the volume {@link #isShared is shared}. */
    default Optional<GatewayId> gatewayId() {
        return Optional.empty();
    }

    /**
     * Identifies the current period of write ownership. A command notes the epoch when it arrives, and may change
     * blocks only while that epoch lasts.
     */
    default int epoch() {
        return 0;
    }

    /**
     * Decides on an operation that is about to reach the store. Returns null if the operation must wait; the guard then
     * resumes it later, and the operation asks again.
     *
     * @param allowed whether the volume's reservations allow the operation
     * @param changes whether the operation changes blocks
     * @param arrivalEpoch the {@link #epoch} when its command arrived
     */
    default @Nullable Outcome admit(Resumable operation, boolean allowed, boolean changes, int arrivalEpoch) {
        return allowed ? Outcome.OK : Outcome.CONFLICT;
    }

    /** Removes an operation that waits in {@link #admit}. Returns false if the operation has already been resumed. */
    default boolean withdraw(Resumable operation) {
        return false;
    }

    /** The ANA or ALUA state that hosts are told for their path to the volume through this target. */
    default PathState pathState() {
        return PathState.OPTIMIZED;
    }

    /** Why this gateway was fenced or has otherwise lost its lease, so that the volume must be reopened; else empty. */
    default Optional<String> fenceCause() {
        return Optional.empty();
    }

    /** Runs the guard's timers, and returns whether {@link #pathState} has changed. Call it ten times a second. */
    default boolean tick() {
        return false;
    }

    /** Gives the guard the volume's {@link Volume#barrier}, which it runs before it hands write ownership over. */
    default void setBarrier(Supplier<CompletableFuture<Void>> barrier) {}

    /** Tells the guard whether hosts may write the volume. A read-only volume needs no write ownership. */
    default void setWritable(boolean writable) {}

    /** Resumes all waiting operations, and lets none wait from now on: the volume is being removed. */
    default void close() {}
}
