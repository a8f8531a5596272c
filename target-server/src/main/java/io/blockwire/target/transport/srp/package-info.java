/**
 * The SCSI RDMA Protocol (SRP), between the RDMA engine and the SCSI core. Each RDMA channel is one QP: {@link
 * io.blockwire.target.transport.srp.SrpConnection} on its poller, and {@link
 * io.blockwire.target.transport.srp.SrpChannelControl} on the conductor (control-plane) thread. The channels between
 * the same two ports form a session, which is one I_T nexus.
 */
@NullMarked
package io.blockwire.target.transport.srp;

import org.jspecify.annotations.NullMarked;
