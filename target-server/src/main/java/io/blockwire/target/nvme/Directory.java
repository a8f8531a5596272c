package io.blockwire.target.nvme;

import io.blockwire.target.catalog.Lineup;
import io.blockwire.target.command.Port;
import io.blockwire.target.config.Export;
import io.blockwire.wire.nvme.AsyncEvent;
import io.blockwire.wire.nvme.DiscoveryLog;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.Address;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Which subsystems there are and where, and who may know of them. */
final class Directory {
    private final Function<String, UUID> identities;

    private final Subsystem discovery;
    private Map<String, Subsystem> exported = new LinkedHashMap<>();
    private List<Port> ports = List.of();
    private boolean incomplete;
    private long generation;

    Directory(Function<String, UUID> identities) {
        this.identities = identities;

        discovery =
                new Subsystem(new Export(Nqn.DISCOVERY, List.of(), Set.of(), true), identities.apply(Nqn.DISCOVERY));
    }

    @Nullable
    Subsystem find(String nqn) {
        return nqn.equals(Nqn.DISCOVERY) ? discovery : exported.get(nqn);
    }

    /** Whether part of the configuration could not be read, so that a refusal may not be meant. */
    boolean isIncomplete() {
        return incomplete;
    }

    long generation() {
        return generation;
    }

    /** Ends the controllers that have lost their subsystem or their welcome, and tells the rest what is new. */
    void update(Lineup lineup, List<Port> newPorts) {
        Map<Controller, List<DiscoveryLog.Entry>> views = new HashMap<>();
        List<Export> before = exports();
        boolean changed = !newPorts.equals(ports)
                || !before.equals(
                        lineup.offers().stream().map(Lineup.Offer::export).toList());
        if (changed) {
            discovery.controllers.values().forEach(controller -> views.put(controller, entriesFor(controller)));
            generation++;
        }
        Map<String, Subsystem> gone = exported;
        exported = new LinkedHashMap<>();
        ports = newPorts;
        incomplete = !lineup.problems().isEmpty();
        for (Lineup.Offer offer : lineup.offers()) {
            Export export = offer.export();
            Subsystem subsystem = Objects.requireNonNullElseGet(
                    gone.remove(export.nqn()), () -> new Subsystem(export, identities.apply(export.nqn())));
            exported.put(export.nqn(), subsystem);
            end(
                    subsystem,
                    controller -> !export.admits(controller.hostNqn) || !export.isOn(controller.port.configured()));
            subsystem.update(offer);
        }
        gone.values().forEach(subsystem -> end(subsystem, _ -> true));
        views.forEach((controller, view) -> {
            if (!view.equals(entriesFor(controller))) {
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

    private List<Export> exports() {
        return exported.values().stream().map(subsystem -> subsystem.export).toList();
    }

    /** A host learns only of what it may connect to. */
    List<DiscoveryLog.Entry> entriesFor(Controller asker) {
        Address askedAt = asker.localAddress();
        List<Export> admitting = exports().stream()
                .filter(export -> export.admits(asker.hostNqn))
                .toList();
        List<DiscoveryLog.Entry> entries = new ArrayList<>();
        for (Port port : ports) {
            Address address = port.isScsi() ? null : port.addressFrom(askedAt).orElse(null);
            for (Export export : admitting) {
                if (address != null && export.isOn(port.configured())) {
                    entries.add(new DiscoveryLog.Entry(address, port.id(), export.nqn()));
                }
            }
        }
        return entries;
    }
}
