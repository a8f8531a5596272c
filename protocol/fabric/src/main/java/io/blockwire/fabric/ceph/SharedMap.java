package io.blockwire.fabric.ceph;

import java.util.Collection;
import java.util.List;
import java.util.Map;

/**
 * A map of strings that all clients of a Ceph pool share. Each call is atomic, may be made from any thread, and blocks
 * for as long as the cluster is unreachable.
 */
public interface SharedMap {
    /** Returns the values of {@code keys}. A key that does not exist is omitted. */
    Map<String, String> get(Collection<String> keys);

    /** Returns all keys that begin with {@code prefix}. A long list is not read atomically. */
    List<String> keys(String prefix);

    /**
     * Compares and sets: writes {@code values} if every key in {@code expected} has its expected value, and otherwise
     * returns false. A key that does not exist compares equal to "", and writing "" removes a key.
     */
    boolean put(Map<String, String> expected, Map<String, String> values);
}
