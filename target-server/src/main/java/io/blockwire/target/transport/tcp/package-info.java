/**
 * NVMe and iSCSI over TCP. The conductor accepts a socket as a session; a poller turns its PDUs into requests.
 */
@NullMarked
package io.blockwire.target.transport.tcp;

import org.jspecify.annotations.NullMarked;
