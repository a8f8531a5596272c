/**
 * The part of the TCP transport that knows no storage protocol. On the conductor (control-plane) thread,
 * {@link io.blockwire.target.transport.tcp.TcpTransport} accepts sockets. On a poller, each
 * {@link io.blockwire.target.transport.tcp.TcpConnection} reads PDUs and writes responses. A protocol plugs in as a
 * subclass of {@code TcpConnection}.
 */
@NullMarked
package io.blockwire.target.transport.tcp;

import org.jspecify.annotations.NullMarked;
