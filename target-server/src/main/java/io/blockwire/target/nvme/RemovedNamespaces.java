package io.blockwire.target.nvme;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The namespaces that have left a controller, until its host has noticed. Another volume under the same id stays
 * hidden from the controller for that long: the host would send it the old one's writes, and Linux, seeing an identity
 * change, drops the disk and does not look again.
 */
final class RemovedNamespaces {
    /** How long a host gets to remove its disk, after it has read a list without it. */
    private static final long GRACE_NS = TimeUnit.SECONDS.toNanos(2);

    private final Map<Integer, UUID> identities = new HashMap<>();
    private final Map<Integer, Long> noticedAtNs = new HashMap<>();

    /** Replaced as a whole, for the pollers. */
    private volatile BitSet hidden = new BitSet();

    boolean hides(int nsid) {
        return nsid > 0 && hidden.get(nsid);
    }

    /** An id has gone from one identity to another. Null stands for none. */
    void onChange(int nsid, @Nullable UUID from, @Nullable UUID to) {
        if (from != null) {
            identities.putIfAbsent(nsid, from);
        }
        if (to != null && identities.remove(nsid, to)) {
            noticedAtNs.remove(nsid);
        }
    }

    /** Call it after a round of changes, and before the new namespaces can be looked up. */
    void publish() {
        BitSet next = new BitSet();
        identities.keySet().forEach(next::set);
        hidden = next;
    }

    /** The host has read the active namespaces above {@code after}, up to {@code last}. */
    void onListed(int after, int last, long nowNs) {
        identities.keySet().stream()
                .filter(nsid -> nsid > after && nsid <= last)
                .forEach(nsid -> noticedAtNs.putIfAbsent(nsid, nowNs));
    }

    boolean isSettled(int nsid, long nowNs) {
        return !identities.containsKey(nsid) || nowNs - noticedAtNs.getOrDefault(nsid, nowNs) >= GRACE_NS;
    }

    /** Forgets those that match, and returns them. */
    Set<Integer> end(IntPredicate which) {
        Set<Integer> ended = noticedAtNs.keySet().stream().filter(which::test).collect(Collectors.toSet());
        if (!ended.isEmpty()) {
            identities.keySet().removeAll(ended);
            noticedAtNs.keySet().removeAll(ended);
            publish();
        }
        return ended;
    }
}
