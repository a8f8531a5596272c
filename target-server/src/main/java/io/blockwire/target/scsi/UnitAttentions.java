package io.blockwire.target.scsi;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.scsi.Sense;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;

/** The unit attentions that one nexus has yet to hear of. The control plane raises them; any thread may take one. */
final class UnitAttentions {
    /** In the order of reporting. Each has a bit, by its place here. */
    private static final List<Integer> CODES = List.of(
            Sense.POWER_ON_OR_RESET,
            Sense.LOGICAL_UNIT_RESET,
            Sense.ACCESS_STATE_CHANGED,
            Sense.CAPACITY_CHANGED,
            Sense.MODE_PARAMETERS_CHANGED,
            Sense.RESERVATIONS_PREEMPTED,
            Sense.RESERVATIONS_RELEASED,
            Sense.REGISTRATIONS_PREEMPTED);

    private final AtomicIntegerArray pending = new AtomicIntegerArray(Limits.VOLUMES);
    /** This one is reported once, by whichever unit is asked first. */
    private final AtomicBoolean lunsChanged = new AtomicBoolean();

    void raise(int lun, int code) {
        int bit = 1 << CODES.indexOf(code);
        pending.updateAndGet(lun, bits -> bits | bit);
    }

    void setLunsChanged(boolean changed) {
        lunsChanged.set(changed);
    }

    /** The most urgent one's sense code, or none. */
    int take(int lun) {
        int bits = pending.get(lun);
        if (bits != 0) {
            bits = pending.getAndUpdate(lun, all -> all & (all - 1));
        }
        if (bits != 0) {
            return CODES.get(Integer.numberOfTrailingZeros(bits));
        }
        return lunsChanged.get() && lunsChanged.getAndSet(false) ? Sense.REPORTED_LUNS_CHANGED : Sense.NONE;
    }
}
