/**
 * The part of the RDMA transport that knows no storage protocol. On the conductor (control-plane) thread,
 * {@link io.blockwire.target.transport.rdma.RdmaTransport} accepts connections and gives each a QP. On a poller, a CQ
 * group (a CQ with its SRQ) passes completions to each {@link io.blockwire.target.transport.rdma.RdmaConnection}, which
 * moves data by RDMA Read and Write. A protocol plugs in as an {@link
 * io.blockwire.target.transport.rdma.UpperProtocol}.
 */
@NullMarked
package io.blockwire.target.transport.rdma;

import org.jspecify.annotations.NullMarked;
