package io.blockwire.target.ceph;

import io.blockwire.target.config.Limits;
import io.blockwire.target.state.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Which gateways a pool has, and which of them writes each image. */
final class MemberTable {
    static final int NOBODY = 0;

    private final SortedMap<Integer, Seat> seats = new TreeMap<>();
    private final SortedMap<String, Claim> claims = new TreeMap<>();

    /**
     * A gateway that leaves keeps its number for as long as no other needs it: hosts remember ids that follow from it.
     *
     * @param client its address in Ceph; empty once it has left
     */
    private record Seat(String gateway, String client) {}

    /** Both are seats. */
    record Claim(int owner, int wantedBy) {
        static final Claim FREE = new Claim(NOBODY, NOBODY);
    }

    static MemberTable decode(List<Row> rows) {
        MemberTable roster = new MemberTable();
        Row.all("seat", rows)
                .forEach(row -> roster.seat(seatIn(row, "number"), row.text("gateway"), row.text("client")));
        Row.all("image", rows)
                .forEach(row -> roster.set(row.text("id"), new Claim(seatIn(row, "owner"), seatIn(row, "wanted"))));
        return roster;
    }

    private static int seatIn(Row row, String key) {
        if (Long.compareUnsigned(row.number(key), Limits.GATEWAYS) > 0) {
            throw new IllegalArgumentException("there is no seat " + row.text(key));
        }
        return (int) row.number(key);
    }

    List<Row> encode() {
        List<Row> rows = new ArrayList<>();
        seats.forEach((number, cpuBinding) ->
                rows.add(Row.of("seat", "number", number, "gateway", cpuBinding.gateway, "client", cpuBinding.client)));
        claims.forEach(
                (id, claim) -> rows.add(Row.of("image", "id", id, "owner", claim.owner, "wanted", claim.wantedBy)));
        return rows;
    }

    MemberTable copy() {
        MemberTable copy = new MemberTable();
        copy.seats.putAll(seats);
        copy.claims.putAll(claims);
        return copy;
    }

    boolean isSameAs(MemberTable other) {
        return seats.equals(other.seats) && claims.equals(other.claims);
    }

    /** Empty if the seat is vacant. */
    String clientAt(int number) {
        Seat cpuBinding = seats.get(number);
        return cpuBinding == null ? "" : cpuBinding.client;
    }

    List<Integer> occupied() {
        return seats.keySet().stream()
                .filter(number -> !clientAt(number).isEmpty())
                .toList();
    }

    boolean hasClient(String client) {
        return occupied().stream().map(this::clientAt).anyMatch(client::equals);
    }

    /** The one that it had, even if that is still occupied; or a new one; or a vacant one; or none. */
    int seatFor(String gateway) {
        return firstSeat(cpuBinding -> cpuBinding != null && cpuBinding.gateway.equals(gateway))
                .or(() -> firstSeat(Objects::isNull))
                .or(() -> firstSeat(cpuBinding -> cpuBinding != null && cpuBinding.client.isEmpty()))
                .orElse(NOBODY);
    }

    private Optional<Integer> firstSeat(Predicate<@Nullable Seat> which) {
        return IntStream.rangeClosed(1, Limits.GATEWAYS)
                .boxed()
                .filter(number -> which.test(seats.get(number)))
                .findFirst();
    }

    void seat(int number, String gateway, String client) {
        seats.put(number, new Seat(gateway, client));
    }

    void vacate(int number) {
        seats.computeIfPresent(number, (_, cpuBinding) -> new Seat(cpuBinding.gateway, ""));
        giveUp(number, _ -> true);
    }

    /** Those of the images that the seat has go to whoever wants them, and it wants none of them. */
    void giveUp(int seat, Predicate<String> images) {
        for (String image : claims.keySet().stream().filter(images).toList()) {
            Claim claim = claim(image);
            int wantedBy = claim.wantedBy == seat ? NOBODY : claim.wantedBy;
            set(image, claim.owner == seat ? new Claim(wantedBy, NOBODY) : new Claim(claim.owner, wantedBy));
        }
    }

    Claim claim(String image) {
        return claims.getOrDefault(image, Claim.FREE);
    }

    void set(String image, Claim claim) {
        if (claim.owner == NOBODY) {
            claims.remove(image);
        } else {
            claims.put(image, claim);
        }
    }
}
