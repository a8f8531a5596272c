package io.blockwire.target.ceph;

import io.blockwire.target.config.Limits;
import io.blockwire.target.state.StateRow;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The gateways of a pool, and the gateway that owns each image for writing. The {@link Gateway}'s thread owns it.
 *
 * <p>The table is stored under the omap key {@code roster}. There, a {@code seat} row is one member, and its
 * {@code number} is the gateway id. An {@code image} row is one {@link Claim}.
 */
final class MemberTable {
    /** Stands for no gateway. Real gateway ids start at 1. */
    static final int NO_GATEWAY = 0;

    private final SortedMap<Integer, Member> byId = new TreeMap<>();

    /** The claims to write ownership, by RBD image id. An image that no gateway owns has no entry. */
    private final SortedMap<String, Claim> claims = new TreeMap<>();

    /**
     * A gateway that has joined the pool. A gateway that has left keeps its id until another gateway needs that id,
     * because hosts remember the controller and port ids that are derived from the id.
     *
     * @param client the address of its Ceph client; empty once the gateway has left or has been fenced
     */
    private record Member(String uuid, String client) {}

    /**
     * The ids of the gateway that owns an image for writing, and of the gateway that has requested the ownership.
     * Either id may be {@link #NO_GATEWAY}.
     */
    record Claim(int owner, int wantedBy) {
        static final Claim FREE = new Claim(NO_GATEWAY, NO_GATEWAY);
    }

    static MemberTable decode(List<StateRow> rows) {
        MemberTable members = new MemberTable();
        StateRow.all("seat", rows)
                .forEach(row -> members.add(gatewayIdIn(row, "number"), row.text("gateway"), row.text("client")));
        StateRow.all("image", rows)
                .forEach(row -> members.setClaim(
                        row.text("id"), new Claim(gatewayIdIn(row, "owner"), gatewayIdIn(row, "wanted"))));
        return members;
    }

    private static int gatewayIdIn(StateRow row, String key) {
        if (Long.compareUnsigned(row.number(key), Limits.GATEWAYS) > 0) {
            throw new IllegalArgumentException("there is no gateway id " + row.text(key));
        }
        return (int) row.number(key);
    }

    List<StateRow> encode() {
        List<StateRow> rows = new ArrayList<>();
        byId.forEach((gatewayId, member) ->
                rows.add(StateRow.of("seat", "number", gatewayId, "gateway", member.uuid, "client", member.client)));
        claims.forEach((imageId, claim) ->
                rows.add(StateRow.of("image", "id", imageId, "owner", claim.owner, "wanted", claim.wantedBy)));
        return rows;
    }

    MemberTable copy() {
        MemberTable copy = new MemberTable();
        copy.byId.putAll(byId);
        copy.claims.putAll(claims);
        return copy;
    }

    boolean isSameAs(MemberTable other) {
        return byId.equals(other.byId) && claims.equals(other.claims);
    }

    /** Returns the address of a gateway's Ceph client, or an empty string if no active gateway has that id. */
    String clientOf(int gatewayId) {
        Member member = byId.get(gatewayId);
        return member == null ? "" : member.client;
    }

    List<Integer> activeIds() {
        return byId.keySet().stream()
                .filter(gatewayId -> !clientOf(gatewayId).isEmpty())
                .toList();
    }

    boolean hasClient(String client) {
        return activeIds().stream().map(this::clientOf).anyMatch(client::equals);
    }

    /**
     * Chooses the id for a joining gateway. The first choice is its previous id, even if that is still marked active.
     * Next is an id that was never used, and then the id of a gateway that has left. Returns {@link #NO_GATEWAY} if no
     * id is available.
     */
    int gatewayIdFor(String uuid) {
        return firstId(member -> member != null && member.uuid.equals(uuid))
                .or(() -> firstId(Objects::isNull))
                .or(() -> firstId(member -> member != null && member.client.isEmpty()))
                .orElse(NO_GATEWAY);
    }

    private Optional<Integer> firstId(Predicate<@Nullable Member> which) {
        return IntStream.rangeClosed(1, Limits.GATEWAYS)
                .boxed()
                .filter(gatewayId -> which.test(byId.get(gatewayId)))
                .findFirst();
    }

    void add(int gatewayId, String uuid, String client) {
        byId.put(gatewayId, new Member(uuid, client));
    }

    /** Marks a gateway as inactive, and releases its write ownership of images and its requests for ownership. */
    void markLeft(int gatewayId) {
        byId.computeIfPresent(gatewayId, (_, member) -> new Member(member.uuid, ""));
        releaseClaims(gatewayId, _ -> true);
    }

    /**
     * Releases the gateway's claims on the images whose ids match {@code images}. Each such image that the gateway owns
     * passes to the requesting gateway, if there is one. The gateway's own requests for ownership are withdrawn.
     */
    void releaseClaims(int gatewayId, Predicate<String> images) {
        for (String imageId : claims.keySet().stream().filter(images).toList()) {
            Claim claim = claim(imageId);
            int wantedBy = claim.wantedBy == gatewayId ? NO_GATEWAY : claim.wantedBy;
            setClaim(
                    imageId,
                    claim.owner == gatewayId ? new Claim(wantedBy, NO_GATEWAY) : new Claim(claim.owner, wantedBy));
        }
    }

    Claim claim(String imageId) {
        return claims.getOrDefault(imageId, Claim.FREE);
    }

    void setClaim(String imageId, Claim claim) {
        if (claim.owner == NO_GATEWAY) {
            claims.remove(imageId);
        } else {
            claims.put(imageId, claim);
        }
    }
}
