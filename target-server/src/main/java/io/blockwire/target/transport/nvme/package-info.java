/**
 * NVMe over Fabrics on RDMA and TCP: capsules, SGLs and completions. Start at {@code NvmeRdmaConnection} or
 * {@link io.blockwire.target.transport.nvme.NvmeTcpConnection}. The package {@code io.blockwire.target.nvme} executes
 * the commands.
 */
@NullMarked
package io.blockwire.target.transport.nvme;

import org.jspecify.annotations.NullMarked;
