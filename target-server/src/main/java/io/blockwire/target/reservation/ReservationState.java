package io.blockwire.target.reservation;

import io.blockwire.target.state.StateRow;
import io.blockwire.wire.text.EnumNames;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A volume's registrations and reservation at one moment. It is immutable, so pollers read it without a lock.
 *
 * @param generation the count of changes to the registrations: SCSI's PRGENERATION and NVMe's GEN
 * @param keys each registered host's reservation key, in the order of registration
 * @param type the type of the reservation, or null if there is no reservation
 * @param holder the host that holds the reservation; empty if there is none, or if all registrants hold it
 * @param persistent whether the state survives a reboot of this machine: SCSI's APTPL and NVMe's PTPL
 * @param legacyHolder the host that has reserved the volume with SPC-2's RESERVE, or empty. Such a reservation ends
 *     with its session, and is never saved in the state folder
 */
public record ReservationState(
        int generation,
        Map<String, Long> keys,
        @Nullable ReservationType type,
        String holder,
        boolean persistent,
        String legacyHolder) {
    public static final ReservationState NONE = new ReservationState(0, Map.of(), null, "", true);

    public ReservationState {
        keys = Collections.unmodifiableMap(new LinkedHashMap<>(keys));
    }

    public ReservationState(
            int generation, Map<String, Long> keys, @Nullable ReservationType type, String holder, boolean persistent) {
        this(generation, keys, type, holder, persistent, "");
    }

    /** Returns the part of the state that is saved: everything but the holder of an SPC-2 RESERVE. */
    public ReservationState withoutLegacyHolder() {
        return withLegacyHolder("");
    }

    public ReservationState withLegacyHolder(String host) {
        return new ReservationState(generation, keys, type, holder, persistent, host);
    }

    /**
     * Encodes the state as rows (lines) of a state file, leaving out the holder of an SPC-2 RESERVE.
     * {@code extraFields} are alternating field names and values to add to the first row.
     */
    public List<StateRow> encode(Object... extraFields) {
        Stream<Object> own = Stream.of(
                "generation",
                Integer.toUnsignedString(generation),
                "type",
                type == null ? "" : EnumNames.name(type),
                "holder",
                holder,
                "persistent",
                persistent);
        List<StateRow> rows = new ArrayList<>();
        rows.add(StateRow.of(
                "reservation", Stream.concat(own, Stream.of(extraFields)).toArray()));
        keys.forEach(
                (host, key) -> rows.add(StateRow.of("registrant", "host", host, "key", Long.toUnsignedString(key))));
        return rows;
    }

    public static ReservationState decode(List<StateRow> rows) {
        StateRow head = StateRow.first("reservation", rows);
        Map<String, Long> keys = new LinkedHashMap<>();
        StateRow.all("registrant", rows).forEach(row -> keys.put(row.text("host"), row.number("key")));
        return new ReservationState(
                (int) head.number("generation"),
                keys,
                head.text("type").isEmpty() ? null : EnumNames.parse(ReservationType.class, head.text("type")),
                head.text("holder"),
                head.flag("persistent"));
    }

    /** Returns true if another host has reserved the volume with SPC-2's RESERVE. */
    public boolean isLegacyReservedByAnother(String host) {
        return !legacyHolder.isEmpty() && !legacyHolder.equals(host);
    }

    /** Returns true if the host may read the volume or, with {@code write}, may write it. */
    @SuppressWarnings("ReferenceEquality")
    public boolean allows(String host, boolean write) {
        if (this == NONE) {
            return true;
        } else if (isLegacyReservedByAnother(host)) {
            return false;
        }
        return type == null
                || (!write && type.allowsAnyHostToRead())
                || (type.allowsAllRegistrants() ? keys.containsKey(host) : holder.equals(host));
    }

    /** Returns true if the host is a holder of the persistent reservation. */
    public boolean isHeldBy(String host) {
        return type != null && (type.isHeldByAllRegistrants() ? keys.containsKey(host) : holder.equals(host));
    }
}
