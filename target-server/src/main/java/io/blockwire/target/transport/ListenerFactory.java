package io.blockwire.target.transport;

import io.blockwire.fabric.Resource;
import io.blockwire.target.core.Port;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Binds the listeners of one protocol on one transport, such as iSCSI on TCP. The conductor (control-plane) thread owns
 * it.
 */
public interface ListenerFactory {
    /**
     * A bound listener. Closing {@code socket} stops the listening, but closes no connection.
     *
     * @param failureReason returns why hosts can no longer reach the listener, which must then be bound again; or
     *     nothing while the listener works
     */
    record Binding(Port port, Resource socket, Supplier<Optional<String>> failureReason) {}

    /** Starts to accept connections at {@code address}. {@code portFor} makes the port from the address as bound. */
    Binding listen(Address address, TrustDomain domain, Function<InetSocketAddress, Port> portFor);
}
