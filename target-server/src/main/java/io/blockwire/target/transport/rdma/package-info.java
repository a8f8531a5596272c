/**
 * NVMe and iSER over RDMA. On the conductor, the transport accepts a session into a device's domain; on a poller, a
 * lane feeds its connection, whose requests move their data by RDMA Read and Write.
 */
@NullMarked
package io.blockwire.target.transport.rdma;

import org.jspecify.annotations.NullMarked;
