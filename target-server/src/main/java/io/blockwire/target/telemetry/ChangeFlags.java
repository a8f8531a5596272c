package io.blockwire.target.telemetry;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.function.IntConsumer;

/**
 * One byte for each of many objects, which says that the object has changed. It lets a periodic task visit only what
 * has changed. Any thread may raise a flag, and one thread takes them.
 *
 * <p>Raising a flag that is up only reads it, so pollers do not contend for the flags' cache lines. It uses no fence
 * either. A change may therefore become visible just after its flag was taken, and the taker must look at the object
 * once more in its next round.
 */
public final class ChangeFlags {
    private static final VarHandle FLAGS = MethodHandles.arrayElementVarHandle(byte[].class);

    /** The flags are compared with this, because {@link Arrays#mismatch} compares many bytes in one instruction. */
    private static final byte[] NONE_RAISED = new byte[4096];

    private final byte[] flags;

    /** The flag of one object. */
    public static final class Flag implements LatencyHistogram.Owner {
        /** A flag that nobody takes. */
        public static final Flag UNWATCHED = new Flag(new byte[] {1}, 0);

        private final byte[] flags;
        private final int index;

        private Flag(byte[] flags, int index) {
            this.flags = flags;
            this.index = index;
        }

        /** Raises the flag. It allocates nothing. */
        @Override
        public void onChange() {
            if ((byte) FLAGS.getOpaque(flags, index) == 0) {
                FLAGS.setRelease(flags, index, (byte) 1);
            }
        }
    }

    public ChangeFlags(int count) {
        flags = new byte[count];
    }

    public Flag flag(int index) {
        return new Flag(flags, index);
    }

    /** Returns whether any of the first {@code count} flags is raised. */
    boolean anyRaised(int count) {
        return nextRaised(0, count) < count;
    }

    /** Lowers the raised flags among the first {@code count}, and passes their indexes to {@code changed}. */
    public void take(int count, IntConsumer changed) {
        for (int index = nextRaised(0, count); index < count; index = nextRaised(index + 1, count)) {
            byte _ = (byte) FLAGS.getAndSet(flags, index, (byte) 0);
            changed.accept(index);
        }
    }

    /** Returns the index of the first raised flag from {@code first} on, or {@code count} if there is none below it. */
    private int nextRaised(int first, int count) {
        VarHandle.acquireFence();
        for (int from = first; from < count; from += NONE_RAISED.length) {
            int length = Math.min(NONE_RAISED.length, count - from);
            int found = Arrays.mismatch(flags, from, from + length, NONE_RAISED, 0, length);
            if (found >= 0) {
                return from + found;
            }
        }
        return count;
    }
}
