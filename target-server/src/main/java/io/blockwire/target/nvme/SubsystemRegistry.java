package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.ExportUpdate;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.Port;
import io.blockwire.wire.auth.TlsKey;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The target's subsystems by NQN, including the discovery subsystem. The conductor (control-plane) thread owns it. */
final class SubsystemRegistry {
    /** The most TLS keys that are tried for discovery, if a host has different keys for its managed volumes. */
    private static final int MAX_DISCOVERY_KEYS = 16;

    final DiscoveryService discovery;

    /** Maps an NQN to its UUID, which is the same after every restart. The default serial number is derived from it. */
    private final Function<String, UUID> identities;

    private final HostRegistry hostRegistry;
    private Map<String, Subsystem> exported = new LinkedHashMap<>();

    /** The exports for which the API has given a host a TLS key, by NQN. */
    private final Map<String, Export> exportsWithTlsKeys = new LinkedHashMap<>();

    SubsystemRegistry(CoreContext context) {
        identities = context.identities();
        hostRegistry = context.hostRegistry();
        discovery = new DiscoveryService(
                identities,
                () -> exported.values().stream().map(Subsystem::export).toList(),
                context.referrals());
    }

    @Nullable
    Subsystem find(String nqn) {
        return discovery.hasNqn(nqn) ? discovery.subsystem : exported.get(nqn);
    }

    /** Returns whether any host has a TLS key. */
    boolean hasTlsKeys() {
        return hostRegistry.hasTlsKeys() || !exportsWithTlsKeys.isEmpty();
    }

    /** Returns the keys with which a host may connect to a subsystem. For discovery, a key of any export will do. */
    List<TlsKey> tlsKeysOf(String host, String subsystemNqn) {
        Subsystem subsystem = find(subsystemNqn);
        List<TlsKey> keys = hostRegistry
                .securityOf(host, subsystem == null ? null : subsystem.export())
                .tlsKeys();
        if (!keys.isEmpty() || !discovery.hasNqn(subsystemNqn)) {
            return keys;
        }
        return exportsWithTlsKeys.values().stream()
                .flatMap(export -> export.security().getOrDefault(host, HostSecurity.NONE).tlsKeys().stream())
                .distinct()
                .limit(MAX_DISCOVERY_KEYS)
                .toList();
    }

    /**
     * Applies new exports and ports. It ends each controller whose export is gone or that matches {@code isOutdated},
     * and notifies each other controller whose namespaces or Discovery log page have changed.
     */
    void update(ExportUpdate update, List<Port> ports, Predicate<Controller> isOutdated) {
        discovery.update(update, ports, () -> applyExports(update, isOutdated));
        if (update.whole()) {
            endControllers(discovery.subsystem, isOutdated);
        }
    }

    private void applyExports(ExportUpdate update, Predicate<Controller> isOutdated) {
        Map<String, Subsystem> old = exported;
        exported = update.whole() ? new LinkedHashMap<>() : exported;
        update.before()
                .forEach(entry -> exportsWithTlsKeys.remove(entry.export().nqn()));
        for (ExportTable.ExportEntry exportEntry : update.after().exports()) {
            Export export = exportEntry.export();
            Subsystem subsystem = Objects.requireNonNullElseGet(
                    old.get(export.nqn()), () -> new Subsystem(export, identities.apply(export.nqn())));
            exported.put(export.nqn(), subsystem);
            if (export.security().values().stream()
                    .anyMatch(host -> !host.tlsKeys().isEmpty())) {
                exportsWithTlsKeys.put(export.nqn(), export);
            }
            // The controllers end first, so that a host that has lost its access hears of no change of the namespaces.
            subsystem.setExport(export);
            endControllers(subsystem, isOutdated);
            subsystem.update(exportEntry);
        }
        update.removed().forEach(export -> endControllers(requireNonNull(old.remove(export.nqn())), _ -> true));
    }

    private static void endControllers(Subsystem subsystem, Predicate<Controller> which) {
        subsystem.controllers().stream()
                .filter(which)
                .toList()
                .forEach(controller -> controller.end("its access has been removed"));
    }
}
