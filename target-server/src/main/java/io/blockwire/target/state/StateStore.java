package io.blockwire.target.state;

import io.blockwire.fabric.FabricException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/**
 * Persistent storage for a target's state, as records. A record is a named list of {@link StateRow}s, and is normally
 * one file in the state folder. An implementation is thread-safe. Each call may block, and throws a
 * {@link FabricException} if it fails.
 */
public interface StateStore {
    /**
     * Reads and decodes the rows saved under {@code name}, or returns empty if none were ever written. If
     * {@code decoder} throws an {@link IllegalArgumentException}, the stored rows are reported as damaged.
     */
    <T> Optional<T> read(String name, Function<List<StateRow>, T> decoder);

    /** Replaces the rows saved under {@code name}, atomically and durably. */
    void write(String name, List<StateRow> rows);

    /** Removes the rows saved under {@code name}, if there are any, durably. */
    void remove(String name);

    /** Returns the names of the saved records that begin with {@code prefix}. */
    List<String> names(String prefix);

    /** Returns a state store that keeps everything in memory, for a target without a state folder. */
    static StateStore inMemory() {
        Map<String, List<StateRow>> all = new ConcurrentHashMap<>();
        return new StateStore() {
            @Override
            public <T> Optional<T> read(String name, Function<List<StateRow>, T> decoder) {
                return Optional.ofNullable(all.get(name)).map(decoder);
            }

            @Override
            public void write(String name, List<StateRow> rows) {
                all.put(name, rows);
            }

            @Override
            public void remove(String name) {
                all.remove(name);
            }

            @Override
            public List<String> names(String prefix) {
                return all.keySet().stream()
                        .filter(name -> name.startsWith(prefix))
                        .toList();
            }
        };
    }
}
