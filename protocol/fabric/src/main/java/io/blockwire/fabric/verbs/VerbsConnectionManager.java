package io.blockwire.fabric.verbs;

import static java.util.Objects.requireNonNull;

import io.blockwire.bindings.rdma.librdmacm_h;
import io.blockwire.bindings.rdma.rdma_cm_event;
import io.blockwire.bindings.rdma.rdma_conn_param;
import io.blockwire.bindings.rdma.rdma_event_channel;
import io.blockwire.bindings.rdma.rdma_h;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FileDescriptors;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.wire.StructFields;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_event_channel} and the {@code rdma_cm_id}s that report to it. One thread at a time uses it. */
final class VerbsConnectionManager implements ConnectionManager {
    private static final String DEVICE_LOST = "its device was lost";
    private static final int BACKLOG = 1024;
    private static final int MAX_EVENTS_PER_CALL = 16;
    private static final int ROUTE_TIMEOUT_MS = 5000;

    private final PathSettings path;
    private final long channel = openChannel();
    private final int fd = Memory.getInt(channel + rdma_event_channel.fd$offset());
    private final Map<Long, VerbsCmEndpoint> endpoints = new HashMap<>();
    private final Map<Long, BiConsumer<CmEndpoint, ConnectParameters>> listeners = new HashMap<>();

    /**
     * A copy of an {@code rdma_cm_event}. A callback may destroy its {@code rdma_cm_id}, which is impossible until the
     * id's events are acknowledged. So each event is copied and acknowledged before its callback runs.
     */
    private record CmEvent(int type, int status, long id, long listenId, ConnectParameters peer) {}

    private final class VerbsListener implements Listener {
        private final VerbsCmEndpoint endpoint;
        private final @Nullable VerbsDevice device;
        private Optional<String> closeReason = Optional.empty();

        VerbsListener(VerbsCmEndpoint endpoint) {
            this.endpoint = endpoint;
            device = endpoint.hasDevice() ? endpoint.device() : null;
            endpoint.onEvent(event -> {
                if (event instanceof CmEndpoint.Closed closed) {
                    closeReason = Optional.of(closed.reason());
                }
            });
        }

        @Override
        public InetSocketAddress address() {
            return endpoint.localAddress();
        }

        @Override
        public @Nullable RdmaDevice device() {
            return device;
        }

        /**
         * Returns why the listener must be recreated, or empty if it still works. rdma_cm has no event for an IP
         * address leaving a device, so this checks by binding a second {@code rdma_cm_id} to the address.
         */
        @Override
        public Optional<String> failureReason() {
            if (device == null || closeReason.isPresent()) {
                return closeReason;
            } else if (device.isGone()) {
                return Optional.of(DEVICE_LOST);
            }
            try (Arena arena = Arena.ofConfined();
                    VerbsCmEndpoint probe = createEndpoint(arena)) {
                Librdmacm.BIND_ADDR.checked(
                        probe.id,
                        SocketAddresses.encode(new InetSocketAddress(address().getAddress(), 0), arena)
                                .address());
                return probe.device().equals(device)
                        ? Optional.empty()
                        : Optional.of("its address has moved to another device");
            } catch (FabricException e) {
                return e.errno() == Errno.ENODEV || e.errno() == Errno.EADDRNOTAVAIL
                        ? Optional.of("its address has left " + device.info().name())
                        : Optional.empty();
            }
        }

        @Override
        public void close() {
            endpoint.close();
        }
    }

    VerbsConnectionManager(PathSettings path) {
        this.path = path;
        FileDescriptors.makeNonBlocking(fd);
    }

    private static long openChannel() {
        NativeFunction.Result result = Librdmacm.CREATE_EVENT_CHANNEL.call();
        if (result.value() == 0) {
            throw new FabricException(
                    "cannot open /dev/infiniband/rdma_cm (" + Errno.text(result.errno())
                            + "); run `modprobe rdma_ucm`, and check this user's access to it",
                    result.errno());
        }
        return result.value();
    }

    @Override
    public Listener listen(InetSocketAddress address, BiConsumer<CmEndpoint, ConnectParameters> onRequest) {
        try (Arena arena = Arena.ofConfined();
                Closer undo = new Closer()) {
            VerbsCmEndpoint endpoint = undo.add(createEndpoint(arena));
            setOption(endpoint, rdma_h.RDMA_OPTION_ID_TOS(), path.tos(), arena);
            Librdmacm.BIND_ADDR.checked(
                    endpoint.id, SocketAddresses.encode(address, arena).address());
            // rdma_cm binds a loopback address to no device, and would then listen on every device. Refuse that.
            if (!endpoint.hasDevice() && !address.getAddress().isAnyLocalAddress()) {
                throw Errno.failure("rdma_bind_addr", Errno.ENODEV);
            }
            Librdmacm.LISTEN.checked(endpoint.id, BACKLOG);
            listeners.put(endpoint.id, onRequest);
            Listener listener = new VerbsListener(endpoint);
            Closer _ = undo.transfer();
            return listener;
        }
    }

    @Override
    public CmEndpoint resolve(InetSocketAddress remote, int timeoutMs) {
        try (Arena arena = Arena.ofConfined();
                Closer undo = new Closer()) {
            VerbsCmEndpoint endpoint = undo.add(createEndpoint(arena));
            setOption(endpoint, rdma_h.RDMA_OPTION_ID_TOS(), path.tos(), arena);
            setOption(endpoint, rdma_h.RDMA_OPTION_ID_ACK_TIMEOUT(), path.ackTimeout(), arena);
            Librdmacm.RESOLVE_ADDR.checked(
                    endpoint.id, 0, SocketAddresses.encode(remote, arena).address(), timeoutMs);
            Closer _ = undo.transfer();
            return endpoint;
        }
    }

