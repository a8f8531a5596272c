package io.blockwire.target.catalog;

import io.blockwire.target.config.Export;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A change to the exports that a target serves. A change to a managed volume lists only that volume's export, so that
 * its cost does not grow with the number of exports. Immutable.
 *
 * @param before the entries that are replaced or removed
 * @param after the entries that take their place, with the current settings of hosts
 * @param whole whether the update lists all exports. Only such an update can change the settings of hosts, the
 *     configuration's problems or the listeners
 */
public record ExportUpdate(List<ExportTable.ExportEntry> before, ExportTable after, boolean whole) {
    /** Returns the exports whose NQN is served no more. */
    public List<Export> removed() {
        Set<String> kept =
                after.exports().stream().map(entry -> entry.export().nqn()).collect(Collectors.toSet());
        return before.stream()
                .map(ExportTable.ExportEntry::export)
                .filter(export -> !kept.contains(export.nqn()))
                .toList();
    }

    public Stream<ExportTable.VolumeEntry> volumesBefore() {
        return before.stream().flatMap(entry -> entry.volumeEntries().stream());
    }
}
