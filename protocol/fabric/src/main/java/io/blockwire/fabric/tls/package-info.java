/**
 * TLS 1.3 with pre-shared keys on a TCP socket, for NVMe/TCP. The system's libssl does the handshake and the records,
 * because the JDK has no external PSKs. It is loaded on first use.
 *
 * <p>Start with {@link TlsStream}, which {@link TlsServerHandshake} and {@link TlsClientHandshake} produce.
 */
@NullMarked
package io.blockwire.fabric.tls;

import org.jspecify.annotations.NullMarked;
