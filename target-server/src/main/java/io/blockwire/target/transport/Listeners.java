package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.core.CommandCore;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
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

/**
 * A target's listeners, on all transports. A listener that loses its device or address is down, and is bound again when
 * the device or address returns. The conductor (control-plane) thread owns it.
 *
 * <p>A change of configuration takes two steps: {@link #bind}, and then {@link #commit} or {@link #undo}.
 */
public final class Listeners implements Resource {
    private final Function<Address.Scheme, ListenerFactory> factories;
    private final PollGroups pollGroups;
    private final ConnectionRegistry registry;
    private final CommandCore cores;
    private final CounterTable table;

    /** The listeners, by their configured addresses. */
    private final Map<Address, Entry> entries = new LinkedHashMap<>();

    private final List<CounterRow> rows = new ArrayList<>();

    /**
     * The ports as of the last {@link #commit}, in the configuration's order. Hosts are told only of these. Any thread
     * may read the list.
     */
    private volatile List<Port> ports = List.of();

    /**
     * True between a {@link #bind} and its commit or undo. The listeners' counters then still name the old {@link
     * TrustDomain}s.
     */
    private boolean uncommitted;

    /** One listener. If {@code binding} is null the listener is down, and {@code problem} says why. */
    private record Entry(
            Port port, ListenerFactory.@Nullable Binding binding, Resource domainReference, String problem) {
        void close() {
            if (binding != null) {
                binding.socket().close();
            }
            domainReference.close();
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
     * Makes these the only bound listeners. If one cannot be bound, this restores the old listeners and throws. This
     * closes no connection, so it can be {@link #undo undone} until the {@link #commit}. Removed listeners are unbound
     * first, since a new listener may need the same port.
     *
     * @param awaitsAddresses whether a listener whose address or device is missing is only marked as down, instead of
     *     failing the call
     */
    public void bind(List<ListenerConfig> configs, boolean awaitsAddresses) {
        Map<Address, String> domains =
                configs.stream().collect(Collectors.toMap(ListenerConfig::address, ListenerConfig::domain));
        uncommitted = true;
        unbind(port -> !port.domain().equals(domains.get(port.configured())));
        try {
            for (ListenerConfig listener : configs) {
                if (!entries.containsKey(listener.address())) {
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
            entries.put(listener.address(), downEntry(port, String.valueOf(e.getMessage())));
        }
    }

    /**
     * Returns an unused port id. A SCSI host reads its port's id once, and from then on looks up the port's ALUA state
     * by that id. The id must therefore survive a restart, even with a different set of listeners, so a SCSI port's id
     * is a hash of its address.
     */
    private int freeId(Address address) {
        int first = address.isScsi() ? Math.floorMod(address.toString().hashCode(), Port.MAX_ID) : 0;
        Set<Integer> used = Stream.concat(
                        ports.stream(), entries.values().stream().map(Entry::port))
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
        Optional.ofNullable(entries.put(
                        binding.port().configured(), new Entry(binding.port(), binding, domain.retain(), "")))
                .ifPresent(Entry::close);
    }

    /** Tries to bind an existing port again, and returns whether that succeeded. */
    private boolean listenAgain(Port port) {
        try {
            listen(port.address(), port.domain(), _ -> port);
            return true;
        } catch (FabricException | InputException e) {
            entries.computeIfAbsent(port.configured(), _ -> downEntry(port, String.valueOf(e.getMessage())));
            return false;
        }
    }

    /**
     * Logs that a listener is down, and returns its entry. The entry keeps the memory of the listener's {@link
     * TrustDomain} allocated, so that listening again needs no new memory.
     */
    private Entry downEntry(Port port, String why) {
        registry.log()
                .warn("hosts cannot reach " + port.address() + ": " + why + "; the target will keep trying to listen");
        return new Entry(port, null, pollGroups.domain(port.domain()).retain(), why);
    }

    private void unbind(Predicate<Port> which) {
        for (Entry entry : List.copyOf(entries.values())) {
            if (which.test(entry.port)) {
                entries.remove(entry.port.configured());
                registry.acceptQueue.refuse(pending -> pending.port().equals(entry.port));
                entry.close();
            }
        }
    }

    /** Restores the listeners of the last commit, and closes any connections that the new listeners have accepted. */
    public void undo() {
        uncommitted = false;
        List<Port> old = ports;
        unbind(port -> !old.contains(port));
        registry.closeAll(port -> !old.contains(port), "its listener was removed");
        old.stream().filter(port -> !entries.containsKey(port.configured())).forEach(this::listenAgain);
        publishRows();
    }

    /**
     * Completes a {@link #bind}: closes the connections of the removed listeners, and sets the ANA or ALUA state and
     * the TLS mode of the remaining listeners.
     */
    public void commit(List<ListenerConfig> configs) {
        List<Port> next = configs.stream()
                .map(listener -> requireNonNull(entries.get(listener.address())).port)
                .toList();
        ports = next;
        uncommitted = false;
        registry.closeAll(port -> !next.contains(port), "its listener was removed");
        for (int i = 0; i < next.size(); i++) {
            Port port = next.get(i);
            port.setTls(configs.get(i).tls());
            if (port.state() != configs.get(i).state()) {
                port.setState(configs.get(i).state());
                cores.onPathChange(port);
            }
        }
        publishRows();
    }

    /** Rewrites the listeners' rows in the counter table, which {@code blockwire status} shows. */
    private void publishRows() {
        rows.forEach(table::remove);
        rows.clear();
        for (Port port : ports) {
            Entry entry = entries.get(port.configured());
            rows.add(table.add(
                    CounterSubject.LISTENER,
                    Map.of(
                            "address",
                            port.address().toString(),
                            "ana",
                            EnumNames.name(port.state()),
                            "tls",
                            port.address().scheme() == Address.Scheme.NVME_TCP ? EnumNames.name(port.tls()) : "",
                            CounterSubject.DOMAIN_LABEL,
                            port.domain(),
                            "problem",
                            entry == null ? "" : entry.problem)));
        }
    }

    /**
     * Marks the listeners that have failed as down, tries to bind those that are down, and frees the memory of unused
     * {@link TrustDomain}s. Call it about once a second.
     */
    public void reconcile() {
        if (uncommitted) {
            return;
        }
        for (Entry entry : List.copyOf(entries.values())) {
            Port port = entry.port;
            if (entry.binding == null && listenAgain(port)) {
                registry.log().info("listening on " + port.address() + " again");
                publishRows();
            } else if (entry.binding != null) {
                entry.binding.failureReason().get().ifPresent(why -> {
                    entries.put(port.configured(), downEntry(port, why));
                    registry.closeAll(port::equals, "its listener is down: " + why);
                    entry.close();
                    publishRows();
                });
            }
        }
        pollGroups.freeUnusedDomains();
    }

    @Override
    public void close() {
        unbind(_ -> true);
    }
}
