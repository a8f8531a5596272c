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
 * The NSIDs whose namespace has been removed, and that one controller hides until its host has noticed the removal.
 * This matters when a different volume takes the same NSID. Without the hiding, the host would send the old volume's
 * writes to the new volume. Also, Linux drops a disk whose identity changes, and does not scan that NSID again. The
 * conductor (control-plane) thread owns it, but any thread may call {@link #hides}.
 */
final class RemovedNamespaces {
    /** The time that a host is given to remove its disk, after it has read a namespace list that lacks the NSID. */
    private static final long GRACE_NS = TimeUnit.SECONDS.toNanos(2);

    /** For each hidden NSID, the identity of the volume that the host last saw there. */
    private final Map<Integer, UUID> identities = new HashMap<>();

    /** For each hidden NSID, the time at which the host first read a namespace list without it. */
    private final Map<Integer, Long> noticedAtNs = new HashMap<>();

    /** The keys of {@link #identities}. Pollers read this set, so it is replaced and never modified. */
    private volatile BitSet hidden = new BitSet();

    boolean hides(int nsid) {
        return nsid > 0 && hidden.get(nsid);
    }

    /**
     * Records that the volume at an NSID has changed. {@code from} and {@code to} are the UUIDs of the old and the new
     * volume, or null for no volume. If the volume that the host last saw has returned, the NSID is no longer hidden.
     */
    void onChange(int nsid, @Nullable UUID from, @Nullable UUID to) {
        if (from != null) {
            identities.putIfAbsent(nsid, from);
        }
        if (to != null && identities.remove(nsid, to)) {
            noticedAtNs.remove(nsid);
        }
    }

    /** Makes the recorded changes visible to pollers. Call it before the new namespaces can be looked up. */
    void publish() {
        BitSet next = new BitSet();
        identities.keySet().forEach(next::set);
        hidden = next;
    }

    /** Records that the host has read the active NSIDs above {@code after}, up to and including {@code last}. */
    void onNamespaceListRead(int after, int last, long nowNs) {
        identities.keySet().stream()
                .filter(nsid -> nsid > after && nsid <= last)
                .forEach(nsid -> noticedAtNs.putIfAbsent(nsid, nowNs));
    }

    /** Returns whether the host has noticed the removal of a namespace that is still hidden. */
    boolean hasNoticedRemoval() {
        return !noticedAtNs.isEmpty();
    }

    /** Returns whether the NSID is not hidden, or the host has had its grace period to drop the old disk. */
    boolean hasHostDropped(int nsid, long nowNs) {
        return !identities.containsKey(nsid) || nowNs - noticedAtNs.getOrDefault(nsid, nowNs) >= GRACE_NS;
    }

    /** Stops hiding the NSIDs that match {@code which} and whose removal the host has noticed. Returns those NSIDs. */
    Set<Integer> unhide(IntPredicate which) {
        Set<Integer> nsids = noticedAtNs.keySet().stream().filter(which::test).collect(Collectors.toSet());
        if (!nsids.isEmpty()) {
            identities.keySet().removeAll(nsids);
            noticedAtNs.keySet().removeAll(nsids);
            publish();
        }
        return nsids;
    }
}
