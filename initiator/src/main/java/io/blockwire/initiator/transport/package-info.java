/**
 * The interface between the initiator's {@code core} package and its transports. Start at {@link QueueConnection}, the
 * connection of one NVMe queue, which the {@code tcp} and {@code rdma} packages implement. The package also has the
 * clock that a simulation replaces.
 */
@NullMarked
package io.blockwire.initiator.transport;

import org.jspecify.annotations.NullMarked;
