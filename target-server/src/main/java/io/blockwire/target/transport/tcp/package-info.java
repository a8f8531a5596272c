/**
 * The TCP engine, which knows no storage protocol. On the conductor,
 * {@link io.blockwire.target.transport.tcp.TcpTransport} accepts sockets. On a poller, each
 * {@link io.blockwire.target.transport.tcp.TcpConnection} reads PDUs and writes responses. A protocol plugs in as a
 * subclass of it.
 */
@NullMarked
package io.blockwire.target.transport.tcp;

import org.jspecify.annotations.NullMarked;
