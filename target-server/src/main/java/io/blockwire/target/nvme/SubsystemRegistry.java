package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.ExportUpdate;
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
import java.util.stream.Stream;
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
    /** Null from a change of the exports or ports until a discovery controller needs it. */
    private HostDiscoveryLog.@Nullable Index index;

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
     * Applies new exports and ports. It ends each controller whose export is gone or no longer allows its host, or that
     * matches {@code mustAuthenticate}, and
     * notifies each other controller whose namespaces or Discovery log page have changed.
     */
    void update(ExportUpdate update, List<Port> newPorts, Predicate<Controller> mustAuthenticate) {
        Map<Controller, HostDiscoveryLog> oldViews = invalidateDiscoveryLogs(update, newPorts);
        Map<String, Subsystem> old = exported;
        exported = update.whole() ? new LinkedHashMap<>() : exported;
        ports = newPorts;
        for (ExportTable.ExportEntry exportEntry : update.after().exports()) {
            Export export = exportEntry.export();
            Subsystem subsystem = Objects.requireNonNullElseGet(
                    old.get(export.nqn()), () -> new Subsystem(export, identities.apply(export.nqn())));
            exported.put(export.nqn(), subsystem);
            endControllers(subsystem, controller -> !HostAccess.allows(export, controller.hostNqn, controller.port));
            subsystem.update(exportEntry);
            endControllers(subsystem, mustAuthenticate);
        }
        update.removed().forEach(export -> endControllers(requireNonNull(old.remove(export.nqn())), _ -> true));
        Map<List<Object>, Boolean> compared = new HashMap<>(); // a cache, because most hosts see the same log
        oldViews.forEach((controller, was) -> {
            HostDiscoveryLog now = entriesFor(controller);
            if (!compared.computeIfAbsent(
                    List.of(was.key(), now.key()), _ -> was.size() == now.size() && was.equals(now))) {
                controller.events.raise(AsyncEvent.DISCOVERY_CHANGE);
            }
        });
    }

    /**
     * If the update changes an export or a port, discards the discovery logs. Returns the old log of each discovery
     * controller whose host the update may concern.
     */
    private Map<Controller, HostDiscoveryLog> invalidateDiscoveryLogs(ExportUpdate update, List<Port> newPorts) {
        List<Export> before =
                update.before().stream().map(ExportTable.ExportEntry::export).toList();
        List<Export> after = update.after().exports().stream()
                .map(ExportTable.ExportEntry::export)
                .toList();
        Map<Controller, HostDiscoveryLog> oldViews = new HashMap<>();
        if (!newPorts.equals(ports) || !before.equals(after)) {
            discovery.controllers().stream()
                    .filter(controller -> Stream.concat(before.stream(), after.stream())
                            .anyMatch(export -> export.admits(controller.hostNqn)))
                    .forEach(controller -> oldViews.put(controller, entriesFor(controller)));
            generation++;
            allowedExports.clear();
            index = null;
        }
        return oldViews;
    }

    private static void endControllers(Subsystem subsystem, Predicate<Controller> which) {
        subsystem.controllers().stream()
                .filter(which)
                .toList()
                .forEach(controller -> controller.end("its access has been removed"));
    }

    /** Returns a discovery controller's log entries, which list only the exports that its host may connect to. */
    HostDiscoveryLog entriesFor(Controller controller) {
        HostDiscoveryLog.Index current = index != null
                ? index
                : HostDiscoveryLog.Index.of(
                        exported.values().stream().map(Subsystem::export).toList(), ports);
        index = current;
        return new HostDiscoveryLog(
                current,
                allowedExports.computeIfAbsent(controller, _ -> current.exportsAllowing(controller.hostNqn)),
                controller.localAddress());
    }
}
