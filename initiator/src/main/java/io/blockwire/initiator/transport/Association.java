package io.blockwire.initiator.transport;

import io.blockwire.fabric.Resource;

/**
 * The transport's side of the association with one controller. It opens the connection for each of the controller's
 * queues, and is thread-safe. Close those connections before the association.
 */
public interface Association extends Resource {
    /** Establishes the transport connection for one queue, and blocks meanwhile. The caller then sends Connect. */
    QueueConnection open(QueueConnection.Spec spec);

    /** Processes pending disconnect events, and wakes the threads of the affected connections. Call it periodically. */
    void dispatchEvents();
}
