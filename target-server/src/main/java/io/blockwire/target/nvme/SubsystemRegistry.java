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

/**
 * The target's subsystems by NQN, and the discovery service that lists them (NVMe-oF 1.1, "Discovery Service"). The
 * conductor (control-plane) thread owns it.
 */
final class SubsystemRegistry {
    /** Maps an NQN to its UUID, which is the same after every restart. The default serial number is derived from it. */
    private final Function<String, UUID> identities;

    private final Subsystem discovery;
    private Map<String, Subsystem> exported = new LinkedHashMap<>();
    private List<Port> ports = List.of();
    private HostDiscoveryLog.Index index = HostDiscoveryLog.Index.of(List.of(), List.of());

    /** For each discovery controller, the exports that allow its host, as positions in {@link #index}'s list. */
    private final Map<Controller, BitSet> allowedExports = new WeakHashMap<>();

    /** The Discovery log page's Generation Counter (GENCTR). */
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

    /**
     * Applies new exports and ports. It ends each controller whose export is gone or no longer allows its host, and
     * notifies each other controller whose namespaces or Discovery log page have changed.
     */
    void update(ExportTable exportTable, List<Port> newPorts) {
        Map<Controller, HostDiscoveryLog> oldViews = new HashMap<>();
        List<Export> before = index.exports();
        boolean changed = !newPorts.equals(ports)
                || !before.equals(exportTable.exports().stream()
                        .map(ExportTable.ExportEntry::export)
                        .toList());
        if (changed) {
            discovery.controllers().forEach(controller -> oldViews.put(controller, entriesFor(controller)));
            generation++;
            allowedExports.clear();
            index = HostDiscoveryLog.Index.of(
                    exportTable.exports().stream()
                            .map(ExportTable.ExportEntry::export)
                            .toList(),
                    newPorts);
        }
        Map<String, Subsystem> removed = exported;
        exported = new LinkedHashMap<>();
        ports = newPorts;

        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            Export export = exportEntry.export();
            Subsystem subsystem = Objects.requireNonNullElseGet(
                    removed.remove(export.nqn()), () -> new Subsystem(export, identities.apply(export.nqn())));
            exported.put(export.nqn(), subsystem);
            endControllers(subsystem, controller -> !HostAccess.allows(export, controller.hostNqn, controller.port));
            subsystem.update(exportEntry);
        }
        removed.values().forEach(subsystem -> endControllers(subsystem, _ -> true));
        Map<List<Object>, Boolean> compared = new HashMap<>(); // a cache, because most hosts see the same log
        oldViews.forEach((controller, old) -> {
            HostDiscoveryLog now = entriesFor(controller);
            if (!compared.computeIfAbsent(
                    List.of(old.key(), now.key()), _ -> old.size() == now.size() && old.equals(now))) {
                controller.events.raise(AsyncEvent.DISCOVERY_CHANGE);
            }
        });
    }

    /** Ends the matching controllers of every export. Discovery controllers are left alone. */
    void endControllers(Predicate<Controller> which) {
        exported.values().forEach(subsystem -> endControllers(subsystem, which));
    }

    private static void endControllers(Subsystem subsystem, Predicate<Controller> which) {
        subsystem.controllers().stream()
                .filter(which)
                .toList()
                .forEach(controller -> controller.end("a reload has removed its access"));
    }

    /** Returns a discovery controller's log entries, which list only the exports that its host may connect to. */
    HostDiscoveryLog entriesFor(Controller controller) {
        return new HostDiscoveryLog(
                index,
                allowedExports.computeIfAbsent(controller, _ -> index.exportsAllowing(controller.hostNqn)),
                controller.localAddress());
    }
}
