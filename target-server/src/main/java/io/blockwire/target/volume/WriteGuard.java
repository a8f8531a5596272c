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
 * gateway at a time. An implementation is thread-safe. The default methods implement {@link #LOCAL}.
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

    /** Returns this target's id among the volume's gateways, or empty unless the volume {@link #isShared is shared}. */
    default Optional<GatewayId> gatewayId() {
        return Optional.empty();
    }

    /**
     * Returns the epoch: the number of the current period of write ownership, which is the right of one gateway at a
     * time to write the image. A command notes the epoch when it arrives, and may change blocks only while that epoch
     * lasts. The number is positive only while this target may write.
     */
    default int epoch() {
        return 1;
    }

    /** Asks the gateway that has write ownership to hand it over, as a host's write would. */
    default void requestOwnership() {}

    /**
     * Gives the current epoch the number that it had under the volume's previous guard, so that the commands that
     * arrived before a move are carried out after it.
     */
    default void continueEpoch(int number) {}

    /**
     * Decides on an operation that is about to reach the store. Returns {@link Outcome#OK} if it may run, or the
     * outcome with which it must fail. Returns null if the operation must wait; the guard resumes it later, and it asks
     * again.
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

    /**
     * Returns why this gateway has lost its lease on the Ceph image, for example by being fenced, or empty if it has
     * not. After such a loss the volume must be reopened.
     */
    default Optional<String> fenceCause() {
        return Optional.empty();
    }

    /** Runs the guard's timers, and returns whether {@link #pathState} has changed. Call it ten times a second. */
    default boolean tick() {
        return false;
    }

    /**
     * Gives the guard {@link Volume#barrier}, which waits for the I/O in flight. The guard calls it before handing the
     * right to write the image to another gateway.
     */
    default void setBarrier(Supplier<CompletableFuture<Void>> barrier) {}

    /** Tells the guard whether hosts may write the volume. If not, this gateway needs no right to write the image. */
    default void setWritable(boolean writable) {}

    /** Resumes all waiting operations, and lets none wait from now on: the volume is being removed. */
    default void close() {}
}
