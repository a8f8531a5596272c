package io.blockwire.target.ceph;

import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.Transition;
import io.blockwire.target.state.Row;
import io.blockwire.wire.text.EnumNames;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * An image's reservations, as they are kept in the pool.
 *
 * @param version the board's, when they were written
 * @param soleClient the gateway through which the {@link ReservationState#legacyHolder} host came
 * @param notices of the change that led to them
 */
record ReservationRecord(
        long version, ReservationState state, String soleClient, Map<String, Transition.Notice> notices) {
    static final ReservationRecord NONE = new ReservationRecord(0, ReservationState.NONE, "", Map.of());

    static ReservationRecord decode(List<Row> rows) {
        Row head = Row.first("reservation", rows);
        Map<String, Transition.Notice> notices = new LinkedHashMap<>();
        Row.all("notice", rows)
                .forEach(row ->
                        notices.put(row.text("host"), EnumNames.parse(Transition.Notice.class, row.text("kind"))));
        return new ReservationRecord(
                head.number("version"),
                ReservationState.decode(rows).withLegacyHolder(head.text("sole")),
                head.text("client"),
                notices);
    }

    List<Row> encode() {
        List<Row> rows = state.encode("version", version, "sole", state.legacyHolder(), "client", soleClient);
        notices.forEach((host, notice) -> rows.add(Row.of("notice", "host", host, "kind", EnumNames.name(notice))));
        return rows;
    }

    /** A RESERVE ends with its session, and so with its gateway. */
    ReservationState stateUnder(MemberTable roster) {
        return state.legacyHolder().isEmpty() || roster.hasClient(soleClient) ? state : state.lasting();
    }
}
