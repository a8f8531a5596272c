/**
 * What all transports share on the conductor: listeners, the life cycle of a connection, the pools of each trust
 * domain, and the accounting of how many more connections fit. Start at {@link io.blockwire.target.transport.Listeners}
 * and {@link io.blockwire.target.transport.ConnectionControl}. The poller's side of a connection is in {@code request}.
 */
@NullMarked
package io.blockwire.target.transport;

import org.jspecify.annotations.NullMarked;
