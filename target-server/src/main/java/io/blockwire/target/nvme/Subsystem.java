package io.blockwire.target.nvme;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.Status;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An NVM subsystem, which is an export as NVMe hosts see it, or else the discovery subsystem (NVMe-oF 1.1, "NVM
 * Subsystem"). It holds the namespaces and the controllers. The conductor (control-plane) thread owns it, but any
 * thread may look up a namespace.
 */
final class Subsystem {
    /** The controllers by CNTLID, including those whose admin queue has not authenticated yet. */
    private final Map<Integer, Controller> controllers = new TreeMap<>();

    private Export export;

    /** The namespaces, indexed by NSID - 1. Pollers read this array, so it is replaced and never modified. */
    private volatile @Nullable Namespace[] namespaces = {};

    /** The serial number that is reported if the export configures none. */
    private String defaultSerial;

    /** Each gateway of a group has its own range of CNTLIDs; a lone target has all. */
    private final CntlidRange cntlids = new CntlidRange(1, Connect.MAX_CNTLID);

    Subsystem(Export export, UUID identity) {
        this.export = export;
        defaultSerial = serialOf(identity);
    }

    private static String serialOf(UUID identity) {
        return identity.toString().replace("-", "").substring(0, Identify.SN_LENGTH);
    }

    /**
     * Makes hosts see the export as one subsystem on all gateways. Every gateway reports the same serial number, and
     * each assigns CNTLIDs from its own range.
     */
    private void applyGatewayId(WriteGuard.GatewayId gateway) {
        defaultSerial = serialOf(
                UUID.nameUUIDFromBytes((gateway.cluster() + "/" + export.nqn()).getBytes(StandardCharsets.UTF_8)));
        int count = Connect.MAX_CNTLID / Limits.GATEWAYS;
        cntlids.set((gateway.id() - 1) * count + 1, count);
    }

    static boolean isValidNsid(int nsid) {
        return nsid >= 1 && nsid <= Limits.VOLUMES;
    }

    /**
     * Returns the status for an NSID with no active namespace: Invalid Field if the NSID is in the valid range, and
     * otherwise Invalid Namespace.
     */
    static int statusForUnknownNsid(int nsid) {
        return isValidNsid(nsid) ? Status.INVALID_FIELD : Status.INVALID_NAMESPACE;
    }

    Export export() {
        return export;
    }

    /** Returns a live, unmodifiable view of the controllers, in ascending order of CNTLID. */
    Collection<Controller> controllers() {
        return Collections.unmodifiableCollection(controllers.values());
    }

    @Nullable
    Controller controller(int cntlid) {
        return controllers.get(cntlid);
    }

    void addController(Controller controller) {
        controllers.put(controller.cntlid, controller);
    }

    void removeController(Controller controller) {
        controllers.remove(controller.cntlid);
    }

    String serial() {
        return export.modelAndSerial().serial().isEmpty()
                ? defaultSerial
                : export.modelAndSerial().serial();
    }

    String model() {
        return export.modelAndSerial().model().isEmpty()
                ? Identify.BLOCKWIRE_MODEL
                : export.modelAndSerial().model();
    }

    boolean isDiscovery() {
        return export.nqn().equals(Nqn.DISCOVERY);
    }

    /** Returns the namespace with that NSID, which may be inactive, or null if there is none. */
    @Nullable
    Namespace namespace(int nsid) {
        @Nullable Namespace[] all = namespaces;
        return nsid >= 1 && nsid <= all.length ? all[nsid - 1] : null;
    }

    /** Returns the active namespaces, in ascending order of NSID. */
    List<Namespace> activeNamespaces() {
        List<Namespace> active = new ArrayList<>();
        for (Namespace namespace : namespaces) {
            if (namespace != null && namespace.isActive()) {
                active.add(namespace);
            }
        }
        return active;
    }

    /** Returns the volumes that are online. */
    List<Volume> volumes() {
        return activeNamespaces().stream()
                .flatMap(namespace -> Stream.ofNullable(namespace.volume))
                .toList();
    }

    /**
     * Returns whether new controllers must be refused for now. That is so if the export has volumes and all are
     * offline, or if this gateway has just been fenced from one of the volumes.
     */
    boolean isOffline() {
        return (namespaces.length > 0 && volumes().isEmpty())
                || volumes().stream().anyMatch(Volume::isFenced);
    }

    void setExport(Export newExport) {
        export = newExport;
    }

    /**
     * Applies the export's new volumes after {@link #setExport}, and raises an event on each controller for what has
     * changed.
     */
    void update(ExportTable.ExportEntry exportEntry) {
        List<ExportTable.VolumeEntry> entries = exportEntry.volumeEntries();
        @Nullable
        Namespace[] next =
                new Namespace[entries.isEmpty() ? 0 : entries.getLast().number()];
        Set<Integer> changed = new TreeSet<>();
        Map<Integer, UUID> before = identities(namespaces);
        changed.addAll(before.keySet());
        boolean anaGroupChanged = false;
        for (ExportTable.VolumeEntry volumeEntry : entries) {
            Namespace old = namespace(volumeEntry.number());
            boolean sameVolume = old != null && Objects.equals(old.volume, volumeEntry.volume());
            Namespace namespace = old != null && sameVolume ? old : new Namespace(volumeEntry);
            int oldGroup = old == null ? namespace.anaGroup() : old.anaGroup();
            if (old == null ? namespace.isActive() : !sameVolume || old.update(volumeEntry)) {
                changed.add(namespace.nsid);
            } else {
                changed.remove(namespace.nsid);
            }
            anaGroupChanged |= oldGroup != namespace.anaGroup();
            next[namespace.nsid - 1] = namespace;
        }
        Map<Integer, UUID> after = identities(next);
        for (Controller controller : changed.isEmpty() ? List.<Controller>of() : controllers.values()) {
            changed.forEach(nsid -> controller.removedNamespaces.onChange(nsid, before.get(nsid), after.get(nsid)));
            controller.removedNamespaces.publish();
        }
        namespaces = next;
        volumes().stream()
                .flatMap(volume -> volume.writeGuard().gatewayId().stream())
                .findFirst()
                .ifPresent(this::applyGatewayId);
        for (Controller controller : controllers.values()) {
            controller.events.onNamespacesChanged(changed);
            controller.setReadOnly(export.isReadOnlyFor(controller.hostNqn));
            if (anaGroupChanged) {
                controller.events.onAnaChange();
            }
        }
    }

    /** Returns the identity that hosts see for each active namespace, by NSID. */
    private static Map<Integer, UUID> identities(@Nullable Namespace[] all) {
        Map<Integer, UUID> identities = new HashMap<>();
        for (Namespace namespace : all) {
            ExportTable.VolumeAttributes attributes = namespace == null ? null : namespace.attributes();
            if (namespace != null && attributes != null) {
                identities.put(namespace.nsid, attributes.hostVisibleIdentity());
            }
        }
        return identities;
    }

    /** Returns an unused CNTLID, or empty if there is none. */
    OptionalInt nextCntlid() {
        return cntlids.next(controllers::containsKey);
    }
}
