package io.blockwire.target.storage;

import io.blockwire.target.state.FileStateStore;
import io.blockwire.target.state.StateRow;
import io.blockwire.target.state.StateStore;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * The records of a folder storage. Each is one file in the state folder, so that a change costs the same however many
 * there are. Thread-safe, if calls for the same key are made one at a time.
 */
final class LocalRecords implements RecordStore {
    /** Ends each file's name, because a volume's name could end as those of temporary files do. */
    private static final String SUFFIX = ".record";

    private static final String CLIENT = "local";

    private final StateStore state;
    private final String prefix;
    private final String id;

    /** The records as they were last read or written. They outlast the deletion of their files. */
    private final Map<String, List<StateRow>> known = new ConcurrentHashMap<>();

    /** The keys whose last write failed, so that their file may hold either the old or the new rows. */
    private final Set<String> uncertain = ConcurrentHashMap.newKeySet();

    LocalRecords(StateStore state, String storage, UUID server) {
        this.state = state;
        prefix = FileStateStore.PRIVATE_PREFIX + storage + "@";
        id = server + " " + storage;
    }

    @Override
    public String id() {
        return id;
    }

    @Override
    public String client() {
        return CLIENT;
    }

    @Override
    public Set<String> activeClients() {
        return Set.of(CLIENT);
    }

    @Override
    public List<String> keys() {
        return state.names(prefix).stream()
                .filter(name -> name.endsWith(SUFFIX))
                .map(name -> name.substring(prefix.length(), name.length() - SUFFIX.length()))
                .toList();
    }

    /** Returns whether another storage, configured or not, has a record under the key. It lists the state folder. */
    boolean existsElsewhere(String key) {
        return state.names(FileStateStore.PRIVATE_PREFIX).stream()
                .anyMatch(name -> name.endsWith("@" + key + SUFFIX) && !name.startsWith(prefix));
    }

    @Override
    public <T> T read(String key, Function<List<StateRow>, T> decoder) {
        List<StateRow> rows = known.get(key);
        if (rows != null || uncertain.contains(key)) {
            return decoder.apply(rows == null ? List.of() : rows);
        }
        return state.read(prefix + key + SUFFIX, stored -> {
                    T value = decoder.apply(stored);
                    known.put(key, stored);
                    return value;
                })
                .orElseGet(() -> decoder.apply(List.of()));
    }

    @Override
    public List<StateRow> update(String key, UnaryOperator<List<StateRow>> change) {
        List<StateRow> before = read(key, rows -> rows);
        List<StateRow> after = change.apply(before);
        if (after.equals(before) && !uncertain.contains(key)) {
            return after;
        }
        uncertain.add(key);
        if (after.isEmpty()) {
            state.remove(prefix + key + SUFFIX);
            known.remove(key);
        } else {
            state.write(prefix + key + SUFFIX, after);
            known.put(key, after);
        }
        uncertain.remove(key);
        return after;
    }
}
