package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Chooses which to retry of the volumes whose file is missing, truncated or replaced. Such a volume can return only
 * when something changes at its path, and an attempt to open it costs 50 to 100 µs. So each round retries those whose
 * path has changed, and a few others in turn. The catalog's lock guards the monitor.
 */
final class OfflinePathMonitor {
    /**
     * This many volumes are retried in each round although their paths look unchanged. That finds what {@link PathTree}
     * cannot see, and costs about 0.1% of a core. No more volumes than this need no tree at all.
     */
    static final int RETRIES_IN_TURN = 8;

    private final Executor blocking;
    private List<CatalogEntry> entries = List.of();
    private Map<CatalogEntry, PathTree.Leaf<CatalogEntry>> leaves = Map.of();
    private PathTree<CatalogEntry> tree = new PathTree<>(List.of());
    private int nextInTurn;

    /** A scan that had not ended when its round did, because a file system has stalled. */
    private @Nullable CompletableFuture<List<CatalogEntry>> stalledScan;

    OfflinePathMonitor(Executor blocking) {
        this.blocking = blocking;
    }

    /** Sets the volumes to watch. The next round retries those that were not watched before. */
    void watch(List<CatalogEntry> next) {
        if (next.equals(entries)) {
            return;
        }
        Map<CatalogEntry, PathTree.Leaf<CatalogEntry>> before = leaves;
        entries = next;
        leaves = new HashMap<>();
        for (CatalogEntry entry : next) {
            Path path = requireNonNull(entry.desired().spec().path());
            leaves.put(entry, before.getOrDefault(entry, new PathTree.Leaf<>(path, entry)));
        }
        tree = new PathTree<>(leaves.values());
    }

    /** Runs one round, and returns the volumes to retry. While a file system stalls the scan, those are all. */
    List<CatalogEntry> due(TimeoutBudget timeouts) {
        if (entries.size() <= RETRIES_IN_TURN) {
            return entries;
        }
        CompletableFuture<List<CatalogEntry>> scan = stalledScan;
        if (scan == null) {
            scan = CompletableFuture.supplyAsync(tree::scan, blocking);
            boolean _ = timeouts.await(scan);
        }
        stalledScan = scan.isDone() ? null : scan;
        if (stalledScan != null) {
            return entries;
        }
        List<CatalogEntry> due = new ArrayList<>(TimeoutBudget.resultOf(scan));
        for (int i = 0; i < RETRIES_IN_TURN; i++) {
            nextInTurn = (nextInTurn + 1) % entries.size();
            due.add(entries.get(nextInTurn));
        }
        return due;
    }
}
