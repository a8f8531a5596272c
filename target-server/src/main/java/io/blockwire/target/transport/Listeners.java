package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.target.command.Port;
import io.blockwire.target.config.Listener;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.Choices;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A target's bound listeners, on every transport. They belong to the conductor. */
public final class Listeners implements Resource {
    private static final int MAX_ID = 0xFFFF;

    private final Function<Address, Transport> transports;
    private final Sessions sessions;
    private final CounterTable table;
    private final Map<Address, Transport.Binding> bound = new HashMap<>();
    private final List<Counters> rows = new ArrayList<>();

    /** What hosts have been told of, in the configuration's order. Any thread may read it. */
    private volatile List<Port> ports = List.of();

    public Listeners(Function<Address, Transport> transports, Sessions sessions, CounterTable table) {
        this.transports = transports;
        this.sessions = sessions;
        this.table = table;
    }

    public List<Port> ports() {
        return ports;
    }

    /**
     * Binds these and no others, or throws and has the old ones. It ends no connection, so it can be {@link #undo
     * undone} until the {@link #commit}. The old go first, since a new one may need the same port.
     */
    public void bind(List<Listener> wanted) {
        Set<Address> addresses = wanted.stream().map(Listener::address).collect(Collectors.toSet());
        unbind(address -> !addresses.contains(address));
        try {
            for (Listener listener : wanted) {
                if (!bound.containsKey(listener.address())) {
                    int id = freeId(listener.address());
                    listen(listener.address(), listener.address(), at -> new Port(id, listener, at));
                }
            }
        } catch (RuntimeException e) {
            undo();
            throw e;
        }
    }

    /**
     * A SCSI host reads its port's id once, and looks up the port's state by it for good. So that id follows from the
     * address, and survives a restart with other listeners.
     */
    private int freeId(Address address) {
        int first = address.isScsi() ? Math.floorMod(address.toString().hashCode(), MAX_ID) : 0;
        Set<Integer> used = Stream.concat(
                        ports.stream(), bound.values().stream().map(Transport.Binding::port))
                .map(Port::id)
                .collect(Collectors.toSet());
        return IntStream.rangeClosed(first, first + used.size())
                .map(step -> step % MAX_ID + 1)
                .filter(id -> !used.contains(id))
                .findFirst()
                .orElseThrow();
    }

    private void listen(Address configured, Address at, Function<InetSocketAddress, Port> portFor) {
        bound.put(configured, transports.apply(at).listen(at, portFor));
    }

    private void unbind(Predicate<Address> which) {
        bound.keySet().stream()
                .filter(which)
                .toList()
                .forEach(address ->
                        requireNonNull(bound.remove(address)).socket().close());
    }

    public void undo() {
        List<Port> old = ports;
        Set<Address> addresses = old.stream().map(Port::configured).collect(Collectors.toSet());
        unbind(address -> !addresses.contains(address));
        List<Port> added = bound.values().stream().map(Transport.Binding::port).toList();
        sessions.closeAll(port -> !old.contains(port) && !added.contains(port));
        for (Port port : old) {
            try {
                if (!bound.containsKey(port.configured())) {
                    listen(
                            port.configured(),
                            port.configured().withPort(port.address().port()),
                            _ -> port);
                }
            } catch (FabricException e) {
                sessions.log().warn(e.getMessage() + "; a reload tries again");
            }
        }
    }

    /** After {@link #bind}: ends the connections of the listeners that went, and sets the states of the rest. */
    public void commit(List<Listener> wanted) {
        List<Port> next = wanted.stream()
                .map(listener -> requireNonNull(bound.get(listener.address())).port())
                .toList();
        ports = next;
        sessions.closeAll(port -> !next.contains(port));
        rows.forEach(table::remove);
        rows.clear();
        for (int i = 0; i < next.size(); i++) {
            Port port = next.get(i);
            if (port.state() != wanted.get(i).state()) {
                port.setState(wanted.get(i).state());
                sessions.cores.onPathChange(port);
            }
            rows.add(table.add(
                    Subject.LISTENER, Map.of("address", port.address().toString(), "ana", Choices.name(port.state()))));
        }
    }

    @Override
    public void close() {
        unbind(_ -> true);
    }
}
