package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.core.CommandCore;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A target's listeners, on every transport. One whose device or address goes is bound again when that is back. */
public final class Listeners implements Resource {
    private final Function<Address.Scheme, ListenerFactory> factories;
    private final PollGroups pollGroups;
    private final ConnectionRegistry registry;
    private final CommandCore cores;
    private final CounterTable table;
    private final Map<Address, Bound> bound = new LinkedHashMap<>();
    private final List<Counters> rows = new ArrayList<>();

    /** What hosts have been told of, in the configuration's order. Any thread may read it. */
    private volatile List<Port> ports = List.of();

    /** Between a bind and its commit or undo, the rows still name the old domains. */
    private boolean changing;

    /** Without a binding it is down, and {@code problem} says why. */
    private record Bound(Port port, ListenerFactory.@Nullable Binding binding, Resource domainUse, String problem) {
        void close() {
            if (binding != null) {
                binding.socket().close();
            }
            domainUse.close();
        }
    }

    public Listeners(
            Function<Address.Scheme, ListenerFactory> factories,
            PollGroups pollGroups,
            ConnectionRegistry registry,
            CommandCore cores,
            CounterTable table) {
        this.cores = cores;
        this.factories = factories;
        this.pollGroups = pollGroups;
        this.registry = registry;
        this.table = table;
    }

    public List<Port> ports() {
        return ports;
    }

    /**
     * Binds these and no others, or throws and has the old ones. It ends no connection, so it can be {@link #undo
     * undone} until the {@link #commit}. The old go first, since a new one may need the same port. With {@code
     * awaitsAddresses}, one whose address or device is missing is down, and no failure.
     */
    public void bind(List<ListenerConfig> wanted, boolean awaitsAddresses) {
        Map<Address, String> domains =
                wanted.stream().collect(Collectors.toMap(ListenerConfig::address, ListenerConfig::domain));
        changing = true;
        unbind(port -> !port.domain().equals(domains.get(port.configured())));
        try {
            for (ListenerConfig listener : wanted) {
                if (!bound.containsKey(listener.address())) {
                    add(listener, awaitsAddresses);
                }
            }
        } catch (RuntimeException e) {
            undo();
            throw e;
        }
    }

    private void add(ListenerConfig listener, boolean awaitsAddress) {
        int id = freeId(listener.address());
        try {
            listen(listener.address(), listener.domain(), at -> new Port(id, listener, at));
        } catch (FabricException e) {
            if (!awaitsAddress || !SocketAddresses.isAddressUnavailable(e)) {
                throw e;
            }
            Port port = new Port(id, listener, SocketAddresses.resolve(listener.address()));
            bound.put(listener.address(), down(port, String.valueOf(e.getMessage())));
        }
    }

    /**
     * A SCSI host reads its port's id once, and looks up the port's state by it for good. So that id follows from the
     * address, and survives a restart with other listeners.
     */
    private int freeId(Address address) {
        int first = address.isScsi() ? Math.floorMod(address.toString().hashCode(), Port.MAX_ID) : 0;
        Set<Integer> used = Stream.concat(
                        ports.stream(), bound.values().stream().map(Bound::port))
                .filter(port -> !port.configured().equals(address))
                .map(Port::id)
                .collect(Collectors.toSet());
        return IntStream.rangeClosed(first, first + used.size())
                .map(step -> step % Port.MAX_ID + 1)
                .filter(id -> !used.contains(id))
                .findFirst()
                .orElseThrow();
    }

    private void listen(Address at, String domainName, Function<InetSocketAddress, Port> portFor) {
        TrustDomain domain = pollGroups.domain(domainName);
        ListenerFactory.Binding binding = factories.apply(at.scheme()).listen(at, domain, portFor);
        Optional.ofNullable(
                        bound.put(binding.port().configured(), new Bound(binding.port(), binding, domain.use(), "")))
                .ifPresent(Bound::close);
    }

    /** Returns whether it is up. */
    private boolean listenAgain(Port port) {
        try {
            listen(port.address(), port.domain(), _ -> port);
            return true;
        } catch (FabricException | InputException e) {
            bound.computeIfAbsent(port.configured(), _ -> down(port, String.valueOf(e.getMessage())));
            return false;
        }
    }

    /** It keeps its domain's pool, so that listening again needs no new memory. */
    private Bound down(Port port, String why) {
        registry.log().warn("hosts cannot reach " + port.address() + ": " + why + "; it listens again when it can");
        return new Bound(port, null, pollGroups.domain(port.domain()).use(), why);
    }

    private void unbind(Predicate<Port> which) {
        for (Bound each : List.copyOf(bound.values())) {
            if (which.test(each.port)) {
                bound.remove(each.port.configured());
                registry.acceptQueue.refuse(arrival -> arrival.port().equals(each.port));
                each.close();
            }
        }
    }

    public void undo() {
        changing = false;
        List<Port> old = ports;
        unbind(port -> !old.contains(port));
        registry.closeAll(port -> !old.contains(port), "its listener was removed");
        old.stream().filter(port -> !bound.containsKey(port.configured())).forEach(this::listenAgain);
        publish();
    }

    /** After {@link #bind}: ends the connections of the listeners that went, and sets the states of the rest. */
    public void commit(List<ListenerConfig> wanted) {
        List<Port> next = wanted.stream()
                .map(listener -> requireNonNull(bound.get(listener.address())).port)
                .toList();
        ports = next;
        changing = false;
        registry.closeAll(port -> !next.contains(port), "its listener was removed");
        for (int i = 0; i < next.size(); i++) {
            Port port = next.get(i);
            if (port.state() != wanted.get(i).state()) {
                port.setState(wanted.get(i).state());
                cores.onPathChange(port);
            }
        }
        publish();
    }

    private void publish() {
        rows.forEach(table::remove);
        rows.clear();
        for (Port port : ports) {
            Bound entry = bound.get(port.configured());
            rows.add(table.add(
                    Subject.LISTENER,
                    Map.of(
                            "address",
                            port.address().toString(),
                            "ana",
                            EnumNames.name(port.state()),
                            Subject.DOMAIN_LABEL,
                            port.domain(),
                            "problem",
                            entry == null ? "" : entry.problem)));
        }
    }

    /** Call it about once a second. */
    public void reconcile() {
        if (changing) {
            return;
        }
        for (Bound each : List.copyOf(bound.values())) {
            Port port = each.port;
            if (each.binding == null && listenAgain(port)) {
                registry.log().info("listening on " + port.address() + " again");
                publish();
            } else if (each.binding != null) {
                each.binding.loss().get().ifPresent(why -> {
                    bound.put(port.configured(), down(port, why));
                    registry.closeAll(port::equals, "its listener is down: " + why);
                    each.close();
                    publish();
                });
            }
        }
        pollGroups.freeUnused();
    }

    @Override
    public void close() {
        unbind(_ -> true);
    }
}
