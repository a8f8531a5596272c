package io.blockwire.target.storage;

import io.blockwire.fabric.Resource;
import io.blockwire.target.ceph.PoolSession;
import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.StateFileFormat;
import io.blockwire.target.state.StateRow;
import io.blockwire.wire.text.SafeText;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The records of a Ceph storage, as keys in the omap of one RADOS object that all gateways read and write. Each change
 * raises a version and is noted in a ring of keys, so that other gateways read only the records that have changed. Each
 * gateway reports there which version it has applied. docs/state.md gives the format. Thread-safe.
 */
public final class CephRecords implements RecordStore {
    private static final String VERSION = "version";
    private static final String RECORD = "record.";
    private static final String CHANGE = "change.";
    private static final String APPLIED = "applied.";

    /** The changes that the ring holds. A gateway that is further behind reads all records again. */
    private static final int RING = 1024;

    private static final List<String> APPLIED_KEYS = IntStream.rangeClosed(1, Limits.GATEWAYS)
            .mapToObj(id -> APPLIED + id)
            .toList();

    private final PoolSession session;

    /**
     * The changes after some version.
     *
     * @param keys the keys of the changed records, or null if any may have changed
     */
    public record Changes(long version, @Nullable Set<String> keys) {}

    CephRecords(PoolSession session) {
        this.session = session;
    }

    PoolSession session() {
        return session;
    }

    @Override
    public String id() {
        return session.poolId();
    }

    @Override
    public String client() {
        return session.address();
    }

    @Override
    public Set<String> activeClients() {
        return session.activeClients();
    }

    @Override
    public List<String> keys() {
        return session.onVolumes(map -> map.keys(RECORD)).stream()
                .map(key -> key.substring(RECORD.length()))
                .toList();
    }

    private Map<String, String> get(Collection<String> keys) {
        return session.onVolumes(map -> map.get(keys));
    }

    @Override
    public <T> T read(String key, Function<List<StateRow>, T> decoder) {
        return decode(get(List.of(RECORD + key)), RECORD + key, decoder);
    }

    private static <T> T decode(Map<String, String> values, String key, Function<List<StateRow>, T> decoder) {
        String text = values.get(key);
        return text == null
                ? decoder.apply(List.of())
                : StateFileFormat.decode(
                        key,
                        text,
                        "the key " + SafeText.quoted(key) + " of the pool's object " + PoolSession.VOLUMES_OBJECT,
                        decoder);
    }

    private static long versionIn(Map<String, String> values) {
        String text = values.getOrDefault(VERSION, "0");
        if (!text.matches("\\d{1,18}")) {
            throw new TargetException(
                    ErrorCode.BAD_STATE,
                    "the pool's object " + PoolSession.VOLUMES_OBJECT + " has a damaged " + VERSION);
        }
        return Long.parseLong(text);
    }

    public long version() {
        return versionIn(get(List.of(VERSION)));
    }

    @Override
    public List<StateRow> update(String key, UnaryOperator<List<StateRow>> change) {
        while (true) { // each failed round means that another change has succeeded
            Map<String, String> found = get(List.of(VERSION, RECORD + key));
            List<StateRow> before = decode(found, RECORD + key, rows -> rows);
            List<StateRow> after = change.apply(before);
            long next = versionIn(found) + 1;
            Map<String, String> values = Map.of(
                    VERSION,
                    String.valueOf(next),
                    CHANGE + next % RING,
                    key,
                    RECORD + key,
                    after.isEmpty() ? "" : StateFileFormat.encode(RECORD + key, after));
            if (after.equals(before)
                    || session.onVolumes(map -> map.put(Map.of(VERSION, found.getOrDefault(VERSION, "")), values))) {
                return after;
            }
        }
    }

    /** Returns the changes after a version. With a negative version, any record may have changed. */
    public Changes changesAfter(long known) {
        long version = version();
        if (known < 0 || version < known || version - known > RING) {
            return new Changes(version, null);
        } else if (version == known) {
            return new Changes(version, Set.of());
        }
        Map<String, String> ring = new HashMap<>(get(Stream.concat(
                        Stream.of(VERSION),
                        LongStream.rangeClosed(known + 1, version).mapToObj(each -> CHANGE + each % RING))
                .toList()));
        boolean overwritten = versionIn(ring) - known > RING;
        ring.remove(VERSION);
        return new Changes(version, overwritten ? null : Set.copyOf(ring.values()));
    }

    /**
     * Reports that this gateway has applied all changes up to a version, apart from those of the {@code unfinished}
     * keys. The first report makes other gateways wait for this one, so it must come before any record is read.
     */
    public void reportApplied(long version, Set<String> unfinished) {
        String key = APPLIED + session.lease().gatewayId();
        List<StateRow> rows = Stream.concat(
                        Stream.of(StateRow.of("applied", "client", client(), "version", version)),
                        unfinished.stream().map(each -> StateRow.of("unfinished", "key", each)))
                .toList();
        boolean _ = session.onVolumes(map -> map.put(Map.of(), Map.of(key, StateFileFormat.encode(key, rows))));
    }

    /** Withdraws this gateway's report, so that no other gateway waits for it. */
    void withdrawReport() {
        boolean _ = session.onVolumes(
                map -> map.put(Map.of(), Map.of(APPLIED + session.lease().gatewayId(), "")));
    }

    /** Returns whether each other gateway has applied a record as of this version, has left, or has been fenced. */
    public boolean isAppliedByOthers(String key, long version) {
        Map<String, String> reports = get(APPLIED_KEYS);
        Set<String> behind = new HashSet<>();
        reports.keySet()
                .forEach(gateway -> decode(reports, gateway, rows -> {
                    StateRow head = StateRow.first("applied", rows);
                    return (head.number("version") < version
                                    || StateRow.all("unfinished", rows)
                                            .anyMatch(row -> row.text("key").equals(key)))
                            && behind.add(head.text("client"));
                }));
        behind.remove(client());
        return behind.isEmpty() || Collections.disjoint(behind, activeClients());
    }

    /** See {@link PoolSession#waitForPeers}. */
    public Resource waitForPeers() {
        return session.waitForPeers();
    }
}
