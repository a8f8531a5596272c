/**
 * The initiator's NVMe/TCP transport. {@code TcpAssociation} connects the sockets, and {@code TcpQueueConnection}
 * exchanges the PDUs of one queue.
 */
@NullMarked
package io.blockwire.initiator.tcp;

import org.jspecify.annotations.NullMarked;
