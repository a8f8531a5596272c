package io.blockwire.target.ceph;

import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.state.StateRow;
import io.blockwire.wire.text.EnumNames;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * An image's reservations, as they are stored in the pool. It is immutable. The stored key {@code sole} holds the
 * {@link ReservationState#legacyHolder}.
 *
 * @param version the version of the {@link SharedGatewayState} with which this record was written
 * @param legacyHolderClient the Ceph client address of the gateway through which a host holds a legacy SCSI RESERVE
 * @param notices what each host is to be told about the change that produced this record, by host
 */
record ReservationRecord(
        long version,
        ReservationState state,
        String legacyHolderClient,
        Map<String, ReservationTransition.Notice> notices) {
    static final ReservationRecord NONE = new ReservationRecord(0, ReservationState.NONE, "", Map.of());

    static ReservationRecord decode(List<StateRow> rows) {
        StateRow head = StateRow.first("reservation", rows);
        Map<String, ReservationTransition.Notice> notices = new LinkedHashMap<>();
        StateRow.all("notice", rows)
                .forEach(row -> notices.put(
                        row.text("host"), EnumNames.parse(ReservationTransition.Notice.class, row.text("kind"))));
        return new ReservationRecord(
                head.number("version"),
                ReservationState.decode(rows).withLegacyHolder(head.text("sole")),
                head.text("client"),
                notices);
    }

    List<StateRow> encode() {
        List<StateRow> rows =
                state.encode("version", version, "sole", state.legacyHolder(), "client", legacyHolderClient);
        notices.forEach(
                (host, notice) -> rows.add(StateRow.of("notice", "host", host, "kind", EnumNames.name(notice))));
        return rows;
    }

    /**
     * Returns the reservations in effect: the stored state, but without a legacy SCSI RESERVE whose holder's gateway
     * has left the pool. Such a reservation ends with its session, and the session ended with that gateway.
     */
    ReservationState effectiveState(MemberTable members) {
        return state.legacyHolder().isEmpty() || members.hasClient(legacyHolderClient)
                ? state
                : state.withoutLegacyHolder();
    }
}
