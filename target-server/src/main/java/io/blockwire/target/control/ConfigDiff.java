package io.blockwire.target.control;

import io.blockwire.target.catalog.VolumeChange;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ManagementConfig;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.core.HostAttachment;
import io.blockwire.wire.text.Address;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The comparison of two configurations. It lists the changes, and the attached hosts that each change affects. An
 * instance lives for one call, on the thread that runs the reload.
 */
public final class ConfigDiff {
    private final List<HostAttachment> attachments;
    private final Map<String, List<HostAttachment>> byExportNqn;
    private final List<Reload.Change> changes = new ArrayList<>();

    private ConfigDiff(List<HostAttachment> attachments) {
        this.attachments = attachments;
        byExportNqn = attachments.stream().collect(Collectors.groupingBy(HostAttachment::nqn));
    }

    /**
     * Returns the changes to listeners, to storages and the API, to hosts and to exports, in that order, followed by
     * the given volume changes.
     */
    public static List<Reload.Change> between(
            ServiceConfig old, ServiceConfig next, List<VolumeChange> volumes, List<HostAttachment> attachments) {
        ConfigDiff diff = new ConfigDiff(attachments);
        diff.compareListeners(old.listeners(), next.listeners());
        diff.compareManagement(old.management(), next.management());
        diff.compareHosts(old.hosts(), next.hosts());
        diff.compareExports(old.exports(), next.exports(), next.addresses());
        volumes.forEach(change -> diff.add(
                new Change.VolumeChanged(change),
                diff.attachedTo(change.volume().exportNqn()),
                change.isDestructive()));
        return diff.changes;
    }

    /** Returns the NVMe controllers and SCSI sessions that the new configuration no longer allows. */
    public static List<HostAttachment> disconnected(
            ServiceConfig old, ServiceConfig next, List<HostAttachment> attachments) {
        Map<String, Export> before = old.exports().stream().collect(Collectors.toMap(Export::nqn, export -> export));
        Map<String, Export> after = next.exports().stream().collect(Collectors.toMap(Export::nqn, export -> export));
        Set<Address> kept = next.listeners().stream()
                .filter(listener -> old.listeners().stream()
                        .anyMatch(was -> was.address().equals(listener.address())
                                && was.domain().equals(listener.domain())))
                .map(ListenerConfig::address)
                .collect(Collectors.toSet());
        Set<Address> requiringTls = next.listeners().stream()
                .filter(listener -> listener.tls() == TlsMode.REQUIRED)
                .map(ListenerConfig::address)
                .collect(Collectors.toSet());
        return attachments.stream()
                .filter(each -> {
                    Export was = before.get(each.nqn());
                    Export now = after.get(each.nqn());
                    return !kept.contains(each.listener())
                            || !meets(each, HostSecurity.of(each.host(), next.hosts(), null))
                            || (!each.encrypted() && requiringTls.contains(each.listener()))
                            // The configuration has no export for a managed volume.
                            || (was != null
                                    && (now == null
                                            || !now.admits(each.host())
                                            || !now.isOn(each.listener())
                                            || (each.listener().isIscsi()
                                                    && !was.iqn().equals(now.iqn()))));
                })
                .toList();
    }

    private static boolean meets(HostAttachment attachment, HostSecurity security) {
        return (attachment.authenticated() || security.credentials() == null)
                && (attachment.encrypted()
                        || security.allowsPlainText(attachment.listener().scheme()))
                && security.allowsAddress(attachment.peer());
    }

    private void compareListeners(List<ListenerConfig> old, List<ListenerConfig> next) {
        Map<Address, ListenerConfig> removed = new LinkedHashMap<>();
        old.forEach(listener -> removed.put(listener.address(), listener));
        for (ListenerConfig listener : next) {
            ListenerConfig before = removed.remove(listener.address());
            if (before == null) {
                add(new Change.ListenerAdded(listener.address()), Stream.empty(), false);
            } else if (!before.domain().equals(listener.domain())) {
                add(new Change.ListenerMoved(before, listener), attachedThrough(listener.address()), false);
            } else if (before.state() != listener.state()) {
                add(
                        new Change.ListenerStateChanged(listener.address(), before.state(), listener.state()),
                        attachedThrough(listener.address()),
                        false);
            }
            if (before != null && before.tls() != listener.tls()) {
                add(
                        new Change.ListenerTlsChanged(listener.address(), listener.tls()),
                        attachedThrough(listener.address()).filter(each -> !each.encrypted()),
                        false);
            }
        }
        removed.keySet().forEach(address -> add(new Change.ListenerRemoved(address), attachedThrough(address), false));
    }

    private void compareManagement(ManagementConfig old, ManagementConfig next) {
        for (StorageConfig storage : next.storages()) {
            if (!old.storages().contains(storage)) {
                add(
                        old.storage(storage.name()).isEmpty()
                                ? new Change.StorageAdded(storage)
                                : new Change.StorageChanged(storage),
                        Stream.empty(),
                        false);
            }
        }
        old.storages().stream()
                .filter(storage -> next.storage(storage.name()).isEmpty())
                .forEach(storage -> add(new Change.StorageRemoved(storage), Stream.empty(), false));
        if (!Objects.equals(old.api(), next.api())) {
            add(new Change.ApiChanged(next.api()), Stream.empty(), false);
        }
    }

