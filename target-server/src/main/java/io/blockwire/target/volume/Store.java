package io.blockwire.target.volume;

import io.blockwire.fabric.Resource;
import org.jspecify.annotations.Nullable;

/** What holds a volume's bytes. It knows nothing of order, hosts or reservations. */
public interface Store extends Resource {
    /** Starts a step, whose range is valid. It finishes on this thread, perhaps before this returns. */
    void start(StoreOp op);

    /** Takes the result of what {@link #start} gave to a queue. */
    default void resume(StoreOp op, long result) {
        op.finish(result < 0 ? (int) -result : 0);
    }

    /** Whether it does a write's copying by itself, before {@link #start} returns. */
    default boolean isInMemory() {
        return false;
    }

    /** The address at which a range can be read in place, or 0 if there is none. */
    default long addressOf(long position, long length) {
        return 0;
    }

    /** Null unless other gateways may serve it too. */
    default @Nullable WriteOwnership ownership() {
        return null;
    }

    /** Whether it can compare and write so many bytes in one step. */
    default boolean comparesAndWrites(long bytes) {
        return false;
    }

    /** Whether what was discarded reads as zeroes. */
    boolean discardZeroes();

    /** Whether a write can be lost until it is synced. */
    default boolean hasCache() {
        return false;
    }

    /** Whether it keeps what it is given, so that the order of reads and writes matters. */
    default boolean keepsData() {
        return true;
    }

    default boolean isWritable() {
        return true;
    }

    /** Makes room for {@code size} bytes, and returns whether it had to. It may block, and hosts may be using it. */
    boolean extendTo(long size);

    /** Hosts are offered this many of its bytes from now on. */
    default void setSize(long bytes) {}

    /** Makes its size durable, while it is in use. It may block. */
    default void syncSize() {}

    /** Makes everything durable. It may block, and nothing else may be under way. */
    default void sync() {}
}
