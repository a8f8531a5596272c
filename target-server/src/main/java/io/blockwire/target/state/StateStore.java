package io.blockwire.target.state;

import io.blockwire.fabric.FabricException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/**
 * Persistent storage for records, each of which is a named list of rows. An implementation is thread-safe. Each call
 * may block, and throws a {@link FabricException} if it fails.
 */
public interface StateStore {
    /**
     * Reads and decodes a record, or returns empty if it was never written. If {@code decoder} throws an
     * {@link IllegalArgumentException}, a stored record is reported as damaged.
     */
    <T> Optional<T> read(String name, Function<List<StateRow>, T> decoder);

    /** Replaces a record, atomically and durably. */
    void write(String name, List<StateRow> rows);

    /** Returns records that are kept only in memory, for a target without a state folder. */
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
        };
    }
}
