package io.blockwire.target.nvme;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.Status;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An export, or the discovery service: its namespaces, which any thread may look up, and its controllers. */
final class Subsystem {
    private static final int MAX_CNTLID = 0xFFEF;

    final Map<Integer, Controller> controllers = new TreeMap<>();
    Export export;

    /** By id, from 1. Replaced as a whole. */
    private volatile @Nullable Namespace[] namespaces = {};

    private String ownSerial;
    private int lastCntlid;

    /** The controller ids that it hands out: all of them, or those of its seat among the gateways. */
    private int firstCntlid = 1;

    private int cntlids = MAX_CNTLID;

    Subsystem(Export export, UUID identity) {
        this.export = export;
        ownSerial = serialOf(identity);
    }

    private static String serialOf(UUID identity) {
        return identity.toString().replace("-", "").substring(0, Identify.SN_LENGTH);
    }

    /** To hosts, the same export on all gateways is one subsystem. */
    private void join(WriteGuard.GatewayId gateway) {
        ownSerial = serialOf(
                UUID.nameUUIDFromBytes((gateway.cluster() + "/" + export.nqn()).getBytes(StandardCharsets.UTF_8)));
        cntlids = MAX_CNTLID / Limits.GATEWAYS;
        firstCntlid = (gateway.id() - 1) * cntlids + 1;
    }

    static boolean isValidNsid(int nsid) {
        return nsid >= 1 && nsid <= Limits.VOLUMES;
    }

    /** The status for an id that names no namespace. */
    static int missing(int nsid) {
        return isValidNsid(nsid) ? Status.INVALID_FIELD : Status.INVALID_NAMESPACE;
    }

    String serial() {
        return export.modelAndSerial().serial().isEmpty()
                ? ownSerial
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

    /** Perhaps an inactive one. */
    @Nullable
    Namespace namespace(int nsid) {
        @Nullable Namespace[] all = namespaces;
        return nsid >= 1 && nsid <= all.length ? all[nsid - 1] : null;
    }

    /** In rising order. */
    List<Namespace> activeNamespaces() {
        List<Namespace> active = new ArrayList<>();
        for (Namespace namespace : namespaces) {
            if (namespace != null && namespace.attributes != null) {
                active.add(namespace);
            }
        }
        return active;
    }

    List<Volume> volumes() {
        return activeNamespaces().stream()
                .flatMap(namespace -> Stream.ofNullable(namespace.volume))
                .toList();
    }

    /** Whether it has volumes and all of them are offline, or one has just been fenced. */
    boolean isDown() {
        return (namespaces.length > 0 && volumes().isEmpty())
                || volumes().stream().anyMatch(Volume::isFenced);
    }

    /** Takes on what is offered now, and tells the controllers what has changed. */
    void update(ExportTable.ExportEntry exportEntry) {
        export = exportEntry.export();
        List<ExportTable.VolumeEntry> units = exportEntry.volumeEntries();
        @Nullable
        Namespace[] next = new Namespace[units.isEmpty() ? 0 : units.getLast().number()];
        Set<Integer> changed = new TreeSet<>();
        Map<Integer, UUID> before = identities(namespaces);
        changed.addAll(before.keySet());
        boolean regrouped = false;
        for (ExportTable.VolumeEntry volumeEntry : units) {
            Namespace old = namespace(volumeEntry.number());
            Namespace kept =
                    old != null && Objects.equals(old.volume, volumeEntry.volume()) ? old : new Namespace(volumeEntry);
            regrouped |= old != null && old.anaGroup() != kept.anaGroup();
            if (old == null
                    ? volumeEntry.attributes() == null
                    : kept.equals(old) && Objects.equals(old.attributes, volumeEntry.attributes())) {
                changed.remove(volumeEntry.number());
            } else {
                changed.add(volumeEntry.number());
            }
            kept.attributes = volumeEntry.attributes();
            next[volumeEntry.number() - 1] = kept;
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
                .ifPresent(this::join);
        for (Controller controller : controllers.values()) {
            controller.events.onNamespacesChanged(changed);
            controller.setReadOnly(export.isReadOnlyFor(controller.hostNqn));
            if (regrouped) {
                controller.events.onAnaChange();
            }
        }
    }

    private static Map<Integer, UUID> identities(@Nullable Namespace[] all) {
        Map<Integer, UUID> identities = new HashMap<>();
        for (Namespace namespace : all) {
            ExportTable.VolumeAttributes attributes = namespace == null ? null : namespace.attributes;
            if (namespace != null && attributes != null) {
                identities.put(namespace.nsid, attributes.shownIdentity());
            }
        }
        return identities;
    }

    /** Ids go round, so that a host's stale one names nothing for as long as possible. There are more than queues. */
    int nextCntlid() {
        do {
            lastCntlid =
                    lastCntlid < firstCntlid || lastCntlid >= firstCntlid + cntlids - 1 ? firstCntlid : lastCntlid + 1;
        } while (controllers.containsKey(lastCntlid));
        return lastCntlid;
    }
}
