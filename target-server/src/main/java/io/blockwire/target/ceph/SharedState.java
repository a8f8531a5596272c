package io.blockwire.target.ceph;

import io.blockwire.fabric.ceph.SharedMap;
import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.Row;
import io.blockwire.target.state.RowText;
import io.blockwire.wire.text.SafeText;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a pool's gateways share, as one of them last read it. Each write is refused if the roster or any reservation
 * has changed since, which the version tells. docs/state.md gives the format.
 */
final class SharedState {
    static final String OBJECT = "blockwire.gateways";

    private static final String VERSION = "version";
    private static final String ROSTER = "roster";
    private static final String BEAT = "beat.";
    private static final String RESERVATIONS = "reservations.";
    private static final Pattern NUMBER = Pattern.compile("\\d{1,18}");

    private static final List<String> PULSE = Stream.concat(
                    Stream.of(VERSION),
                    IntStream.rangeClosed(1, Limits.GATEWAYS).mapToObj(seat -> BEAT + seat))
            .toList();

    private final SharedMap map;
    private final Map<String, ReservationRecord> postings = new HashMap<>();
    private Map<String, String> pulse = Map.of();
    private long version = -1;
    private MemberTable roster = new MemberTable();

    /** A change of the board. */
    static final class Draft {
        final MemberTable roster;
        final Map<String, ReservationRecord> postings = new HashMap<>();

        /** The seats whose silence it relies on. */
        final Set<Integer> silent = new HashSet<>();

        private Draft(MemberTable roster) {
            this.roster = roster;
        }
    }

    SharedState(SharedMap map) {
        this.map = map;
    }

    /** With the reservations of these images. */
    void read(Set<String> images) {
        pulse = map.get(PULSE);
        if (number(pulse.getOrDefault(VERSION, "0")) == version
                && postings.keySet().equals(images)) {
            return;
        }
        Map<String, String> all = map.get(
                Stream.concat(Stream.of(VERSION, ROSTER), images.stream().map(image -> RESERVATIONS + image))
                        .toList());
        version = number(all.getOrDefault(VERSION, "0"));
        roster = decode(all, ROSTER, MemberTable::decode).orElseGet(MemberTable::new);
        postings.clear();
        images.forEach(image -> postings.put(
                image,
                decode(all, RESERVATIONS + image, ReservationRecord::decode).orElse(ReservationRecord.NONE)));
    }

    private static <T> Optional<T> decode(Map<String, String> all, String key, Function<List<Row>, T> decoder) {
        return Optional.ofNullable(all.get(key))
                .map(text -> RowText.decode(key, text, "the key " + key + " of the pool's object " + OBJECT, decoder));
    }

    private static long number(String text) {
        if (!NUMBER.matcher(text).matches()) {
            throw new TargetException(
                    ErrorCode.BAD_STATE,
                    "the pool's object " + OBJECT + " is damaged: " + SafeText.quoted(text) + " is no number");
        }
        return Long.parseLong(text);
    }

    long version() {
        return version;
    }

    MemberTable roster() {
        return roster;
    }

    ReservationRecord posting(String image) {
        return postings.getOrDefault(image, ReservationRecord.NONE);
    }

    /** It changes with each write from that seat. */
    String beatOf(int seat) {
        return pulse.getOrDefault(BEAT + seat, "");
    }

    /** No I/O that an older version let in is under way at that seat. */
    long seenBy(int seat) {
        String beat = beatOf(seat);
        return beat.isEmpty() ? 0 : number(beat.substring(beat.indexOf(' ') + 1));
    }

    Draft draft() {
        return new Draft(roster.copy());
    }

    /** Writes the draft together with the seat's next beat. False if the board must be read again first. */
    boolean write(Draft draft, int seat, long seen) {
        Map<String, String> expected = new HashMap<>();
        expected.put(VERSION, version == 0 ? "" : String.valueOf(version));
        draft.silent.forEach(other -> expected.put(BEAT + other, beatOf(other)));

        Map<String, String> values = new HashMap<>();
        draft.postings.forEach((image, posting) ->
                values.put(RESERVATIONS + image, RowText.encode(RESERVATIONS + image, posting.encode())));
        if (!draft.roster.isSameAs(roster)) {
            values.put(ROSTER, RowText.encode(ROSTER, draft.roster.encode()));
        }
        long next = values.isEmpty() ? version : version + 1;
        values.put(VERSION, String.valueOf(next));
        String beat = beatOf(seat);
        values.put(BEAT + seat, (beat.isEmpty() ? 1 : number(beat.split(" ", -1)[0]) + 1) + " " + seen);
        if (!map.put(expected, values)) {
            return false;
        }
        version = next;
        roster = draft.roster;
        postings.putAll(draft.postings);
        return true;
    }
}
