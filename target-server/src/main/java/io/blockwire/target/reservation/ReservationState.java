package io.blockwire.target.reservation;

import io.blockwire.target.state.Row;
import io.blockwire.wire.text.EnumNames;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A volume's reservations at one moment. It never changes, so pollers read it without a lock.
 *
 * @param keys each registered host's key, in the order of registering
 * @param type null if there is no reservation
 * @param holder empty if there is no reservation, or if all registrants hold it
 * @param persistent whether it outlasts a reboot of this machine
 * @param legacyHolder the host that has all of the volume by SCSI's older RESERVE, or empty. That ends with its session, and is
 *     never saved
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

    /** What is saved of it. */
    public ReservationState lasting() {
        return withLegacyHolder("");
    }

    public ReservationState withLegacyHolder(String host) {
        return new ReservationState(generation, keys, type, holder, persistent, host);
    }

    /** Its {@link #lasting} part. The first row gets {@code more} fields, as keys and values in turn. */
    public List<Row> encode(Object... more) {
        Stream<Object> own = Stream.of(
                "generation",
                Integer.toUnsignedString(generation),
                "type",
                type == null ? "" : EnumNames.name(type),
                "holder",
                holder,
                "persistent",
                persistent);
        List<Row> rows = new ArrayList<>();
        rows.add(Row.of("reservation", Stream.concat(own, Stream.of(more)).toArray()));
        keys.forEach((host, key) -> rows.add(Row.of("registrant", "host", host, "key", Long.toUnsignedString(key))));
        return rows;
    }

    public static ReservationState decode(List<Row> rows) {
        Row head = Row.first("reservation", rows);
        Map<String, Long> keys = new LinkedHashMap<>();
        Row.all("registrant", rows).forEach(row -> keys.put(row.text("host"), row.number("key")));
        return new ReservationState(
                (int) head.number("generation"),
                keys,
                head.text("type").isEmpty() ? null : EnumNames.parse(ReservationType.class, head.text("type")),
                head.text("holder"),
                head.flag("persistent"));
    }

    /** Whether another host has all of the volume. */
    public boolean shutsOut(String host) {
        return !legacyHolder.isEmpty() && !legacyHolder.equals(host);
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
