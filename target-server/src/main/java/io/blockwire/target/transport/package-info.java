/**
 * What all transports share on the conductor (control-plane) thread: listeners, the life cycle of a connection, the
 * memory pools, and the accounting of how many more connections fit. Start at {@link
 * io.blockwire.target.transport.Listeners} and {@link io.blockwire.target.transport.ConnectionControl}. The poller's
 * side of a connection is in {@code request}.
 */
@NullMarked
package io.blockwire.target.transport;

import org.jspecify.annotations.NullMarked;
