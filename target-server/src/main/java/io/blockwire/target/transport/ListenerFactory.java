package io.blockwire.target.transport;

import io.blockwire.fabric.Resource;
import io.blockwire.target.core.Port;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** A way for hosts to come in. It belongs to the conductor. */
public interface ListenerFactory {
    /**
     * A bound listener. Closing {@code socket} ends no connection.
     *
     * @param loss says why no host can reach it any more, so that it must be bound again; empty while one can
     */
    record Binding(Port port, Resource socket, Supplier<Optional<String>> loss) {}

    /** Takes connections at {@code address} from now on. {@code portFor} is given what that was bound as. */
    Binding listen(Address address, TrustDomain domain, Function<InetSocketAddress, Port> portFor);
}