    /** Sets a one-byte option, unless it is unset. The kernel reads these options when it resolves the route. */
    private static void setOption(VerbsCmEndpoint endpoint, int option, int value, Arena arena) {
        if (value != PathSettings.UNSET) {
            long address =
                    arena.allocateFrom(ValueLayout.JAVA_BYTE, (byte) value).address();
            Librdmacm.SET_OPTION.checked(endpoint.id, rdma_h.RDMA_OPTION_ID(), option, address, Byte.BYTES);
        }
    }

    private VerbsCmEndpoint createEndpoint(Arena arena) {
        long out = arena.allocate(ValueLayout.ADDRESS).address();
        Librdmacm.CREATE_ID.checked(channel, out, 0, rdma_h.RDMA_PS_TCP());
        return register(Memory.getLong(out));
    }

    /** Wraps an {@code rdma_cm_id} in an endpoint, which receives the id's events until it is closed. */
    private VerbsCmEndpoint register(long id) {
        VerbsCmEndpoint endpoint = new VerbsCmEndpoint(id, () -> {
            endpoints.remove(id);
            listeners.remove(id);
        });
        endpoints.put(id, endpoint);
        return endpoint;
    }

    @Override
    public int fd() {
        return fd;
    }

    @Override
    public int dispatch() {
        int count = 0;
        while (count < MAX_EVENTS_PER_CALL) {
            CmEvent event = nextEvent();
            if (event == null) {
                break;
            }
            count++;
            VerbsCmEndpoint endpoint = endpoints.get(event.id);
            if (event.type == rdma_h.RDMA_CM_EVENT_CONNECT_REQUEST()) {
                requireNonNull(listeners.get(event.listenId)).accept(register(event.id), event.peer);
            } else if (endpoint != null) {
                deliver(event, endpoint);
            }
        }
        return count;
    }

    private @Nullable CmEvent nextEvent() {
        try (Arena arena = Arena.ofConfined()) {
            long out = arena.allocate(ValueLayout.ADDRESS).address();
            if (Librdmacm.GET_CM_EVENT.call(channel, out).value() != 0) {
                return null;
            }
            MemorySegment event = Memory.view(Memory.getLong(out), rdma_cm_event.sizeof());
            CmEvent copy = new CmEvent(
                    rdma_cm_event.event(event),
                    rdma_cm_event.status(event),
                    rdma_cm_event.id(event).address(),
                    rdma_cm_event.listen_id(event).address(),
                    peerParameters(rdma_cm_event.param.conn(rdma_cm_event.param(event))));
            Librdmacm.ACK_CM_EVENT.call(event.address());
            return copy;
        }
    }

    /**
     * Returns the peer's parameters. An event gives the RDMA Read depths as the local side should set them, so they are
     * swapped here to give the peer's point of view.
     */
    private static ConnectParameters peerParameters(MemorySegment connection) {
        long address = rdma_conn_param.private_data(connection).address();
        int length = address == 0 ? 0 : Byte.toUnsignedInt(rdma_conn_param.private_data_len(connection));
        return new ConnectParameters(
                StructFields.zeroed(length).copyFrom(Memory.view(address, length)),
                Byte.toUnsignedInt(rdma_conn_param.responder_resources(connection)),
                Byte.toUnsignedInt(rdma_conn_param.initiator_depth(connection)),
                rdma_conn_param.rnr_retry_count(connection));
    }

    private static void deliver(CmEvent event, VerbsCmEndpoint endpoint) {
        if (event.type == rdma_h.RDMA_CM_EVENT_ADDR_RESOLVED()) {
            NativeFunction.Result result = Librdmacm.RESOLVE_ROUTE.call(event.id, ROUTE_TIMEOUT_MS);
            if (result.value() != 0) {
                endpoint.report(
                        new CmEndpoint.Closed("no route: " + Errno.text(result.errno()), StructFields.zeroed(0)));
            }
        } else if (event.type == rdma_h.RDMA_CM_EVENT_ROUTE_RESOLVED()) {
            endpoint.report(new CmEndpoint.Resolved());
        } else if (event.type == rdma_h.RDMA_CM_EVENT_ESTABLISHED()) {
            endpoint.report(new CmEndpoint.Established(event.peer));
        } else if (event.type == rdma_h.RDMA_CM_EVENT_REJECTED()) {
            endpoint.report(new CmEndpoint.Closed("the connection was refused", event.peer.privateData()));
        } else if (event.type == rdma_h.RDMA_CM_EVENT_DISCONNECTED()) {
            endpoint.report(new CmEndpoint.Closed(CmEndpoint.Closed.DISCONNECTED, StructFields.zeroed(0)));
        } else if (nameOf(event).equals("RDMA_CM_EVENT_DEVICE_REMOVAL")) {
            endpoint.onDeviceRemoved();
            endpoint.report(new CmEndpoint.Closed(DEVICE_LOST, StructFields.zeroed(0)));
        } else if (event.type != rdma_h.RDMA_CM_EVENT_TIMEWAIT_EXIT()) {
            String cause = event.status < 0 ? ": " + Errno.text(-event.status) : "";
            endpoint.report(new CmEndpoint.Closed(nameOf(event) + cause, StructFields.zeroed(0)));
        }
    }

    private static String nameOf(CmEvent event) {
        return librdmacm_h.rdma_event_str(event.type).getString(0);
    }

    @Override
    public void close() {
        Librdmacm.DESTROY_EVENT_CHANNEL.call(channel);
    }
}
