package io.blockwire.target.nvme;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.core.HostAccess;
import io.blockwire.target.core.Port;
import io.blockwire.wire.nvme.AsyncEvent;
import io.blockwire.wire.nvme.Nqn;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.WeakHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Which subsystems there are and where, and who may know of them. */
final class SubsystemRegistry {
    private final Function<String, UUID> identities;

    private final Subsystem discovery;
    private Map<String, Subsystem> exported = new LinkedHashMap<>();
    private List<Port> ports = List.of();
    private DiscoveryView.Index index = DiscoveryView.Index.of(List.of(), List.of());

    /** For each discovery controller, the exports of the index that admit its host. */
    private final Map<Controller, BitSet> admitted = new WeakHashMap<>();

    private long generation;

    SubsystemRegistry(Function<String, UUID> identities) {
        this.identities = identities;

        discovery =
                new Subsystem(new Export(Nqn.DISCOVERY, List.of(), Set.of(), true), identities.apply(Nqn.DISCOVERY));
    }

    @Nullable
    Subsystem find(String nqn) {
        return nqn.equals(Nqn.DISCOVERY) ? discovery : exported.get(nqn);
    }

    long generation() {
        return generation;
    }

    /** Ends the controllers that have lost their subsystem or their welcome, and tells the rest what is new. */
    void update(ExportTable exportTable, List<Port> newPorts) {
        Map<Controller, DiscoveryView> views = new HashMap<>();
        List<Export> before = index.exports();
        boolean changed = !newPorts.equals(ports)
                || !before.equals(exportTable.exports().stream()
                        .map(ExportTable.ExportEntry::export)
                        .toList());
        if (changed) {
            discovery.controllers.values().forEach(controller -> views.put(controller, entriesFor(controller)));
            generation++;
            admitted.clear();
            index = DiscoveryView.Index.of(
                    exportTable.exports().stream()
                            .map(ExportTable.ExportEntry::export)
                            .toList(),
                    newPorts);
        }
        Map<String, Subsystem> gone = exported;
        exported = new LinkedHashMap<>();
        ports = newPorts;

        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            Export export = exportEntry.export();
            Subsystem subsystem = Objects.requireNonNullElseGet(
                    gone.remove(export.nqn()), () -> new Subsystem(export, identities.apply(export.nqn())));
            exported.put(export.nqn(), subsystem);
            end(subsystem, controller -> !HostAccess.allows(export, controller.hostNqn, controller.port));
            subsystem.update(exportEntry);
        }
        gone.values().forEach(subsystem -> end(subsystem, _ -> true));
        Map<List<Object>, Boolean> compared = new HashMap<>(); // most hosts have the same view
        views.forEach((controller, old) -> {
            DiscoveryView now = entriesFor(controller);
            if (!compared.computeIfAbsent(
                    List.of(old.key(), now.key()), _ -> old.size() == now.size() && old.equals(now))) {
                controller.events.raise(AsyncEvent.DISCOVERY_CHANGE);
            }
        });
    }

    /** Of the exports. */
    void end(Predicate<Controller> which) {
        exported.values().forEach(subsystem -> end(subsystem, which));
    }

    private static void end(Subsystem subsystem, Predicate<Controller> which) {
        subsystem.controllers.values().stream()
                .filter(which)
                .toList()
                .forEach(controller -> controller.end("a reload has removed its access"));
    }

    /** A host learns only of what it may connect to. */
    DiscoveryView entriesFor(Controller asker) {
        return new DiscoveryView(
                index, admitted.computeIfAbsent(asker, _ -> index.admitting(asker.hostNqn)), asker.localAddress());
    }
}
