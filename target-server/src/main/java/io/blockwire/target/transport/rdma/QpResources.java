package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.target.transport.ConnectionControl;

/**
 * The QP and the other resources that the conductor (control-plane) thread has set up for an {@link RdmaConnection}. It
 * is immutable.
 *
 * @param host the host's connect request
 * @param depth how many messages the host may have unanswered
 * @param memory the address of the connection's own registered memory; see {@link ConnectDecision.Accept#ownBytes}
 */
public record QpResources(
        ConnectionControl control,
        DeviceContext deviceContext,
        CqGroup cqGroup,
        QueuePair qp,
        SendQueue.Budget budget,
        ConnectParameters host,
        int depth,
        long memory) {}
