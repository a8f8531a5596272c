/**
 * The RDMA engine, which knows no storage protocol. On the conductor,
 * {@link io.blockwire.target.transport.rdma.RdmaTransport} accepts connections and gives each a QP. On a poller, a CQ
 * group passes completions to each {@link io.blockwire.target.transport.rdma.RdmaConnection}, which moves data by RDMA
 * Read and Write. A protocol plugs in as an {@link io.blockwire.target.transport.rdma.UpperProtocol}.
 */
@NullMarked
package io.blockwire.target.transport.rdma;

import org.jspecify.annotations.NullMarked;
