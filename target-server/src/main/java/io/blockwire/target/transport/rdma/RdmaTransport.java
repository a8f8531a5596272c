package io.blockwire.target.transport.rdma;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.ListenerFactory;
import io.blockwire.target.transport.TrustDomain;
import io.blockwire.target.transport.rdma.RdmaConnectionControl.ConnectRequest;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The RDMA listeners, for NVMe/RDMA, iSER and SRP. It takes connect requests from the RDMA connection manager,
 * and accepts or rejects each as its protocol decides. The conductor (control-plane) thread owns it.
 */
public final class RdmaTransport implements Resource {
    /** The timer ticks between scans for new and lost RDMA devices. Ten ticks are one second. */
    private static final int TICKS_BETWEEN_SCANS = 10;

    /** The timer ticks after which a device that refused to register more memory is counted on again: a minute. */
    private static final int TICKS_BETWEEN_REGISTRATIONS = 600;

    private final RdmaProvider provider;
    private final ConnectionManager manager;

    private final ConnectionRegistry registry;

    private final RdmaConnectionControl.Engine engine;
    private final DeviceContexts deviceContexts;
    private final Closer resources = new Closer();
    private long ticks;

    /**
     * Opens the provider's connection manager.
     *
     * @param capacityProtocol the protocol whose hosts are granted I/O queues in advance (NVMe); capacity is counted in
     *     its queues
     * @param sendQueueBytes the memory that the devices may allocate for send queues
     * @param blocking runs the registration of RAM volumes
     */
    public RdmaTransport(
            RdmaProvider provider,
            TargetConfig config,
            UpperProtocol capacityProtocol,
            ConnectionRegistry registry,
            CounterTable table,
            long sendQueueBytes,
            Executor blocking) {
        this.provider = provider;

        this.registry = registry;

        engine = new RdmaConnectionControl.Engine(
                registry, new SendQueueBudget(sendQueueBytes), config.tuning(), capacityProtocol);
        manager = resources.add(provider.openManager(config.tuning().path()));
        registry.conductor().epoll().add(manager.fd(), manager::dispatch);
        deviceContexts = resources.add(new DeviceContexts(provider.name(), config, registry, table, blocking));
        registry.conductor().onTick(this::tick);
    }

    private void tick() {
        manager.dispatch();
        if (++ticks % TICKS_BETWEEN_SCANS == 0) {
            provider.rescan();
        }
        if (ticks % TICKS_BETWEEN_REGISTRATIONS == 0) {
            deviceContexts.forgetRefusedRegistrations();
        }
        deviceContexts.reconcile();
    }

    /**
     * Returns the NUMA node of each device behind the RDMA addresses, by device name. It finds the devices by binding
     * each address briefly.
     */
    public static Map<String, Integer> nodesOfDevices(Supplier<RdmaProvider> rdma, List<Address> addresses) {
        Map<String, Integer> nodes = new TreeMap<>();
        for (Address address : addresses.stream().filter(Address::needsRdma).toList()) {
            try (ConnectionManager probe = rdma.get().openManager();
                    ConnectionManager.Listener listener = bind(probe, address, 0, (endpoint, _) -> endpoint.close())) {
                devicesOf(rdma.get(), listener)
                        .forEach(device ->
                                nodes.put(device.info().name(), device.info().node()));
            } catch (FabricException e) {
                // Binding the real listener will fail too, and handles the error. If the address appears later, it may
                // be on any device.
                nodes.putAll(nodesOfAll(rdma));
            }
        }
        return nodes;
    }

    private static Map<String, Integer> nodesOfAll(Supplier<RdmaProvider> rdma) {
        try {
            return rdma.get().devices().stream()
                    .map(RdmaDevice::info)
                    .collect(Collectors.toMap(DeviceInfo::name, DeviceInfo::node));
        } catch (FabricException e) {
            return Map.of();
        }
    }

