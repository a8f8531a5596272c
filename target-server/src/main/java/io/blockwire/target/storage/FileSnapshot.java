package io.blockwire.target.storage;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.disk.Reflinks;
import io.blockwire.target.store.Store;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A snapshot in a folder. Two snapshots cannot differ where their extent maps show the same shared blocks. That says
 * nothing about the other parts, whose blocks the file system may only have moved or compressed. Thread-safe.
 */
record FileSnapshot(ImageRef ref, Store store) implements SnapshotImage {
    private static final int EXTENTS_PER_CALL = 1024;

    @Override
    public List<Extent> mayDifferFrom(SnapshotImage older, Extent range) {
        Map<Long, List<Extent>> theirs = sharedExtents(older.store(), range);
        return Extent.complement(
                sharedExtents(store, range).entrySet().stream()
                        .filter(ours -> theirs.containsKey(ours.getKey()))
                        .flatMap(ours ->
                                Extent.intersection(ours.getValue(), requireNonNull(theirs.get(ours.getKey())), range)
                                        .stream()),
                range);
    }

    /**
     * Returns a file's shared extents, by the distance from their offset to their physical address. Where two files
     * have extents with the same distance, they have the same blocks.
     */
    private static Map<Long, List<Extent>> sharedExtents(Store store, Extent range) {
        DiskFile file = store.describe().orElseThrow().file();
        Map<Long, List<Extent>> byDistance = new HashMap<>();
        for (long at = range.offset(); at < range.end(); ) {
            List<Reflinks.Mapping> found = Reflinks.map(file, Extent.between(at, range.end()), EXTENTS_PER_CALL)
                    .orElse(List.of());
            found.stream()
                    .filter(Reflinks.Mapping::shared)
                    .forEach(each -> byDistance
                            .computeIfAbsent(each.physical() - each.extent().offset(), _ -> new ArrayList<>())
                            .add(each.extent()));
            at = found.size() < EXTENTS_PER_CALL
                    ? range.end()
                    : found.getLast().extent().end();
        }
        return byDistance;
    }
}
