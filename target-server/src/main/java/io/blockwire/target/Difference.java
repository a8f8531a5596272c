package io.blockwire.target;

import io.blockwire.target.catalog.Revision;
import io.blockwire.target.command.Attachment;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Layout;
import io.blockwire.target.config.Listener;
import io.blockwire.target.config.PathState;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.Choices;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Lists what a new layout changes, and which attached hosts each change touches. */
final class Difference {
    private final List<Attachment> attachments;
    private final Map<String, List<Attachment>> bySubsystem;
    private final List<Reload.Change> changes = new ArrayList<>();

    private Difference(List<Attachment> attachments) {
        this.attachments = attachments;
        bySubsystem = attachments.stream().collect(Collectors.groupingBy(Attachment::nqn));
    }

    static List<Reload.Change> between(
            Layout old, Layout next, List<Revision.Change> volumes, List<Attachment> attachments) {
        Difference difference = new Difference(attachments);
        difference.listeners(old.listeners(), next.listeners());
        difference.exports(old.exports(), next.exports(), next.addresses());
        volumes.forEach(
                change -> difference.add(change.text(), difference.attachedTo(change.nqn()), change.destructive()));
        return difference.changes;
    }

    private void listeners(List<Listener> old, List<Listener> next) {
        Map<Address, PathState> gone = new LinkedHashMap<>();
        old.forEach(listener -> gone.put(listener.address(), listener.state()));
        for (Listener listener : next) {
            PathState before = gone.remove(listener.address());
            if (before == null) {
                add("add listener " + listener.address(), Stream.empty(), false);
            } else if (before != listener.state()) {
                add(
                        "make listener " + listener.address() + " " + Choices.name(listener.state()),
                        through(listener.address()),
                        false);
            }
        }
        gone.keySet().forEach(address -> add("remove listener " + address, through(address), false));
    }

    private void exports(List<Export> old, List<Export> next, List<Address> listeners) {
        Map<String, Export> gone = new LinkedHashMap<>();
        old.forEach(export -> gone.put(export.nqn(), export));
        for (Export export : next) {
            Export before = gone.remove(export.nqn());
            if (before == null) {
                add("add export " + export.name() + " (" + export.nqn() + ")", Stream.empty(), false);
            } else {
                export(before, export, export.isOnScsi(listeners));
            }
        }
        gone.values()
                .forEach(export -> add(
                        "remove export " + export.name() + " (" + export.nqn() + ")", attachedTo(export.nqn()), false));
    }

    private void export(Export old, Export next, boolean onScsi) {
        String name = "export " + next.name();
        if (!old.name().equals(next.name())) {
            add("rename export " + old.name() + " to " + next.name(), Stream.empty(), false);
        }
        if (onScsi && !old.iqn().equals(next.iqn())) {
            add(
                    "give " + name + " the IQN " + next.iqn(),
                    attachedTo(next.nqn()).filter(each -> each.listener().isScsi()),
                    false);
        }
        if (old.anyHost() != next.anyHost()) {
            add(
                    next.anyHost() ? "admit any host to " + name : "admit only listed hosts to " + name,
                    attachedTo(next.nqn()).filter(host -> !next.admits(host.host())),
                    false);
        }
        new TreeSet<>(next.hosts())
                .stream()
                        .filter(host -> !old.hosts().contains(host))
                        .forEach(host -> add("admit " + host + " to " + name, Stream.empty(), false));
        new TreeSet<>(old.hosts())
                .stream()
                        .filter(host -> !next.admits(host))
                        .forEach(host -> add(
                                "remove " + host + " from " + name,
                                attachedTo(next.nqn())
                                        .filter(each -> each.host().equals(host)),
                                false));
        if (!old.listeners().equals(next.listeners())) {
            String where = next.listeners().isEmpty()
                    ? "every listener"
                    : next.listeners().stream().map(Address::toString).sorted().collect(Collectors.joining(", "));
            add(
                    "offer " + name + " on " + where,
                    attachedTo(next.nqn()).filter(each -> !next.isOn(each.listener())),
                    false);
        }
    }

    private Stream<Attachment> attachedTo(String nqn) {
        return bySubsystem.getOrDefault(nqn, List.of()).stream();
    }

    private Stream<Attachment> through(Address listener) {
        return attachments.stream().filter(attachment -> attachment.listener().equals(listener));
    }

    private void add(String text, Stream<Attachment> touched, boolean destructive) {
        SortedSet<String> hosts = touched.map(Attachment::host).collect(Collectors.toCollection(TreeSet::new));
        changes.add(new Reload.Change(text, hosts, destructive && !hosts.isEmpty()));
    }
}