    private static ConnectionManager.Listener bind(
            ConnectionManager connectionManager,
            Address address,
            int port,
            BiConsumer<CmEndpoint, ConnectParameters> onRequest) {
        try {
            return connectionManager.listen(SocketAddresses.resolve(address.withPort(port)), onRequest);
        } catch (FabricException e) {
            throw SocketAddresses.listenFailure(address, e);
        }
    }

    private static List<RdmaDevice> devicesOf(RdmaProvider provider, ConnectionManager.Listener listener) {
        RdmaDevice device = listener.device();
        return device == null ? provider.devices() : List.of(device);
    }

    /** Returns the factory for listeners that speak {@code protocol}. */
    public ListenerFactory listenersFor(UpperProtocol protocol) {
        return (address, trustDomain, portFor) -> listen(protocol, address, trustDomain, portFor);
    }

    /**
     * Binds a listener, and registers the memory pools with the listener's RDMA devices unless another listener has
     * done so.
     */
    private ListenerFactory.Binding listen(
            UpperProtocol protocol,
            Address address,
            TrustDomain trustDomain,
            Function<InetSocketAddress, Port> portFor) {
        AtomicReference<@Nullable Port> bound = new AtomicReference<>();
        try (Closer undo = new Closer()) {
            ConnectionManager.Listener listener = undo.add(bind(
                    manager,
                    address,
                    address.port(),
                    (endpoint, host) -> queueForAccept(
                            new ConnectRequest(endpoint, requireNonNull(bound.get()), protocol, host), trustDomain)));
            listener.onAcceptError(reason -> registry.log().warn("hosts cannot reach " + address + ": " + reason));
            undo.add(deviceContexts.retain(listener.device(), trustDomain));
            devicesOf(provider, listener).forEach(device -> deviceContexts.contextFor(device, trustDomain, protocol));
            Port port = portFor.apply(listener.address());
            bound.set(port);
            return new ListenerFactory.Binding(port, undo.transfer(), listener::failureReason);
        }
    }

    private void queueForAccept(ConnectRequest request, TrustDomain trustDomain) {
        registry.queueForAccept(
                request.port(),
                request.endpoint().remoteAddress(),
                () -> onRequest(request, trustDomain),
                () -> refuse(request, null, busy(request, "too many hosts are connecting at once")));
    }

    private void onRequest(ConnectRequest request, TrustDomain trustDomain) {
        DeviceContext deviceContext = null;
        try {
            deviceContext = deviceContexts.contextFor(request.endpoint().device(), trustDomain, request.protocol());
            switch (request.protocol().decide(request.host())) {
                case ConnectDecision.Reject refusal -> refuse(request, deviceContext, refusal);
                case ConnectDecision.Accept _
                when !registry.canAddConnection() ->
                    refuse(request, deviceContext, busy(request, "the target has no capacity for another connection"));
                case ConnectDecision.Accept accept ->
                    RdmaConnectionControl.open(engine, deviceContext, request, accept);
            }
        } catch (FabricException | InputException e) {
            refuse(request, deviceContext, busy(request, String.valueOf(e.getMessage())));
        }
    }

    private static ConnectDecision.Reject busy(ConnectRequest request, String why) {
        return new ConnectDecision.Reject(request.protocol().busyRejection(request.host()), why);
    }

    private void refuse(ConnectRequest request, @Nullable DeviceContext deviceContext, ConnectDecision.Reject refusal) {
        CmEndpoint endpoint = request.endpoint();
        Address remote = SocketAddresses.numeric(request.port().address().scheme(), endpoint.remoteAddress());
        registry.log().warn("refused " + remote + ": " + refusal.why());
        if (deviceContext != null) {
            deviceContext.counters.add(Counter.REFUSED, 1);
        }
        endpoint.reject(refusal.privateData());
        endpoint.close();
    }

    /** Frees the devices' resources. Call it once every connection has closed and the pollers have stopped. */
    @Override
    public void close() {
        resources.close();
    }
}
