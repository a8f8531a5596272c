package io.blockwire.fabric.ceph;

import java.util.Collection;
import java.util.Map;

/** Texts by key, which all clients of a pool share. Each call is atomic, and blocks for as long as Ceph is away. */
public interface SharedMap {
    /** A key that has no value is left out. */
    Map<String, String> get(Collection<String> keys);

    /** Sets {@code values} if all keys have the {@code expected} ones, and else returns false. No value equals "". */
    boolean put(Map<String, String> expected, Map<String, String> values);
}
