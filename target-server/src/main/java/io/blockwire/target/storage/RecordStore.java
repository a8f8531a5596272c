package io.blockwire.target.storage;

import io.blockwire.target.state.StateRow;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * The durable records of one storage, each a list of rows under a key. An empty list is a record that does not exist.
 * An implementation is thread-safe, and its methods may block unless they say otherwise.
 */
public interface RecordStore {
    /** Returns a text by which every target that can reach these records knows them. It does not block. */
    String id();

    /** Returns the name of this target among those that can write the records. It does not block. */
    String client();

    /** Returns the names of all targets that can still write the records or the storage's images. */
    Set<String> activeClients();

    List<String> keys();

    /**
     * Returns a decoded record. If {@code decoder} throws an {@link IllegalArgumentException}, the record is reported
     * as damaged.
     */
    <T> T read(String key, Function<List<StateRow>, T> decoder);

    /**
     * Replaces a record atomically, and returns its new rows. {@code change} may run more than once. If this throws,
     * the record may have been replaced all the same. A later update that succeeds settles which it is.
     */
    List<StateRow> update(String key, UnaryOperator<List<StateRow>> change);
}
