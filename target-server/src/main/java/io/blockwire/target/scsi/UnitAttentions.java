package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.scsi.Sense;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The unit attention conditions that are pending for one I_T nexus (SAM-5, "Unit attention conditions"). Thread-safe:
 * the conductor (control-plane) thread raises them, and any thread may take one.
 */
final class UnitAttentions {
    /** The sense codes of the conditions, in the order in which they are reported. */
    private static final List<Integer> CODES = List.of(
            Sense.POWER_ON_OR_RESET,
            Sense.LOGICAL_UNIT_RESET,
            Sense.ACCESS_STATE_CHANGED,
            Sense.CAPACITY_CHANGED,
            Sense.MODE_PARAMETERS_CHANGED,
            Sense.RESERVATIONS_PREEMPTED,
            Sense.RESERVATIONS_RELEASED,
            Sense.REGISTRATIONS_PREEMPTED);

    private static final int LUNS_PER_PAGE = 64;

    /**
     * A bit mask for each LUN. Bit n is set while the condition at index n of {@link #CODES} is pending. The masks are
     * in pages that are created on demand, because masks for all possible LUNs would take 16 KiB for each session.
     */
    private final AtomicReferenceArray<@Nullable AtomicIntegerArray> pages =
            new AtomicReferenceArray<>(Limits.VOLUMES / LUNS_PER_PAGE);

    /**
     * Whether REPORTED LUNS DATA HAS CHANGED is pending. It is reported once, by whichever logical unit is asked first.
     */
    private final AtomicBoolean lunsChanged = new AtomicBoolean();

    void raise(int lun, int code) {
        int bit = 1 << CODES.indexOf(code);
        AtomicIntegerArray pending = pages.updateAndGet(
                lun / LUNS_PER_PAGE, page -> page != null ? page : new AtomicIntegerArray(LUNS_PER_PAGE));
        requireNonNull(pending).updateAndGet(lun % LUNS_PER_PAGE, bits -> bits | bit);
    }

    void raiseLunsChanged() {
        lunsChanged.set(true);
    }

    void clearLunsChanged() {
        lunsChanged.set(false);
    }

    /** Clears the most urgent condition of a LUN and returns its sense code, or returns {@link Sense#NONE}. */
    int take(int lun) {
        AtomicIntegerArray pending = pages.get(lun / LUNS_PER_PAGE);
        int bits = pending == null || pending.get(lun % LUNS_PER_PAGE) == 0
                ? 0
                : pending.getAndUpdate(lun % LUNS_PER_PAGE, all -> all & (all - 1));
        if (bits != 0) {
            return CODES.get(Integer.numberOfTrailingZeros(bits));
        }
        return lunsChanged.get() && lunsChanged.getAndSet(false) ? Sense.REPORTED_LUNS_CHANGED : Sense.NONE;
    }
}