    private void compareHosts(Map<String, HostSettings> old, Map<String, HostSettings> next) {
        Stream.concat(old.keySet().stream(), next.keySet().stream())
                .distinct()
                .sorted()
                .forEach(host -> {
                    HostSettings before = old.getOrDefault(host, HostSettings.defaults(Set.of(host)));
                    HostSettings after = next.getOrDefault(host, HostSettings.defaults(Set.of(host)));
                    if (!before.equals(after)) {
                        add(
                                new Change.HostSettingsChanged(host, before, after),
                                attachments.stream().filter(each -> each.host().equals(host)),
                                false);
                    }
                });
    }

    /** Compares the export's read-only hosts, and the rate limits of its volumes. */
    private void compareAccess(Export old, Export next) {
        new TreeSet<>(next.readOnlyHosts())
                .stream()
                        .filter(host -> !old.isReadOnlyFor(host))
                        .forEach(host -> add(
                                new Change.HostAccessChanged(next.name(), host, true),
                                attachedTo(next.nqn(), host),
                                true));
        new TreeSet<>(old.readOnlyHosts())
                .stream()
                        .filter(host -> next.admits(host) && !next.isReadOnlyFor(host))
                        .forEach(host -> add(
                                new Change.HostAccessChanged(next.name(), host, false),
                                attachedTo(next.nqn(), host),
                                false));
        next.volumes().keySet().stream()
                .filter(number -> !old.rateOf(number).equals(next.rateOf(number)))
                .forEach(number -> add(
                        new Change.VolumeRateChanged(next.volumeName(number), old.rateOf(number), next.rateOf(number)),
                        attachedTo(next.nqn()),
                        false));
    }

    private void compareExports(List<Export> old, List<Export> next, List<Address> listeners) {
        Map<String, Export> removed = new LinkedHashMap<>();
        old.forEach(export -> removed.put(export.nqn(), export));
        for (Export export : next) {
            Export before = removed.remove(export.nqn());
            if (before == null) {
                add(new Change.ExportAdded(export.name(), export.nqn()), Stream.empty(), false);
            } else {
                compareExport(before, export, export.isOnIscsi(listeners));
            }
        }
        removed.values()
                .forEach(export ->
                        add(new Change.ExportRemoved(export.name(), export.nqn()), attachedTo(export.nqn()), false));
    }

    private void compareExport(Export old, Export next, boolean onIscsi) {
        String name = next.name();
        if (!old.name().equals(next.name())) {
            add(new Change.ExportRenamed(old.name(), name), Stream.empty(), false);
        }
        if (onIscsi && !old.iqn().equals(next.iqn())) {
            add(
                    new Change.IqnChanged(name, old.iqn(), next.iqn()),
                    attachedTo(next.nqn()).filter(each -> each.listener().isIscsi()),
                    false);
        }
        if (old.anyHost() != next.anyHost()) {
            add(
                    new Change.AnyHostChanged(name, next.anyHost()),
                    attachedTo(next.nqn()).filter(host -> !next.admits(host.host())),
                    false);
        }
        new TreeSet<>(next.hosts())
                .stream()
                        .filter(host -> !old.hosts().contains(host))
                        .forEach(host -> add(new Change.HostAllowed(name, host), Stream.empty(), false));
        new TreeSet<>(old.hosts())
                .stream()
                        .filter(host -> !next.admits(host))
                        .forEach(host ->
                                add(new Change.HostDisallowed(name, host), attachedTo(next.nqn(), host), false));
        if (!old.modelAndSerial().equals(next.modelAndSerial())) {
            add(
                    new Change.ModelOrSerialChanged(name, old.modelAndSerial(), next.modelAndSerial()),
                    attachedTo(next.nqn()),
                    true);
        }
        compareAccess(old, next);
        if (!old.listeners().equals(next.listeners())) {

            add(
                    new Change.ExportListenersChanged(name, old.listeners(), next.listeners()),
                    attachedTo(next.nqn()).filter(each -> !next.isOn(each.listener())),
                    false);
        }
    }

    private Stream<HostAttachment> attachedTo(String nqn) {
        return byExportNqn.getOrDefault(nqn, List.of()).stream();
    }

    private Stream<HostAttachment> attachedTo(String nqn, String host) {
        return attachedTo(nqn).filter(each -> each.host().equals(host));
    }

    private Stream<HostAttachment> attachedThrough(Address listener) {
        return attachments.stream().filter(attachment -> attachment.listener().equals(listener));
    }

    /** Adds a change. A destructive change needs {@code --force} only if it affects an attached host. */
    private void add(Change change, Stream<HostAttachment> affected, boolean destructive) {
        SortedSet<String> hosts = affected.map(HostAttachment::host).collect(Collectors.toCollection(TreeSet::new));
        changes.add(new Reload.Change(change, hosts, destructive && !hosts.isEmpty()));
    }
}
