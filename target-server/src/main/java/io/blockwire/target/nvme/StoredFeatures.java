package io.blockwire.target.nvme;

import java.util.HashMap;
import java.util.Map;

/**
 * A controller's values of the features that a host can set and read back, but that have no effect. The conductor
 * (control-plane) thread owns it.
 */
final class StoredFeatures {
    /** The NSID of a value that applies to the controller, and so to all namespaces. */
    static final int ALL = 0;

    /** The values by feature identifier, and then by NSID. */
    private final Map<Integer, Map<Integer, Integer>> values = new HashMap<>();

    /** Returns what the host has set, or 0 if it has not set the feature since the last reset. */
    int get(int fid, int nsid) {
        Map<Integer, Integer> byNsid = values.getOrDefault(fid, Map.of());
        return byNsid.getOrDefault(nsid, byNsid.getOrDefault(ALL, 0));
    }

    void set(int fid, int nsid, int value) {
        if (nsid == ALL) {
            values.remove(fid);
        }
        values.computeIfAbsent(fid, _ -> new HashMap<>()).put(nsid, value);
    }

    void clear() {
        values.clear();
    }
}
