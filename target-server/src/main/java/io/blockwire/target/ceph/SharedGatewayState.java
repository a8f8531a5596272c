package io.blockwire.target.ceph;

import io.blockwire.fabric.ceph.SharedMap;
import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.StateFileFormat;
import io.blockwire.target.state.StateRow;
import io.blockwire.wire.text.SafeText;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One gateway's copy of the state that a pool's gateways share: the member table, the heartbeats and the reservations.
 * They are keys in the omap of one RADOS object. A write is a compare-and-set on the version, so it fails if the member
 * table or any reservation has changed since the last read. The {@link Gateway}'s thread owns it. docs/state.md gives
 * the format.
 */
final class SharedGatewayState {
    static final String OBJECT = "blockwire.gateways";

    /** The omap key of a number that rises with each change of the member table or of a reservation. */
    private static final String VERSION = "version";

    /** The omap key of the {@link MemberTable}. */
    static final String MEMBER_TABLE = "roster";

    /** With a gateway id appended, the omap key of that gateway's heartbeat count and acknowledged version. */
    private static final String HEARTBEAT = "beat.";

    /** With an RBD image id appended, the omap key of that image's {@link ReservationRecord}. */
    private static final String RESERVATIONS = "reservations.";

    private static final Pattern NUMBER = Pattern.compile("\\d{1,18}");

    /** The omap keys that every {@link Gateway#step} reads: the version and all heartbeats. */
    private static final List<String> HEARTBEAT_KEYS = Stream.concat(
                    Stream.of(VERSION),
                    IntStream.rangeClosed(1, Limits.GATEWAYS).mapToObj(gatewayId -> HEARTBEAT + gatewayId))
            .toList();

    private final SharedMap map;
    private final Map<String, ReservationRecord> reservationRecords = new HashMap<>();
    private Map<String, String> heartbeats = Map.of();
    private long version = -1;
    private MemberTable members = new MemberTable();

    /** A change of the shared state that has not been written yet. */
    static final class Draft {
        final MemberTable members;
        final Map<String, ReservationRecord> reservationRecords = new HashMap<>();

        /**
         * The ids of the gateways that this draft removes because their heartbeats stopped. Writing the draft fails if
         * any of them has sent a heartbeat since.
         */
        final Set<Integer> fencedIds = new HashSet<>();

        private Draft(MemberTable members) {
            this.members = members;
        }
    }

    SharedGatewayState(SharedMap map) {
        this.map = map;
    }

    /**
     * Reads the heartbeats. Also reads the member table and the reservations of these images, if the version or the set
     * of images has changed. It may block.
     */
    void read(Set<String> imageIds) {
        heartbeats = map.get(HEARTBEAT_KEYS);
        if (number(heartbeats.getOrDefault(VERSION, "0")) == version
                && reservationRecords.keySet().equals(imageIds)) {
            return;
        }
        Map<String, String> all = map.get(Stream.concat(
                        Stream.of(VERSION, MEMBER_TABLE), imageIds.stream().map(imageId -> RESERVATIONS + imageId))
                .toList());
        version = number(all.getOrDefault(VERSION, "0"));
        members = membersIn(all);
        reservationRecords.clear();
        imageIds.forEach(imageId -> reservationRecords.put(
                imageId,
                decode(all, RESERVATIONS + imageId, ReservationRecord::decode).orElse(ReservationRecord.NONE)));
    }

    /** Returns the member table among some of the omap's keys and values. */
    static MemberTable membersIn(Map<String, String> values) {
        return decode(values, MEMBER_TABLE, MemberTable::decode).orElseGet(MemberTable::new);
    }

    private static <T> Optional<T> decode(Map<String, String> all, String key, Function<List<StateRow>, T> decoder) {
        return Optional.ofNullable(all.get(key))
                .map(text -> StateFileFormat.decode(
                        key, text, "the key " + key + " of the pool's object " + OBJECT, decoder));
    }

    /**
     * Reads the Ceph client addresses of the gateways that are members now. Any thread may call it, and it may block.
     */
    static Set<String> readActiveClients(SharedMap map) {
        MemberTable table = membersIn(map.get(List.of(MEMBER_TABLE)));
        return table.activeIds().stream().map(table::clientOf).collect(Collectors.toSet());
    }

    /** Removes the reservations of an image that no gateway has open. Any thread may call it, and it may block. */
    static void removeReservations(SharedMap map, String imageId) {
        boolean _ = map.put(Map.of(), Map.of(RESERVATIONS + imageId, ""));
    }

    private static long number(String text) {
        if (!NUMBER.matcher(text).matches()) {
            throw new TargetException(
                    ErrorCode.BAD_STATE,
                    "the pool's object " + OBJECT + " is damaged: " + SafeText.quoted(text) + " is not a number");
        }
        return Long.parseLong(text);
    }

    long version() {
        return version;
    }

    MemberTable members() {
        return members;
    }

    ReservationRecord reservationRecord(String imageId) {
        return reservationRecords.getOrDefault(imageId, ReservationRecord.NONE);
    }

    /** Returns a gateway's heartbeat, which changes with each of its writes, or an empty string if it has none. */
    String heartbeatOf(int gatewayId) {
        return heartbeats.getOrDefault(HEARTBEAT + gatewayId, "");
    }

    /**
     * Returns the version of the shared state that a gateway reports in its heartbeat. That gateway has no I/O in
     * flight from before this version.
     */
    long versionAcknowledgedBy(int gatewayId) {
        String heartbeat = heartbeatOf(gatewayId);
        return heartbeat.isEmpty() ? 0 : number(heartbeat.substring(heartbeat.indexOf(' ') + 1));
    }

    Draft draft() {
        return new Draft(members.copy());
    }

    /**
     * Writes the draft together with this gateway's next heartbeat. Returns false, and writes nothing, if the shared
     * state has changed and must be read again. It may block.
     */
    boolean write(Draft draft, int gatewayId, long acknowledgedVersion) {
        Map<String, String> expected = new HashMap<>();
        expected.put(VERSION, version == 0 ? "" : String.valueOf(version));
        draft.fencedIds.forEach(other -> expected.put(HEARTBEAT + other, heartbeatOf(other)));

        Map<String, String> values = new HashMap<>();
        draft.reservationRecords.forEach((imageId, reservationRecord) -> values.put(
                RESERVATIONS + imageId, StateFileFormat.encode(RESERVATIONS + imageId, reservationRecord.encode())));
        if (!draft.members.isSameAs(members)) {
            values.put(MEMBER_TABLE, StateFileFormat.encode(MEMBER_TABLE, draft.members.encode()));
        }
        long next = values.isEmpty() ? version : version + 1;
        values.put(VERSION, String.valueOf(next));
        String heartbeat = heartbeatOf(gatewayId);
        values.put(
                HEARTBEAT + gatewayId,
                (heartbeat.isEmpty() ? 1 : number(heartbeat.split(" ", -1)[0]) + 1) + " " + acknowledgedVersion);
        if (!map.put(expected, values)) {
            return false;
        }
        version = next;
        members = draft.members;
        reservationRecords.putAll(draft.reservationRecords);
        return true;
    }
}
