package io.blockwire.target.reservation;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A volume's reservations at one moment. It never changes, so pollers read it without a lock.
 *
 * @param keys each registered host's key, in the order of registering
 * @param type null if there is no reservation
 * @param holder empty if there is no reservation, or if all registrants hold it
 * @param persistent whether it outlasts a reboot of this machine
 * @param sole the host that has all of the volume by SCSI's older RESERVE, or empty. That ends with its session, and is
 *     never saved
 */
public record ReservationState(
        int generation,
        Map<String, Long> keys,
        @Nullable ReservationType type,
        String holder,
        boolean persistent,
        String sole) {
    public static final ReservationState NONE = new ReservationState(0, Map.of(), null, "", true);

    public ReservationState {
        keys = Collections.unmodifiableMap(new LinkedHashMap<>(keys));
    }

    public ReservationState(
            int generation, Map<String, Long> keys, @Nullable ReservationType type, String holder, boolean persistent) {
        this(generation, keys, type, holder, persistent, "");
    }

    /** What is saved of it. */
    ReservationState lasting() {
        return new ReservationState(generation, keys, type, holder, persistent);
    }

    /** Whether another host has all of the volume. */
    public boolean shutsOut(String host) {
        return !sole.isEmpty() && !sole.equals(host);
    }

    public boolean allows(String host, boolean write) {
        if (shutsOut(host)) {
            return false;
        }
        return type == null
                || (!write && type.letsAnyoneRead())
                || (type.admitsRegistrants() ? keys.containsKey(host) : holder.equals(host));
    }

    public boolean isHeldBy(String host) {
        return type != null && (type.isHeldByAll() ? keys.containsKey(host) : holder.equals(host));
    }
}
